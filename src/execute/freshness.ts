import { CLUSTER_ROLE_BINDINGS, DAEMON_SETS, DEPLOYMENTS, ROLE_BINDINGS, STATEFUL_SETS } from '../k8s/builtin-types.ts';
import { fieldAt, type Metadata } from '../k8s/objects.ts';
import { collectionPath } from '../k8s/resource.ts';
import { watchChanges } from '../kube/read.ts';
import type { Sender } from './send.ts';

/** A controller comes back through one of these. */
const CONTROLLER_TYPES = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS];

/** Without a reason to hurry, the writes get at least this many times as long as the diagnoses between them. */
const WRITES_PER_DIAGNOSIS = 4;

/** A busy cluster changes the status of its workloads all the time, and that brings no controller back. */
function mayStartController(event: unknown): boolean {
  const managers = (fieldAt(event, 'object', 'metadata', 'managedFields') ?? []) as NonNullable<
    Metadata['managedFields']
  >;
  const latest = managers
    .map(({ time = '' }) => time)
    .sort()
    .at(-1);
  const isStatusOnly =
    latest !== undefined && managers.every(({ time, subresource }) => time !== latest || subresource === 'status');
  return fieldAt(event, 'type') !== 'DELETED' && !isStatusOnly;
}

/** Tells when the diagnosis behind a long series of writes is too old to continue. */
export class Freshness {
  private readonly sender: Pick<Sender, 'client' | 'timings'>;
  private readonly diagnosisTime: () => number;
  private diagnosedAt: number;
  private hasChanged = false;

  constructor(sender: Pick<Sender, 'client' | 'timings'>, diagnosisTime: () => number) {
    this.sender = sender;
    this.diagnosisTime = diagnosisTime;
    this.diagnosedAt = sender.client.clock.elapsed();
  }

  /** If a watch cannot be opened, only the time counts. */
  watchControllers(signal: AbortSignal): void {
    const changed = (event: unknown): void => void (this.hasChanged ||= mayStartController(event));
    for (const type of CONTROLLER_TYPES) void watchChanges(this.sender.client, collectionPath(type), changed, signal);
  }

  get isOutdated(): boolean {
    const { client, timings } = this.sender;
    const cost = Math.min(this.diagnosisTime(), this.hasChanged ? timings.poll : Infinity);
    const limit = this.hasChanged ? cost : Math.max(timings.firstReview, WRITES_PER_DIAGNOSIS * cost);
    return client.clock.elapsed() - this.diagnosedAt > limit;
  }

  /** A change during the diagnosis may be missed by it, so that change still counts afterwards. */
  async renew<T>(diagnose: () => Promise<T>): Promise<T> {
    this.hasChanged = false;
    const result = await diagnose();
    this.diagnosedAt = this.sender.client.clock.elapsed();
    return result;
  }
}
