// These tests block the whole cluster, so they run one after another.
import { expect, test } from '@jest/globals';
import { admissionServer } from '../harness/admission-server.ts';
import { MINOR } from '../harness/binaries.ts';
import { apiService, configMap, HOLD, namespace, object, pod, service, version, webhook } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import {
  addCrd,
  addNamespace,
  deleteNamespace,
  remove,
  storedUnder,
  stuckNamespace,
  untilRefused,
} from '../harness/setup.ts';
import { useCluster, useFaultProxies } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const through = useFaultProxies(cluster);
const METRICS = 'v1beta1.metrics.k8s.io';

const written = async (name: string) => {
  const { spec, metadata } = await cluster.get('apiservice', name);
  return { spec, labels: metadata.labels };
};

const record = (verb: string) => expect.stringMatching(`^${verb} configmaps kube-system/kubectl-unstick-removed-api-`);

async function breakConversion(group: string, ...instances: object[]) {
  await addCrd(cluster, 'Certificate', group);
  await cluster.create(...instances);
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace: 'certs', name: 'converter' } } },
  };
  await cluster.patch(['crd', `certificates.${group}`], {
    spec: { conversion, versions: [version('v1', true), version('v2', false)] },
  });
  await until('conversion fails', () =>
    cluster.kubectl('get', '--raw', `/apis/${group}/v2/certificates?limit=500`).then(
      () => false,
      (error) => /conversion|StorageReadError/.test(error.message),
    ),
  );
}

test('a dead API without a Service is deleted, a metrics API is removed and restored, and undo registers the first again', async () => {
  await cluster.create(
    service('kube-system', 'metrics-server'),
    apiService('metrics.k8s.io', 'kube-system', 'metrics-server'),
    apiService('external.metrics.k8s.io', 'keda', 'keda'),
  );
  await Promise.all([
    stuckNamespace(cluster, 'api-a', configMap('api-a', 'plain')),
    stuckNamespace(cluster, 'api-b', configMap('api-b', 'plain')),
  ]);
  const before = await Promise.all([METRICS, 'v1beta1.external.metrics.k8s.io'].map(written));
  const user = new User(cluster);
  const scan = await user.json('scan');
  expect(scan.report.causes.map(({ code, affected }: any) => [code, affected.length]).sort()).toEqual([
    ['api-service-down', 2],
    ['api-service-gone', 2],
    ['service-selector', 1],
  ]);
  expect((await user.json('diff ns api-a')).text).toContain('also unblocks the Terminating namespace api-b');
  expect(user.writes()).toEqual([]);

  const { code, requests } = await user.json('ns api-a --yes');
  expect([code, requests.map(({ risk }) => risk), await written(METRICS)]).toEqual([
    0,
    ['lossy', 'safe', 'safe', 'safe', 'safe', 'safe'],
    before[0],
  ]);
  expect(user.writes()).toEqual([
    'delete apiservices v1beta1.external.metrics.k8s.io',
    record('create'),
    `delete apiservices ${METRICS}`,
    'patch namespaces api-a',
    `create apiservices ${METRICS}`,
    record('delete'),
  ]);
  expect((await user.json('undo --yes')).report.outcome).toBe('fixed');
  expect(await written('v1beta1.external.metrics.k8s.io')).toEqual(before[1]);
  expect((await user.json('undo --yes')).report).toMatchObject({ outcome: 'clear', steps: [] });
  await cluster.kubectl('delete', 'apiservice', 'v1beta1.external.metrics.k8s.io');
});

/** The namespace can go within milliseconds of the API, so the signal is sent while the proxy holds the delete. */
async function signalledAtSettingAside(signal: NodeJS.Signals) {
  const name = signal.toLowerCase();
  await stuckNamespace(cluster, name, configMap(name, 'plain'));
  const { user } = await through(({ isWrite, method }) => {
    if (isWrite && method === 'DELETE') running.child.kill(signal);
  });
  const running = user.start(`ns ${name} --yes --stuck-after 0s`);
  return { user, ...(await running.finished) };
}

const THERE_AND_BACK = [`delete apiservices ${METRICS}`, `create apiservices ${METRICS}`];
const registrations = (user: User) => user.writes().filter((write) => write.includes('apiservices'));

test('a removed APIService is restored at once after SIGINT', async () => {
  const before = await written(METRICS);
  const { user, stdout } = await signalledAtSettingAside('SIGINT');
  expect([stdout, registrations(user), await written(METRICS)]).toEqual([
    expect.stringContaining('Interrupted'),
    THERE_AND_BACK,
    before,
  ]);
});

test('after SIGKILL, any machine reports a removed APIService, and a run on the same namespace restores it', async () => {
  const before = await written(METRICS);
  const { user } = await signalledAtSettingAside('SIGKILL');
  await until('the delete lands', async () => !(await cluster.get('apiservice', METRICS)));
  const elsewhere = new User(cluster);
  await until('the namespace is gone', async () => !(await cluster.get('namespace', 'sigkill')));
  expect([
    await user.json('ns no-such --yes'),
    // The namespaces of earlier tests may still be Terminating.
    await elsewhere.json('scan'),
    await elsewhere.json('scan -n kube-system'),
    await elsewhere.run('ns no-such --yes'),
  ]).toMatchObject([
    { codes: ['detour-left-behind'] },
    { codes: expect.arrayContaining(['detour-left-behind']) },
    { codes: ['detour-left-behind', 'service-selector'] },
    { code: 0, all: expect.stringContaining(`removed apiservice/${METRICS}, and has not restored it`) },
  ]);
  expect(await cluster.get('apiservice', METRICS)).toBeUndefined();
  expect((await user.json('ns sigkill --yes')).code).toBe(0);
  expect([registrations(user), await written(METRICS)]).toEqual([THERE_AND_BACK, before]);
  expect((await elsewhere.run('ns no-such')).all).not.toContain('Warning');
});

test('two runs that share an API leave it as it was', async () => {
  const before = await written(METRICS);
  await Promise.all(['twin-a', 'twin-b'].map((name) => stuckNamespace(cluster, name)));
  const results = await Promise.all(['twin-a', 'twin-b'].map((name) => new User(cluster).json(`ns ${name} --yes`)));
  expect([results.map(({ code }) => code), await written(METRICS)]).toEqual([[0, 0], before]);
});

test('an APIService is removed only if admission allows it to be created again', async () => {
  await stuckNamespace(cluster, 'one-way', configMap('one-way', 'plain'));
  const before = await written(METRICS);
  const user = new User(cluster);
  async function guardedBy(clientConfig: object) {
    const changes = { operations: ['CREATE'], apiGroup: 'apiregistration.k8s.io' };
    await cluster.create(webhook('gate', clientConfig, 'apiservices', [], changes));
    const file = cluster.write('probe.json', JSON.stringify(apiService('probe.example', 'default', 'probe')));
    await untilRefused(cluster, 'create', '-f', file);
    const result = await user.json('ns one-way --yes');
    await cluster.kubectl('delete', 'validatingwebhookconfiguration', 'gate');
    return result;
  }
  const denied = await guardedBy(await admissionServer(cluster, () => 'no new APIs'));
  expect([denied.code, denied.codes, user.writes()]).toEqual([1, ['admission-denied', 'api-service-down'], []]);

  const dead = await guardedBy({ service: { namespace: 'nowhere', name: 'gate' } });
  const bypass = 'patch validatingwebhookconfigurations gate';
  expect([dead.code, user.writes().filter((write) => !write.includes('namespaces')), await written(METRICS)]).toEqual(
    MINOR >= 28
      ? [0, [bypass, record('create'), ...THERE_AND_BACK, record('delete'), bypass], before]
      : [1, [], before],
  );
});

test('when removing an APIService does not help, it is not done again', async () => {
  const live = await admissionServer(cluster, ({ userInfo }) => (userInfo.username === user.name ? undefined : 'no'));
  const user = new User(cluster);
  await addNamespace(
    cluster,
    'futile',
    configMap('futile', 'plain'),
    webhook('futile', live, 'configmaps', ['futile']),
  );
  await untilRefused(cluster, '-n', 'futile', 'delete', 'configmap', 'plain');
  await deleteNamespace(cluster, 'futile');
  const { code, codes } = await user.json('ns futile --yes');
  expect([code, codes.includes('admission-denied'), registrations(user)]).toEqual([1, true, THERE_AND_BACK]);
  await cluster.kubectl('delete', 'validatingwebhookconfiguration', 'futile');
});

test('an APIService that someone registers again is deleted once, and they are named', async () => {
  const made = apiService('external.metrics.k8s.io', 'keda', 'keda');
  await cluster.create(made);
  await stuckNamespace(cluster, 'synced', configMap('synced', 'plain'));
  const { user } = await through(({ isWrite, method, path }) => {
    if (!isWrite || method !== 'DELETE' || !path.includes('external')) return;
    return cluster
      .kubectl('delete', 'apiservice', made.metadata.name)
      .then(() => cluster.createAs('gitops', made))
      .then(() => ({ status: 200, body: '{}' }));
  });
  const { code, text } = await user.json('ns synced --yes');
  expect([code, text]).toEqual([1, expect.stringContaining('gitops\\" created the APIService')]);
  await cluster.kubectl('delete', 'apiservice', made.metadata.name);
});

test('several causes in one namespace are cleared in one run', async () => {
  await cluster.createAs('rancher', namespace('stacked', ['controller.cattle.io/namespace-auth']));
  await cluster.create(
    configMap('stacked', 'plain'),
    configMap('stacked', 'held', [HOLD]),
    apiService('stacked.example', 'stacked', 'api'),
  );
  await breakConversion(
    'stacked.test',
    object('stacked.test/v1', 'Certificate', 'stacked', 'web', ['stacked.test/revoke']),
  );
  await cluster.create(
    webhook('stacked', { service: { namespace: 'stacked', name: 'hook' } }, '*', ['stacked'], { apiGroup: '*' }),
  );
  await untilRefused(cluster, '-n', 'stacked', 'label', 'configmap', 'held', 'a=b');
  await cluster.patch(
    ['validatingwebhookconfiguration', 'stacked'],
    [{ op: 'add', path: '/webhooks/0/rules/0/scope', value: 'Namespaced' }],
  );
  await until('the namespace may be deleted', () => deleteNamespace(cluster, 'stacked').then(() => true));
  const before = [(await cluster.get('validatingwebhookconfiguration', 'stacked')).webhooks, await written(METRICS)];
  const { code, codes } = await new User(cluster).json('ns stacked --yes');
  expect([code, [...new Set(codes)].sort()]).toEqual([
    0,
    ['api-service-down', 'api-service-gone', 'controller-gone', 'conversion-webhook-down', 'webhook-unreachable'],
  ]);
  expect([(await cluster.get('validatingwebhookconfiguration', 'stacked')).webhooks, await written(METRICS)]).toEqual(
    before,
  );
  expect(await storedUnder(cluster, 'stacked', 'certificates.v1.stacked.test')).toEqual([]);
  await cluster.kubectl('delete', 'apiservice', METRICS);
});

test('an API that may store objects is removed only with --force', async () => {
  await cluster.create(service('default', 'catalog'), apiService('catalog.example', 'default', 'catalog'));
  await stuckNamespace(cluster, 'store', configMap('store', 'plain'));
  const user = new User(cluster);
  expect(await user.json('ns store --yes')).toMatchObject({
    code: 1,
    codes: ['api-service-down'],
    text: expect.stringContaining('has no ready endpoints'),
  });
  expect(user.writes()).toEqual([]);
  expect(await user.json('ns store --yes --force')).toMatchObject({
    code: 0,
    requests: [{ risk: 'safe' }, { risk: 'forced' }, {}, { status: 'done' }, { status: 'done' }],
  });
  await cluster.kubectl('delete', 'apiservice', 'v1beta1.catalog.example');
});

test('an API that is Available while its discovery stays stale is removed temporarily too', async () => {
  await cluster.create(apiService('metrics.k8s.io', 'kube-system', 'metrics-server'));
  await stuckNamespace(cluster, 'stale', configMap('stale', 'plain'));
  await cluster.patch(['apiservice', METRICS], { spec: { service: null, insecureSkipTLSVerify: null } });
  await cluster.kubectl('wait', '--for=condition=Available', `apiservice/${METRICS}`);
  const before = await written(METRICS);
  expect(await new User(cluster).json('ns stale --yes')).toMatchObject({
    code: 0,
    codes: ['api-service-down'],
    text: expect.stringContaining('The APIService is Available, but'),
  });
  expect(await written(METRICS)).toEqual(before);
  await cluster.kubectl('delete', 'apiservice', METRICS);
});

test('objects that are stored in an older version wait for their conversion webhook, and nothing is written', async () => {
  await addNamespace(cluster, 'outdated');
  await breakConversion(
    'old.example',
    object('old.example/v1', 'Certificate', 'outdated', 'web', ['old.example/revoke']),
  );
  await cluster.patch(['crd', 'certificates.old.example'], {
    spec: { versions: [version('v1', false), version('v2', true)] },
  });
  await deleteNamespace(cluster, 'outdated');
  const user = new User(cluster);
  const { code, codes, text } = await user.json('ns outdated --yes');
  expect([code, codes, user.writes(), text]).toEqual([
    1,
    ['conversion-webhook-down', 'controller-gone'],
    [],
    expect.stringContaining('converts them to v2'),
  ]);
});

test('past a dead conversion webhook, the storage version is used and the CRD is not touched', async () => {
  await Promise.all(['convert', 'convert-other'].map((name) => addNamespace(cluster, name)));
  await breakConversion(
    'certs.example',
    object('certs.example/v1', 'Certificate', 'convert', 'web', ['certs.example/revoke']),
    object('certs.example/v1', 'Certificate', 'convert-other', 'other', [], { spec: { old: 'data' } }),
  );
  await deleteNamespace(cluster, 'convert');
  const others = () =>
    Promise.all([
      cluster.get('crd', 'certificates.certs.example'),
      cluster.get('-n', 'convert-other', 'certificates.v1.certs.example', 'other'),
    ]);
  const before = await others();
  const user = new User(cluster);
  expect(await user.json('ns convert --yes')).toMatchObject({
    code: 0,
    codes: ['conversion-webhook-down', 'controller-gone'],
  });
  expect([await others(), await storedUnder(cluster, 'convert', 'certificates.v1.certs.example')]).toEqual([
    before,
    [],
  ]);
});

test('past a dead conversion webhook, a dependent with a second owner is not deleted', async () => {
  await addNamespace(cluster, 'shared', configMap('shared', 'first'), configMap('shared', 'second'));
  const owners = await Promise.all(['first', 'second'].map((name) => cluster.get('-n', 'shared', 'configmap', name)));
  const ownerReferences = owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
    apiVersion,
    kind,
    name,
    uid,
    blockOwnerDeletion: true,
  }));
  await cluster.create(
    configMap('shared', 'child', [HOLD], { metadata: { ownerReferences: ownerReferences.slice(0, 1) } }),
  );
  await breakConversion(
    'shared.example',
    object('shared.example/v1', 'Certificate', 'shared', 'both', [], { metadata: { ownerReferences } }),
  );
  await remove(cluster, '-n', 'shared', 'configmap', 'first', '--cascade=foreground');
  const user = new User(cluster);
  await user.json('configmap first -n shared --yes --timeout 20s');
  expect(user.writes().filter((write) => write.includes('certificates'))).toEqual([]);
});

test('with the controller manager down, nothing is changed', async () => {
  await stuckNamespace(cluster, 'halted');
  await cluster.halt('kube-controller-manager');
  const user = new User(cluster);
  await until('its Lease lapses', async () =>
    (await user.json('diff ns halted')).codes.includes('controller-manager-down'),
  );
  expect(await user.json('ns halted --yes --force')).toMatchObject({
    code: 1,
    codes: ['controller-manager-down'],
    requests: [],
  });
  expect(user.writes()).toEqual([]);
});

test('without that Lease, a namespace that nothing blocks is unexplained, and a forgotten Job pod loses its finalizer', async () => {
  await cluster.kubectl('-n', 'kube-system', 'delete', 'lease', 'kube-controller-manager');
  await cluster.create(namespace('mystery'), pod('default', 'counted', {}, ['batch.kubernetes.io/job-tracking']));
  await remove(cluster, 'namespace/mystery', 'pod/counted');
  const user = new User(cluster);
  expect(await user.json('ns mystery --yes')).toMatchObject({
    code: 1,
    codes: ['unexplained'],
    text: expect.stringMatching(/Checked: .*It has no conditions/),
  });
  expect(await user.json('pod counted --yes')).toMatchObject({ code: 0, codes: ['job-tracking'] });
  expect(user.writes()).toEqual(['patch namespaces mystery', 'patch pods default/counted']);
});
