import type { Context, PlanOptions } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { Ending, RunResult } from '../findings/result.ts';
import { CommandError } from '../k8s/failure.ts';
import { observe } from '../snapshot/observe.ts';
import { recordsLeftBy } from './helm-records.ts';
import { leftovers } from './leftovers.ts';
import { Loop } from './loop.ts';
import { unreadyAfterEvictions } from './moved-pods.ts';
import { closeBypasses, leftByEarlierRuns } from './open-changes.ts';
import { Planner, type Diagnoser, type Restriction } from './planner.ts';
import { Recovery } from './recovery.ts';
import { RunState } from './run-state.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';
import { verifyRetain } from './verify-retain.ts';

export interface FixSettings {
  readonly options: PlanOptions;
  readonly timeout: number;
  readonly mayChoose?: boolean;
  readonly restrict?: Restriction;
}

const NOTHING = { results: [], causes: [], notices: [] };

/** Runs a command that can write: closes the bypasses of killed runs, runs the loop, and closes the journal. */
export async function fix(
  session: Session,
  screen: Screen,
  diagnoser: Diagnoser,
  { options, timeout, mayChoose = false, restrict }: FixSettings,
): Promise<RunResult> {
  const found = await leftByEarlierRuns(session);
  const recovery = new Recovery(
    session,
    diagnoser,
    screen.consent === 'nobody' ? found : await closeBypasses(session, screen, found),
  );
  const planner = new Planner(session, recovery.diagnoser, 'fix', options);
  const [first, cluster, marksAtFirst] = await Promise.all([
    planner.begin(restrict),
    session.cluster(),
    recovery.searchMarks(planner.context),
  ]);

  const runState = new RunState(first);
  let ending: Ending;
  try {
    ending = await new Loop({ session, screen, planner, runState, timeout, mayChoose }).run(first);
  } catch (error) {
    ending = session.signal.aborted ? 'interrupted' : 'failed';
    if (error instanceof CommandError) runState.failed(error);
    else if (!session.signal.aborted) throw error;
  }
  const lost = ending === 'interrupted' ? undefined : await verifyRetain(session, runState.result(ending));
  if (lost) runState.failed(lost);
  const result = runState.result(ending);
  await session.journal.end(result.outcome === 'stuck' && ending !== 'blocked' ? ending : result.outcome);
  const isStopped = ending === 'interrupted';
  const remains = isStopped ? [] : await whatRemains(session, planner.context, result, diagnoser);
  const findLeft = async (): ReturnType<Recovery['report']> => {
    const marks = result.steps.some(({ sent }) => sent) ? await recovery.searchMarks(planner.context) : marksAtFirst;
    return recovery.report(planner.context, result.causes, marks, ending === 'finished' && screen.consent !== 'nobody');
  };
  // The run has ended, so a failure here must not hide what it has done.
  const left = await (isStopped
    ? NOTHING
    : findLeft().catch((error: unknown) => {
        if (error instanceof CommandError) runState.failed(error);
        return NOTHING;
      }));
  return {
    ...runState.result(ending),
    cluster,
    run: session.journal.run,
    outcome: left.results.length > 0 ? 'stuck' : result.outcome,
    results: [...result.results, ...left.results],
    causes: [...result.causes, ...left.causes],
    notices: [...result.notices, ...remains, ...left.notices],
  };
}

/** This is only extra information, so an error here must not hide what the run has done. */
function whatRemains(
  { source }: Session,
  context: Context,
  { finished, steps }: Pick<RunResult, 'finished' | 'steps'>,
  { selection }: Diagnoser,
): Promise<Notice[]> {
  const done = steps.flatMap(({ step, sent }) => (sent?.status === 'done' ? step : []));
  return observe(source, (read) =>
    read
      .all(
        () => read.explain((detail) => leftovers(read, detail, finished)),
        () => recordsLeftBy(read, context, selection, done),
        () => unreadyAfterEvictions(read, context, done),
      )
      .flat(),
  ).catch(() => []);
}
