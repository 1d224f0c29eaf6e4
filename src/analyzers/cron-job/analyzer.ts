import type { Analyzer } from '../../engine/analyzer.ts';
import { edgesTo, forEachItem } from '../../graph/graph.ts';
import { CRON_JOBS } from '../../k8s/builtin-types.ts';
import { timeAt } from '../../k8s/objects.ts';
import { label, uniqueItems } from '../../k8s/resource.ts';
import { listItems } from '../../snapshot/lookups.ts';
import { count, duration } from '../../text/words.ts';
import { ago } from '../../workloads/messages.ts';
import { isSuspended, RULES } from './rules.ts';
import { runsOf, type CronJob } from './runs.ts';

/** Explains CronJobs that start no Jobs, or whose Jobs do not finish. */
export const cronJobAnalyzer: Analyzer = {
  kinds: [CRON_JOBS],
  status: (item) => ({
    state: 'InProgress',
    note: isSuspended(item) ? 'suspended' : `${(item.object as CronJob).status?.active?.length ?? 0} active`,
  }),
  waitsFor(read, context, { item }) {
    // A fix is done when the CronJob starts Jobs again, whatever those Jobs then do.
    const runs = context.options.fix ? undefined : runsOf(read, context, item);
    return edgesTo('manages', uniqueItems([...(runs?.active ?? []), ...(runs?.jobs.slice(0, 2) ?? [])]));
  },
  rules: RULES.map((rule) =>
    forEachItem((read, context, item) => {
      const runs = runsOf(read, context, item);
      return runs && rule(read, context, item, runs);
    }),
  ),
  describe(read, context, item) {
    const { active = [], next } = runsOf(read, context, item) ?? {};
    const last = timeAt((item.object as CronJob).status?.lastScheduleTime);
    return `${label(item)} is not stuck. It ${last ? `last started a Job ${ago({ read }, last)}` : 'has not started a Job yet'}, and has ${count(active.length, 'active Job')}.${next ? ` The next is due in ${duration(next - read.now)}.` : ''}`;
  },
  area: 'workloads',
  scan: (read, _context, namespace) => listItems(read, CRON_JOBS, namespace).filter((item) => !isSuspended(item)),
};
