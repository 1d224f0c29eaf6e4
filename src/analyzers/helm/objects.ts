import type { Context } from '../../findings/context.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE, type ManifestEntry } from '../../helm/records.ts';
import {
  CLAIMS,
  CONFIG_MAPS,
  CRDS,
  isCustomGroup,
  isKind,
  isWorkload,
  PODS,
  SECRETS,
  SERVICES,
} from '../../k8s/builtin-types.ts';
import { typeOfKind } from '../../k8s/discovery.ts';
import { isTerminating, stuckAt, type KubeObject } from '../../k8s/objects.ts';
import { groupOf, wholeItem, type Address, type Item } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { podContextOf } from '../../workloads/context.ts';
import { WORKLOAD_KINDS } from '../../workloads/workload-index.ts';
import type { ReleaseState } from './releases.ts';

export interface ReleaseObjects {
  readonly live: readonly Item[];
  /** The objects of the manifest that do not exist. It is empty if the payload was not read. */
  readonly missing: readonly Address[];
}

/** Another release can have taken an object over, or a failed install can name an object that it never created. */
export const belongsTo = ({ metadata: { annotations } }: KubeObject, name: string, namespace?: string): boolean =>
  annotations?.[RELEASE_NAME] === name && annotations[RELEASE_NAMESPACE] === namespace;

export function addressOfEntry(
  read: Reader,
  { apiVersion, kind, name, namespace }: ManifestEntry,
): Address | undefined {
  const group = groupOf(apiVersion);
  // The rules need the version that they were written for.
  const known = [...WORKLOAD_KINDS, PODS].find((each) => each.group === group && each.kind === kind);
  const type = known ?? typeOfKind(read.discovery(), group, kind);
  return type && { type, name, namespace: type.namespaced ? namespace : undefined };
}

/** The objects of the newest manifest. Without the payload, only workloads are found, by their annotations. */
export function objectsOfRelease(read: Reader, context: Context, { release, payload }: ReleaseState): ReleaseObjects {
  const { name, namespace } = release.metadata;
  if (!payload) {
    const { workloadIndex } = podContextOf(read, context, namespace);
    const byRelease = read.once(`workloads by release ${workloadIndex.namespace ?? ''}`, () =>
      Map.groupBy(workloadIndex.workloads, ({ item }) => item.metadata.annotations?.[RELEASE_NAME]),
    );
    const live = (byRelease.get(name) ?? []).map(({ item }) => item);
    return { live: live.filter((item) => belongsTo(item, name, namespace)), missing: [] };
  }
  const found = read.flatMap(payload.objects, (entry) => {
    const address = addressOfEntry(read, entry);
    if (!address) return [];
    const holdsData = isKind(address, SECRETS.kind, CONFIG_MAPS.kind, CRDS.kind);
    const stored = read.get(address, holdsData ? 'metadata' : 'whole');
    return stored.ok ? [{ address, item: stored.value && wholeItem(address.type, stored.value) }] : [];
  });
  return {
    live: found.flatMap(({ item }) => (item && belongsTo(item, name, payload.namespace) ? item : [])),
    // Kubernetes may delete a finished Job or pod by itself.
    missing: found.flatMap(({ address, item }) => (item || isKind(address, 'Job', 'Pod') ? [] : address)),
  };
}

/** The objects whose readiness `helm --wait` waits for. */
export const awaitedObjects = ({ live }: ReleaseObjects): Item[] =>
  live.filter(
    (item) =>
      !isTerminating(item) &&
      ((isWorkload(item) && !isKind(item, 'CronJob')) ||
        isKind(item, CLAIMS.kind, SERVICES.kind) ||
        isCustomGroup(item.type.group)),
  );

/** The objects that have been Terminating for longer than --stuck-after. */
export const stuckDeletions = (read: Reader, { options }: Context, items: readonly Item[]): Item[] =>
  items.filter((item) => read.now >= (stuckAt(item, options.stuckAfter) ?? Infinity));
