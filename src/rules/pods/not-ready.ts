import { timeOf } from '../../controllers/signs.ts';
import { EVENTS } from '../../model/builtin-types.ts';
import { quote } from '../../model/commands.ts';
import { conditionOf } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { listOf } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { bornAt, containersOf, statusesOf, timeAt, type Workload } from './census.ts';
import {
  ago,
  atWorkload,
  onPod,
  ownerLabel,
  quoted,
  workloadList,
  type Diagnosis,
  type Patient,
  type Ward,
} from './diagnosis.ts';
import { guardEvidence, statusGuards } from './status-guards.ts';
import { statusWord } from './symptoms.ts';
import { lacksSandbox } from './timeline.ts';

/** How long a pod that shows no fault may take over one stage, and over an image, before a person should look. */
const START_UP = 120_000;
const LONG_PULL = 600_000;

export const onItsWay = (workload: Workload, evidence: string): Diagnosis => ({
  ...atWorkload(workload),
  code: 'pod-starting',
  identity: '',
  cure: 'wait',
  explain: (cases) => ({
    summary: `No fault shows, but ${workloadList(cases)} ${new Set(cases.map((each) => each.workload)).size > 1 ? 'are' : 'is'} not ready yet.`,
    evidence: [evidence],
    advice: [],
  }),
});

/** What is left when no other rule knows: a probe, a gate, a slow step, or plain ignorance, which is said. */
export function notReady(ward: Ward, { pod, workload, events, warnings }: Patient): Diagnosis {
  const { now } = ward.look;
  const name = `pod/${pod.metadata.name}`;
  const stuck = (code: Diagnosis['code'], summary: string, evidence: string[], container?: string): Diagnosis => ({
    ...atWorkload(workload, container),
    code,
    isVague: true,
    explain: () => ({
      summary,
      evidence,
      advice: [
        {
          text: 'To see more',
          command: container ? onPod(ward, 'logs', pod, '-c', container) : onPod(ward, 'describe', pod),
        },
      ],
    }),
  });
  const said = warnings.slice(0, 1).map(({ reason = '', message }) => quoted(reason, message));
  const running = statusesOf(pod).find(({ state, ready }) => state?.running && !ready);
  if (running) {
    const since = timeAt(running.state?.running?.startedAt);
    const { readinessProbe, startupProbe } = containersOf(pod).find((each) => each.name === running.name) ?? {};
    const probe = (running.started ? undefined : startupProbe) ?? readinessProbe;
    const { initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 } = probe ?? {};
    const allowed = probe ? (initialDelaySeconds + periodSeconds * (failureThreshold + 1)) * 1000 : START_UP;
    const evidence = `Container ${running.name} of ${name} started ${ago(ward, since)}.`;
    if (now - since < allowed) return onItsWay(workload, evidence);
    return probe
      ? stuck(
          'probe-failing',
          `Container ${running.name} of ${ownerLabel(workload)} runs, but does not pass its probe.`,
          [evidence, ...said],
          running.name,
        )
      : stuck(
          'pod-not-starting',
          `Init container ${running.name} of ${ownerLabel(workload)} has not finished.`,
          [evidence, ...said],
          running.name,
        );
  }
  const pulling = events.at(-1)?.reason === 'Pulling' ? events.at(-1) : undefined;
  const movedAt = Math.max(
    bornAt(pod),
    ...['PodScheduled', 'Initialized', 'ContainersReady'].map((type) =>
      timeAt(conditionOf(pod, type)?.lastTransitionTime),
    ),
  );
  const state = pulling
    ? quoted(`${name}, ${ago(ward, timeOf(pulling))}`, pulling.message)
    : `${name} shows ${statusWord(pod)}, and was created ${ago(ward, bornAt(pod))}.`;
  if (!isFinished(pod) && (now - movedAt < START_UP || (pulling && now - timeOf(pulling) < LONG_PULL)))
    return onItsWay(workload, state);
  const gates = (pod.spec?.readinessGates ?? [])
    .map(({ conditionType }) => conditionType)
    .filter((type) => !isTrue(pod, type));
  if (gates.length > 0 && isTrue(pod, 'ContainersReady'))
    return stuck(
      'readiness-gate',
      `${ownerLabel(workload)} runs, but no controller has passed its readiness gate ${listOf(gates)}.`,
      [state],
    );
  if (pulling)
    return stuck(
      'pod-not-starting',
      `${ownerLabel(workload)} waits for an image pull that has neither ended nor failed.`,
      [state],
    );
  const isBlind = !ward.look.list(EVENTS, { namespace: ward.census.namespace }).ok;
  const why = isBlind
    ? 'the events that may say why could not be read'
    : `${said.length > 0 ? 'only a warning hints at' : 'no status or event says'} why`;
  const unknown = stuck('pod-not-starting', `${ownerLabel(workload)} is not ready, and ${why}.`, [state, ...said]);
  if (!lacksSandbox(pod, events)) return unknown;
  const node = pod.spec?.nodeName ?? '';
  return {
    ...unknown,
    isMute: true,
    explain: () => ({
      summary: `${ownerLabel(workload)} has not started, and ${why}.`,
      evidence: [
        state,
        "By its status it still waits for its volumes or its network, unless the node's reports are late.",
        ...guardEvidence(statusGuards(ward)),
      ],
      advice: [
        { text: 'If this prints a log, it does run, and the reports are late', command: onPod(ward, 'logs', pod) },
        { text: `On node/${node}, see what holds it: journalctl -u kubelet | grep ${quote(pod.metadata.name)}` },
      ],
    }),
  };
}
