import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { MINOR } from '../harness/binaries.ts';
import { base64 } from '../harness/certificates.ts';
import { configMap, HOLD, namespace, object, pod, SECRET_VALUE } from '../harness/objects.ts';
import { start, until } from '../harness/processes.ts';
import { addNamespace, deleteNamespace, stuckRookCeph, remove, storedUnder, stuckNamespace } from '../harness/setup.ts';
import { expectGolden, steady, useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();

describe('a Ceph cluster whose operator went with its namespace', () => {
  const bystanders = () => cluster.get('-n', 'bystander', 'configmaps,cephclusters');
  const leaks = (text: string) => [SECRET_VALUE, base64(SECRET_VALUE)].filter((value) => text.includes(value));

  test('diff shows each request and changes nothing', async () => {
    await stuckRookCeph(cluster);
    const user = new User(cluster);
    const text = await user.run('diff ns rook-ceph --stuck-after 0s');
    expect(text.code).toBe(1);
    expectGolden('rook-ceph.diff.txt', steady(text.stdout));
    for (const spelling of [
      'diff',
      'ns rook-ceph --dry-run --yes',
      '--dry-run=client namespace rook-ceph -y',
      'diff ns/rook-ceph',
      'diff namespaces --all',
    ]) {
      expect(steady((await user.run(`${spelling} --stuck-after 0s`)).stdout)).toBe(steady(text.stdout));
    }
    const { report, stdout, stderr } = await user.json('diff ns rook-ceph');
    expectGolden('rook-ceph.plan.json', steady(stdout));
    expect(stderr).toBe('');
    expect((load((await user.run('diff ns rook-ceph --stuck-after 0s -o yaml')).stdout) as any).steps).toEqual(
      report.steps,
    );
    expect(leaks(text.all + stdout)).toEqual([]);
    expect(user.writes()).toEqual([]);
  });

  test('scan names the cause and its command', async () => {
    const { code, stdout } = await new User(cluster).run('--stuck-after 0s --context sandbox');
    expect(code).toBe(1);
    expectGolden('rook-ceph.scan.txt', steady(stdout));
  });

  test('without a terminal or --yes, the plan is printed and nothing changes', async () => {
    const user = new User(cluster);
    const { code, all } = await user.run('ns rook-ceph --stuck-after 0s', { input: 'yes\n' });
    expect([code, user.writes()]).toEqual([1, []]);
    expect(all).toMatch(/Plan .* add --yes\. Nothing was changed/);
  });

  test('no journal, no write', async () => {
    const user = new User(cluster);
    const { code, stderr } = await user.run('ns rook-ceph --stuck-after 0s --yes', {
      env: { XDG_STATE_HOME: cluster.path('ca.crt') },
    });
    expect([code, user.writes()]).toEqual([2, []]);
    expect(stderr).toContain('cannot write the journal');
  });

  test('a closed pipe ends quietly', async () => {
    const running = new User(cluster).start('diff ns rook-ceph');
    running.child.stdout!.destroy();
    expect(await running.finished).toMatchObject({ code: 1, stderr: '' });
  });

  test('the fix removes three finalizers, saves the objects first, and leaves no orphans', async () => {
    const user = new User(cluster);
    const before = await bystanders();
    const { code, stdout, all } = await user.run('ns rook-ceph --stuck-after 0s --yes');
    expect(code).toBe(0);
    expectGolden('rook-ceph.fix.txt', steady(stdout));
    expect(user.writes().sort()).toEqual([
      'patch cephclusters rook-ceph/rook-ceph',
      'patch configmaps rook-ceph/rook-ceph-mon-endpoints',
      'patch secrets rook-ceph/rook-ceph-mon',
    ]);
    expect(user.requests().filter(({ requestURI }) => requestURI.includes('/finalize'))).toEqual([]);
    expect(await cluster.get('namespace', 'rook-ceph')).toBeUndefined();
    expect(await storedUnder(cluster, 'rook-ceph', 'cephclusters')).toEqual([]);
    expect(await bystanders()).toEqual(before);

    const [run] = (await user.json('history')).report.runs;
    const history = await user.run(`history ${run.run}`);
    expect(leaks(all + history.all + JSON.stringify(run))).toEqual([]);
    const copy = run.entries.find(({ address }: any) => address.type.kind === 'Secret').copies[0];
    expect(history.stdout).toContain(copy);
    const root = path.join(user.env.XDG_STATE_HOME!, 'kubectl-unstick');
    const modes = ['', ...readdirSync(root, { recursive: true, encoding: 'utf8' })].map(
      (name) => statSync(path.join(root, name)).mode & 0o077,
    );
    expect(new Set(modes)).toEqual(new Set([0]));
    expect(JSON.parse(readFileSync(copy, 'utf8')).metadata.finalizers).toEqual(['ceph.rook.io/disaster-protection']);

    const undo = await user.run('undo --yes');
    expect([undo.code, undo.all]).toEqual([0, expect.stringContaining(`kubectl apply -f ${copy}`)]);
    await addNamespace(cluster, 'rook-ceph');
    await cluster.kubectl('apply', '-f', copy);
    const restored = await cluster.get('-n', 'rook-ceph', 'secret', 'rook-ceph-mon');
    expect([restored.data, restored.metadata.deletionTimestamp]).toEqual([
      { 'mon-secret': base64(SECRET_VALUE) },
      undefined,
    ]);

    expect((await user.json('history --prune')).report.pruned).toEqual([run.run]);
    expect(readdirSync(root)).toEqual([]);
  });

  test('--all clears each Terminating namespace and no other', async () => {
    await Promise.all(['all-a', 'all-b'].map((name) => stuckNamespace(cluster, name)));
    const user = new User(cluster);
    const { code, report } = await user.json('ns --all --yes');
    expect([code, report.outcome, report.causes.length]).toEqual([0, 'fixed', 1]);
    expect(user.writes().sort()).toEqual(['patch configmaps all-a/held', 'patch configmaps all-b/held']);
    expect((await user.json('scan')).report).toMatchObject({ outcome: 'clear', causes: [], unseen: [] });
  });
});

describe('one namespace', () => {
  test.concurrent('a Secret whose finalizer has no controller', async () => {
    await stuckNamespace(cluster, 'secret', object('v1', 'Secret', 'secret', 'registry-login', ['example.com/rotate']));
    const user = new User(cluster);
    const { code, report, requests } = await user.json('ns secret --yes');
    expect([code, report.outcome]).toEqual([0, 'fixed']);
    expect(report.causes).toMatchObject([
      {
        code: 'controller-gone',
        verdict: 'gone',
        status: 'resolved',
        summary: expect.stringContaining('No controller was found'),
      },
    ]);
    expect(requests).toMatchObject([
      { risk: 'lossy', status: 'done', target: { kind: 'Secret', name: 'registry-login' } },
    ]);
    expect(
      user
        .requests()
        .filter(({ verb }) => verb === 'patch')
        .at(-1).requestObject,
    ).toEqual(requests[0].request.body);
    expect(user.writes()).toEqual(['patch secrets secret/registry-login']);
  });

  test.concurrent(
    'several finalizers on one object go one at a time, and a protective one only with --force',
    async () => {
      await stuckNamespace(
        cluster,
        'several',
        configMap('several', 'held', ['a.example/x', 'tigera.io/cni-protector', 'a.example/x', 'b.example/y']),
      );
      const user = new User(cluster);
      const first = await user.json('ns several --yes');
      expect([first.code, first.requests.map(({ request }) => request.body[1].value)]).toEqual([
        1,
        ['b.example/y', 'a.example/x'],
      ]);
      expect((await cluster.get('-n', 'several', 'configmap', 'held')).metadata.finalizers).toEqual([
        'tigera.io/cni-protector',
      ]);
      const forced = await user.json('ns several --yes --force');
      expect([forced.code, forced.requests.map(({ risk }) => risk)]).toEqual([0, ['forced']]);
    },
  );

  test.concurrent(
    'an object that is deleted after the pods is in the plan, and loses its finalizer only when it is Terminating',
    async () => {
      await stuckNamespace(cluster, 'waves', pod('waves', 'first', {}, [HOLD]), configMap('waves', 'second', [HOLD]));
      expect(Boolean((await cluster.get('-n', 'waves', 'configmap', 'second')).metadata.deletionTimestamp)).toBe(
        MINOR < 33,
      );
      const user = new User(cluster);
      expect((await user.json('diff ns waves')).requests.map(({ target }) => target.name).sort()).toEqual([
        'first',
        'second',
      ]);
      const { code, report, stderr } = await user.json('ns waves --yes');
      expect([code, stderr.match(/^Plan$/gm)?.length]).toEqual([0, 1]);
      const [run] = (await user.json(`history ${report.run}`)).report.runs;
      expect(
        run.entries.map(({ copies }: any) => JSON.parse(readFileSync(copies[0], 'utf8')).metadata.deletionTimestamp),
      ).toEqual([expect.any(String), expect.any(String)]);
    },
  );

  test.concurrent(
    'a pod that is not Terminating yet loses its finalizer before the wait for the other objects',
    async () => {
      await addNamespace(cluster, 'prompt', pod('prompt', 'first', {}, [HOLD]), configMap('prompt', 'second', [HOLD]));
      await remove(cluster, 'namespace', 'prompt');
      expect((await new User(cluster).json('ns prompt --yes --timeout 2m')).report.outcome).toBe('fixed');
    },
  );

  test.concurrent('a young deletion is waited for, and --timeout ends the wait without a write', async () => {
    await stuckNamespace(cluster, 'young');
    const user = new User(cluster);
    expect((await user.json('diff ns young --stuck-after 1h')).report.steps[0]).toMatchObject({
      summary: expect.stringMatching(/^Wait (59m|1h)/),
      risk: 'safe',
    });
    expect((await user.json('scan -n young --stuck-after 1h')).report).toMatchObject({
      outcome: 'clear',
      notices: [{ code: 'too-young', advice: [expect.stringContaining('scan -n young --stuck-after=0s')] }],
    });
    const { code, report } = await user.json('ns young --yes --stuck-after 1h --timeout 2s');
    expect([code, report.outcome, user.writes()]).toEqual([1, 'stuck', []]);
  });

  test.concurrent('activity of a controller during that wait cancels the removal', async () => {
    await addNamespace(cluster, 'alive');
    await cluster.createAs('far-away', configMap('alive', 'held', [HOLD]));
    await remove(cluster, '-n', 'alive', 'configmap', 'held');
    const user = new User(cluster);
    const running = user.start('cm held -n alive --yes --stuck-after 20s -o json');
    await until('the plan is shown', () => running.output().includes('Plan'));
    await until(
      'a later second',
      async () =>
        Date.now() - Date.parse((await cluster.get('-n', 'alive', 'configmap', 'held')).metadata.deletionTimestamp) >
        2000,
    );
    await cluster.kubectl(
      '-n',
      'alive',
      'annotate',
      'configmap',
      'held',
      'progress=half',
      '--field-manager',
      'far-away',
    );
    const { code, stdout } = await running.finished;
    expect([code, JSON.parse(stdout).causes[0].code, user.writes()]).toEqual([1, 'controller-unknown', []]);
  });

  test.concurrent('a finalizer in its own metadata', async () => {
    await cluster.createAs('rancher', namespace('own', ['controller.cattle.io/namespace-auth']));
    await deleteNamespace(cluster, 'own');
    const user = new User(cluster);
    expect((await user.json('ns own --yes')).code).toBe(0);
    expect(user.writes()).toEqual(['patch namespaces own']);
  });

  test.concurrent('a foreign finalizer in its spec goes alone, and its metadata is kept', async () => {
    await cluster.create(
      namespace('spec', ['tigera.io/cni-protector'], { spec: { finalizers: ['example.com/origin', 'kubernetes'] } }),
    );
    await deleteNamespace(cluster, 'spec');
    const user = new User(cluster);
    const { requests } = await user.json('diff ns spec --force');
    expect(requests.find(({ request }) => request.method === 'PUT').request.body.spec.finalizers).not.toContain(
      'example.com/origin',
    );
    expect((await user.json('ns spec --yes --force')).code).toBe(0);
    expect(user.writes()).toEqual(['update namespaces/finalize spec', 'patch namespaces spec']);
  });

  test.concurrent('with spec.finalizers emptied, its content is cleared before its last finalizer', async () => {
    await cluster.create(namespace('abandoned', [HOLD], { spec: {} }), configMap('abandoned', 'plain'));
    // Emptied first, so that the namespace controller never deletes the content.
    const live = await cluster.get('namespace', 'abandoned');
    await cluster.raw('replace', '/api/v1/namespaces/abandoned/finalize', {
      ...live,
      metadata: { ...live.metadata, resourceVersion: undefined },
      spec: {},
    });
    await remove(cluster, 'namespace', 'abandoned');
    const user = new User(cluster);
    const { code, codes } = await user.json('ns abandoned --yes');
    expect([code, codes.includes('namespace-abandoned'), user.writes().at(-1)]).toEqual([
      0,
      true,
      'patch namespaces abandoned',
    ]);
    expect(await storedUnder(cluster, 'abandoned')).toEqual([]);
  });

  test.concurrent('one that is not Terminating is left alone, and a missing one gets a near name', async () => {
    await addNamespace(cluster, 'healthy', configMap('healthy', 'held', [HOLD]));
    const user = new User(cluster);
    expect(await user.run('ns healthy --yes --force --finalize')).toMatchObject({
      code: 0,
      all: expect.stringContaining('not being deleted'),
    });
    expect(await user.run('cm held -n healthy --yes --force')).toMatchObject({
      code: 0,
      all: expect.stringContaining('not being deleted'),
    });
    expect(await user.run('ns helthy --yes')).toMatchObject({
      code: 0,
      all: expect.stringMatching(/does not exist in context sandbox.*kubectl unstick ns healthy/),
    });
    expect(user.writes()).toEqual([]);
  });

  test.concurrent('text from the cluster stays text, and suggested commands are quoted', async () => {
    const name = "evil\u001b[2J'$(x)\u202e";
    await addNamespace(cluster, 'text');
    await cluster.create(object('rbac.authorization.k8s.io/v1', 'Role', 'text', name, [HOLD]));
    await remove(cluster, '-n', 'text', 'roles', '--all');
    const user = new User(cluster);
    for (const line of ['scan -n text', 'diff -n text', 'scan -n text -o json', 'scan -n text -o yaml']) {
      const { stdout } = await user.run(`${line} --stuck-after 0s`);
      expect(stdout).toContain('evil');
      expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    }
    const { report } = await user.json('scan -n text');
    expect(report.causes[0].affected[0].name).toBe(name);
    const command = report.causes[0].advice[0].replace('To fix it: ', '');
    expect(
      (await start(['/bin/bash', '-c', `${command} --yes --stuck-after 0s`], { env: user.env }).finished).code,
    ).toBe(0);
    expect(user.writes()).toEqual([`patch roles text/${name}`]);
  });
});
