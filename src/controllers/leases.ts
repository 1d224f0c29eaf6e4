import { LEASES } from '../k8s/builtin-types.ts';
import { lapsedFor, type Lease } from '../k8s/leases.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Hints } from './hints.ts';
import { isUnderSameDomain, mentions } from './names.ts';
import { allWorkloads, type WorkloadProfile } from './workloads.ts';

export interface HeldLease {
  readonly lease: Lease;
  readonly holder: string;
  /** The workload whose pod holds it, or held it last. */
  readonly leader?: WorkloadProfile;
  /** For how long it has not been renewed, if it has expired. */
  readonly lapsedFor?: number;
}

export const WITHOUT_NODE_LEASES = { fields: 'metadata.namespace!=kube-node-lease' };

/** The Leases that name a holder, expired ones too. None if they cannot be read. */
export function allLeases(read: Reader): HeldLease[] {
  return read.once('leases', () => {
    const [listed, { workloads }] = read.all(
      () => read.list<Lease>(LEASES, WITHOUT_NODE_LEASES),
      () => allWorkloads(read),
    );
    const byName = Map.groupBy(workloads, ({ item }) => item.metadata.name);
    return (listed.ok ? listed.value : []).flatMap((lease) => {
      const { holderIdentity: holder, renewTime } = lease.spec ?? {};
      if (!holder || !renewTime) return [];
      const [silence, { namespace }] = [lapsedFor(lease, listed.at), lease.metadata];
      const named = workloadNamesIn(holder).flatMap((name) => byName.get(name) ?? []);
      // Names such as `controller` repeat, so an expired Lease does not belong to a workload in another namespace.
      const mayBeElsewhere = silence === undefined || namespace === 'kube-system';
      const leader = named.find((each) => each.namespace === namespace) ?? (mayBeElsewhere ? named[0] : undefined);
      return { lease, holder, leader, lapsedFor: silence };
    });
  });
}

/** A holder starts with the name of its pod. Kubernetes adds suffixes without vowels to the name of the workload. */
export const workloadNamesIn = (holder: string): string[] =>
  [...holder.matchAll(/-(?=[^aeiou_-]+(?:[_-]|$))/g)].map(({ index }) => holder.slice(0, index)).reverse();

/** Whether a Lease is named like the controller that is searched for. */
export function fitsLease(
  { entry, item, words, managers, instance, ownsType, isOwnGroup }: Hints,
  name: string,
): boolean {
  if (entry?.owner.leases?.includes(name)) return true;
  if (name.includes('.') && isOwnGroup(name)) return true;
  if (ownsType === 'yes' && isUnderSameDomain(name, item.type.group)) return true;
  return (
    !name.startsWith('kube-') && [...words, ...managers, instance ?? []].flat().some((each) => mentions(name, each))
  );
}
