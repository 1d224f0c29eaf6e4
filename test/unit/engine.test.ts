// Causes that cross kinds, and causes that several commands must report in the same way.
import { describe, expect, test } from '@jest/globals';
import { withCommands } from '../../src/findings/fix-commands.ts';
import { account, binding, clusterRole, configMap, HOLD, namespace, object, podSpec } from '../harness/objects.ts';
import { terminating, team, TEAM } from './deletion-world.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { CREATING, down, EVICTED, freed } from './pods-fixtures.ts';
import { app, event, node, on, podWith, READY, waiting } from './pods-world.ts';
import { ago, context } from './snapshot.ts';

const SCAN = { selection: { of: 'cluster', fallback: 'team' }, context: { mode: 'scan' } };
const chainOf = ({ chain }: any) => chain.map(({ kind, name }: any) => `${kind}/${name}`);

describe('a namespace waits for an operator whose pod cannot start', () => {
  const login = podSpec({}, { envFrom: [{ secretRef: { name: 'login' } }] });
  const missing = waiting('CreateContainerConfigError', 'secret "login" not found');
  const [operator, ...pods]: any[] = app('acme-operator', [[on('a', login), missing]], 'acme-system');
  operator.spec.template.spec.serviceAccountName = 'acme-operator';
  const objects = [
    team(),
    namespace('acme-system'),
    node('a'),
    terminating(object('acme.example/v1', 'Bucket', 'team', 'logs', ['acme.example/cleanup'])),
    account('acme-system', 'acme-operator'),
    clusterRole('acme-operator', ['acme.example'], ['buckets']),
    binding('acme-operator', 'acme-operator', 'acme-system:acme-operator'),
    operator,
    ...pods,
  ];
  const world = { objects, allowed: ['acme-system:acme-operator'] };
  const toOperator = ['Namespace/team', 'Bucket/logs', 'Deployment/acme-operator'];

  test('the first cause is the operator, and the missing Secret follows with the whole chain', () => {
    const { report } = diagnoseFixture({ world, selection: TEAM });
    expect(report.causes.map((cause) => [cause.code, chainOf(cause)])).toEqual([
      ['controller-stopped', toOperator],
      ['secret-missing', [...toOperator, 'Pod/acme-operator-0', 'Secret/login']],
    ]);
    expect(report.steps).toEqual([]);
  });

  test('the scan reports the Secret once, although it reaches it from the namespace and from the pod', () => {
    const { report } = diagnoseFixture({ world, ...SCAN });
    expect(report.causes.map(({ code }) => code).sort()).toEqual(['controller-stopped', 'secret-missing']);
  });

  test('--cleanup=run --force does not remove the finalizer when a failed read makes the verdict unknown', () => {
    const failing = { deployments: { code: 500, message: 'etcd is down' } };
    const { report } = diagnoseFixture({
      world: { ...world, failing },
      selection: TEAM,
      options: { cleanup: 'run', force: true },
    });
    expect([report.causes.map(({ code }) => code), report.steps]).toEqual([['controller-unknown'], []]);
  });

  test('--cleanup=skip writes only to the Bucket, and never to the objects of the deeper cause', () => {
    const { report } = diagnoseFixture({ world, selection: TEAM, options: { cleanup: 'skip' } });
    expect(report.steps.filter(({ request }) => request).map(({ target }) => target.name)).toEqual(['logs']);
  });
});

describe.each(['acme', 'bolt'])('two operators in two namespaces cannot pull, and %s has newer evidence', (vendor) => {
  const home = `${vendor}-system`;
  const imageOf = (name: string) => `quay.io/${name}/operator:1`;
  function operator(name: string, error: string) {
    const [id, within] = [`${name}-operator`, `${name}-system`];
    const spec = on('a', podSpec({}, { image: imageOf(name) }));
    const [workload, ...pods]: any[] = app(id, [[spec, waiting('ImagePullBackOff', 'Back-off pulling image')]], within);
    workload.spec.template.spec.serviceAccountName = id;
    return [
      namespace(within),
      terminating(object(`${name}.example/v1`, 'Bucket', 'team', name, [`${name}.example/cleanup`])),
      account(within, id),
      clusterRole(id, [`${name}.example`], ['buckets']),
      binding(id, id, `${within}:${id}`),
      workload,
      ...pods,
      event(`${id}-0`, 'Failed', `Failed to pull image "${imageOf(name)}": ${error}`, 300, { within }),
    ];
  }
  function causesWith(error: string, evidence: any[]) {
    const objects = [team(), freed('a'), ...operator('acme', error), ...operator('bolt', error), ...evidence];
    const allowed = ['acme-system:acme-operator', 'bolt-system:bolt-operator'];
    return diagnoseFixture({ world: { objects, allowed }, selection: TEAM }).report.causes;
  }

  test('a later pull in its namespace is found', () => {
    const pulled = event('other', 'Pulled', `Successfully pulled image "${imageOf(vendor)}" in 1s`, 30, {
      within: home,
    });
    const cause = causesWith('not found', [pulled]).find(({ subject }) => subject.name === imageOf(vendor));
    expect(cause?.summary).toContain('should succeed now');
  });

  test('an eviction in its namespace is found', () => {
    const evicted = podWith('old', on('a'), EVICTED, { namespace: home });
    const cause = causesWith('an unusual error', [evicted]).find(({ code }) => code === 'node-disk-pressure');
    expect(cause?.affected.map(({ name }) => name)).toContain(`${vendor}-operator-0`);
  });
});

test.each([
  ['Kubelet stopped posting node status.', 'node-lost'],
  ['container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady', 'node-network-down'],
  ['PLEG is not healthy: pleg was last seen active 5m ago', 'node-runtime-unhealthy'],
])('ns, pods and scan give one cause for a node that reports: %s', (message, code) => {
  const deleted = podWith('old', on('a'), READY, { deletionTimestamp: ago(600), deletionGracePeriodSeconds: 30 });
  const objects = [
    team(),
    namespace('shop'),
    down('a', message),
    deleted,
    ...app('web', [[on('a'), CREATING]], 'shop'),
  ];
  const causes = [{ selection: TEAM }, { selection: { of: 'pods', names: [] } }, SCAN].map(
    (command) => diagnoseFixture({ world: { objects }, ...command }).report.causes,
  );
  for (const found of causes) {
    expect(found.map(({ code, subject }) => `${code} ${subject.name}`)).toEqual([`${code} a`]);
    // Deleting a node that still reports would remove pods that are running.
    expect(JSON.stringify(found).includes('kubectl delete node')).toBe(code === 'node-lost');
  }
});

test.each([
  [8, [8], undefined],
  [60, [25, 25, 10], undefined],
  [130, [25, 25, 25, 25, 25], 'The commands for 5 more objects are left out.'],
])('the commands of a scan name %i alike objects, or say how many are left out', (size, names, rest) => {
  const held = Array.from({ length: size }, (_, index) => terminating(configMap('team', `jar-${index}`, [HOLD])));
  const found = diagnoseFixture({ world: { objects: [namespace('team'), ...held] }, ...SCAN });
  const [{ advice }] = withCommands(context(), found as any);
  expect(advice.flatMap(({ command }) => command?.match(/jar-\d+/g)?.length ?? [])).toEqual(names);
  expect(advice.find(({ command }) => !command)?.text.slice(0, rest?.length)).toBe(rest);
});
