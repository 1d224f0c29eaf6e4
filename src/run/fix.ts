import type { Notice } from '../model/cause.ts';
import type { PlanOptions } from '../model/context.ts';
import { CommandError } from '../model/failure.ts';
import type { Ending, RunResult } from '../model/result.ts';
import { observe } from '../observe/observer.ts';
import { leftovers } from '../rules/deletion/leftovers.ts';
import { Assessor, type Job, type Restriction } from './assessor.ts';
import { Ledger } from './ledger.ts';
import { Loop } from './loop.ts';
import { leftByEarlierRuns, recover, stillOpen } from './recovery.ts';
import type { Screen } from './screen.ts';
import { sourcesOf, type Session } from './session.ts';
import { unkeptVolumes } from './unkept.ts';

export interface FixSettings {
  readonly options: PlanOptions;
  readonly timeout: number;
  readonly mayChoose?: boolean;
  readonly restrict?: Restriction;
}

/** Every command that can write: puts back what a killed run left, runs the loop, and closes the journal. */
export async function fix(
  session: Session,
  screen: Screen,
  job: Job,
  { options, timeout, mayChoose = false, restrict }: FixSettings,
): Promise<RunResult> {
  const { detours: found, notices } = await leftByEarlierRuns(session);
  const left = stillOpen(session, screen.consent === 'nobody' ? found : await recover(session, screen, found));
  const assessor = new Assessor(session, job, 'fix', options);
  const [first, cluster] = await Promise.all([assessor.begin(restrict), session.cluster()]);

  const ledger = new Ledger(first);
  let ending: Ending;
  try {
    ending = await new Loop({ session, screen, assessor, ledger, timeout, mayChoose }).run(first);
  } catch (error) {
    ending = session.signal.aborted ? 'interrupted' : 'failed';
    if (error instanceof CommandError) ledger.failed(error);
    else if (!session.signal.aborted) throw error;
  }
  const lost = ending === 'interrupted' ? undefined : await unkeptVolumes(session, ledger.result(ending));
  if (lost) ledger.failed(lost);
  const result = ledger.result(ending);
  await session.journal.end(result.outcome === 'stuck' && ending !== 'blocked' ? ending : result.outcome);
  const remains = ending === 'interrupted' ? [] : await whatRemains(session, result);
  return {
    ...result,
    cluster,
    run: session.journal.run,
    outcome: left.traces.length > 0 ? 'stuck' : result.outcome,
    traces: [...result.traces, ...left.traces],
    causes: [...result.causes, ...left.traces.flatMap(({ causes }) => causes)],
    notices: [...result.notices, ...remains, ...notices],
  };
}

/** An extra, whose failure must not hide what was done. */
function whatRemains({ client, signal }: Session, { finished }: Pick<RunResult, 'finished'>): Promise<Notice[]> {
  return observe(sourcesOf(client, signal), (look) => leftovers(look, finished)).catch(() => []);
}
