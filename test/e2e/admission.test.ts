import { beforeAll, expect, test } from '@jest/globals';
import { admissionServer } from '../harness/admission-server.ts';
import { MINOR } from '../harness/binaries.ts';
import {
  binding,
  clusterRole,
  configMap,
  HOLD,
  object,
  pod,
  policy,
  service,
  version,
  webhook,
} from '../harness/objects.ts';
import { reservePort } from '../harness/ports.ts';
import { start, until } from '../harness/processes.ts';
import { addCrd, addNamespace, deleteNamespace, remove, storedUnder, untilRefused } from '../harness/setup.ts';
import { since, useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const DOWN = { service: { namespace: 'policy', name: 'guard' } };
const MISSING = { service: { namespace: 'nowhere', name: 'guard' } };

beforeAll(() => addNamespace(cluster, 'policy', service('policy', 'guard')));

const hooksOf = async (name: string, kind = 'validating') =>
  (await cluster.get(`${kind}webhookconfiguration`, name)).webhooks;
const isBypassed = async (name: string) => JSON.stringify(await hooksOf(name)).includes('kubectl-unstick');
const refusesLabels = (within: string, name = 'held') =>
  untilRefused(cluster, '-n', within, 'label', 'configmap', name, 'a=b');

/** A Terminating namespace with a plain and a held ConfigMap, behind a webhook of the same name. */
async function behindWebhook(name: string, ...hooks: object[]) {
  await addNamespace(
    cluster,
    name,
    configMap(name, 'plain'),
    configMap(name, 'held', [HOLD]),
    ...(hooks.length > 0 ? hooks : [webhook(name, DOWN, 'configmaps', [name])]),
  );
  await refusesLabels(name);
  await deleteNamespace(cluster, name);
}

test.concurrent('a dead webhook is bypassed for the namespace alone, and left as it was', async () => {
  await addNamespace(cluster, 'dead-other', configMap('dead-other', 'held'));
  await behindWebhook('dead', webhook('dead', DOWN, 'configmaps', ['dead', 'dead-other']));
  const before = await hooksOf('dead');
  const user = new User(cluster);
  const plan = await user.json('diff ns dead');
  expect([plan.codes, user.writes()]).toEqual([['webhook-unreachable', 'controller-gone'], []]);
  expect(await storedUnder(cluster, 'dead')).toContain('configmap/plain');
  const running = user.json('ns dead --yes --stuck-after 4s');
  await until('the bypass is in place', () => isBypassed('dead'));
  await expect(cluster.kubectl('-n', 'dead-other', 'delete', 'configmap', 'held')).rejects.toThrow(
    'failed calling webhook',
  );
  expect((await running).code).toBe(0);
  expect([await hooksOf('dead'), await storedUnder(cluster, 'dead')]).toEqual([before, []]);
  expect(user.writes()).toEqual([
    'patch validatingwebhookconfigurations dead',
    'patch namespaces dead',
    'patch configmaps dead/held',
    'patch validatingwebhookconfigurations dead',
  ]);
});

test.concurrent(
  'dead webhooks that hide each other are all found, and one without a backend gets its removal printed',
  async () => {
    const port = await reservePort();
    await behindWebhook(
      'stack',
      webhook('stack-a', MISSING, 'configmaps', ['stack'], { kind: 'Mutating' }),
      webhook('stack-b', { url: `https://127.0.0.1:${port}/x` }, 'configmaps', ['stack']),
    );
    const before = [await hooksOf('stack-a', 'mutating'), await hooksOf('stack-b')];
    const { code, text } = await new User(cluster).json('ns stack --yes');
    expect([code, await hooksOf('stack-a', 'mutating'), await hooksOf('stack-b')]).toEqual([0, ...before]);
    expect(text).toContain('kubectl delete mutatingwebhookconfiguration stack-a');
  },
);

test.concurrent('a mutating and a validating webhook of one name and address are both bypassed', async () => {
  await behindWebhook(
    'namesake',
    ...['Mutating', 'Validating'].map((kind) => webhook('namesake', DOWN, 'configmaps', ['namesake'], { kind })),
  );
  expect([(await new User(cluster).json('ns namesake --yes')).code, await isBypassed('namesake')]).toEqual([0, false]);
});

test.concurrent.each(['namespaces/*', 'namespaces/finalize'])('a dead webhook on %s', async (resource) => {
  const name = resource.endsWith('*') ? 'self-all' : 'self-finalize';
  await addNamespace(cluster, name, webhook(name, MISSING, resource, [name], { operations: ['UPDATE'] }));
  await remove(cluster, 'namespace', name);
  const before = await hooksOf(name);
  const user = new User(cluster);
  expect(await user.json(`ns ${name} --yes`)).toMatchObject({
    code: 0,
    codes: expect.arrayContaining(['webhook-unreachable']),
  });
  expect([await hooksOf(name), user.writes().filter((write) => write.includes('/finalize'))]).toEqual([before, []]);
});

test.concurrent("a live webhook that denies the namespace controller's own updates is named", async () => {
  const live = await admissionServer(cluster, () => 'needs an owner');
  await addNamespace(
    cluster,
    'unowned',
    webhook('unowned', live, 'namespaces/*', ['unowned'], { operations: ['UPDATE'] }),
  );
  await untilRefused(cluster, 'label', 'namespace', 'unowned', 'a=b');
  await remove(cluster, 'namespace', 'unowned');
  const user = new User(cluster);
  const { code, report } = await user.json('ns unowned --yes');
  expect([code, report.causes[0], user.writes()]).toMatchObject([
    1,
    { code: 'admission-denied', evidence: [expect.stringContaining('needs an owner')] },
    [],
  ]);
});

test.concurrent('in a live namespace the bypass covers the one object, and takes --force where it cannot', async () => {
  await addNamespace(cluster, 'live', configMap('live', 'held', [HOLD]));
  await remove(cluster, '-n', 'live', 'configmap', 'held');
  await cluster.create(webhook('live', DOWN, 'configmaps', ['live']));
  await refusesLabels('live');
  const before = await hooksOf('live');
  const user = new User(cluster);
  if (MINOR < 28) expect(await user.json('cm/held -n live --yes')).toMatchObject({ code: 1, requests: [] });
  const { code, requests } = await user.json(`cm/held -n live --yes ${MINOR < 28 ? '--force' : ''}`);
  expect([code, await hooksOf('live')]).toEqual([0, before]);
  expect(JSON.stringify(requests[0].request.body)).toMatch(
    MINOR < 28 ? /namespaceSelector/ : /matchConditions.*configmaps\/live\/held/,
  );
});

test.concurrent('a live webhook that denies is quoted and obeyed, behind a dead one too', async () => {
  const live = await admissionServer(cluster, () => 'not on a Friday');
  await behindWebhook(
    'deny',
    webhook('deny-a', MISSING, 'configmaps', ['deny'], { kind: 'Mutating' }),
    webhook('deny', live, 'configmaps', ['deny']),
  );
  const before = await hooksOf('deny-a', 'mutating');
  const user = new User(cluster);
  const { code, codes, text } = await user.json('ns deny --yes --force');
  expect([code, codes.includes('admission-denied'), text.includes('not on a Friday')]).toEqual([1, true, true]);
  expect(await hooksOf('deny-a', 'mutating')).toEqual(before);
  expect(user.writes().filter((write) => !write.includes('mutatingwebhook'))).toEqual([]);
});

test.concurrent.each([
  ['its Service', 'seen-service', DOWN, '*'],
  ["the namespace's condition", 'seen-url', { url: 'https://127.0.0.1:1/' }, '*'],
  ['that condition alone', 'seen-little', DOWN, ''],
])('someone who may only read learns of a dead webhook from %s', async (_, name, backend, group) => {
  await behindWebhook(name, webhook(name, backend, 'configmaps', [name]));
  await cluster.create(clusterRole(name, [group], ['*'], ['get', 'list']), binding(name, name, name));
  const user = new User(cluster);
  for (const line of [`scan -n ${name}`, `diff ns ${name}`])
    expect((await user.json(`${line} --as ${name}`)).report.causes).toContainEqual(
      expect.objectContaining({ code: 'webhook-unreachable', subject: expect.objectContaining({ name }) }),
    );
});

since(28)('a dead webhook that spares us, and not the namespace controller, is bypassed', async () => {
  const user = new User(cluster);
  const matchConditions = [{ name: 'break-glass', expression: `request.userInfo.username != "${user.name}"` }];
  await behindWebhook('spared', webhook('spared', DOWN, 'configmaps', ['spared'], { matchConditions }));
  const before = await hooksOf('spared');
  const { report, codes } = await user.json('ns spared --yes');
  expect([report.outcome, codes[0], await hooksOf('spared')]).toEqual(['fixed', 'webhook-unreachable', before]);
});

test.concurrent.each([401, 404, 409, 429, 500])('a denial with the code %i is a denial', async (status) => {
  const name = `code-${status}`;
  await behindWebhook(name, webhook(name, await admissionServer(cluster, () => 'no', status), 'configmaps', [name]));
  const user = new User(cluster);
  const { code, codes } = await user.json(`ns ${name} --yes`);
  expect([code, codes.includes('admission-denied'), user.writes()]).toEqual([1, true, []]);
});

test.concurrent('a live webhook that fails one call is asked again before it is bypassed', async () => {
  let failures = 0;
  const live = await admissionServer(cluster, () => (failures-- > 0 ? 503 : 'no way'));
  await addNamespace(cluster, 'hiccup', configMap('hiccup', 'held', [HOLD]));
  await deleteNamespace(cluster, 'hiccup');
  await cluster.create(webhook('hiccup', live, 'configmaps', ['hiccup'], { operations: ['UPDATE'] }));
  await refusesLabels('hiccup');
  failures = 1;
  const user = new User(cluster);
  const { code, codes } = await user.json('ns hiccup --yes');
  expect([code, codes[0], user.writes()]).toEqual([1, 'admission-denied', []]);
});

test.concurrent('a webhook that allows dry runs and denies the write is named, and asked once', async () => {
  let isGuarding = false;
  const live = await admissionServer(cluster, ({ dryRun }) => (dryRun && isGuarding ? undefined : 'really not'), 500);
  await behindWebhook('wet', webhook('wet', live, 'configmaps', ['wet'], { operations: ['UPDATE'] }));
  isGuarding = true;
  const user = new User(cluster);
  const { code, report } = await user.json('ns wet --yes');
  expect([code, user.writes()]).toEqual([1, ['patch configmaps wet/held']]);
  expect(report.causes).toContainEqual(
    expect.objectContaining({ code: 'admission-denied', evidence: [expect.stringContaining('really not')] }),
  );
});

test.concurrent(
  'a webhook that denies the namespace controller alone is named, until it allows the request',
  async () => {
    let allowed = /^$/;
    const live = await admissionServer(cluster, ({ userInfo }) =>
      allowed.test(userInfo.username) ? undefined : 'admins only',
    );
    await addNamespace(cluster, 'whole', configMap('whole', 'plain'), webhook('whole', live, 'configmaps', ['whole']));
    await refusesLabels('whole', 'plain');
    const user = new User(cluster);
    allowed = new RegExp(`^${user.name}$`);
    await deleteNamespace(cluster, 'whole');
    const { code, report } = await user.json('ns whole --yes');
    expect([code, user.writes(), report.causes]).toMatchObject([
      1,
      ['patch namespaces whole'],
      [{ code: 'admission-denied', subject: { name: 'whole' }, evidence: [expect.stringContaining('admins only')] }],
    ]);
    allowed = /./;
    expect([(await user.json('ns whole --yes')).code, await cluster.get('namespace', 'whole')]).toEqual([0, undefined]);
  },
);

since(30)(
  'a policy that denies is quoted; --finalize then lists and saves what it strands, and orphans clears it',
  async () => {
    await behindWebhook('guarded', ...policy('guarded', 'guarded', 'configmaps', "oldObject.metadata.name != 'held'"));
    const user = new User(cluster);
    const refused = await user.json('ns guarded --yes --force');
    expect([refused.code, user.writes()]).toEqual([1, []]);
    expect(refused.report.causes[0]).toMatchObject({
      code: 'admission-denied',
      subject: { kind: 'ValidatingAdmissionPolicy' },
      evidence: expect.arrayContaining([expect.stringContaining('protected')]),
    });

    const { code, report, requests } = await user.json('ns guarded --yes --finalize');
    expect([code, user.writes()]).toEqual([0, ['update namespaces/finalize guarded']]);
    const stranded = (await storedUnder(cluster, 'guarded')).map((name) => name.split('/')[1]).sort();
    expect(requests[0].strands.map(({ name }: any) => name).sort()).toEqual(stranded);
    expect((await user.json(`history ${report.run}`)).report.runs[0].entries[0].copies).toHaveLength(
      stranded.length + 1,
    );
    expect(report.notices).toContainEqual(expect.objectContaining({ code: 'orphans' }));
  },
);

test.concurrent('a mutating webhook that puts the finalizer back, or edits a pod, is named', async () => {
  const putBack = await admissionServer(cluster, () => [{ op: 'add', path: '/metadata/finalizers', value: [HOLD] }]);
  const inject = await admissionServer(cluster, () => [
    { op: 'add', path: '/spec/containers/-', value: { name: 'sidecar', image: 'x' } },
  ]);
  await addNamespace(cluster, 'spoil', configMap('spoil', 'held', [HOLD]), pod('spoil', 'held', {}, [HOLD]));
  await remove(cluster, '-n', 'spoil', 'configmap/held', 'pod/held');
  const changes = { kind: 'Mutating', operations: ['UPDATE'] };
  await cluster.create(
    webhook('put-back', putBack, 'configmaps', ['spoil'], changes),
    webhook('inject', inject, 'pods', ['spoil'], changes),
  );
  await untilRefused(cluster, '-n', 'spoil', 'label', 'pod', 'held', 'a=b');
  const user = new User(cluster);
  const { code, report } = await user.json('configmap/held pod/held -n spoil --yes --force');
  expect(
    report.causes.filter((cause: any) => cause.code === 'webhook-spoils-patch').map(({ subject }: any) => subject.name),
  ).toEqual(['put-back', 'inject']);
  expect([code, user.writes()]).toEqual([1, []]);
});

test.concurrent("an object that fails its tightened schema gets the server's reason", async () => {
  await addCrd(cluster, 'Tight', 'schema.example');
  await addNamespace(cluster, 'tight', object('schema.example/v1', 'Tight', 'tight', 'old', [HOLD]));
  await remove(cluster, '-n', 'tight', 'tight', 'old');
  await cluster.patch(['crd', 'tights.schema.example'], {
    spec: { versions: [version('v1', true, { required: ['spec'], properties: { spec: { type: 'object' } } })] },
  });
  await untilRefused(cluster, '-n', 'tight', 'label', 'tight', 'old', 'a=b');
  const user = new User(cluster);
  expect(await user.json('tight old -n tight --yes')).toMatchObject({
    code: 1,
    codes: expect.arrayContaining(['object-invalid']),
    text: expect.stringContaining('Required value'),
  });
  expect(user.writes()).toEqual([]);
});

/** Starts a fix that keeps its bypass active while it waits for --stuck-after. */
async function insideBypass(name: string, user: User, flags = '') {
  await behindWebhook(name);
  const before = await hooksOf(name);
  const running = user.start(`ns ${name} --yes --stuck-after 25s ${flags}`);
  await until('the bypass is in place', () => isBypassed(name));
  return { before, ...running };
}

test.concurrent.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
  '%s inside a bypass takes out our entry, and keeps what others wrote meanwhile',
  async (signal) => {
    const name = signal.toLowerCase();
    const { before, child, finished } = await insideBypass(name, new User(cluster));
    await cluster.patch(
      ['validatingwebhookconfiguration', name],
      [{ op: 'replace', path: '/webhooks/0/timeoutSeconds', value: 7 }],
    );
    child.kill(signal);
    expect([(await finished).code, await hooksOf(name)]).toEqual([1, [{ ...before[0], timeoutSeconds: 7 }]]);
  },
);

test.concurrent('a timeout during a bypass reverts the bypass', async () => {
  const { before, finished } = await insideBypass('late', new User(cluster), '--timeout 30s');
  expect([(await finished).code, await hooksOf('late')]).toEqual([1, before]);
});

test.concurrent('after SIGKILL, scan on another machine reports the bypass, and the next run reverts it', async () => {
  const user = new User(cluster);
  const { before, child, finished } = await insideBypass('killed', user);
  child.kill('SIGKILL');
  await finished;
  const elsewhere = new User(cluster);
  const left = (await elsewhere.json('scan')).report.causes.find(
    ({ code, subject }: any) => code === 'detour-left-behind' && subject.name === 'killed',
  );
  const command = left.advice[0].replace(/^.*?: kubectl/, 'kubectl');
  const tried = await start(['/bin/sh', '-c', `${command} --dry-run=server -o json`], { env: elsewhere.env }).finished;
  expect(JSON.parse(tried.stdout).webhooks).toEqual(before);
  expect((await user.json('history --prune')).report.pruned).toEqual([]);
  expect([(await user.run('ns no-such --yes')).code, await hooksOf('killed')]).toEqual([0, before]);
});

test.concurrent('whoever reverts a bypass is named, and we stop', async () => {
  const { before, finished } = await insideBypass('reverted', new User(cluster));
  await cluster.kubectl(
    'patch',
    'validatingwebhookconfiguration',
    'reverted',
    '--field-manager=gitops',
    '--type=merge',
    '-p',
    JSON.stringify({ webhooks: before }),
  );
  expect(await finished).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"gitops" reverted the temporary change'),
  });
  expect(await hooksOf('reverted')).toEqual(before);
});

test.concurrent('two runs that share a webhook leave it as it was', async () => {
  await Promise.all(
    ['twin-a', 'twin-b'].map((name) =>
      addNamespace(cluster, name, configMap(name, 'held', [HOLD], { metadata: { labels: { twin: 'yes' } } })),
    ),
  );
  await cluster.create(webhook('twins', DOWN, 'configmaps', [], { objectSelector: { matchLabels: { twin: 'yes' } } }));
  await refusesLabels('twin-a');
  await Promise.all(['twin-a', 'twin-b'].map((name) => deleteNamespace(cluster, name)));
  const before = await hooksOf('twins');
  const results = await Promise.all(['twin-a', 'twin-b'].map((name) => new User(cluster).json(`ns ${name} --yes`)));
  expect([results.map(({ code }) => code), await hooksOf('twins')]).toEqual([[0, 0], before]);
});
