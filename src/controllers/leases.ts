import { LEASES } from '../k8s/builtin-types.ts';
import { lapsedFor, type Lease } from '../k8s/leases.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { WorkloadProfile } from './workloads.ts';

/** The Leases that somebody holds right now, or undefined if they cannot be read. */
export function heldLeases(read: Reader): Lease[] | undefined {
  const listed = read.list<Lease>(LEASES, { fields: 'metadata.namespace!=kube-node-lease' });
  if (!listed.ok) return undefined;
  return listed.value.filter(
    (lease) => lease.spec?.holderIdentity && lease.spec.renewTime && lapsedFor(lease, listed.at) === undefined,
  );
}

/** The workload whose pod holds a Lease. A holder's identity begins with the name of its pod. */
export function leaderOf({ spec }: Lease, workloads: readonly WorkloadProfile[]): WorkloadProfile | undefined {
  const identity = spec?.holderIdentity ?? '';
  const holders = workloads.filter(({ item }) => identity.startsWith(`${item.metadata.name}-`));
  return holders.sort((a, b) => b.item.metadata.name.length - a.item.metadata.name.length)[0];
}
