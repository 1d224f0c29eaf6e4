import { timeOf } from '../../controllers/signs.ts';
import { PODS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionOf } from '../../model/objects.ts';
import { kubectlArguments } from '../../model/resource.ts';
import { bornAt, nodesOf, statusesOf, timeAt } from './census.ts';
import { ago, atNode, nodeList, nodesBlamed, onPod, type PodRule } from './diagnosis.ts';
import { onItsWay } from './not-ready.ts';
import { guardEvidence, statusGuards } from './status-guards.ts';
import { containerOf } from './timeline.ts';

/** Every start shows in an event a moment before it shows in the status. */
const NO_DELAY = 5000;
/** A healthy kubelet reports a start well within this, even when it is busy. */
const USUAL_DELAY = 15_000;
const USUAL_FIRST_REPORT = 60_000;

/** Events and statuses reach the API server by separate requests, so the one can show what the other has missed. */
export const statusLag: PodRule = (ward, { pod, events, workload }) => {
  const { look, context } = ward;
  const node = pod.spec?.nodeName;
  if (!node || pod.status?.phase !== 'Pending') return undefined;
  const statuses = statusesOf(pod);
  const started = events.findLast((event) => {
    if (event.reason !== 'Started') return false;
    const container = containerOf(event);
    const own = statuses.filter(({ name }) => container === undefined || name === container);
    return own.every(
      ({ state, lastState, restartCount }) =>
        !restartCount && !state?.running && !state?.terminated && !lastState?.terminated,
    );
  });
  const placedAt = timeAt(conditionOf(pod, 'PodScheduled')?.lastTransitionTime) || bornAt(pod);
  const isSilent = statuses.length === 0 && !pod.status.startTime && look.now - placedAt > USUAL_FIRST_REPORT;
  if (!started && !isSilent) return undefined;
  // Events are read after pods, so the lag is counted to when the pods were.
  const lag = started
    ? look.list(PODS, { namespace: ward.census.namespace, optional: true }).at - timeOf(started)
    : Infinity;
  if (lag < NO_DELAY && statusGuards(ward).length === 0)
    return onItsWay(workload, `pod/${pod.metadata.name} has just started.`);
  return {
    ...atNode(ward, node),
    code: 'node-status-late',
    identity: 'nodes',
    cure: lag < USUAL_DELAY ? 'wait' : undefined,
    explain(cases) {
      const names = nodesBlamed(cases);
      const guards = statusGuards(ward);
      const name = `pod/${pod.metadata.name}`;
      return {
        summary: `Pod status reports from ${nodeList(names)} are late or not arriving${started ? ': containers have started, yet their pods still show Pending' : ''}.`,
        evidence: [
          started
            ? `An event shows that a container of ${name} started ${ago(ward, timeOf(started))}, so its volumes are mounted. Its status still says Pending${pod.status?.podIP ? '' : ', with no IP'}.`
            : `${name} was given to its node ${ago(ward, placedAt)}, and the kubelet has reported nothing about it.`,
          ...(nodesOf(look)?.has(node) ? [`node/${node} itself reports Ready.`] : []),
          ...guardEvidence(guards),
        ],
        advice: [
          ...guards.slice(0, 1).map((guard) => ({
            text: "Check that it lets the kubelet's updates through",
            command: kubectl(context, 'describe', ...kubectlArguments(guard)),
          })),
          {
            text: "On the node, see why reports fail or are throttled: journalctl -u kubelet | grep -iE 'status for pod|throttl'. If they only queue, raise kubeAPIQPS or restart the kubelet.",
          },
          ...(started
            ? [{ text: 'Deleting the pods does not help. To see one run', command: onPod(ward, 'logs', pod) }]
            : []),
        ],
      };
    },
  };
};
