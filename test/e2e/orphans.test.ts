import { expect, test } from '@jest/globals';
import { admissionServer } from '../harness/admission-server.ts';
import { configMap, HOLD, object, pod, policy, service, webhook } from '../harness/objects.ts';
import { addCrd, addNamespace, forceDeleteNamespace, remove, storedUnder, untilRefused } from '../harness/setup.ts';
import { since, useCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const MISSING = { service: { namespace: 'nowhere', name: 'x' } };

test.concurrent(
  'orphans are found by scan and by name, deleted first, and lose their finalizers under a temporary namespace',
  async () => {
    await forceDeleteNamespace(
      cluster,
      'lost',
      pod('lost', 'first', {}, [HOLD]),
      configMap('lost', 'plain'),
      configMap('lost', 'held', [HOLD]),
    );
    const user = new User(cluster);
    expect(await user.run('ns lost')).toMatchObject({
      code: 0,
      all: expect.stringContaining('kubectl unstick orphans lost'),
    });
    expect((await user.json('scan')).report.causes).toContainEqual(
      expect.objectContaining({ code: 'orphaned-objects', subject: expect.objectContaining({ name: 'lost' }) }),
    );
    expect(await user.run('orphans lost --yes --stuck-after 0s')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('No objects are left'),
    });
    const writes = user.writes();
    const made = writes.indexOf('create namespaces lost');
    expect(writes.slice(0, made).filter((write) => !write.startsWith('delete'))).toEqual([]);
    expect(writes.slice(made + 1).sort()).toEqual([
      'delete namespaces lost',
      'patch configmaps lost/held',
      'patch pods lost/first',
    ]);
    expect([await cluster.get('namespace', 'lost'), await storedUnder(cluster, 'lost')]).toEqual([undefined, []]);
  },
);

test.concurrent(
  'an orphan that a webhook will not let go without its namespace is deleted under the temporary one',
  async () => {
    await forceDeleteNamespace(cluster, 'hooked', pod('hooked', 'first', {}, [HOLD]), service('hooked', 'plain'));
    await cluster.create(
      webhook('hooked', { service: { namespace: 'nowhere', name: 'x' } }, 'services', ['elsewhere']),
    );
    await untilRefused(cluster, '-n', 'hooked', 'delete', 'service', 'plain');
    expect((await new User(cluster).json('orphans hooked --yes')).report.outcome).toBe('fixed');
    expect([await cluster.get('namespace', 'hooked'), await storedUnder(cluster, 'hooked', 'services')]).toEqual([
      undefined,
      [],
    ]);
  },
);

test.concurrent('a namespace that someone creates at the prompt is not ours to touch', async () => {
  await forceDeleteNamespace(cluster, 'raced', configMap('raced', 'held', [HOLD]));
  const user = new User(cluster);
  const { shows, keys, close } = await terminal(user, 'kubectl unstick orphans raced --stuck-after 0s');
  try {
    await shows(/Type yes:/);
    await addNamespace(cluster, 'raced');
    await keys('yes', 'Enter');
    expect(await shows(/exit \d/)).not.toContain('No objects are left');
    expect(user.writes()).toEqual([]);
  } finally {
    await close();
  }
});

test.concurrent('a temporary namespace in which something new has appeared is kept', async () => {
  await forceDeleteNamespace(cluster, 'reused', configMap('reused', 'held', [HOLD]));
  await cluster.create(
    object('v1', 'Namespace', undefined, 'reused', [], {
      metadata: { labels: { 'kubectl-unstick/temporary': 'true' } },
    }),
    configMap('reused', 'new'),
  );
  const user = new User(cluster);
  expect(await user.json('orphans reused --yes --force')).toMatchObject({
    code: 1,
    codes: expect.arrayContaining(['namespace-reused']),
  });
  expect(user.writes()).toEqual([]);
});

since(30)('an orphan that a policy cannot judge without its namespace goes under the temporary one', async () => {
  await forceDeleteNamespace(
    cluster,
    'policed',
    pod('policed', 'first', {}, [HOLD]),
    object('v1', 'Secret', 'policed', 'plain'),
  );
  await cluster.create(...policy('policed', 'elsewhere', 'secrets', 'true'));
  await untilRefused(cluster, '-n', 'policed', 'delete', 'secret', 'plain');
  const { report } = await new User(cluster).json('orphans policed --yes');
  expect([report.outcome, await storedUnder(cluster, 'policed')]).toEqual(['fixed', []]);
});

test.concurrent.each([
  ['made', 'namespaces', 'CREATE'],
  ['taken', 'namespaces', 'DELETE'],
  ['patched', 'configmaps', 'UPDATE'],
])(
  'a dead webhook that blocks the temporary namespace is bypassed in the first plan: %s, %s, %s',
  async (name, resource, verb) => {
    await forceDeleteNamespace(cluster, name, configMap(name, 'held', [HOLD]));
    await cluster.create(webhook(name, MISSING, resource, [name], { operations: [verb] }));
    const hooks = async () => (await cluster.get('validatingwebhookconfiguration', name)).webhooks;
    const before = await hooks();
    if (verb === 'CREATE') await untilRefused(cluster, 'create', 'namespace', name);
    const user = new User(cluster);
    expect((await user.json(`orphans ${name} --yes`)).report.outcome).toBe('fixed');
    expect([user.writes(), await hooks()]).toEqual([
      [
        `patch validatingwebhookconfigurations ${name}`,
        `create namespaces ${name}`,
        `patch configmaps ${name}/held`,
        `delete namespaces ${name}`,
        `patch validatingwebhookconfigurations ${name}`,
      ],
      before,
    ]);
  },
);

test.concurrent('a live webhook that refuses the temporary namespace is quoted, and nothing is written', async () => {
  await forceDeleteNamespace(cluster, 'unowned', configMap('unowned', 'held', [HOLD]));
  const live = await admissionServer(cluster, () => 'needs an owner label');
  await cluster.create(webhook('unowned', live, 'namespaces', ['unowned'], { operations: ['CREATE'] }));
  await untilRefused(cluster, 'create', 'namespace', 'unowned');
  const user = new User(cluster);
  const { code, report } = await user.json('orphans unowned --yes');
  expect([code, user.writes()]).toEqual([1, []]);
  expect(report.causes).toContainEqual(
    expect.objectContaining({
      code: 'admission-denied',
      summary: expect.stringContaining('creation of namespace/unowned'),
    }),
  );
});

test.concurrent('a CRD that an orphan holds gets the command that clears it', async () => {
  await addCrd(cluster, 'Gadget', 'lost.example');
  await forceDeleteNamespace(
    cluster,
    'gadgets',
    object('lost.example/v1', 'Gadget', 'gadgets', 'one', ['lost.example/hold']),
  );
  await remove(cluster, 'crd', 'gadgets.lost.example');
  const user = new User(cluster);
  const { code, text } = await user.json('crd gadgets.lost.example --yes');
  expect([code, user.writes(), text]).toEqual([1, [], expect.stringContaining('unstick orphans gadgets')]);
  expect((await user.json('orphans gadgets --yes')).code).toBe(0);
});
