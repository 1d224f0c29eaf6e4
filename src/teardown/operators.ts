import { byKindAndName, installersOf } from '../controllers/controllers-of.ts';
import { allWorkloads, profileOf, type WorkloadProfile } from '../controllers/workloads.ts';
import { Cascade } from '../impact/cascade.ts';
import { ancestorsOf } from '../impact/owners.ts';
import { isCustomGroup, isKind, isWorkload, uidsOf } from '../k8s/builtin-types.ts';
import { addressOf, type Item } from '../k8s/resource.ts';
import { findListed } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';

/** A workload that the teardown deletes, and that may be a controller. */
export interface Operator {
  readonly workload: WorkloadProfile;
  /** The members whose deletion deletes it: the workload itself, or the objects that install or own it. */
  readonly sources: readonly Item[];
}

export function operatorsAmong(read: Reader, members: readonly Item[]): Operator[] {
  const custom = byKindAndName(members.filter(({ type }) => isCustomGroup(type.group)));
  const ownWorkloads = members.filter((item) => isWorkload(item) && !isKind(item, 'Job'));
  const owned = ownedWorkloads(read, members);
  if (ownWorkloads.length + custom.size + owned.size === 0) return [];
  const { workloads } = allWorkloads(read);
  const listed = new Map(workloads.map((workload) => [workload.item.metadata.uid, workload]));
  const own = uidsOf(ownWorkloads);
  const others =
    custom.size > 0 ? workloads.filter(({ item }) => !own.has(item.metadata.uid) && !owned.has(item.metadata.uid)) : [];
  return read
    .all(
      () =>
        read.each(ownWorkloads, (item) => [
          { workload: listed.get(item.metadata.uid) ?? readWorkload(read, item), sources: [item] },
        ]),
      () =>
        read.each([...owned.values()], ({ item, owners }) => {
          const workload = listed.get(item.metadata.uid) ?? readWorkload(read, item);
          return [{ workload, sources: unique([...owners, ...installersOf(read, workload, custom)]) }];
        }),
      () => read.each(others, (workload) => [{ workload, sources: installersOf(read, workload, custom) }]),
    )
    .flat(2)
    .filter(({ sources }) => sources.length > 0);
}

/** By UID, the workloads that a built-in object among the members owns. `installersOf` finds the owners that are custom resources. */
function ownedWorkloads(read: Reader, members: readonly Item[]): Map<string, { item: Item; owners: Item[] }> {
  const builtIn = members.filter(({ type }) => !isCustomGroup(type.group));
  const reached = new Cascade(read, true)
    .after(builtIn)
    .value.filter((item) => isKind(item, 'Deployment', 'StatefulSet', 'DaemonSet'));
  const found = read.each(reached, (item) => {
    const above = uidsOf(ancestorsOf(read, item));
    return { item, owners: builtIn.filter(({ metadata }) => above.has(metadata.uid)) };
  });
  return new Map(found.filter(({ owners }) => owners.length > 0).map((each) => [each.item.metadata.uid, each]));
}

/** Reads a standalone pod, or any workload if the cluster-wide list failed. */
function readWorkload(read: Reader, item: Item): WorkloadProfile {
  const listed = findListed(read, addressOf(item), item.metadata.namespace);
  const found = listed.ok ? listed : read.get(addressOf(item));
  // With only its metadata, the workload still has a name to be recognised by.
  return found.ok && found.value
    ? profileOf(item.type, found.value)
    : { ...profileOf(item.type, item), isUnread: !found.ok };
}
