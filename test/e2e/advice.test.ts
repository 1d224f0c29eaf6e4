// Each kind of advice that changes a live object is carried out as it is printed, and must end the problem.
import { expect, test } from '@jest/globals';
import { follow } from '../harness/advice.ts';
import { NODE } from '../harness/kubelet.ts';
import { object, podSpec, service } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';
import { addRunning, podsIn, shell, untilReady, untilReported, workload } from '../harness/workloads.ts';

withKubelet('advice', (cluster) => {
  const change = (kind: string, within: string) =>
    cluster.kubectl('-n', within, 'set', 'env', `${kind}/web`, 'LEVEL=2');
  const hasChange = (pods: any[]) => pods.every(({ spec }) => spec.containers[0].env?.[0].value === '2');

  /** Follows one piece of advice, and waits until the scan of the namespace is clear. */
  async function solves(within: string, report: any, part: string, isWanted?: (pods: any[]) => boolean) {
    const user = new User(cluster);
    await follow(user, report, part);
    await untilReady(cluster, within, isWanted);
    await until(`nothing is stuck in ${within}`, async () => (await user.json(`-n ${within}`)).code === 0);
  }

  test.concurrent('a rollout that blocks itself with a host port continues with maxSurge 0', async () => {
    await addRunning(
      cluster,
      'port',
      workload('Deployment', 'port', {}, { ports: [{ containerPort: 18080 }] }, { hostNetwork: true }),
    );
    await change('deploy', 'port');
    const { report, text } = await untilReported(cluster, 'deploy/web -n port', /blocks itself/);
    expect(text).toMatch(/holds the host port 18080.*Warning: this stops the only pod first/);
    await solves('port', report, 'maxSurge 0', hasChange);
  });

  test.concurrent('a rollout that blocks itself with a quota continues with maxSurge 0 and a retry', async () => {
    await addRunning(
      cluster,
      'quota',
      workload('Deployment', 'quota'),
      object('v1', 'ResourceQuota', 'quota', 'one', [], { spec: { hard: { pods: '1' } } }),
    );
    await until(
      'the quota is full',
      async () => (await cluster.get('-n', 'quota', 'quota', 'one')).status.used.pods === '1',
    );
    const [old] = await podsIn(cluster, 'quota');
    await change('deploy', 'quota');
    const { report } = await untilReported(cluster, 'deploy/web -n quota', /blocks itself/);
    await follow(new User(cluster), report, 'maxSurge 0');
    await until('the old pod is gone', async () => !(await cluster.get('-n', 'quota', 'pod', old.metadata.name)));
    await solves('quota', report, 'make it retry', hasChange);
  });

  test.concurrent('rollout undo leaves the old pod running, and the log of the crash is quoted', async () => {
    const probe = { readinessProbe: { exec: { command: ['true'] }, initialDelaySeconds: 2, periodSeconds: 1 } };
    await addRunning(cluster, 'undo', workload('Deployment', 'undo', {}, probe));
    const [old] = await podsIn(cluster, 'undo');
    const crash = shell('printf "cannot connect to db:5432"; exit 1');
    await cluster.patch(
      ['deploy', 'web', '-n', 'undo'],
      [{ op: 'add', path: '/spec/template/spec/containers/0/command', value: crash.command }],
    );
    const { report } = await untilReported(
      cluster,
      'deploy/web -n undo --logs',
      /service\/db in undo does not exist.*"logs":\["cannot connect to db:5432"\]/,
    );
    await solves('undo', report, 'rollout undo', (pods) => pods.length === 1);
    expect((await podsIn(cluster, 'undo'))[0].metadata.uid).toBe(old.metadata.uid);
  });

  test.concurrent.each([
    ['DaemonSet', { type: 'OnDelete' }, 'Delete one pod'],
    ['StatefulSet', { rollingUpdate: { partition: 1 } }, 'lower the partition'],
  ])('a %s with %j gets its new pod', async (kind, updateStrategy, part) => {
    const within = kind.toLowerCase();
    await addRunning(cluster, within, workload(kind, within, { updateStrategy }));
    await change(kind, within);
    const { report } = await untilReported(cluster, `-n ${within}`, /Warning: this stops the only pod/);
    await solves(within, report, part, hasChange);
  });

  test.concurrent('a paused Deployment is resumed', async () => {
    await addRunning(cluster, 'paused', workload('Deployment', 'paused'));
    await cluster.kubectl('-n', 'paused', 'rollout', 'pause', 'deploy/web');
    await change('deploy', 'paused');
    await solves(
      'paused',
      (await untilReported(cluster, '-n paused', /rollout-paused/)).report,
      'rollout resume',
      hasChange,
    );
  });

  test.concurrent('the workload behind a Service is scaled up', async () => {
    await addNamespace(cluster, 'zero', workload('Deployment', 'zero', { replicas: 0 }), service('zero', 'web'));
    await solves(
      'zero',
      (await untilReported(cluster, 'svc/web -n zero', /service-scaled-to-zero/)).report,
      'scale it up',
    );
  });

  test.concurrent('a missing service account is created', async () => {
    await addNamespace(cluster, 'account', workload('Deployment', 'account', {}, {}, { serviceAccountName: 'robot' }));
    await solves(
      'account',
      (await untilReported(cluster, '-n account', /service-account-missing/)).report,
      'create the service account',
    );
  });

  test.concurrent('a Job finishes when its proxy is a native sidecar', async () => {
    const [work, proxy] = [podSpec({}, { name: 'work', ...shell('true') }), podSpec({}, { name: 'proxy' })].map(
      ({ containers }) => containers[0],
    );
    const job = (name: string, spec: object) =>
      object('batch/v1', 'Job', 'sidecar', name, [], {
        spec: { template: { spec: podSpec({ restartPolicy: 'Never', ...spec }) } },
      });
    await addNamespace(cluster, 'sidecar', job('held', { containers: [work, proxy] }));
    await untilReported(
      cluster,
      'job/held -n sidecar',
      /container proxy keeps the Job open.*move it to initContainers, with restartPolicy: Always/,
    );
    await cluster.create(
      job('native', { containers: [work], initContainers: [{ ...proxy, restartPolicy: 'Always' }] }),
    );
    await cluster.kubectl('-n', 'sidecar', 'wait', '--for=condition=Complete', 'job/native', '--timeout=90s');
    expect(await new User(cluster).json('job/native -n sidecar')).toMatchObject({
      code: 0,
      text: expect.stringContaining('completed'),
    });
  });

  test.concurrent('a postStart hook that hangs is named, and the pod starts when the hook has a timeout', async () => {
    const hook = (script: string) => ({ lifecycle: { postStart: { exec: shell(script) } } });
    await addNamespace(cluster, 'hook', workload('Deployment', 'hook', {}, hook('sleep 3600')));
    await untilReported(cluster, 'deploy/web -n hook', /post-start-hook.*give the hook a timeout/);
    await cluster.patch(
      ['deploy', 'web', '-n', 'hook'],
      [
        {
          op: 'replace',
          path: '/spec/template/spec/containers/0/lifecycle',
          value: hook('timeout 1 sleep 3600; true').lifecycle,
        },
      ],
    );
    await untilReady(cluster, 'hook');
  });
});

withKubelet('advice about a node', (cluster) => {
  test('a cordoned node is uncordoned', async () => {
    await cluster.kubectl('cordon', NODE);
    await addNamespace(cluster, 'cordon', workload('Deployment', 'cordon'));
    await follow(new User(cluster), (await untilReported(cluster, '-n cordon', /node-cordoned/)).report, 'uncordon');
    await untilReady(cluster, 'cordon');
  });
});
