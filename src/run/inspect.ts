import type { Cause, Trace } from '../model/cause.ts';
import { rerun } from '../model/commands.ts';
import type { Context, PlanOptions } from '../model/context.ts';
import type { RunResult } from '../model/result.ts';
import { mergeCauses } from '../plan/merge.ts';
import { rehearse } from '../plan/rehearse.ts';
import { Assessor, type Job, type Restriction } from './assessor.ts';
import { leftByEarlierRuns, stillOpen } from './recovery.ts';
import type { Session } from './session.ts';

/** `scan` and `diff`: one look, and no write. */
export async function inspect(
  session: Session,
  job: Job,
  mode: 'scan' | 'diff',
  options: PlanOptions,
  restrict?: Restriction,
): Promise<RunResult> {
  const assessor = new Assessor(session, job, mode, options);
  const [assessment, cluster, { detours, notices }] = await Promise.all([
    assessor.begin(restrict),
    session.cluster(),
    leftByEarlierRuns(session),
  ]);
  const known = new Set(
    assessment.causes.filter(({ code }) => code === 'detour-left-behind').map(({ subject }) => subject.uid),
  );
  const traces = [
    ...assessment.traces,
    ...stillOpen(
      session,
      detours.filter(({ entry }) => !known.has(entry.address.uid)),
    ).traces,
  ];
  const { context } = assessor;
  return {
    cluster,
    outcome: traces.length > 0 ? 'stuck' : 'clear',
    ending: 'looked',
    traces,
    causes: mergeCauses(
      traces.flatMap((trace) =>
        trace.causes.map((cause) => (mode === 'scan' ? withCommand(context, trace, cause) : cause)),
      ),
    ),
    resolved: [],
    finished: [],
    steps: rehearse(assessment.plan).map((step) => ({ step })),
    notices: [...assessment.notices, ...notices],
    unseen: assessment.unseen,
  };
}

function withCommand(context: Context, { target }: Trace, cause: Cause): Cause {
  if (cause.stance === 'stop' || cause.code === 'detour-left-behind' || cause.spread) return cause;
  return {
    ...cause,
    advice: [
      { text: cause.stance === 'fix' ? 'To fix it' : 'To follow it', command: rerun(context, target) },
      ...cause.advice,
    ],
  };
}
