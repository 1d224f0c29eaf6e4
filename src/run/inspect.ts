import { traitsOf } from '../findings/codes.ts';
import type { PlanOptions } from '../findings/context.ts';
import { withCommands } from '../findings/fix-commands.ts';
import type { RunResult } from '../findings/result.ts';
import { simulate } from '../plan/simulate.ts';
import { Planner, type Diagnoser, type Restriction } from './planner.ts';
import { leftByEarlierRuns, stillOpen } from './recovery.ts';
import type { Session } from './session.ts';

/** Runs `scan` or `diff`, which diagnose once and write nothing. */
export async function inspect(
  session: Session,
  diagnoser: Diagnoser,
  mode: 'scan' | 'diff',
  options: PlanOptions,
  restrict?: Restriction,
): Promise<RunResult> {
  const planner = new Planner(session, diagnoser, mode, options);
  const [assessment, cluster, { temporaryChanges, notices }] = await Promise.all([
    planner.begin(restrict),
    session.cluster(),
    leftByEarlierRuns(session),
  ]);
  const reported = assessment.causes.filter((each) => traitsOf(each).isTemporaryChange);
  const unreported = temporaryChanges.filter(({ entry }) =>
    reported.every(({ subject }) => subject.uid !== entry.address.uid),
  );
  const left = stillOpen(session, unreported);
  const results = [...assessment.results, ...left.results];
  const causes = mode === 'scan' ? withCommands(planner.context, assessment) : assessment.causes;
  return {
    cluster,
    outcome: results.length > 0 ? 'stuck' : 'clear',
    ending: 'looked',
    results,
    causes: [...causes.filter(({ spread }) => !spread), ...left.causes, ...causes.filter(({ spread }) => spread)],
    resolved: [],
    finished: [],
    steps: simulate(assessment.plan).map((step) => ({ step })),
    notices: [...assessment.notices, ...notices],
    unseen: assessment.unseen,
  };
}
