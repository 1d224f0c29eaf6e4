import { patchCommand } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding, Observation } from '../../findings/finding.ts';
import { failureCondition, firstItem, stuckSince, type Graph, type Rule } from '../../graph/graph.ts';
import { CRDS } from '../../k8s/builtin-types.ts';
import { storesNothing } from '../../k8s/discovery.ts';
import { isConversionFailure, isUncollected, type Failure } from '../../k8s/failure.ts';
import {
  addressOf,
  apiVersionOf,
  referenceTo,
  sameType,
  typeName,
  type Address,
  type Item,
} from '../../k8s/resource.ts';
import { isComplete, type Crd, type Gap, type Inventory } from '../../snapshot/inventory.ts';
import type { Unseen } from '../../snapshot/query.ts';
import { collectionName, type Reader } from '../../snapshot/reader.ts';
import { excerpt, listOf } from '../../text/words.ts';

export const isCorrupt = ({ message }: Failure): boolean =>
  /unable to transform|failed to (transform|decrypt)|no matching (key|prefix)|corrupt object|failed to read one or more|not decodable|undecodable|illegal (tag|wireType)|invalid character|couldn't get version\/kind|provided data does not appear/.test(
    message,
  );

/** Content that we cannot list, when there is evidence that it blocks the deletion. */
export const unreadable: Rule = (read, context, graph) => {
  const root = firstItem(graph);
  const corrupt = graph.gaps.filter(({ failure }) => isCorrupt(failure));
  const findings = corrupt.map((gap) => corruption(graph.target, gap, root));

  const remaining = failureCondition(graph, 'NamespaceContentRemaining') ?? '';
  const rest = graph.gaps.filter((gap) => !corrupt.includes(gap) && !isConversionFailure(gap.failure));
  const isStuck = read.now >= stuckSince(graph, context);
  const named = rest.filter(
    ({ type, failure }) =>
      isStuck && !isUncollected(failure) && remaining.includes(` ${type.plural}.${type.group} has `),
  );
  if (named.length > 0)
    findings.push({
      ...notFullySeen(graph.target, { gaps: named, failedGroups: [] }, root),
      evidence: [excerpt(remaining), ...named.map(({ failure }) => excerpt(failure.message))],
    });
  if (findings.length > 0) return findings;

  // A finalizer may be waiting for an object that could not be listed.
  for (const { item, waitsFor } of graph.nodes) {
    const incomplete = waitsFor.find((blockers) => blockers.items.length === 0 && !isComplete(blockers));
    if (incomplete && isStuck)
      return [{ ...notFullySeen(graph.target, incomplete, [item]), ...servesNoVersion(read, context, item) }];
  }
  return [];
};

/** Kubernetes waits for the finalizers of such a CRD's instances, although nobody can read them. */
function servesNoVersion(read: Reader, context: Context, item: Item): Pick<Finding, 'evidence' | 'advice'> | undefined {
  const crd = sameType(item.type, CRDS) ? read.get<Crd>(addressOf(item)) : undefined;
  const versions = crd?.ok && crd.value?.spec.versions;
  if (!versions || versions.some(({ served }) => served)) return undefined;
  const path = `/spec/versions/${versions.findIndex(({ storage }) => storage)}/served`;
  const command = patchCommand(context, ['crd', item.metadata.name], [{ op: 'replace', path, value: true }]);
  return {
    evidence: ['The CRD serves none of its versions, so its stored instances cannot be read or changed.'],
    advice: [{ text: 'Serve its storage version, and run this command again', command }],
  };
}

const CORRUPTION_ADVICE = [
  "If the object was encrypted, add the lost key back to the API server's encryption configuration.",
  'Otherwise, on Kubernetes 1.32 or later, turn on the AllowUnsafeMalformedObjectDeletion feature gate. Then delete the object with the option ignoreStoreReadErrorWithClusterBreakingPotential.',
];

export function corruption(target: Address, { type, failure }: Gap, affected: readonly Item[]): Observation {
  return {
    code: 'object-unreadable',
    groupKey: typeName(type),
    summary: `The API server cannot read one of its stored ${typeName(type)}, so it cannot delete that object either.`,
    subject: referenceTo(target),
    evidence: [excerpt(failure.message)],
    affected,
    advice: CORRUPTION_ADVICE.map((text) => ({ text })),
    state: 'blocked',
  };
}

export function notFullySeen(
  target: Address,
  { gaps, failedGroups }: Pick<Inventory, 'gaps' | 'failedGroups'>,
  affected: readonly Item[],
): Observation {
  const names = [
    ...gaps.map(({ type }) => typeName(type)),
    ...failedGroups.filter(({ group }) => !storesNothing(group)).map(apiVersionOf),
  ];
  const live = gaps.filter(({ failure }) => !isUncollected(failure));
  const isDump = live.length < gaps.length;
  return {
    code: 'not-fully-seen',
    groupKey: names.join(),
    summary: `${isDump ? 'The dump lacks' : 'Could not list'} ${listOf(names)}, so it is not known whether one of them is stuck.`,
    subject: referenceTo(target),
    evidence: live.slice(0, 2).map(({ failure }) => excerpt(failure.message)),
    affected,
    advice: isDump ? [] : [{ text: 'Run this again as a user who may list them, or when their API answers.' }],
    state: 'blocked',
  };
}

/** The types that only we could not list. A dead API or webhook, or a corrupt object, stops Kubernetes too. */
export const unlistedIn = ({ gaps, target }: Graph): Unseen[] =>
  gaps
    .filter(({ failure }) => failure.code !== 503 && !isConversionFailure(failure) && !isCorrupt(failure))
    .map(({ type, failure }) => ({ what: collectionName(type, target.name), reason: failure.message }));
