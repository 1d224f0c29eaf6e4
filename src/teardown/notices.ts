import { needsCleanup } from '../catalogue/catalogue.ts';
import { controllersOf } from '../controllers/controllers-of.ts';
import { managerOf } from '../controllers/manager.ts';
import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { CheckedFinding, Observation } from '../findings/finding.ts';
import { containedIn, isContainer } from '../impact/containers.ts';
import { ownersOf } from '../impact/owners.ts';
import { isKind, uidsOf } from '../k8s/builtin-types.ts';
import { controllerOf, isTerminating } from '../k8s/objects.ts';
import {
  addressOf,
  keyOfItem,
  label,
  labelsOf,
  referenceTo,
  uniqueItems,
  type Address,
  type Item,
} from '../k8s/resource.ts';
import { isDefault } from '../snapshot/inventory.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { absent as notFound } from '../targets/named.ts';
import { count, listOf, unique } from '../text/words.ts';
import { keptBy, type Guard } from './guard.ts';
import type { Scope } from './scope.ts';

const MOST_HINTS = 3;

const names = (items: readonly Item[], most: number = 8): string => labelsOf(items, most);

const reason = ({ kept, why, foreign }: Guard): string =>
  `${kept.length > 1 ? why.replace(/\bit\b/, 'each').replace(/each$/, 'them') : why}${foreign.length > 0 ? `: ${names(foreign)}` : ''}`;

export const keeping = (guard: Guard): string => `Keeping ${names(guard.kept)}: ${reason(guard)}.`;

export function keptNotices(context: Context, { guards }: Scope): Notice[] {
  const words = context.words ?? [];
  // Suggest the flag only if it would delete something that no other guard keeps.
  const fixed = uidsOf(keptBy(guards.filter(({ canOverride }) => !canOverride)));
  const overridable = guards.filter(({ kept }) => kept.some(({ metadata }) => !fixed.has(metadata.uid)));
  const what = overridable.length > 1 ? 'everything that is kept for other objects' : 'it anyway';
  const advice = {
    text: `To delete ${what}${words.includes('-') ? ', pipe the same manifests to' : ''}`,
    command: unstick(
      context,
      ...words,
      '--include-foreign',
      ...(context.options.keepVolumes ? ['--keep-volumes'] : []),
    ),
  };
  return guards.map((guard) => {
    const { kept, support = [], foreign } = guard;
    return {
      code: 'kept',
      level: 'warning',
      summary: `${keeping(guard)}${support.length > 0 ? ` For the same reason, keeping ${names(support, 12)}.` : ''}`,
      affected: [...kept, ...support, ...foreign].map(referenceTo),
      advice: guard === overridable.at(-1) ? [advice] : guard.advice ? [{ text: guard.advice }] : [],
    };
  });
}

export function overruledNotices({ overruled }: Scope): Notice[] {
  return overruled.map((guard) => ({
    code: 'overruled',
    level: 'warning',
    summary: `--include-foreign deletes ${names(guard.kept)}, although ${reason(guard)}.`,
    affected: [...guard.kept, ...guard.foreign].map(referenceTo),
  }));
}

/** Warns about foreign objects in a namespace or CRD that is already Terminating. They can no longer be kept. */
export function tooLateNotices(read: Reader, { toDelete, ownership, outside }: Scope): Notice[] {
  return read.flatMap(
    toDelete.filter((item) => isContainer(item) && isTerminating(item)),
    (container): Notice[] => {
      const foreign = ownership.among(
        containedIn(read, container).items.filter((item) => !isDefault(item)),
        'foreign',
      );
      const held = foreign.some(needsCleanup) ? ' The plan handles their finalizers too.' : '';
      const summary = `${label(container)} is already Terminating, so Kubernetes also deletes objects that are ${outside}: ${names(foreign)}.${held}`;
      return foreign.length > 0
        ? [{ code: 'overruled', level: 'warning', summary, affected: [container, ...foreign].map(referenceTo) }]
        : [];
    },
  );
}

/** A `kubectl delete` often hangs because it has already deleted the controller that it waits for. */
export function withMissingWorkloads(finding: CheckedFinding, { absent, targets }: Scope): CheckedFinding {
  if (finding.verdict !== 'gone' || targets) return finding;
  const missing = absent.filter((address) => isKind(address, 'Deployment', 'StatefulSet', 'DaemonSet'));
  const text = `The manifests name ${labelsOf(missing)}, which the cluster no longer has. If that is the controller, first apply it and its RBAC objects again, so that it can run its cleanup.`;
  return missing.length > 0 ? { ...finding, advice: [...finding.advice, { text }] } : finding;
}

/** Printed at the end of a run, because the guards can change between waves and the first warning is far above. */
export function remainingNotices({ guards }: Scope): Notice[] {
  const kept = unique(keptBy(guards));
  return kept.length > 0
    ? [{ code: 'still-kept', summary: `These objects were kept: ${names(kept)}.`, affected: kept.map(referenceTo) }]
    : [];
}

export function absentNotices(
  read: Reader,
  context: Context,
  { absent, live, targets, unserved, defaulted }: Scope,
): Notice[] {
  if (targets)
    return read.explain((detail) => read.each(absent, (address) => notFound(read, detail, context, address)));
  const present = new Set(live.map(keyOfItem));
  const total = absent.length + unserved.length;
  if (total === 0) return [];
  const which = absent.length > 0 ? `: ${labelsOf(absent)}` : '';
  const kinds =
    unserved.length > 0
      ? ` The cluster does not serve ${listOf(unique(unserved.map(({ kind, apiVersion }) => `${kind} (${apiVersion})`)))}.`
      : '';
  const namespaces = defaulted.some((address) => present.has(keyOfItem(address)))
    ? []
    : namespacesWith(read, defaulted);
  return [
    {
      code: 'not-found',
      summary: `${count(total, 'object in the manifests does', 'objects in the manifests do')} not exist${which}.${kinds}`,
      advice: namespaces.map((namespace) => ({
        text: `The manifests give no namespace, and ${namespace} has objects with these names. If you meant those objects`,
        command: unstick(context, 'diff', ...(context.words ?? []), '-n', namespace),
      })),
    },
  ];
}

/** The namespaces that contain objects with these names. The user may have forgotten -n. */
function namespacesWith(read: Reader, addresses: readonly Address[]): string[] {
  const byType = [...Map.groupBy(addresses, ({ type }) => type)].slice(0, MOST_HINTS);
  const namespaces = read.explain((detail) =>
    read.flatMap(byType, ([type, some]) => {
      const wanted = new Set(some.map(({ name }) => name));
      return detail
        .list(type, { form: 'metadata' })
        .flatMap(({ metadata }) => (wanted.has(metadata.name) ? (metadata.namespace ?? []) : []));
    }),
  );
  return unique(namespaces).slice(0, MOST_HINTS);
}

/** The GitOps object that will re-create an object. */
function trackerOf(read: Reader, item: Item): string | undefined {
  const manager = managerOf(read, item);
  return manager?.isGitOps ? manager.name : undefined;
}

export function trackedNotices(read: Reader, { toDelete, ownership }: Scope): Notice[] {
  // Any controller re-creates the objects that it owns.
  const ownerOf = (item: Item): string | undefined => {
    const uid = controllerOf(item)?.uid;
    const owner = uid && ownersOf(read, item).find((each) => each.uid === uid)?.item;
    const stays = typeof owner === 'object' && !isTerminating(owner) && ownership.among([owner], 'foreign').length > 0;
    return stays ? `The owner ${label(owner)}` : undefined;
  };
  const tracked = read.each(toDelete, (item) => ({ item, tracker: trackerOf(read, item) ?? ownerOf(item) }));
  return [...Map.groupBy(tracked, ({ tracker }) => tracker)].flatMap(([tracker, some]) => {
    const items = some.map(({ item }) => item);
    return tracker
      ? [
          {
            code: 'tracked',
            level: 'warning',
            summary: `${tracker} manages ${names(items, 3)}, and may re-create what is deleted. Suspend it first, or use it to delete these objects.`,
            affected: items.map(referenceTo),
          },
        ]
      : [];
  });
}

/** What `kubectl delete` would have done with the same input. */
export function plainDeleteNotices(read: Reader, { live, guards, includedForeign }: Scope): Notice[] {
  const set = new Set(
    live.flatMap((item) => [item.metadata.uid, ...(isKind(item, 'Namespace') ? [item.metadata.name] : [])]),
  );
  const served = controllersOf(
    read,
    live.filter((item) => needsCleanup(item) && !isTerminating(item)),
  );
  const hung = unique(
    served
      .filter(
        ({ controllers }) =>
          controllers.length === 0 ||
          controllers.some(({ item, namespace }) => set.has(item.metadata.uid) || set.has(namespace)),
      )
      .flatMap(({ items }) => items),
  );
  const enclosing = guards.filter(({ isCascade }) => isCascade);
  const inManifests = uidsOf(live);
  const destroyed = uniqueItems([...enclosing.flatMap(({ foreign }) => foreign), ...includedForeign]).filter(
    ({ metadata }) => !inManifests.has(metadata.uid),
  );
  const effects = [
    hung.length > 0 && `hung on ${names(hung)}, because no controller would be left to run the cleanup`,
    destroyed.length > 0 && `destroyed ${names(destroyed)}, which the manifests do not name`,
  ].filter(Boolean);
  return effects.length > 0
    ? [
        {
          code: 'plain-delete',
          summary: `A plain kubectl delete would have ${effects.join(', and ')}.`,
          affected: [...hung, ...destroyed].map(referenceTo),
        },
      ]
    : [];
}

export function recreatedFindings(read: Reader, { recreated }: Scope): Observation[] {
  return read.each(recreated, (item): Observation => {
    const creator = read.explain(
      (detail) => detail.get(addressOf(item))?.metadata.managedFields?.find(({ subresource }) => !subresource)?.manager,
    );
    const tracker = trackerOf(read, item);
    const { namespace } = item.metadata;
    const outcome =
      namespace && isNamespaceTerminating(read, namespace) ? 'are deleted with their namespace' : 'are not deleted';
    const who = creator ? `"${creator}"` : (tracker ?? 'Something');
    return {
      code: 'recreated',
      groupKey: `${who} ${outcome}`,
      summary: `${who} has re-created deleted objects. The new objects ${outcome}.`,
      subject: referenceTo(item),
      evidence: [`${label(item)} exists again, with a new UID.`, ...(tracker ? [`${tracker} manages it.`] : [])],
      affected: [item],
      advice: [{ text: 'Stop that controller, or remove the objects from its source. Then run this command again.' }],
      state: 'blocked',
    };
  });
}
