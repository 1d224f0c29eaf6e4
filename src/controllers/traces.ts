import { LEASES, SERVICE_ACCOUNTS } from '../k8s/builtin-types.ts';
import { label } from '../k8s/resource.ts';
import { duration } from '../text/words.ts';
import { accessOf, isAtLeast } from './access.ts';
import type { Hints } from './hints.ts';
import { workloadNamesIn, type HeldLease } from './leases.ts';
import { isLinked, isNamed, type Candidate, type Evidence } from './matching.ts';
import { soundsLikeController, soundsLikeHelper } from './names.ts';
import { outranks } from './ranking.ts';
import type { Grant } from './rights.ts';
import { signsOf, type Names } from './signs.ts';
import type { WorkloadProfile } from './workloads.ts';

/** What a deleted controller has left behind. It is ranked as the controller itself would be. */
export interface Trace extends Evidence {
  readonly description: string;
}

const named = (namespace: string, name: string): Names => ({
  names: [name],
  images: [],
  commands: [],
  namespace,
  serviceAccount: name,
});

/** A service account that still has the controller's role. `users` are the workloads that run as it. */
export function danglingBinding(hints: Hints, grants: readonly Grant[], users: readonly WorkloadProfile[]): Trace[] {
  const holder = grants[0]?.holder;
  if (holder?.kind !== 'ServiceAccount' || holder.name === undefined) return [];
  const { namespace, name } = holder;
  // A webhook can run as the service account of its controller.
  const isLeftToHelpers = (): boolean =>
    soundsLikeController(name) &&
    !soundsLikeHelper(name) &&
    users.every(({ item }) => soundsLikeHelper(item.metadata.name));
  if (users.length > 0 && !isLeftToHelpers()) return [];
  const access = accessOf(hints, grants);
  if (access.level === 'none') return [];
  const signs = signsOf(hints, named(namespace, name), []);
  if (signs.isKnownAsOther || !(isAtLeast(access.level, 'writer') || isNamed({ signs }))) return [];
  const account = label({ type: SERVICE_ACCOUNTS, namespace, name });
  const description = `${account} is still bound to ${access.role ?? ''}, but no ${users.length > 0 ? 'controller' : 'workload'} runs as it.`;
  return [{ signs, access, mayFinish: true, description }];
}

/** An expired Lease whose last holder was a pod of a workload that no longer exists. */
export function lapsedLease(hints: Hints, held: HeldLease): Trace[] {
  const { lease, holder, leader, lapsedFor } = held;
  if (leader || lapsedFor === undefined) return [];
  const name = workloadNamesIn(holder.split('_')[0] ?? '').at(-1) ?? holder;
  const signs = signsOf(hints, named(lease.metadata.namespace ?? '', name), [held]);
  if (signs.isKnownAsOther || !(signs.lease || isNamed({ signs }))) return [];
  const description = `${label({ type: LEASES, metadata: lease.metadata })} has not been renewed for ${duration(lapsedFor)}, and the workload that held it no longer exists.`;
  return [{ signs, access: { ...accessOf(hints, []), level: 'writer' }, mayFinish: true, description }];
}

/**
 * Whether a trace shows that a candidate is only a sibling of the deleted controller. Old installations leave traces
 * too. So a trace must be the better match, and it never rules out a workload that is named as the controller.
 */
export function rulesOut(trace: Trace, candidate: Candidate): boolean {
  const { signs, access, doubt, mayFinish } = candidate;
  if (!outranks(trace, candidate) || (isNamed(candidate) && (mayFinish !== false || !doubt))) return false;
  if (doubt) return true;
  if (mayFinish === false) return false;
  if (access.level === 'controller') return isNamed(trace) && !signs.fitsManager && !isLinked(candidate);
  return !signs.soundsLikeController && !signs.hasPlainName && !signs.lease && trace.signs.soundsLikeController;
}
