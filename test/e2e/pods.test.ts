import { expect, test } from '@jest/globals';
import { NODE } from '../harness/kubelet.ts';
import { deployment, HOLD, object, pod } from '../harness/objects.ts';
import {
  addArgo,
  addFaults,
  addLaggingPod,
  forbid,
  untilEvicted,
  untilPressureEnds,
  untilShown,
} from '../harness/pod-faults.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const subjects = ({ causes }: any) => causes.map(({ code, subject }: any) => `${code} ${subject.name}`).sort();

withKubelet('pods that will not run', (cluster, node) => {
  const podsIn = async (within: string): Promise<any[]> => (await cluster.get('pods', '-n', within)).items;

  test('five unrelated faults are five causes, in `pods` and in `scan`, and none is a reason to write', async () => {
    await Promise.all([addFaults(cluster, ['healthy', 'secret', 'big', 'pull', 'crash']), addLaggingPod(cluster)]);
    const user = new User(cluster);
    const expected = [
      'crash-loop api',
      'insufficient-resources model',
      `node-status-late ${NODE}`,
      'registry-unreachable 127.0.0.1:1',
      'secret-missing db',
    ];
    const { code, report, text } = await user.json('pods -A --yes');
    expect([code, report.outcome, subjects(report)]).toEqual([1, 'stuck', expected]);
    expect(report.causes[0].affected).toHaveLength(3);
    expect(text).toMatch(/kubectl logs pod\/api-\S+ -n crash -c main --previous/);
    expect(subjects((await user.json('scan')).report)).toEqual([...expected, 'job-failed failed'].sort());
    await user.run(`dump ${cluster.path('faults.json.gz')}`);
    expect((await user.run(`pods --from ${cluster.path('faults.json.gz')} --stuck-after=0s`)).all).toContain(
      'dump dump.json.gz --logs',
    );
    await user.run(`dump ${cluster.path('faults.json.gz')} --logs`);
    expect(subjects((await user.json(`pods --from ${cluster.path('faults.json.gz')}`)).report)).toEqual(expected);
    expect(await user.json('diff')).toMatchObject({ code: 0, codes: [] });
    expect(await user.json('po -n healthy')).toMatchObject({ code: 0, codes: [] });
    expect(await user.json('pods -A -l app=model')).toMatchObject({ codes: ['insufficient-resources'] });
    expect(await user.json('pods -A --stuck-after=1h')).toMatchObject({ code: 0, codes: [] });
    expect(user.writes()).toEqual([]);
  });

  test('a named pod shows its timeline, in which the mount error is history', async () => {
    const user = new User(cluster);
    const { code, all } = await user.run('pod/keeper -n postgres --stuck-after=0s');
    expect(code).toBe(1);
    expect(all).toMatch(/validatingadmissionpolicy\/freeze.*FailedMount \[history\].*Time spent/);
    expect(await user.run('pods keeper')).toMatchObject({
      code: 0,
      all: expect.stringContaining('pods keeper -n postgres'),
    });
    await cluster.kubectl('delete', 'validatingadmissionpolicybinding', 'freeze');
  });

  test('once the Secret exists, the workloads are waited for, and no pod that reads it as a variable is deleted', async () => {
    await cluster.kubectl('-n', 'secret', 'create', 'secret', 'generic', 'db', '--from-literal=password=x');
    const user = new User(cluster);
    const { code, report } = await user.json('pods -n secret --yes');
    // Whether the worker's mount has backed off by now depends on how long the tests above took.
    const others = user.writes().filter((write) => !write.startsWith('delete pods secret/worker-'));
    expect([code, report.outcome, others]).toEqual([0, 'fixed', []]);
    const staying = (await podsIn('secret')).filter(({ metadata }) => !metadata.deletionTimestamp);
    expect(staying.map(({ status }) => status.phase)).toEqual(['Running', 'Running', 'Running']);
  });

  test('Terminating pods go through the deletion rules', async () => {
    await cluster.create(
      ...['held', 'too'].map((name) => pod('healthy', name, { nodeSelector: { none: 'such' } }, [HOLD])),
    );
    await cluster.kubectl('-n', 'healthy', 'delete', 'pod', 'held', 'too', '--wait=false');
    const user = new User(cluster);
    expect(await user.json('pods -n healthy --yes')).toMatchObject({ code: 0, codes: ['controller-gone'] });
    expect(user.writes().sort()).toEqual(['patch pods healthy/held', 'patch pods healthy/too']);
  });

  test('a Deployment that may not make its ReplicaSet is stuck, although there is no pod to see', async () => {
    const hard = { 'count/replicasets.apps': '0' };
    await addNamespace(cluster, 'capped', object('v1', 'ResourceQuota', 'capped', 'none', [], { spec: { hard } }));
    await until('the quota is in force', async () => (await cluster.get('-n', 'capped', 'quota', 'none')).status.used);
    await cluster.create(deployment('capped', 'web'));
    await untilShown(cluster, 'capped', 'exceeded quota');
    const { code, report } = await new User(cluster).json('pods -n capped');
    expect([code, subjects(report)]).toEqual([1, ['quota-exceeded none']]);
  });

  test.each(['pods -A --force', 'pods -l a=b --force', 'pods x -A', 'pods x -l a=b', 'pods -l a=b=c'])(
    '%s is an error',
    async (line) => {
      const user = new User(cluster);
      expect([(await user.run(line)).code, user.requests()]).toEqual([2, []]);
    },
  );

  test('without the right to list pods, nothing is called healthy', async () => {
    expect(await new User(cluster, 'tenant').run('pods -A')).toMatchObject({
      code: 2,
      all: expect.stringContaining('cannot read the pods'),
    });
  });

  test('a full disk is one cause; once it is freed, a saved plan clears the dead pods and no others', async () => {
    await cluster.kubectl('delete', 'deployments,pods', '--all', '-A');
    await addArgo(cluster);
    node().fillDisk();
    await untilEvicted(cluster);
    const user = new User(cluster);
    const during = await user.json('pods -A --yes');
    expect([during.code, subjects(during.report), user.writes()]).toEqual([1, [`node-disk-pressure ${NODE}`], []]);
    expect(during.report.causes[0].affected).toHaveLength((await podsIn('argocd')).length);

    await user.run(`dump ${cluster.path('full.json.gz')}`);
    await cluster.kubectl('cluster-info', 'dump', '-A', '--output-directory', cluster.path('full'));
    const dumps = [
      cluster.path('full.json.gz'),
      cluster.path('full'),
      cluster.write('full.txt', await cluster.kubectl('cluster-info', 'dump', '-A')),
      cluster.write('full.yaml', await cluster.kubectl('get', 'pods,nodes,events', '-A', '-o', 'yaml')),
    ];
    for (const file of dumps)
      expect(subjects((await user.json(`pods --from ${file}`)).report)).toEqual([`node-disk-pressure ${NODE}`]);

    node().freeDisk();
    await untilPressureEnds(cluster);
    const dead = (await podsIn('argocd')).filter(({ status }) => /Failed|Succeeded/.test(status.phase));
    const lift = await forbid(cluster, 'keep', 'argocd', 'DELETE pods', () =>
      cluster.kubectl('-n', 'argocd', 'delete', 'pod', dead[0].metadata.name, '--dry-run=server'),
    );
    const denied = await user.json('pods -n argocd --yes');
    expect([denied.code, denied.codes, user.writes()]).toEqual([1, expect.arrayContaining(['admission-denied']), []]);
    await lift();
    const plan = await user.json('diff pods -n argocd');
    expect([plan.codes, user.writes()]).toEqual([['node-disk-pressure'], []]);
    const after = await user.json(`apply ${cluster.write('plan.json', plan.stdout)} --yes`);
    expect([after.code, after.report.outcome]).toEqual([0, 'fixed']);
    expect(user.writes().sort()).toEqual(dead.map(({ metadata }) => `delete pods argocd/${metadata.name}`).sort());
    expect((await podsIn('argocd')).map(({ status }) => status.containerStatuses[0].ready)).toEqual([true, true, true]);
  });
});
