import { beforeAll, expect, test } from '@jest/globals';
import { account, binding, clusterRole, deployment, object } from '../harness/objects.ts';
import { Operator } from '../harness/operator.ts';
import { start, until } from '../harness/processes.ts';
import { addNamespace, deleteNamespace, stuckRookCeph, storedUnder, stuckNamespace } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';

withKubelet('real operators, among unrelated workloads with broad rights', (cluster) => {
  beforeAll(async () => {
    const tool = (name: string, role: string) => [
      account('tools', name),
      binding(name, role, `tools:${name}`),
      deployment('tools', name, 1, { serviceAccountName: name }),
    ];
    await addNamespace(
      cluster,
      'tools',
      clusterRole('secret-writer', [''], ['secrets', 'configmaps']),
      ...tool('deployer', 'cluster-admin'),
      ...tool('mirror', 'secret-writer'),
    );
    await cluster.kubectl('-n', 'tools', 'wait', '--for=condition=Available', 'deployment', '--all', '--timeout=120s');
  });

  async function stopped(name: string, secondsPerCleanup = 0) {
    const operator = await new Operator(cluster, name).install(secondsPerCleanup);
    await operator.serve(name);
    await operator.stop();
    await deleteNamespace(cluster, name);
    return operator;
  }

  test.concurrent('none of those workloads is taken for the owner of a finalizer', async () => {
    await Promise.all([
      stuckRookCeph(cluster),
      stuckNamespace(cluster, 'team', object('v1', 'Secret', 'team', 'login', ['example.com/rotate'])),
    ]);
    const { code, codes, text } = await new User(cluster).json('ns rook-ceph team --yes');
    expect([code, codes]).toEqual([0, ['controller-gone', 'controller-gone']]);
    expect(text).not.toMatch(/deployer|mirror/);
    expect(await storedUnder(cluster, 'rook-ceph', 'cephclusters')).toEqual([]);
  });

  test.concurrent('a slow operator is named and waited for', async () => {
    const operator = await new Operator(cluster, 'slow').install(25);
    await operator.serve('slow');
    await deleteNamespace(cluster, 'slow');
    const user = new User(cluster);
    expect((await user.json('diff ns slow --force')).requests.map(({ risk }) => risk)).toEqual(['forced']);
    const { code, report, requests } = await user.json('ns slow --yes');
    expect(report.causes).toMatchObject([
      { code: 'controller-working', subject: { kind: 'Deployment', name: 'slow-operator' } },
    ]);
    expect([code, requests, user.writes(), operator.resources()]).toEqual([0, [], [], []]);
  });

  test.concurrent('a stopped operator is left until --cleanup run scales it up, and is scaled back', async () => {
    const operator = await stopped('acme');
    const user = new User(cluster);
    for (const flags of ['', '--force'])
      expect(await user.json(`ns acme --yes ${flags}`)).toMatchObject({
        code: 1,
        codes: ['controller-stopped'],
        requests: [],
      });
    expect(user.writes()).toEqual([]);
    const { code, requests } = await user.json('ns acme --yes --cleanup run');
    expect(requests).toMatchObject([
      { risk: 'lossy', consequence: expect.stringContaining('deletes what the controller manages') },
      { risk: 'safe', status: 'done' },
    ]);
    expect([code, operator.resources(), await operator.replicas()]).toEqual([0, [], 0]);
    expect(user.writes()).toEqual(Array(2).fill('patch deployments acme-system/acme-operator'));
  });

  test.concurrent(
    'an operator that cannot start is followed to its missing Secret, and finishes when that exists',
    async () => {
      const operator = await stopped('keyless');
      const envFrom = [{ secretRef: { name: 'login' } }];
      const patch = [
        { op: 'add', path: '/spec/template/spec/containers/0/envFrom', value: envFrom },
        { op: 'replace', path: '/spec/replicas', value: 1 },
      ];
      await cluster.kubectl(
        '-n',
        operator.home,
        'patch',
        'deployment',
        operator.name,
        '--type=json',
        '-p',
        JSON.stringify(patch),
      );
      await until('the kubelet reports the Secret', async () =>
        JSON.stringify(await cluster.get('-n', operator.home, 'pods')).includes('CreateContainerConfigError'),
      );
      const user = new User(cluster);
      const { code, codes, report } = await user.json('ns keyless --yes');
      expect([code, codes, user.writes()]).toEqual([1, ['controller-stopped', 'secret-missing'], []]);
      expect(report.causes[1].chain.map(({ kind }) => kind)).toEqual([
        'Namespace',
        'Bucket',
        'Deployment',
        'Pod',
        'Secret',
      ]);
      expect((await user.run('diff ns keyless')).stdout).toMatch(
        /└─ pod\/keyless-operator\S+\s+CreateContainerConfigError\s+└─ secret\/login +not found/,
      );

      await cluster.create(object('v1', 'Secret', operator.home, 'login'));
      await until('the operator cleans up', () => operator.resources().length === 0);
    },
  );

  test.concurrent("an operator's error is quoted, and it is waited for all the same", async () => {
    const operator = await new Operator(cluster, 'failing').install(600);
    await operator.serve('failing');
    await deleteNamespace(cluster, 'failing');
    await cluster.patch(['-n', 'failing', operator.type, 'logs'], {
      status: {
        conditions: [{ type: 'Synced', status: 'False', reason: 'ReconcileError', message: 'BucketNotEmpty' }],
      },
    });
    const user = new User(cluster);
    expect(await user.json('ns failing --yes --timeout 3s')).toMatchObject({
      code: 1,
      codes: ['controller-failing'],
      text: expect.stringContaining('BucketNotEmpty'),
    });
    expect(user.writes()).toEqual([]);
  });

  test.concurrent('--cleanup skip removes the finalizer, and leaves the operator alone', async () => {
    const operator = await stopped('skip');
    const user = new User(cluster);
    expect((await user.json('ns skip --yes --cleanup skip')).code).toBe(0);
    expect([user.writes(), operator.resources()]).toEqual([['patch buckets skip/logs'], ['skip.logs']]);
  });

  test.concurrent('scaling up an operator that serves others lists them, and takes --force', async () => {
    const operator = await stopped('busy');
    await addNamespace(cluster, 'busy-other', operator.bucket('busy-other', 'media'));
    const user = new User(cluster);
    const refused = await user.json('ns busy --yes --cleanup run');
    expect([refused.code, user.writes()]).toEqual([1, []]);
    expect(refused.text).toContain('bucket/media in busy-other');
    expect((await user.json('ns busy --yes --cleanup run --force')).code).toBe(0);
    expect([
      operator.resources().includes('busy.logs'),
      user.writes().filter((write) => write.includes('buckets')),
    ]).toEqual([false, []]);
  });

  test.concurrent('what it serves in another target of the same run takes no --force', async () => {
    const operator = await stopped('twin');
    await stuckNamespace(
      cluster,
      'twin-other',
      object(`${operator.group}/v1`, 'Bucket', 'twin-other', 'media', [`${operator.group}/cleanup`]),
    );
    const { code } = await new User(cluster).json('ns twin twin-other --yes --cleanup run');
    expect([code, operator.resources(), await operator.replicas()]).toEqual([0, [], 0]);
  });

  test.concurrent('an operator without rights gets a grant printed, which lets it finish', async () => {
    const operator = await new Operator(cluster, 'poor').install();
    await operator.serve('poor');
    await cluster.kubectl('delete', 'clusterrolebinding', operator.name);
    await deleteNamespace(cluster, 'poor');
    const user = new User(cluster);
    const { code, codes, report } = await user.json('ns poor --yes');
    expect([code, codes, user.writes()]).toEqual([1, ['controller-no-rights'], []]);
    const grants = report.causes[0].advice.flatMap(
      (advice: string) => /kubectl create clusterrole .*/.exec(advice) ?? [],
    );
    expect(
      (
        await start([...cluster.enter, '/bin/sh', '-ec', grants.join('\n')], {
          env: { ...user.env, PATH: `${user.env.PATH}:${process.env.PATH}` },
        }).finished
      ).code,
    ).toBe(0);
    await until('the namespace goes', async () => !(await cluster.get('namespace', 'poor')));
    expect(operator.resources()).toEqual([]);
  });

  test.concurrent('an operator that crashes after it is scaled up is scaled back, and the run says why', async () => {
    const operator = await stopped('crash');
    await cluster.patch(
      ['-n', operator.home, 'deployment', operator.name],
      [{ op: 'replace', path: '/spec/template/spec/containers/0/command', value: ['false'] }],
    );
    const { code, text } = await new User(cluster).json('ns crash --yes --cleanup run');
    expect([code, await operator.replicas(), operator.resources()]).toEqual([1, 0, ['crash.logs']]);
    expect(text).toMatch(/CrashLoopBackOff|keeps exiting/);
  });

  test.concurrent(
    'in a terminal: the question, the prompt, progress, and Ctrl-C; after a kill, undo scales back',
    async () => {
      const operator = await stopped('tty', 600);
      const user = new User(cluster);
      const { shows, keys, screen, close } = await terminal(user, 'kubectl unstick ns tty --stuck-after 0s');
      try {
        await shows(/Type run or skip/);
        await keys('run', 'Enter');
        await shows(/Apply 4 steps to sandbox\? Type yes:/);
        expect(user.writes()).toEqual([]);
        await keys('yes', 'Enter');
        await shows(/… 2\. Wait for/);
        expect(await screen('-e')).toContain('\u001b[33mlossy');
        await keys('C-c');
        expect(await shows(/exit \d/)).toMatch(/✓ 3\. Scale .* back to 0[^]*Interrupted[^]*exit 1/);
        expect((await screen('-J')).split('\n').filter((line) => line.trimEnd().length > 80)).toEqual([]);
      } finally {
        await close();
      }
      expect(await operator.replicas()).toBe(0);

      const killed = user.start('ns tty --yes --cleanup run --stuck-after 0s');
      await until('it is scaled up', async () => (await operator.replicas()) === 1);
      killed.child.kill('SIGKILL');
      await killed.finished;
      expect((await user.json('scan -n default')).codes).toEqual(['detour-left-behind']);
      expect([(await user.run('ns default --yes')).code, await operator.replicas()]).toEqual([1, 1]);
      expect((await user.run('undo --yes')).code).toBe(0);
      expect(await operator.replicas()).toBe(0);
    },
  );
});
