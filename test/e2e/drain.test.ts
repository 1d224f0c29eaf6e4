// The real eviction API, budgets and scheduler. Each test has two simulated nodes of its own.
import { afterAll, expect, test } from '@jest/globals';
import { admissionServer } from '../harness/admission-server.ts';
import { follow } from '../harness/advice.ts';
import { binding, budget, deployment, object, pod, webhook } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { SimulatedNodes } from '../harness/simulated-nodes.ts';
import { since, useCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { ROOT, User } from '../harness/user.ts';
import { podsIn, untilReady, untilReported } from '../harness/workloads.ts';

afterAll(() => nodes.stop());
const cluster = useCluster();
const nodes = new SimulatedNodes(cluster);

/** Runs pods on the node `NAME`, and then adds the empty node `NAME-2`. */
async function pool(name: string, replicas: number, budgets: object[], spec = {}, ...more: object[]) {
  await nodes.add(name, { pool: name });
  await addNamespace(
    cluster,
    name,
    deployment(name, 'web', replicas, { nodeSelector: { pool: name }, ...spec }),
    ...more,
  );
  await untilReady(cluster, name, (pods) => pods.length === replicas + more.length);
  await nodes.add(`${name}-2`, { pool: name });
  await until('the Deployments have seen their pods', async () =>
    (await cluster.get('deployments', '-n', name)).items.every(
      ({ spec, status }: any) => status.readyReplicas === spec.replicas,
    ),
  );
  await cluster.create(...budgets.map((each, index) => budget(name, `web-${index}`, each, 'web')));
  await until('the budgets have a status', async () =>
    ((await cluster.get('poddisruptionbudgets.policy', '-n', name))?.items ?? []).every(
      ({ status }: any) => status.currentHealthy === replicas,
    ),
  );
  const state = async () => {
    const { spec, metadata } = await cluster.get('-n', name, 'deployment', 'web');
    return [spec.replicas, metadata.labels];
  };
  return { user: new User(cluster), drain: `node ${name} --fix drain --yes --timeout=120s`, state };
}

const verbsOf = (user: User) => user.writes().map((each) => each.replace(/ \S+$/, ''));
const isCordoned = async (name: string) => Boolean((await cluster.get('node', name)).spec.unschedulable);
const placesOf = async (within: string) => (await podsIn(cluster, within)).map(({ spec }) => spec.nodeName);

test.concurrent('pods under one budget are evicted one after another by a saved plan, and undo uncordons', async () => {
  const { user } = await pool('turns', 3, [{ maxUnavailable: 1 }]);
  expect([(await user.json('node turns --yes')).code, user.writes()]).toEqual([0, []]);
  const plan = await user.json('diff node turns --fix drain');
  expect(plan.report.steps.map(({ summary }: any) => summary.split(' ')[0])).toEqual([
    'Cordon',
    'Evict',
    'Wait',
    'Evict',
    'Wait',
    'Evict',
    'Wait',
  ]);
  const { report } = await user.json(`apply ${cluster.write('turns.json', plan.stdout)} --yes --timeout=120s`);
  expect([report.outcome, verbsOf(user)]).toEqual(['fixed', ['patch nodes', ...Array(3).fill('create pods/eviction')]]);
  expect([await isCordoned('turns'), (await placesOf('turns')).includes('turns')]).toEqual([true, false]);
  const undone = await user.json('undo --yes');
  expect([undone.code, await isCordoned('turns'), undone.text]).toEqual([
    0,
    false,
    expect.not.stringContaining('kubectl apply'),
  ]);
});

test.concurrent('a drain that is chosen at the prompt ends as one with --fix drain does', async () => {
  const { user } = await pool('asked', 1, [{ minAvailable: 1 }]);
  await cluster.kubectl('cordon', 'asked');
  await untilReported(cluster, 'node asked', /budget/);
  const { shows, keys, close } = await terminal(user, 'kubectl unstick node asked');
  try {
    await shows(/type drain/);
    await keys('drain', 'Enter');
    await shows(/Type yes/);
    await keys('yes', 'Enter');
    await shows(/node\/asked is drained\. It stays cordoned[^]*exit 0/);
  } finally {
    await close();
  }
  expect([await isCordoned('asked'), await placesOf('asked')]).toEqual([true, ['asked-2']]);
});

test.concurrent("one extra replica moves both pods of a budget that needs both, with the fixer's role", async () => {
  const { drain, state } = await pool('both', 2, [{ minAvailable: 2 }]);
  await cluster.kubectl('apply', '-f', `${ROOT}/docs/rbac`);
  await cluster.create(binding('fixers', 'unstick-fixer', 'fixer'), binding('readers', 'unstick-reader', 'reader'));
  const [fixer, reader] = [new User(cluster, 'fixer'), new User(cluster, 'reader')];
  await cluster.kubectl('cordon', 'both');
  expect((await untilReported(cluster, 'node both', /budget/)).codes).toEqual(['budget-too-strict']);
  const refused = await reader.json(drain);
  expect([refused.codes, refused.text]).toEqual([
    ['budget-too-strict'],
    expect.stringContaining('refuses to scale the Deployment'),
  ]);
  expect((await fixer.json(drain)).report.outcome).toBe('fixed');
  expect([verbsOf(fixer), await state()]).toEqual([
    ['patch deployments', 'create pods/eviction', 'create pods/eviction', 'patch deployments'],
    [2, undefined],
  ]);
});

test.concurrent(
  'a budget that never allows an eviction is asked once and is not changed, and its advice ends the problem',
  async () => {
    const { user, drain } = await pool('never', 1, [{ maxUnavailable: 0 }]);
    const before = await user.json('node never');
    expect([before.code, before.report.notices.slice(0, 3).map(({ code }: any) => code)]).toEqual([
      0,
      ['not-deleting', 'drain-preview', 'budget-too-strict'],
    ]);
    expect(user.requests().filter(({ objectRef }) => objectRef?.subresource === 'eviction')).toHaveLength(1);
    const refused = await user.json(`${drain} --force`);
    expect([refused.code, refused.codes, user.writes()]).toEqual([1, ['budget-too-strict'], []]);
    await follow(user, refused.report, 'allow one eviction');
    expect((await user.json(drain)).report.outcome).toBe('fixed');
  },
);

test.concurrent('two budgets on one pod block it, although each allows an eviction', async () => {
  const { user, drain } = await pool('twice', 2, [{ maxUnavailable: 1 }, { minAvailable: 1 }]);
  const { codes, report } = await user.json(drain);
  expect([codes, report.causes[0].summary, user.writes()]).toEqual([
    ['budget-overlap'],
    expect.stringMatching(/web-0.*web-1/),
    [],
  ]);
});

since(27)('a budget that unready pods use up leads to those pods, and its advice lets them go', async () => {
  const { user, drain } = await pool('sick', 2, [{ maxUnavailable: 1 }]);
  nodes.slow.add('sick');
  await cluster.kubectl('cordon', 'sick');
  const { report, codes } = await untilReported(cluster, 'node sick', /0 of 2 pods ready/);
  expect([codes[0], report.causes[1].chain.map(({ kind }: any) => kind)]).toEqual([
    'budget-used-up',
    ['Node', 'Pod', 'PodDisruptionBudget', 'Deployment'],
  ]);
  await follow(user, report, 'AlwaysAllow');
  expect((await user.json(drain)).report.outcome).toBe('fixed');
});

test.concurrent('a bare pod and local data need --force, and the other pods are evicted without it', async () => {
  const within = 'bare';
  const place = { nodeSelector: { pool: within } };
  const local = deployment(within, 'cache', 1, { ...place, volumes: [{ name: 'tmp', emptyDir: {} }] });
  const { user, drain } = await pool(within, 1, [], {}, local, pod(within, 'debug', place));
  const partial = await user.json(drain);
  expect([partial.code, partial.codes.slice(0, 2), user.writes()]).toEqual([
    1,
    ['drain-bare-pod', 'drain-local-data'],
    ['patch nodes bare', expect.stringContaining('create pods/eviction bare/web-')],
  ]);
  const forced = await user.json(`${drain} --force`);
  expect([forced.code, forced.requests.map(({ risk }) => risk)]).toEqual([0, ['forced', 'forced']]);
  const { report } = await user.json('undo --yes');
  expect(report.notices.flatMap(({ advice }: any) => advice)).toContainEqual(
    expect.stringMatching(/kubectl apply -f .*pod_bare_debug/),
  );
});

test.concurrent.each(['SIGINT', 'SIGKILL'] as const)('the extra replica is removed after %s', async (signal) => {
  const name = signal.toLowerCase();
  const { user, drain, state } = await pool(name, 1, [{ minAvailable: 1 }]);
  nodes.slow.add(`${name}-2`);
  const running = user.start(drain);
  await until('the second pod exists', async () => (await podsIn(cluster, name)).length === 2);
  running.child.kill(signal);
  await running.finished;
  if (signal === 'SIGKILL') {
    const elsewhere = await new User(cluster).json(`scan -n ${name}`);
    expect(elsewhere.text).toContain(`kubectl scale deployments.apps web -n ${name} --replicas=1`);
    await until('undo takes the run as killed', async () => (await user.run('undo --yes')).code === 0);
  }
  expect([await state(), verbsOf(user).includes('create pods/eviction'), await isCordoned(name)]).toEqual([
    [1, undefined],
    false,
    signal === 'SIGINT',
  ]);
});

test.concurrent('the run stops and scales back if the extra replica cannot be created', async () => {
  const quota = object('v1', 'ResourceQuota', 'quota', 'pods', [], { spec: { hard: { pods: '1' } } });
  const { user, drain, state } = await pool('quota', 1, [{ minAvailable: 1 }]);
  await cluster.create(quota);
  await until(
    'the quota is in use',
    async () => (await cluster.get('-n', 'quota', 'resourcequotas', 'pods')).status.used?.pods === '1',
  );
  const { code, codes, text } = await user.json(drain);
  expect([code, codes.slice(0, 3), await state(), await placesOf('quota')]).toEqual([
    1,
    ['drain-replica-failed', 'quota-exceeded', 'budget-too-strict'],
    [1, undefined],
    ['quota'],
  ]);
  expect([verbsOf(user), text.includes('kubectl patch poddisruptionbudgets')]).toEqual([
    ['patch nodes', 'patch deployments', 'patch deployments'],
    false,
  ]);
});

test.concurrent('two Deployments under one strict budget each get an extra replica, by a saved plan', async () => {
  const other = deployment('shared', 'api', 1, { nodeSelector: { pool: 'shared' } });
  const { user } = await pool('shared', 1, [], {}, other);
  await cluster.create(budget('shared', 'all', { selector: {}, minAvailable: 2 }));
  await until(
    'the budget has a status',
    async () => (await cluster.get('-n', 'shared', 'pdb', 'all')).status.currentHealthy === 2,
  );
  const plan = await user.json('diff node shared --fix drain');
  const { report } = await user.json(`apply ${cluster.write('shared.json', plan.stdout)} --yes --timeout=120s`);
  const sequence = ['patch deployments', 'create pods/eviction', 'patch deployments'];
  const open = report.causes.filter(({ status }: any) => status !== 'resolved');
  expect([open, verbsOf(user)]).toEqual([[], ['patch nodes', ...sequence, ...sequence]]);
});

test.concurrent(
  'a saved plan does not evict or wait for a pod that came later, and the node is not called drained',
  async () => {
    const { user } = await pool('later', 1, []);
    const plan = await user.json('diff node later --fix drain');
    await cluster.create(deployment('later', 'api', 1, { nodeSelector: { 'kubernetes.io/hostname': 'later' } }));
    await untilReady(cluster, 'later', (pods) => pods.length === 2);
    const { code, report } = await user.json(`apply ${cluster.write('later.json', plan.stdout)} --yes --timeout=120s`);
    expect([code, report.causes[0].summary, report.steps.map(({ status }: any) => status), verbsOf(user)]).toEqual([
      1,
      expect.stringContaining('does not have the steps that evict pod/api-'),
      ['done', 'done', 'done'],
      ['patch nodes', 'create pods/eviction'],
    ]);
  },
);

test.concurrent('the plan warns of an outage, and the end names a replacement that is not ready', async () => {
  const { user, drain } = await pool('outage', 2, []);
  nodes.slow.add('outage-2');
  const { code, requests, report } = await user.json(drain);
  const notice = report.notices.find((each: any) => each.code === 'pods-not-replaced');
  expect([code, requests[1].consequence, notice.summary]).toEqual([
    0,
    expect.stringContaining('The application is down'),
    expect.stringContaining('deployment/web in outage (0 of 2 ready)'),
  ]);
});

test.concurrent('a pod that tolerates the cordon is evicted once', async () => {
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['returns'] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  const back = { affinity: { nodeAffinity }, tolerations: [{ operator: 'Exists' }] };
  const { user, drain } = await pool('returns', 1, [], back);
  const { code, codes } = await user.json(drain);
  expect([code, codes[0], verbsOf(user)]).toEqual([1, 'drain-pod-returns', ['patch nodes', 'create pods/eviction']]);
});

test.concurrent('a webhook that refuses an eviction is quoted and obeyed', async () => {
  const { user, drain } = await pool('hooked', 1, []);
  const server = await admissionServer(cluster, () => 'the operator moves this pod', 429);
  await cluster.create(webhook('evictions', server, 'pods/eviction', ['hooked'], { operations: ['CREATE'] }));
  await cluster.kubectl('cordon', 'hooked');
  await untilReported(cluster, 'node hooked', /the operator moves this pod/);
  expect([(await user.json(`${drain} --force`)).codes, user.writes()]).toEqual([['eviction-refused'], []]);
});
