import { isNamespaceGoing } from '../controllers/workloads.ts';
import type { Cause, Notice } from '../model/cause.ts';
import { unstick } from '../model/commands.ts';
import type { Context } from '../model/context.ts';
import { preferredTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { addressOf, label, placeOfItem, referenceTo, type Address, type Item } from '../model/resource.ts';
import { count, listOf, unique, uniqueBy } from '../model/words.ts';
import { isDefault } from '../rules/deletion/inventory.ts';
import { ownersOf } from '../rules/deletion/owners.ts';
import { contentOf, isContainer } from './containers.ts';
import { controllersOf, isHeld } from './controllers.ts';
import { isKind, uidsOf } from './family.ts';
import { keptBy, type Guard } from './guard.ts';
import type { Scope } from './scope.ts';

const MOST_HINTS = 3;

const names = (items: readonly Item[], most: number = 8): string =>
  listOf(
    items.map((item) => label(item)),
    most,
  );

const reason = ({ kept, why, foreign }: Guard): string =>
  `${kept.length > 1 ? why.replace(/\bit\b/, 'each').replace(/each$/, 'them') : why}${foreign.length > 0 ? `: ${names(foreign)}` : ''}`;

export function keptNotices(context: Context, { guards }: Scope): Notice[] {
  const words = context.words ?? [];
  // The flag is offered only where it would delete something that no other guard holds on to.
  const fixed = uidsOf(keptBy(guards.filter(({ isLiftable }) => !isLiftable)));
  const liftable = guards.filter(({ kept }) => kept.some(({ metadata }) => !fixed.has(metadata.uid)));
  const what = liftable.length > 1 ? 'all that is kept for objects outside the set' : 'it all the same';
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
      summary: `Keeping ${names(kept)}: ${reason(guard)}.${support.length > 0 ? ` That also keeps ${names(support, 12)}.` : ''}`,
      affected: [...kept, ...support, ...foreign].map(referenceTo),
      advice: guard === liftable.at(-1) ? [advice] : guard.advice ? [{ text: guard.advice }] : [],
    };
  });
}

export function overruledNotices({ overruled }: Scope): Notice[] {
  return overruled.map((guard) => ({
    code: 'overruled',
    summary: `--include-foreign deletes ${names(guard.kept)}, although ${reason(guard)}.`,
    affected: [...guard.kept, ...guard.foreign].map(referenceTo),
  }));
}

/** A guard comes too late for a namespace or a CRD that is being deleted already. */
export function tooLateNotices(look: Look, { doomed, family }: Scope): Notice[] {
  const notices = look.each(
    doomed.filter((item) => isContainer(item) && isMarked(item)),
    (container): Notice[] => {
      const foreign = family.among(
        contentOf(look, container).items.filter((item) => !isDefault(item)),
        'foreign',
      );
      const held = foreign.some(isHeld) ? ' Their finalizers are dealt with like those of the set.' : '';
      const summary = `${label(container)} is being deleted already, and takes along objects outside the set: ${names(foreign)}.${held}`;
      return foreign.length > 0
        ? [{ code: 'overruled', summary, affected: [container, ...foreign].map(referenceTo) }]
        : [];
    },
  );
  return notices.flat();
}

/** What a hanging `kubectl delete` has removed first is often the very controller that it waits for. */
export function withMissingWorkloads(cause: Cause, { named, live }: Scope): Cause {
  if (cause.code !== 'controller-gone') return cause;
  const present = new Set(live.map(placeOfItem));
  const missing = named.filter(
    (address) => isKind(address, 'Deployment', 'StatefulSet', 'DaemonSet') && !present.has(placeOfItem(address)),
  );
  const text = `The manifests name ${listOf(missing.map((address) => label(address)))}, which the cluster no longer has. If that is the controller, apply it again with its rights first, and nothing is left behind.`;
  return missing.length > 0 ? { ...cause, advice: [...cause.advice, { text }] } : cause;
}

/** The last word of a run: a guard can come or go between waves, and its warning has scrolled away. */
export function remainingNotices({ guards }: Scope): Notice[] {
  const kept = unique(keptBy(guards));
  return kept.length > 0
    ? [{ code: 'still-kept', summary: `Kept, and still there: ${names(kept)}.`, affected: kept.map(referenceTo) }]
    : [];
}

export function absentNotices(look: Look, context: Context, { named, live, unserved, defaulted }: Scope): Notice[] {
  const present = new Set(live.map(placeOfItem));
  const absent = named.filter((address) => !present.has(placeOfItem(address)));
  const total = absent.length + unserved.length;
  if (total === 0) return [];
  const which = absent.length > 0 ? `: ${listOf(absent.map((address) => label(address)))}` : '';
  const kinds =
    unserved.length > 0
      ? ` The cluster does not serve ${listOf(unique(unserved.map(({ kind, apiVersion }) => `${kind} (${apiVersion})`)))}.`
      : '';
  const homes = defaulted.some((address) => present.has(placeOfItem(address))) ? [] : homesOf(look, defaulted);
  return [
    {
      code: 'not-found',
      summary: `${count(total, 'object of the set does', 'objects of the set do')} not exist${which}.${kinds}`,
      advice: homes.map((namespace) => ({
        text: `They name no namespace, and ${namespace} has objects of these names. If those are meant`,
        command: unstick(context, 'diff', ...(context.words ?? []), '-n', namespace),
      })),
    },
  ];
}

/** The namespaces that hold namesakes of these, for someone who forgot -n. */
function homesOf(look: Look, addresses: readonly Address[]): string[] {
  const byType = [...Map.groupBy(addresses, ({ type }) => type)].slice(0, MOST_HINTS);
  const namesakes = look.each(byType, ([type, some]) => {
    const wanted = new Set(some.map(({ name }) => name));
    return look.glance(type, { form: 'metadata' }).filter(({ metadata }) => wanted.has(metadata.name));
  });
  return unique(namesakes.flat().flatMap(({ metadata }) => metadata.namespace ?? [])).slice(0, MOST_HINTS);
}

/** The GitOps object that will put an object back. */
function trackerOf(look: Look, { metadata: { labels = {}, annotations = {} } }: Item): string | undefined {
  for (const [prefix, kind] of [
    ['kustomize', 'Kustomization'],
    ['helm', 'HelmRelease'],
  ] as const) {
    const name = labels[`${prefix}.toolkit.fluxcd.io/name`];
    if (name) return `Flux's ${kind} ${name}`;
  }
  const tracked = annotations['argocd.argoproj.io/tracking-id']?.split(':')[0] ?? labels['argocd.argoproj.io/instance'];
  if (tracked) return tracked === '***' ? 'Argo CD' : `Argo CD's Application ${tracked}`;
  // Helm sets this label too, so it counts only where such an Application exists.
  const instance = labels['app.kubernetes.io/instance'];
  if (!instance) return undefined;
  const applications = look.once('applications', () => {
    const type = preferredTypes(look.discovery()).find(
      ({ group, kind }) => group === 'argoproj.io' && kind === 'Application',
    );
    return new Set((type ? look.glance(type, { form: 'metadata' }) : []).map(({ metadata }) => metadata.name));
  });
  return applications.has(instance) ? `Argo CD's Application ${instance}` : undefined;
}

export function trackedNotices(look: Look, { doomed, family }: Scope): Notice[] {
  // A controller keeps what it owns in being, whether or not it is a GitOps tool.
  const ownerOf = (item: Item): string | undefined => {
    const uid = item.metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
    const owner = uid && ownersOf(look, item).find((each) => each.uid === uid)?.item;
    const stays = typeof owner === 'object' && !isMarked(owner) && family.among([owner], 'foreign').length > 0;
    return stays ? `The owner ${label(owner)}` : undefined;
  };
  const tracked = look.each(doomed, (item) => ({ item, tracker: trackerOf(look, item) ?? ownerOf(item) }));
  return [...Map.groupBy(tracked, ({ tracker }) => tracker)].flatMap(([tracker, some]) => {
    const items = some.map(({ item }) => item);
    return tracker
      ? [
          {
            code: 'tracked',
            summary: `${tracker} tracks ${names(items, 3)}, and may put it all back. Suspend it, or delete through it.`,
            affected: items.map(referenceTo),
          },
        ]
      : [];
  });
}

/** What `kubectl delete` would have done with the same input. */
export function plainDeleteNotices(look: Look, { live, guards, adopted }: Scope): Notice[] {
  const set = new Set(
    live.flatMap((item) => [item.metadata.uid, ...(isKind(item, 'Namespace') ? [item.metadata.name] : [])]),
  );
  const served = controllersOf(
    look,
    live.filter((item) => isHeld(item) && !isMarked(item)),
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
  const carriers = guards.filter(({ isCascade }) => isCascade);
  const inSet = new Set(live.map(({ metadata }) => metadata.uid));
  const destroyed = uniqueBy(
    [...carriers.flatMap(({ foreign }) => foreign), ...adopted],
    ({ metadata }) => metadata.uid,
  ).filter(({ metadata }) => !inSet.has(metadata.uid));
  const effects = [
    hung.length > 0 && `hung on ${names(hung)}, with no controller left to clean up`,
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

export function recreatedCauses(look: Look, { recreated }: Scope): Cause[] {
  return look.each(recreated, (item): Cause => {
    const creator = look
      .peek(addressOf(item))
      ?.metadata.managedFields?.find(({ subresource }) => !subresource)?.manager;
    const tracker = trackerOf(look, item);
    const { namespace } = item.metadata;
    const fate = namespace && isNamespaceGoing(look, namespace) ? 'go with their namespace' : 'are left alone';
    const who = creator ? `"${creator}"` : (tracker ?? 'Something');
    return {
      code: 'recreated',
      identity: `${who} ${fate}`,
      summary: `${who} has re-created objects of the set. The new ones ${fate}.`,
      subject: referenceTo(item),
      evidence: [`${label(item)} is back, with a new UID.`, ...(tracker ? [`${tracker} tracks it.`] : [])],
      affected: [item],
      advice: [{ text: 'Stop that manager, or take the objects out of its source, and run this again.' }],
      stance: 'stop',
      remedy: [],
    };
  });
}
