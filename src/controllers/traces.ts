import { LEASES, SERVICE_ACCOUNTS } from '../k8s/builtin-types.ts';
import { createdAt } from '../k8s/objects.ts';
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
  readonly createdAt: number;
}

/** The parts of one installation are created within this time. */
const SAME_INSTALLATION = 600_000;

/** The service account of such a job has no workload most of the time. */
const JOB = /(^|-)(pre|post|hooks?|job|install(er)?|uninstall(er)?|upgrade|migrat\w+|cleanup|test)(-|$)/;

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
  if (holder?.kind !== 'ServiceAccount' || holder.name === undefined || JOB.test(holder.name)) return [];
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
  const createdLast = Math.max(...grants.map(({ binding }) => createdAt(binding)));
  return [{ signs, access, mayFinish: true, description, createdAt: createdLast }];
}

/** An expired Lease whose last holder was a pod of a workload that no longer exists. */
export function lapsedLease(hints: Hints, held: HeldLease): Trace[] {
  const { lease, holder, leader, lapsedFor } = held;
  if (leader || lapsedFor === undefined) return [];
  const name = workloadNamesIn(holder.split('_')[0] ?? '').at(-1) ?? holder;
  const signs = signsOf(hints, named(lease.metadata.namespace ?? '', name), [held]);
  if (signs.isKnownAsOther || !(signs.lease || isNamed({ signs }))) return [];
  const description = `${label({ type: LEASES, metadata: lease.metadata })} has not been renewed for ${duration(lapsedFor)}, and the workload that held it no longer exists.`;
  return [
    {
      signs,
      access: { ...accessOf(hints, []), level: 'writer' },
      mayFinish: true,
      description,
      createdAt: createdAt(lease),
    },
  ];
}

/**
 * What the traces mean for a candidate: it stays, gets a doubt, or is ruled out as a sibling of the deleted controller.
 * Old installations and idle jobs leave traces too. So a trace must look like a controller and be the better match.
 */
export function inLightOf(traces: readonly Trace[], candidate: Candidate): Candidate | undefined {
  const { signs, doubt, mayFinish } = candidate;
  if (isNamed(candidate) ? mayFinish !== false || !doubt : mayFinish !== true && !doubt) return candidate;
  const likely = traces.filter(
    (trace) => isNamed(trace) || trace.signs.soundsLikeController || trace.access.level === 'controller',
  );
  const better = likely.filter((trace) => outranks(trace, candidate));
  const rivals = better.filter((trace) => doubt || isSibling(candidate, trace));
  if (rivals.some((trace) => !mayHaveReplaced(candidate, trace))) return undefined;
  // The finalizer chains.example.com belongs to example-chains-controller, and not to example-controller.
  const isCloser = (trace: Trace): boolean =>
    isAtLeast(trace.access.level, 'writer') && trace.signs.words.length > signs.words.length && signs.words.length > 0;
  const rival = rivals[0] ?? better.find(isNamed) ?? likely.find(isCloser);
  return rival && !doubt
    ? { ...candidate, doubt: `A deleted workload matches better: ${rival.description.slice(0, -1)}` }
    : candidate;
}

/** A new installation under another name leaves the traces of the old one. A sibling is as old as the trace. */
function mayHaveReplaced({ workload, signs, mayFinish }: Candidate, trace: Trace): boolean {
  if (mayFinish === false || (trace.signs.fitsManager && !signs.fitsManager)) return false;
  const isAsOld = trace.createdAt > 0 && createdAt(workload.item) < trace.createdAt + SAME_INSTALLATION;
  return signs.isLeader || !(signs.isSideJob || isAsOld);
}

function isSibling(candidate: Candidate, trace: Trace): boolean {
  const { signs, access } = candidate;
  const hasOtherJob =
    trace.signs.soundsLikeController && !signs.soundsLikeController && !signs.hasPlainName && !signs.lease;
  if (access.level !== 'controller') return hasOtherJob;
  return isNamed(trace) && (hasOtherJob || (!signs.fitsManager && !isLinked(candidate)));
}
