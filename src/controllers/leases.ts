import type { V1Lease } from '@kubernetes/client-node';
import { LEASES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import type { Stored } from '../model/objects.ts';
import type { Workload } from './workloads.ts';

export type Lease = Stored<V1Lease>;

/** Allowance for the holder's clock, which writes renewTime, and for a change of leader. */
const SLACK = 5000;

const renewedAt = ({ spec }: Lease): number => Date.parse(spec?.renewTime ?? '');

export const lapsesAt = (lease: Lease): number =>
  renewedAt(lease) + (lease.spec?.leaseDurationSeconds ?? 15) * 1000 + SLACK;

/** For how long a Lease has gone unrenewed, if that is longer than its holder promised. */
export const lapsedFor = (lease: Lease, readAt: number): number | undefined =>
  readAt > lapsesAt(lease) ? readAt - renewedAt(lease) : undefined;

/** The Leases that somebody holds right now, or undefined if they cannot be read. */
export function heldLeases(look: Look): Lease[] | undefined {
  const fact = look.list<Lease>(LEASES, { fields: 'metadata.namespace!=kube-node-lease' });
  if (!fact.ok) return undefined;
  return fact.value.filter(
    (lease) => lease.spec?.holderIdentity && lease.spec.renewTime && lapsedFor(lease, fact.at) === undefined,
  );
}

/** The workload whose pod holds a Lease. A holder's identity begins with the name of its pod. */
export function holderOf({ spec }: Lease, workloads: readonly Workload[]): Workload | undefined {
  const identity = spec?.holderIdentity ?? '';
  const holders = workloads.filter(({ item }) => identity.startsWith(`${item.metadata.name}-`));
  return holders.sort((a, b) => b.item.metadata.name.length - a.item.metadata.name.length)[0];
}
