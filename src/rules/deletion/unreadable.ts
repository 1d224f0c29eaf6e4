import { CRDS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isConversionFailure, type Failure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import {
  addressOf,
  apiVersionOf,
  referenceTo,
  sameType,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../../model/resource.ts';
import { storesNothing } from '../../model/discovery.ts';
import { excerpt, listOf } from '../../model/words.ts';
import { isComplete, type Crd, type Inventory } from './inventory.ts';
import { complaint, ripeAt, type Rule } from './scene.ts';

export const isCorrupt = ({ message }: Failure): boolean =>
  /unable to transform|failed to (transform|decrypt)|no matching (key|prefix)|corrupt object|failed to read one or more|not decodable|undecodable|illegal (tag|wireType)|invalid character|couldn't get version\/kind|provided data does not appear/.test(
    message,
  );

/** Content that we cannot list, where something says that it is what blocks. */
export const unreadable: Rule = (look, context, scene) => {
  const root = scene.held.slice(0, 1).map(({ item }) => item);
  const corrupt = scene.gaps.filter(({ failure }) => isCorrupt(failure));
  const causes = corrupt.map(({ type, failure }) => corruption(scene.target, type, failure, root));

  const remaining = complaint(scene, 'NamespaceContentRemaining') ?? '';
  const rest = scene.gaps.filter((gap) => !corrupt.includes(gap) && !isConversionFailure(gap.failure));
  const named =
    look.now < ripeAt(scene, context)
      ? []
      : rest.filter(({ type }) => remaining.includes(` ${type.plural}.${type.group} has `));
  if (named.length > 0)
    causes.push({
      ...notFullySeen(scene.target, { gaps: named, failedGroups: [] }, root),
      evidence: [excerpt(remaining), ...named.map(({ failure }) => excerpt(failure.message))],
    });
  if (causes.length > 0) return causes;

  // A guard that shows no blocker may still have one among what could not be listed.
  for (const { item, waitsFor } of scene.held) {
    const blind = [...waitsFor.values()].find((blockers) => blockers.items.length === 0 && !isComplete(blockers));
    if (blind && look.now >= ripeAt(scene, context))
      return [{ ...notFullySeen(scene.target, blind, [item]), ...servesNoVersion(look, context, item) }];
  }
  return [];
};

/** Kubernetes still deletes the instances of such a CRD, and waits for their finalizers, where nobody can see them. */
function servesNoVersion(look: Look, context: Context, item: Item): Pick<Cause, 'evidence' | 'advice'> | undefined {
  const versions = sameType(item.type, CRDS) ? look.peek<Crd>(addressOf(item))?.spec.versions : undefined;
  if (!versions || versions.some(({ served }) => served)) return undefined;
  const patch = [
    { op: 'replace', path: `/spec/versions/${versions.findIndex(({ storage }) => storage)}/served`, value: true },
  ];
  return {
    evidence: ['The CRD serves none of its versions, so its instances are stored where nobody can reach them.'],
    advice: [
      {
        text: 'Serve its storage version, and run this again',
        command: kubectl(context, 'patch', 'crd', item.metadata.name, '--type=json', '-p', JSON.stringify(patch)),
      },
    ],
  };
}

export function corruption(target: Address, type: ResourceType, failure: Failure, affected: readonly Item[]): Cause {
  return {
    code: 'object-unreadable',
    identity: typeName(type),
    summary: `The server cannot read one of its stored ${typeName(type)}, so it cannot delete it either.`,
    subject: referenceTo(target),
    evidence: [excerpt(failure.message)],
    affected,
    advice: [
      { text: "If it was encrypted, put the lost key back into the API server's encryption configuration." },
      {
        text: 'Otherwise, on 1.32 or later, turn on the AllowUnsafeMalformedObjectDeletion feature gate and delete it with ignoreStoreReadErrorWithClusterBreakingPotential.',
      },
    ],
    stance: 'stop',
    remedy: [],
  };
}

export function notFullySeen(
  target: Address,
  { gaps, failedGroups }: Pick<Inventory, 'gaps' | 'failedGroups'>,
  affected: readonly Item[],
): Cause {
  const names = [
    ...gaps.map(({ type }) => typeName(type)),
    ...failedGroups.filter(({ group }) => !storesNothing(group)).map(apiVersionOf),
  ];
  return {
    code: 'not-fully-seen',
    identity: names.join(),
    summary: `${listOf(names)} could not be listed, so what is stuck there cannot be told.`,
    subject: referenceTo(target),
    evidence: gaps.slice(0, 2).map(({ failure }) => excerpt(failure.message)),
    affected,
    advice: [{ text: 'Run this again as a user who may list them, or once they answer.' }],
    stance: 'stop',
    remedy: [],
  };
}
