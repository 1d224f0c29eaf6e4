import { simulate } from '../../src/plan/simulate.ts';
import { reportOf } from '../../src/render/report.ts';
import { diagnoserFor } from '../../src/run/diagnosers.ts';
import { assess } from '../../src/engine/group.ts';
import { context, evaluate, NOW, type World } from './snapshot.ts';

/** A cluster and a command to run on it, as plain data. */
export interface Fixture {
  world: World;
  selection: any;
  options?: object;
  /** Fields of the context to set, such as `mode` and `progress`. */
  context?: object;
  withLogs?: boolean;
  /** What the cluster held at the earlier diagnoses of the same run. */
  earlier?: World[];
}

/** Diagnoses and plans as the plugin does, without a cluster. */
export function runFixture(fixture: Fixture) {
  const given = context(fixture.options, fixture.context);
  const job = diagnoserFor(fixture.selection);
  let targets: any[] | undefined;
  const diagnose = (world: World) => {
    const found = evaluate(world, (read) =>
      assess(read, given, targets ? job.again(read, given, targets) : job.first(read, given)),
    );
    targets ??= found.results.map(({ target }) => target);
    return found;
  };
  fixture.earlier?.forEach(diagnose);
  const { results, notices, unseen, causes, plan } = diagnose(fixture.world);
  const report = reportOf(
    {
      cluster: { context: given.contextName, server: 'https://127.0.0.1:6443' },
      outcome: results.length > 0 ? 'stuck' : 'clear',
      ending: 'looked',
      endedAt: fixture.world.now ?? NOW,
      results,
      causes,
      resolved: [],
      finished: [],
      steps: simulate(plan).map((step) => ({ step })),
      notices,
      unseen,
    },
    fixture.withLogs,
  );
  return { results, notices, causes, plan, report };
}
