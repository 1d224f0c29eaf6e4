import type { PlanOptions } from '../findings/context.ts';
import type { Cause } from '../findings/finding.ts';
import { withCommands } from '../findings/fix-commands.ts';
import type { RunResult } from '../findings/result.ts';
import { simulate } from '../plan/simulate.ts';
import { observe } from '../snapshot/observe.ts';
import { flatten } from '../steps/step.ts';
import { recordsLeftBy } from './helm-records.ts';
import { leftByEarlierRuns } from './open-changes.ts';
import { Planner, type Diagnoser, type Restriction } from './planner.ts';
import { Recovery } from './recovery.ts';
import type { ReadOnlySession } from './session.ts';

const isAboutDeletion = ({ spread, isLive, isDeeper }: Cause): boolean => !spread && !isLive && !isDeeper;

/** Runs `scan` or `diff`, which diagnose once and write nothing. */
export async function inspect(
  session: ReadOnlySession,
  diagnoser: Diagnoser,
  mode: 'scan' | 'diff',
  options: PlanOptions,
  restrict?: Restriction,
): Promise<RunResult> {
  const recovery = new Recovery(session, diagnoser, await leftByEarlierRuns(session));
  const planner = new Planner(session, recovery.diagnoser, mode, options);
  const [assessment, cluster, marks] = await Promise.all([
    planner.begin(restrict),
    session.cluster(),
    recovery.searchMarks(planner.context),
  ]);
  const left = await recovery.report(planner.context, assessment.causes, marks);
  const records = await observe(session.source, (read) =>
    recordsLeftBy(read, planner.context, diagnoser.selection, flatten(assessment.plan)),
  );
  const results = [...assessment.results, ...left.results];
  const causes = mode === 'scan' ? withCommands(planner.context, assessment) : assessment.causes;
  return {
    cluster,
    outcome: results.length > 0 ? 'stuck' : 'clear',
    ending: 'looked',
    results,
    causes: [...causes.filter(isAboutDeletion), ...left.causes, ...causes.filter((each) => !isAboutDeletion(each))],
    resolved: [],
    finished: [],
    steps: simulate(assessment.plan).map((step) => ({ step })),
    notices: [...assessment.notices, ...records, ...left.notices],
    unseen: assessment.unseen,
  };
}
