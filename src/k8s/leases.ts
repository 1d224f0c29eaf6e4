import type { V1Lease } from '@kubernetes/client-node';
import { LEASES } from './builtin-types.ts';
import type { Stored } from './objects.ts';
import type { Address } from './resource.ts';

export type Lease = Stored<V1Lease>;

/** Extra time for a change of leader, and because renewTime comes from the holder's clock. */
const SLACK = 5000;

const renewedAt = ({ spec }: Lease): number => Date.parse(spec?.renewTime ?? '');

export const lapsesAt = (lease: Lease): number =>
  renewedAt(lease) + (lease.spec?.leaseDurationSeconds ?? 15) * 1000 + SLACK;

/** For how long a Lease has not been renewed, if it has expired. */
export const lapsedFor = (lease: Lease, readAt: number): number | undefined =>
  readAt > lapsesAt(lease) ? readAt - renewedAt(lease) : undefined;

export const CONTROLLER_MANAGER: Address = { type: LEASES, namespace: 'kube-system', name: 'kube-controller-manager' };
export const SCHEDULER: Address = { ...CONTROLLER_MANAGER, name: 'kube-scheduler' };
