import type { Cause, Notice } from '../model/cause.ts';
import { unstick } from '../model/commands.ts';
import type { Context } from '../model/context.ts';
import { preferredTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { addressOf, label, referenceTo, type Item } from '../model/resource.ts';
import { count, listOf, unique, uniqueBy } from '../model/words.ts';
import { controllerFinalizers, controllersOf } from './controllers.ts';
import { isKind } from './family.ts';
import type { Scope } from './scope.ts';

const names = (items: readonly Item[], most: number = 8): string =>
  listOf(
    items.map((item) => label(item)),
    most,
  );

export function keptNotices(context: Context, { guards }: Scope): Notice[] {
  return guards.map(({ kept, why, foreign, isLiftable }) => ({
    code: 'kept',
    summary: `Keeping ${names(kept)}: ${kept.length > 1 ? why.replace(/\bit$/, 'them').replace(/^it is/, 'they are') : why}${foreign.length > 0 ? `: ${names(foreign)}` : ''}.`,
    affected: [...kept, ...foreign].map(referenceTo),
    advice: isLiftable
      ? [
          {
            text: 'To delete it all the same',
            command: unstick(context, ...(context.words ?? []), '--include-foreign'),
          },
        ]
      : [],
  }));
}

export function absentNotices({ named, live, unserved }: Scope): Notice[] {
  const absent = named.length - live.length + unserved.length;
  const kinds =
    unserved.length > 0
      ? ` The cluster does not serve ${listOf(unique(unserved.map(({ kind, apiVersion }) => `${kind} (${apiVersion})`)))}.`
      : '';
  return absent > 0
    ? [
        {
          code: 'not-found',
          summary: `${count(absent, 'object of the set does', 'objects of the set do')} not exist.${kinds}`,
        },
      ]
    : [];
}

/** The GitOps object that will put an object back. */
export function trackerOf(look: Look, { metadata: { labels = {}, annotations = {} } }: Item): string | undefined {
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

export function trackedNotices(look: Look, { doomed }: Scope): Notice[] {
  const tracked = look.each(doomed, (item) => ({ item, tracker: trackerOf(look, item) }));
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
    live.filter((item) => controllerFinalizers(item).length > 0 && !isMarked(item)),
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
  const carriers = guards.filter(({ kept }) =>
    kept.some((item) => isKind(item, 'Namespace', 'CustomResourceDefinition')),
  );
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
    const who = creator ? `"${creator}"` : (tracker ?? 'Something');
    return {
      code: 'recreated',
      identity: who,
      summary: `${who} has re-created objects of the set. The new ones are left alone.`,
      subject: referenceTo(item),
      evidence: [`${label(item)} is back, with a new UID.`, ...(tracker ? [`${tracker} tracks it.`] : [])],
      affected: [item],
      advice: [{ text: 'Stop that manager, or take the objects out of its source, and run this again.' }],
      stance: 'stop',
      remedy: [],
    };
  });
}
