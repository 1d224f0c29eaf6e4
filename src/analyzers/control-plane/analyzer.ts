import type { Analyzer } from '../../engine/analyzer.ts';
import type { CauseCode } from '../../findings/codes.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Explanation, Finding } from '../../findings/finding.ts';
import type { Rule } from '../../graph/graph.ts';
import { LEASES } from '../../k8s/builtin-types.ts';
import { CONTROLLER_MANAGER, lapsedFor, SCHEDULER, type Lease } from '../../k8s/leases.ts';
import { label, referenceTo } from '../../k8s/resource.ts';
import { duration } from '../../text/words.ts';

const COMPONENTS: Readonly<Record<string, [code: CauseCode, effect: string]>> = {
  [CONTROLLER_MANAGER.name]: ['controller-manager-down', 'deletions do not finish and workloads get no new pods'],
  [SCHEDULER.name]: ['scheduler-down', 'new pods are not scheduled'],
};

const leaseExpired: Rule = (read, context, _graph, nodes) =>
  nodes.flatMap(({ item }): Finding[] => {
    const { name } = item.metadata;
    const [code, effect] = COMPONENTS[name] ?? [];
    const age = lapsedFor(item.object as Lease, read.now);
    if (!code || age === undefined || item.metadata.namespace !== SCHEDULER.namespace) return [];
    const command = kubectl(context, 'get', 'pods', '-n', 'kube-system', '-l', `component=${name}`);
    const explain = (): Explanation => ({
      summary: `${name} is not running, so ${effect}.`,
      evidence: [`${label(item)} was last renewed ${duration(age)} ago. It is normally renewed every few seconds.`],
      advice: [{ text: `Start ${name} again, or ask your cluster's provider to do so. To see its pods`, command }],
    });
    return [{ code, groupKey: name, subject: referenceTo(item), affected: [item], state: 'blocked', explain }];
  });

/** Checks kube-controller-manager and kube-scheduler through their Leases. */
export const controlPlaneAnalyzer: Analyzer = {
  kinds: [LEASES],
  status: () => ({ state: 'Failed', note: 'not renewed' }),
  rules: [leaseExpired],
  describe: (read, _context, item) =>
    `${label(item)} ${lapsedFor(item.object as Lease, read.now) === undefined ? 'has not expired' : 'has expired'}.`,
};
