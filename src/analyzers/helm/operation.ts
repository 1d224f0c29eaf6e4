// Helm's lock has no holder and no heartbeat. So whether an operation still runs is judged by its last write.
import type { Context } from '../../findings/context.ts';
import { createdAt, timeAt, type KubeObject } from '../../k8s/objects.ts';
import { changedAt } from '../../k8s/readiness.ts';
import { couldNotRead } from '../../snapshot/query.ts';
import { Reader } from '../../snapshot/reader.ts';
import { capital, duration } from '../../text/words.ts';
import { hookLabel, liveHooks, type LiveHook } from './hooks.ts';
import { objectsOfRelease, type ReleaseObjects } from './objects.ts';
import { recordWrittenAt, type ReleaseState } from './releases.ts';

/** Twice Helm's default timeout. */
const IDLE_AFTER = 600_000;

export interface Operation {
  readonly objects: ReleaseObjects;
  readonly hooks: readonly LiveHook[];
  readonly runningHook?: LiveHook;
  /** Helm has written nothing for long enough. It may still wait for a hook. */
  readonly isIdle: boolean;
  /** Why the operation may still be running. It counts as dead if this is absent. */
  readonly doubt?: string;
  readonly evidence: string;
}

const idleLimit = ({ options }: Context): number => options.helmIdleAfter ?? IDLE_AFTER;

/** Helm names its field manager after the program that runs it, such as `helm-controller`. */
function lastWriteTo({ metadata }: KubeObject, isHelm: (manager: string) => boolean): number {
  const own = (metadata.managedFields ?? []).filter(({ manager = '', subresource }) => !subresource && isHelm(manager));
  return Math.max(0, ...own.map(({ time }) => timeAt(time)));
}

function lastWrite(read: Reader, state: ReleaseState, { live }: ReleaseObjects, hooks: readonly LiveHook[]): number {
  const record = state.record ?? state.release.newest;
  const writesRecord = (manager: string): boolean => !manager.startsWith('kubectl');
  const writers = (record.metadata.managedFields ?? []).map(({ manager = '' }) => manager).filter(writesRecord);
  const isHelm = (manager: string): boolean => /helm/i.test(manager) || writers.includes(manager);
  const times = [
    recordWrittenAt(read, state.release.newest),
    lastWriteTo(record, writesRecord),
    ...live.flatMap((item) => [createdAt(item), lastWriteTo(item, isHelm)]),
    // After a hook has ended, a running Helm goes on with the next step.
    ...hooks.flatMap(({ workload: { object } }) => [createdAt(object), changedAt(object, 'Complete')]),
  ];
  return times.reduce((latest, time) => Math.max(latest, time));
}

export function operationOf(read: Reader, context: Context, state: ReleaseState): Operation {
  const { value, unseen } = read.track(() =>
    read.all(
      () => objectsOfRelease(read, context, state),
      () => liveHooks(read, context, state),
    ),
  );
  read.dependsOn(unseen);
  const [objects, all] = value;
  const hooks = all.filter(({ isGuess }) => !isGuess);
  const possibleHook = all.find((each) => each.isGuess && each.state === 'running');
  const runningHook = hooks.find((each) => each.state === 'running');
  const idleFor = Math.max(0, read.now - lastWrite(read, state, objects, hooks));
  const isIdle = idleFor >= idleLimit(context);
  const written = `Helm last wrote to this release ${duration(idleFor)} ago.`;
  const doubt = [
    runningHook && `${capital(hookLabel(runningHook))} still runs, and Helm may be waiting for it.`,
    possibleHook && `${written} But ${hookLabel(possibleHook)} still runs, and it may belong to this release.`,
    !isIdle &&
      `${written} An operation counts as dead only after ${duration(idleLimit(context))} without a write (--stuck-after).`,
    unseen.length > 0 && `${couldNotRead(unseen)} So it is not known whether Helm is still at work.`,
  ].find((each) => typeof each === 'string');
  const caveat =
    idleFor < IDLE_AFTER
      ? ` That is only because of --stuck-after. The usual limit is ${duration(IDLE_AFTER)}, because helm --wait writes nothing while it waits.`
      : '';
  const evidence = runningHook
    ? written
    : (doubt ?? `${written} No hook runs, so the operation counts as dead.${caveat}`);
  return { objects, hooks, runningHook, isIdle, doubt, evidence };
}
