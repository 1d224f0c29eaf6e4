import { readFileSync } from 'node:fs';
import path from 'node:path';
import { simulate } from '../../src/plan/simulate.ts';
import { writeFindings, writeNotices } from '../../src/render/findings.ts';
import { Page } from '../../src/render/page.ts';
import { writePlan } from '../../src/render/plan.ts';
import { writesIn } from '../../src/steps/step.ts';
import { deployment, object, pod } from '../harness/objects.ts';
import { ROOT } from '../harness/user.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { ago, type World } from './snapshot.ts';

/** What test/record-pods.ts saw on a real kubelet, diagnosed some seconds later. */
export function recorded(name: string, later = 60): World & { now: number } {
  const lines = readFileSync(path.join(ROOT, 'test/recorded', `${name}.jsonl`), 'utf8')
    .trim()
    .split('\n');
  const [{ recordedAt }, ...objects] = lines.map((line) => JSON.parse(line));
  return { objects, now: Date.parse(recordedAt) + later * 1000 };
}

export function assess(world: World, selection = {}, options = {}) {
  const { results, notices, causes, plan } = diagnoseFixture({
    world,
    selection: { of: 'pods', names: [], ...selection },
    options,
  });
  const page = new Page({ width: 80, colour: false });
  writeFindings(page, results, causes);
  writeNotices(page, notices);
  writePlan(page, simulate(plan), undefined);
  return {
    results,
    causes,
    notices,
    found: causes.map(({ code, state, subject }) => `${code} ${state} ${subject.kind}/${subject.name}`),
    deletes: writesIn(plan)
      .map(({ address }) => address.name)
      .sort(),
    page: page.toString(),
    text: page.toString().replace(/\s+/g, ' '),
  };
}

export const condition = (type: string, status: string, age = 86_400, more = {}) => ({
  type,
  status,
  lastTransitionTime: ago(age),
  ...more,
});

export function node(name: string, conditions: any[] = [], { spec = {}, info = {}, labels = {} }: any = {}) {
  const usual = [
    condition('Ready', 'True'),
    ...['Disk', 'Memory', 'PID'].map((each) => condition(`${each}Pressure`, 'False')),
  ];
  return object('v1', 'Node', undefined, name, [], {
    metadata: { labels },
    spec,
    status: {
      conditions: usual.map((each) => conditions.find(({ type }) => type === each.type) ?? each),
      allocatable: { cpu: '4', memory: '16Gi', pods: '110' },
      nodeInfo: {
        kubeletVersion: 'v1.34.3',
        containerRuntimeVersion: 'containerd://1.7.24',
        kernelVersion: '6.1.0',
        ...info,
      },
    },
  });
}

export const ownedBy = (kind: string, name: string, within = 'team') => ({
  ownerReferences: [{ kind, name, uid: `${kind}:${within}:${name}`, controller: true }],
});

export function podWith(name: string, spec: any, status: any, metadata: any = {}) {
  const made = pod(metadata.namespace ?? 'team', name, spec);
  return { ...made, metadata: { ...made.metadata, creationTimestamp: ago(3600), ...metadata }, status };
}

/** A Deployment, its ReplicaSet, and a pod for each pair of a spec and a status. */
export function app(name: string, pods: [any, any, any?][], within = 'team') {
  const replicas = Math.max(1, pods.filter(([, { phase }]) => phase === 'Running' || phase === 'Pending').length);
  const status = {
    replicas,
    updatedReplicas: replicas,
    readyReplicas: pods.filter(([, each]) => each === READY).length,
  };
  return [
    { ...deployment(within, name, replicas), status },
    object('apps/v1', 'ReplicaSet', within, `${name}-rs`, [], {
      metadata: ownedBy('Deployment', name, within),
      spec: { replicas },
      status,
    }),
    ...pods.map(([spec, each, metadata], index) =>
      podWith(`${name}-${index}`, spec, each, {
        namespace: within,
        labels: { app: name },
        ...ownedBy('ReplicaSet', `${name}-rs`, within),
        ...metadata,
      }),
    ),
  ];
}

export const on = (nodeName: string, more = {}) => ({ nodeName, ...more });

export const READY = { phase: 'Running', conditions: [condition('Ready', 'True', 3000)] };

export const waiting = (reason: string, message?: string, more = {}) => ({
  phase: 'Pending',
  containerStatuses: [{ name: 'main', restartCount: 0, state: { waiting: { reason, message } }, ...more }],
});

export const crashing = (exitCode: number, reason = 'Error') => ({
  ...waiting('CrashLoopBackOff', '', {
    restartCount: 9,
    lastState: { terminated: { exitCode, reason, startedAt: ago(70), finishedAt: ago(60) } },
  }),
  phase: 'Running',
});

export const refused = (reasons: string) => ({
  phase: 'Pending',
  conditions: [
    condition('PodScheduled', 'False', 3600, {
      reason: 'Unschedulable',
      message: `0/3 nodes are available: ${reasons}. preemption: 0/3 nodes are available: 3 No preemption victims found for incoming pod..`,
    }),
  ],
});

export const dead = (reason: string, message: string) => ({ phase: 'Failed', reason, message });

export const event = (
  name: string,
  reason: string,
  message: string,
  age = 60,
  { kind = 'Pod', within = 'team', ...more }: any = {},
) =>
  object('v1', 'Event', within, `${name}.${reason}.${age}`, [], {
    involvedObject: { kind, name, uid: `${kind}:${within}:${name}` },
    type: /Failed|BackOff|Unhealthy/.test(reason) ? 'Warning' : 'Normal',
    reason,
    message,
    lastTimestamp: ago(age),
    ...more,
  });
