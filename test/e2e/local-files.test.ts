import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { clusterRole, configMap, HOLD, namespace, object, SECRET_VALUE } from '../harness/objects.ts';
import { start } from '../harness/processes.ts';
import { addCrd, addNamespace, remove, stuckNamespace } from '../harness/setup.ts';
import { useSharedCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { BINARY, User } from '../harness/user.ts';

const cluster = useSharedCluster();

test.concurrent(
  'a journal whose first line is damaged is pruned only by name, and a terminal is asked first',
  async () => {
    const user = new User(cluster);
    const folder = path.join(user.env.XDG_STATE_HOME!, 'kubectl-unstick/20260101-000000');
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, 'journal.jsonl'), '{"type":"sta');
    expect([(await user.run('history --prune')).stdout, existsSync(folder)]).toEqual([
      expect.stringContaining('history 20260101-000000 --prune'),
      true,
    ]);
    const { shows, keys, close } = await terminal(
      user,
      'for n in 1 2; do kubectl unstick history 20260101-000000 --prune; done',
    );
    try {
      await shows(/Delete them\? Type yes:/);
      await keys('no', 'Enter');
      await shows(/Nothing was deleted[^]*Type yes:/);
      expect(existsSync(folder)).toBe(true);
      await keys('yes', 'Enter');
      await shows(/exit 0/);
      expect(existsSync(folder)).toBe(false);
    } finally {
      await close();
    }
  },
);

const canChangeUser = spawnSync('unshare', ['--map-user=54321', 'true']).status === 0;

(canChangeUser ? test.concurrent : test.skip)(
  'without a home folder, a fix writes neither to the working folder nor to the cluster',
  async () => {
    await addNamespace(cluster, 'homeless', configMap('homeless', 'held', [HOLD]));
    await remove(cluster, '-n', 'homeless', 'configmap', 'held');
    const [user, cwd] = [new User(cluster), cluster.path('homeless')];
    mkdirSync(cwd);
    // A user ID that has no entry in the user database.
    const asNobody = [
      'unshare',
      '--map-user=54321',
      BINARY,
      ...'configmap held -n homeless --yes --stuck-after 0s'.split(' '),
    ];
    for (const home of [{ HOME: '' }, {}]) {
      const env = { PATH: process.env.PATH, KUBECONFIG: user.env.KUBECONFIG, ...home };
      expect(await start(asNobody, { env, cwd }).finished).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('no home folder for the journal'),
      });
    }
    expect([readdirSync(cwd), user.writes()]).toEqual([[], []]);
  },
);

test.concurrent('the suggested command for an object named --all fixes only that object', async () => {
  await addNamespace(cluster, 'dashes');
  const role = (name: string) => ({
    ...clusterRole(name, [''], ['pods']),
    kind: 'Role',
    metadata: { namespace: 'dashes', name, finalizers: [HOLD] },
  });
  await cluster.create(role('--all'), role('bystander'));
  await remove(cluster, '-n', 'dashes', 'role/--all');
  const user = new User(cluster);
  const [command] = (await user.run('scan -n dashes --stuck-after 0s')).stdout.match(/(?<=kubectl unstick )roles.*/)!;
  expect([(await user.json(`${command} --yes`)).code, user.writes()]).toEqual([0, ['patch roles dashes/--all']]);
});

test.concurrent('a credential plugin that hangs is named, and ends at --timeout', async () => {
  const user = new User(cluster);
  const config: any = cluster.config(user.name);
  config.users[0].user = {
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1beta1',
      command: '/bin/sh',
      args: ['-c', 'exec /bin/sleep 600'],
    },
  };
  cluster.write(`${user.name}.kubeconfig`, JSON.stringify(config));
  expect(await user.run('ns default --timeout 6s')).toMatchObject({
    code: 2,
    all: expect.stringMatching(/Waiting for the credential plugin .* did not answer within 6s/),
  });
});

test.concurrent('no diff, plan or external diff shows a credential', async () => {
  const annotations = { 'deploy.example/copy': `{"spec":{"a":"${SECRET_VALUE}"}}` };
  const spec = {
    password: SECRET_VALUE,
    args: ['--token', SECRET_VALUE],
    env: [{ name: 'API_KEY', value: SECRET_VALUE }],
  };
  await addCrd(cluster, 'Login', 'masked.example');
  await stuckNamespace(
    cluster,
    'masked',
    object('masked.example/v1', 'Login', 'masked', 'db', [HOLD], { metadata: { annotations }, spec }),
  );
  await cluster.create(namespace('masked-live', [], { metadata: { annotations } }));
  const user = new User(cluster);
  const external = { env: { KUBECTL_EXTERNAL_DIFF: '/usr/bin/diff -r -U99' } };
  for (const line of ['diff ns masked --stuck-after 0s', 'diff delete ns masked-live'])
    for (const options of [{}, external]) {
      const { all } = await user.run(line, options);
      expect(all).not.toContain(SECRET_VALUE);
      if (options === external) expect(all).toContain('deploy.example/copy: "***"');
    }
});
