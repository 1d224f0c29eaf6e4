import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { IMAGE } from '../harness/kubelet.ts';
import { deployment, pod } from '../harness/objects.ts';
import { untilShown } from '../harness/pod-faults.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';

withKubelet('pods in a back-off', (cluster) => {
  test("a StatefulSet's pod is re-created once its image is corrected, which Kubernetes does not do", async () => {
    await addNamespace(cluster, 'rolled', {
      ...deployment('rolled', 'db', 2, {}, { image: '127.0.0.1:1/db:1' }),
      kind: 'StatefulSet',
    });
    await untilShown(cluster, 'rolled', 'ImagePullBackOff');
    const user = new User(cluster);
    expect(await user.json('pods -n rolled --yes')).toMatchObject({
      code: 1,
      codes: ['registry-unreachable'],
      requests: [],
    });

    await cluster.kubectl('-n', 'rolled', 'set', 'image', 'statefulset/db', `main=${IMAGE}`);
    await cluster.kubectl(
      '-n',
      'rolled',
      'wait',
      'statefulset/db',
      '--for=jsonpath={.status.observedGeneration}=2',
      '--timeout=90s',
    );
    const { code, report } = await user.json('pods -n rolled --yes');
    expect([code, report.outcome, user.writes()]).toEqual([0, 'fixed', ['delete pods rolled/db-0']]);
    expect((await cluster.get('-n', 'rolled', 'statefulset', 'db')).status.readyReplicas).toBe(2);
  });

  // This comes last. From Kubernetes 1.35, an image that was pulled with a secret is pulled again for a pod without one.
  test('are left while a registry refuses them; once the pull secret exists, only the one with a controller is re-created', async () => {
    cluster.launch('registry', [
      process.execPath,
      `${ROOT}/test/harness/registry.ts`,
      cluster.path('node/image'),
      '5000',
    ]);
    const [spec, container] = [
      { imagePullSecrets: [{ name: 'login' }] },
      { image: 'localhost:5000/app:1', imagePullPolicy: 'Always' },
    ];
    await addNamespace(
      cluster,
      'private',
      deployment('private', 'web', 1, spec, container),
      pod('private', 'lone', spec, [], container),
    );
    const untilBoth = (what: string, fits: (failures: any) => boolean) =>
      until(
        `both pods ${what}`,
        async () =>
          (await cluster.get('-n', 'private', 'events')).items.filter(
            (event: any) => event.message.startsWith('Failed to pull') && fits(event),
          ).length === 2,
        240,
      );
    await untilBoth('have failed twice', ({ count }) => count >= 2);
    const user = new User(cluster);
    expect(await user.json('pods -n private --yes')).toMatchObject({
      code: 1,
      codes: ['image-pull-denied'],
      requests: [],
    });

    // Neither pod may retry just as the Secret is created. After three attempts, the next comes 40 seconds later.
    await untilBoth(
      'are early in a long back-off',
      ({ count, lastTimestamp }) =>
        count >= 3 && Date.now() < Date.parse(lastTimestamp) + 10_000 * 2 ** (count - 1) - 20_000,
    );

    // Timestamps count whole seconds, and the Secret must be the later.
    await sleep(2000);
    await cluster.kubectl(
      '-n',
      'private',
      'create',
      'secret',
      'docker-registry',
      'login',
      '--docker-server=localhost:5000',
      '--docker-username=user',
      '--docker-password=password',
    );
    const { code, report } = await user.json('pods -n private --yes');
    expect([code, report.outcome, user.writes()]).toEqual([
      0,
      'fixed',
      [expect.stringMatching(/^delete pods private\/web-/)],
    ]);
    expect((await cluster.get('-n', 'private', 'deployment', 'web')).status.readyReplicas).toBe(1);
  }, 480_000);
});
