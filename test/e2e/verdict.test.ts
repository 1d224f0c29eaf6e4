import path from 'node:path';
import { expect, test } from '@jest/globals';
import { account, binding, clusterRole, configMap, deployment, HOLD, object } from '../harness/objects.ts';
import { must, until } from '../harness/processes.ts';
import { addCrd, addNamespace, remove, stuckNamespace } from '../harness/setup.ts';
import { since, useSharedCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';

const cluster = useSharedCluster();

/** A Widget of its own API group, Terminating, in a namespace of that name. */
async function widget(name: string, ...around: object[]) {
  await addCrd(cluster, 'Widget', `${name}.example`);
  await addNamespace(cluster, name, clusterRole(name, [`${name}.example`], ['widgets']), ...around);
  await cluster.createAs('manager', object(`${name}.example/v1`, 'Widget', name, 'one', [`${name}.example/cleanup`]));
  await remove(cluster, '-n', name, `widgets.${name}.example`, 'one');
  return `widgets.${name}.example one -n ${name}`;
}

test.concurrent('a user bound to the API group is a sign of a controller outside the cluster', async () => {
  const target = await widget('outside', binding('outside', 'outside', 'laptop'));
  const user = new User(cluster);
  expect(await user.json(`${target} --yes`)).toMatchObject({
    code: 1,
    codes: ['controller-unknown'],
    text: expect.stringContaining('laptop'),
  });
  expect(user.writes()).toEqual([]);
  expect(await user.json(`${target} --yes --force`)).toMatchObject({
    code: 0,
    requests: [{ risk: 'forced', status: 'done' }],
  });
});

test.concurrent('such a controller is given --stuck-after to finish in', async () => {
  const target = await widget('patient', binding('patient', 'patient', 'laptop'));
  const user = new User(cluster);
  expect(await user.run(`${target} --stuck-after 1h`)).toMatchObject({
    code: 1,
    all: expect.stringMatching(/For now, the plan only waits\. .* add --yes\. Nothing was changed/),
  });
  const running = user.start(`${target} --yes --stuck-after 1h`);
  await until('the wait', () => running.output().includes('Give the controller time'));
  await cluster.kubectl('patch', ...target.split(' '), '--type=merge', '-p', '{"metadata":{"finalizers":null}}');
  expect([await running.finished, user.writes()]).toMatchObject([
    { code: 0, stdout: expect.stringContaining('is gone') },
    [],
  ]);
});

test.concurrent('a Lease that no workload holds is such a sign until it lapses', async () => {
  const spec = {
    holderIdentity: 'elsewhere_1',
    leaseDurationSeconds: 3600,
    renewTime: new Date().toISOString().replace('Z', '000Z'),
  };
  const target = await widget(
    'leased',
    object('coordination.k8s.io/v1', 'Lease', 'leased', '5f3a.leased.example', [], { spec }),
  );
  expect(await new User(cluster).json(`diff ${target}`)).toMatchObject({
    codes: ['controller-unknown'],
    text: expect.stringContaining('Unless it is renewed, it expires in'),
  });

  const running = new User(cluster).start(`${target} --yes --stuck-after 1h`);
  await until('the wait', () => running.output().includes('Give the controller time'));
  await cluster.kubectl(
    'patch',
    '-n',
    'leased',
    'lease',
    '5f3a.leased.example',
    '--type=merge',
    '-p',
    '{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}',
  );
  await until('the new verdict', () => running.output().includes('No controller was found'));
  running.child.kill('SIGINT');
  await running.finished;
});

since(28)("so is an account's long-lived token that is in use", async () => {
  const token = {
    type: 'kubernetes.io/service-account-token',
    metadata: { annotations: { 'kubernetes.io/service-account.name': 'agent' } },
  };
  const target = await widget(
    'remote',
    account('remote', 'agent'),
    binding('remote', 'remote', 'remote:agent'),
    object('v1', 'Secret', 'remote', 'token', [], token),
  );
  const value = await until(
    'the token is issued',
    async () => (await cluster.get('-n', 'remote', 'secret', 'token')).data?.token,
  );
  const user = new User(cluster);
  expect((await user.json(`diff ${target}`)).codes).toEqual(['controller-gone']);
  await until('its use is noted', async () => {
    await user.run(`diff ${target} --token ${Buffer.from(value, 'base64')}`);
    return (await cluster.get('-n', 'remote', 'secret', 'token')).metadata.labels;
  });
  expect((await user.json(`diff ${target}`)).codes).toEqual(['controller-unknown']);
});

test.concurrent('an operator whose pod cannot be scheduled is stopped, and cannot be scaled up', async () => {
  const target = await widget(
    'pending',
    account('pending', 'op'),
    binding('pending', 'pending', 'pending:op'),
    deployment('pending', 'controller-manager', 1, { serviceAccountName: 'op' }),
  );
  const user = new User(cluster);
  expect(await user.json(`${target} --yes --cleanup run`)).toMatchObject({
    code: 1,
    // The deeper cause depends on whether another test has added a Node to the shared cluster.
    codes: ['controller-stopped', expect.any(String)],
    text: expect.stringContaining('cannot be scheduled'),
  });
  expect(user.writes()).toEqual([]);
});

test.concurrent('roles that an uninstall left behind are no controller', async () => {
  const target = await widget('leftover', account('leftover', 'op'), binding('leftover', 'leftover', 'leftover:op'));
  expect(await new User(cluster).json(`${target} --yes`)).toMatchObject({ code: 0, codes: ['controller-gone'] });
});

test.concurrent('a reader gets a diff computed locally, and a fix that stops before its first write', async () => {
  await cluster.create(
    clusterRole('read-all', ['*'], ['*'], ['get', 'list', 'watch']),
    binding('read-all', 'read-all', 'reader'),
  );
  await stuckNamespace(cluster, 'read');
  const user = new User(cluster, 'reader');
  expect(await user.run('diff ns read --stuck-after 0s')).toMatchObject({
    code: 1,
    all: expect.stringMatching(/Computed locally.*you may not make this change.*- finalizers:/),
  });
  expect(await user.run('ns read --yes --stuck-after 0s')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot patch resource "configmaps"'),
  });
  expect(user.writes()).toEqual([]);
});

test.concurrent('a user limited to one namespace can scan it, and gets no verdict of gone', async () => {
  await addNamespace(
    cluster,
    'tenant',
    binding('tenant', 'admin', 'tenant', 'tenant'),
    configMap('tenant', 'held', [HOLD]),
  );
  const user = new User(cluster, 'tenant');
  expect(await user.json('scan -n tenant')).toMatchObject({ code: 1, codes: ['not-fully-seen'] });
  await remove(cluster, '-n', 'tenant', 'configmap', 'held');
  const { code, codes, report } = await user.json('scan -n tenant');
  expect([code, codes]).toEqual([1, ['controller-unknown']]);
  expect(report.unseen.map(({ what }: any) => what)).toEqual(
    expect.arrayContaining(['deployments.apps', 'podtemplates in tenant']),
  );
  expect(await user.run('ns kube-system')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(
      /^error: cannot read namespace\/kube-system.*forbidden.*\nUse a context with more permissions/,
    ),
  });
});

test.concurrent(
  'a scan by a user with all permissions in one namespace covers that namespace, and says so',
  async () => {
    await addNamespace(cluster, 'only-mine', binding('only-mine', 'cluster-admin', 'only-mine', 'only-mine'));
    const user = new User(cluster);
    await must([
      path.join(cluster.bin, 'kubectl'),
      'config',
      'set-context',
      '--current',
      '--namespace=only-mine',
      `--kubeconfig=${user.env.KUBECONFIG}`,
    ]);
    expect(await user.run('scan --as only-mine')).toMatchObject({
      code: 0,
      all: expect.stringMatching(/Nothing is stuck in only-mine\..*only only-mine was scanned/),
    });
  },
);

test.concurrent('at the prompt, anything but yes changes nothing, and NO_COLOR is honoured', async () => {
  await stuckNamespace(cluster, 'prompt');
  const user = new User(cluster);
  const { shows, keys, screen, close } = await terminal(user, 'kubectl unstick ns prompt --stuck-after 0s', {
    NO_COLOR: '1',
  });
  try {
    await shows(/Type yes:/);
    await keys('y', 'Enter');
    expect(await shows(/exit \d/)).toMatch(/did not agree[^]*exit 1/);
    expect([(await screen('-e')).includes('\u001b'), user.writes()]).toEqual([false, []]);
  } finally {
    await close();
  }
});

test.concurrent('consent does not pass to an object that was replaced at the prompt', async () => {
  const make = async () => {
    await cluster.create(configMap('replaced', 'held', [HOLD]));
    await remove(cluster, '-n', 'replaced', 'configmap', 'held');
  };
  await addNamespace(cluster, 'replaced');
  await make();
  const user = new User(cluster);
  const { shows, keys, close } = await terminal(user, 'kubectl unstick cm held -n replaced --stuck-after 0s');
  try {
    await shows(/Type yes:/);
    await cluster.patch(['-n', 'replaced', 'configmap', 'held'], { metadata: { finalizers: null } });
    await make();
    await keys('yes', 'Enter');
    await shows(/exit \d/);
    expect([user.writes(), (await cluster.get('-n', 'replaced', 'configmap', 'held')).metadata.finalizers]).toEqual([
      [],
      [HOLD],
    ]);
  } finally {
    await close();
  }
});
