import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { boundClaim, configMap, HOLD, mounting, object, pod, webhook } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, deleteNamespace, remove, stuckNamespace, untilRefused } from '../harness/setup.ts';
import { since, useCluster, useFaultProxies } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const through = useFaultProxies(cluster);

const NOWHERE = { service: { namespace: 'nowhere', name: 'x' } };

/** A Node that no kubelet has ever reported for. */
const deadNode = (name: string, spec = {}) => cluster.create(object('v1', 'Node', undefined, name, [], { spec }));
const bound = (within: string) =>
  until('the claim is bound', async () => (await cluster.get('-n', within, 'pvc', 'data')).status.phase === 'Bound');
const ownedBy = async (within: string, name: string) => ({
  metadata: {
    ownerReferences: [
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        name,
        uid: (await cluster.get('-n', within, 'configmap', name)).metadata.uid,
        blockOwnerDeletion: true,
      },
    ],
  },
});

test.concurrent('types joined by commas share their names, as in kubectl', async () => {
  await addNamespace(
    cluster,
    'joined',
    configMap('joined', 'x', [HOLD]),
    object('v1', 'Secret', 'joined', 'x', [HOLD]),
  );
  await remove(cluster, '-n', 'joined', 'cm,secret', 'x');
  const user = new User(cluster);
  expect((await user.json('cm,secret x -n joined --yes')).code).toBe(0);
  expect(user.writes().sort()).toEqual(['patch configmaps joined/x', 'patch secrets joined/x']);
});

describe('walking to the real blocker', () => {
  test.concurrent(
    "a Terminating CRD's instances lose their finalizers in every namespace, and its own finalizer is left",
    async () => {
      await addCrd(cluster, 'Topic', 'queue.example');
      await Promise.all(
        ['crd-a', 'crd-b'].map((name) =>
          addNamespace(
            cluster,
            name,
            object('queue.example/v1', 'Topic', name, 'orders', ['queue.example/topic-operator']),
          ),
        ),
      );
      await remove(cluster, 'crd', 'topics.queue.example');
      const user = new User(cluster);
      expect((await user.json('crd/topics.queue.example --yes --force')).code).toBe(0);
      expect(user.writes().sort()).toEqual(['patch topics crd-a/orders', 'patch topics crd-b/orders']);
      await addCrd(cluster, 'Topic', 'queue.example');
      expect(await cluster.kubectl('get', 'topics', '-A', '-o', 'name')).toBe('');
    },
  );

  test.concurrent('foregroundDeletion is followed down to the leaf', async () => {
    await addNamespace(cluster, 'chain', configMap('chain', 'top'));
    await cluster.create(configMap('chain', 'middle', [], await ownedBy('chain', 'top')));
    await cluster.create(object('v1', 'Secret', 'chain', 'leaf', [HOLD], await ownedBy('chain', 'middle')));
    await remove(cluster, '-n', 'chain', 'configmap', 'top', '--cascade=foreground');
    await until(
      'the leaf is Terminating',
      async () => (await cluster.get('-n', 'chain', 'secret', 'leaf')).metadata.deletionTimestamp,
    );
    const user = new User(cluster);
    expect((await user.json('scan -n chain')).report.causes).toMatchObject([
      { affected: [{ name: 'leaf' }], advice: [expect.stringContaining('unstick configmaps top -n chain')] },
    ]);
    expect((await user.json('configmap top -n chain --yes --force')).code).toBe(0);
    expect(user.writes()).toEqual(['patch secrets chain/leaf']);
  });

  since(28)('orphan is left to the garbage collector, and the dependent survives', async () => {
    await addNamespace(cluster, 'keep', configMap('keep', 'owner'));
    await cluster.create(
      object('v1', 'Secret', 'keep', 'child', [], await ownedBy('keep', 'owner')),
      webhook('keep', NOWHERE, 'secrets', ['keep']),
    );
    await untilRefused(cluster, '-n', 'keep', 'label', 'secret', 'child', 'a=b');
    await remove(cluster, '-n', 'keep', 'configmap', 'owner', '--cascade=orphan');
    const user = new User(cluster);
    expect(await user.json('cm owner -n keep --yes --force')).toMatchObject({
      code: 0,
      codes: ['webhook-unreachable'],
    });
    expect(user.writes()).toEqual(Array(2).fill('patch validatingwebhookconfigurations keep'));
    expect((await cluster.get('-n', 'keep', 'secret', 'child')).metadata.ownerReferences).toBeUndefined();
  });

  since(28)('behind a dead webhook, controllers that have backed off are made to retry', async () => {
    await addNamespace(cluster, 'asleep', ...boundClaim('asleep', 'data'), configMap('asleep', 'owner'));
    await bound('asleep');
    await cluster.create(
      object('v1', 'Secret', 'asleep', 'child', [], await ownedBy('asleep', 'owner')),
      webhook('asleep-secrets', NOWHERE, 'secrets', ['asleep'], { operations: ['DELETE'] }),
      webhook('asleep-claims', NOWHERE, 'persistentvolumeclaims', ['asleep'], { operations: ['UPDATE'] }),
    );
    await untilRefused(cluster, '-n', 'asleep', 'label', 'pvc', 'data', 'a=b');
    await untilRefused(cluster, '-n', 'asleep', 'delete', 'secret', 'child');
    await remove(cluster, '-n', 'asleep', 'configmap', 'owner', '--cascade=foreground');
    await remove(cluster, '-n', 'asleep', 'pvc', 'data');
    const user = new User(cluster);
    const { requests } = await user.json('diff cm/owner pvc/data -n asleep');
    expect(
      requests
        .filter(({ target }) => target.namespace)
        .map(({ summary }) => summary)
        .sort(),
    ).toEqual([
      expect.stringMatching(/^Add an annotation to persistentvolumeclaim\/data/),
      expect.stringMatching(/^Delete secret\/child/),
    ]);
    expect((await user.json('cm/owner pvc/data -n asleep --yes')).report.outcome).toBe('fixed');
  });

  since(28)(
    'a garbage collector that backed off because of a dead webhook is waited for, or overruled by --force',
    async () => {
      await addNamespace(cluster, 'put-off', configMap('put-off', 'waits'), configMap('put-off', 'forced'));
      await cluster.create(webhook('put-off', NOWHERE, 'configmaps', ['put-off'], { operations: ['UPDATE'] }));
      await untilRefused(cluster, '-n', 'put-off', 'label', 'configmap', 'waits', 'a=b');
      await remove(cluster, '-n', 'put-off', 'configmap', 'waits', 'forced', '--cascade=foreground');
      // It retries after 20 and 41 seconds. The plugin otherwise waits only 15 seconds for a finalizer that nothing blocks.
      await sleep(22_000);
      const user = new User(cluster);
      expect(await user.json('cm forced -n put-off --yes --force')).toMatchObject({
        code: 0,
        codes: ['webhook-unreachable'],
        requests: [{ risk: 'safe' }, { risk: 'forced', target: { name: 'forced' } }, { risk: 'safe' }],
      });
      const patient = new User(cluster);
      expect(await patient.json('cm waits -n put-off --yes')).toMatchObject({
        code: 0,
        text: expect.stringContaining('Wait for the garbage collector'),
      });
      expect(patient.writes()).toEqual(Array(2).fill('patch validatingwebhookconfigurations put-off'));
    },
  );

  since(28)('more instances than one match condition can name are exempted in several', async () => {
    await addCrd(cluster, 'Crowd', 'many.example');
    const names = Array.from({ length: 420 }, (_, index) => `${'n'.repeat(240)}${index}`);
    await addNamespace(
      cluster,
      'many',
      ...names.map((name) => object('many.example/v1', 'Crowd', 'many', name, ['many.example/x'])),
    );
    await remove(cluster, 'crd', 'crowds.many.example');
    await until('all are Terminating', async () =>
      (await cluster.get('-n', 'many', 'crowds')).items.every(({ metadata }: any) => metadata.deletionTimestamp),
    );
    await cluster.create(webhook('many', NOWHERE, 'crowds', ['many'], { apiGroup: 'many.example' }));
    await untilRefused(cluster, '-n', 'many', 'label', 'crowd', names[0], 'a=b');
    const { code } = await new User(cluster).json('crd crowds.many.example --yes');
    expect([code, (await cluster.get('validatingwebhookconfiguration', 'many')).webhooks[0].matchConditions]).toEqual([
      0,
      undefined,
    ]);
  });

  test.concurrent('a finished pod on a claim is deleted, and the claim is left to Kubernetes', async () => {
    await deadNode('done');
    await addNamespace(
      cluster,
      'done',
      ...boundClaim('done', 'data'),
      pod('done', 'job', { nodeName: 'done', ...mounting('data') }),
    );
    await cluster.patch(['-n', 'done', 'pod', 'job', '--subresource=status'], { status: { phase: 'Succeeded' } });
    await bound('done');
    await remove(cluster, '-n', 'done', 'pvc/data', 'pv/done-data');
    const user = new User(cluster);
    expect(await user.json('pv done-data --yes')).toMatchObject({
      code: 0,
      codes: ['claim-in-use'],
      requests: [{ risk: 'lossy', consequence: expect.stringContaining('logs') }],
    });
    expect(user.writes()).toEqual(['delete pods done/job']);
  });

  test.concurrent('a live pod on a claim is forced, and a live claim on a volume is never deleted', async () => {
    await deadNode('used');
    await addNamespace(
      cluster,
      'used',
      ...boundClaim('used', 'data'),
      pod('used', 'db', { nodeName: 'used', ...mounting('data') }),
    );
    await bound('used');
    const user = new User(cluster);
    await remove(cluster, 'pv', 'used-data');
    expect(await user.json('pv used-data --yes --force')).toMatchObject({
      code: 1,
      codes: ['blocker-not-deleted'],
      requests: [],
    });
    await remove(cluster, '-n', 'used', 'pvc', 'data');
    expect(await user.json('pvc data -n used --yes')).toMatchObject({ code: 1, codes: ['claim-in-use'], requests: [] });
    expect(await user.json('pvc data -n used --yes --force')).toMatchObject({ code: 0 });
    expect(new Set(user.writes())).toEqual(new Set(['delete pods used/db']));
  });

  test.concurrent('an attachment is cleared before its volume', async () => {
    const finalizers = ['external-attacher/disk-example'];
    const volume = object('v1', 'PersistentVolume', undefined, 'attached', finalizers, {
      spec: {
        accessModes: ['ReadWriteOnce'],
        capacity: { storage: '1Gi' },
        csi: { driver: 'disk.example', volumeHandle: 'one' },
      },
    });
    await cluster.create(
      volume,
      object('storage.k8s.io/v1', 'VolumeAttachment', undefined, 'attached', finalizers, {
        spec: { attacher: 'disk.example', nodeName: 'gone', source: { persistentVolumeName: 'attached' } },
      }),
    );
    await remove(cluster, 'pv/attached', 'volumeattachment/attached');
    const user = new User(cluster);
    expect((await user.json('pv attached --yes')).code).toBe(0);
    expect(user.writes()).toEqual(['patch volumeattachments attached', 'patch persistentvolumes attached']);
  });

  test.concurrent('a claim waits for its unready snapshot, which is named', async () => {
    const definition = {
      metadata: { annotations: { 'api-approved.kubernetes.io': 'unapproved, a test' } },
      spec: {
        group: 'snapshot.storage.k8s.io',
        scope: 'Namespaced',
        names: { kind: 'VolumeSnapshot', plural: 'volumesnapshots' },
        versions: [
          {
            name: 'v1',
            served: true,
            storage: true,
            schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
          },
        ],
      },
    };
    await cluster.create(
      object(
        'apiextensions.k8s.io/v1',
        'CustomResourceDefinition',
        undefined,
        'volumesnapshots.snapshot.storage.k8s.io',
        [],
        definition,
      ),
    );
    await addNamespace(cluster, 'snap', ...boundClaim('snap', 'data'));
    await until('snapshots are served', () =>
      cluster.create(
        object('snapshot.storage.k8s.io/v1', 'VolumeSnapshot', 'snap', 'nightly', [], {
          spec: { source: { persistentVolumeClaimName: 'data' } },
        }),
      ),
    );
    await cluster.patch(['-n', 'snap', 'pvc', 'data'], {
      metadata: { finalizers: ['snapshot.storage.kubernetes.io/pvc-as-source-protection'] },
    });
    await remove(cluster, '-n', 'snap', 'pvc', 'data');
    const { code, report, requests } = await new User(cluster).json('pvc data -n snap --yes');
    expect([code, requests]).toEqual([1, []]);
    expect(report.causes[0]).toMatchObject({
      code: 'blocker-not-deleted',
      subject: { kind: 'VolumeSnapshot', name: 'nightly' },
    });
  });

  test.concurrent("a load balancer that still has its address is left to the cloud's controller", async () => {
    await addNamespace(
      cluster,
      'balanced',
      object('v1', 'Service', 'balanced', 'web', ['service.kubernetes.io/load-balancer-cleanup'], {
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
      }),
    );
    await cluster.patch(['-n', 'balanced', 'service', 'web', '--subresource=status'], {
      status: { loadBalancer: { ingress: [{ hostname: 'lb.cloud.test' }] } },
    });
    await remove(cluster, '-n', 'balanced', 'service', 'web');
    expect(await new User(cluster).json('svc web -n balanced --yes')).toMatchObject({
      code: 1,
      codes: ['controller-unknown'],
      requests: [],
    });
  });

  test.concurrent('a pod inside its grace period is only waited for, even with --force', async () => {
    await deadNode('grace');
    await stuckNamespace(
      cluster,
      'grace',
      pod('grace', 'slow', { nodeName: 'grace', terminationGracePeriodSeconds: 3600 }),
    );
    const user = new User(cluster);
    expect(await user.json('ns grace --yes --force --timeout 3s')).toMatchObject({
      code: 1,
      codes: ['pod-stopping'],
      requests: [],
    });
    expect(user.writes()).toEqual([]);
  });

  test.concurrent('a pod that stops early does not keep its finalizer for the rest of its grace period', async () => {
    await deadNode('early');
    await addNamespace(
      cluster,
      'early',
      pod('early', 'p', { nodeName: 'early', terminationGracePeriodSeconds: 3600 }, [HOLD]),
    );
    await remove(cluster, '-n', 'early', 'pod', 'p');
    const user = new User(cluster);
    const running = user.start('pods p -n early --yes --stuck-after 0s --timeout 2m');
    await until('the plan is shown', () => running.output().includes('to give the kubelet time'));
    expect(user.writes()).toEqual([]);
    // What a kubelet sends once the containers have stopped.
    await remove(cluster, '-n', 'early', 'pod', 'p', '--grace-period=0', '--force');
    expect([(await running.finished).code, user.writes()]).toEqual([0, ['patch pods early/p']]);
  });

  test.concurrent('a large namespace that is only slow is waited for', async () => {
    const content = Array.from({ length: 400 }, (_, index) => configMap('large', `plain-${index}`));
    await addNamespace(cluster, 'large', ...content);
    // The deletion starts with the run's first read of the namespace, so it cannot be over before that.
    let deleted: Promise<unknown> | undefined;
    const { user } = await through(async ({ path }) => {
      if (path.endsWith('/namespaces/large')) await (deleted ??= remove(cluster, 'namespace', 'large'));
    });
    const result = await user.json('ns large --yes');
    expect(result).toMatchObject({ code: 0, codes: ['deletion-in-progress'], requests: [] });
  });
});

describe('volumes', () => {
  test.concurrent(
    'data that would be destroyed is listed, --keep-volumes retains it first, and undo will not destroy it',
    async () => {
      await addNamespace(cluster, 'doomed', ...boundClaim('doomed', 'data', 'Delete'));
      await bound('doomed');
      await cluster.patch(
        ['-n', 'doomed', 'pvc', 'data'],
        [{ op: 'add', path: '/metadata/finalizers/-', value: HOLD }],
      );
      await deleteNamespace(cluster, 'doomed');
      const user = new User(cluster);
      expect((await user.run('ns doomed')).all).toMatch(
        /Warning: .* destroys the data of persistentvolume\/doomed-data .*--keep-volumes/,
      );
      const { code, report } = await user.json('ns doomed --yes --keep-volumes');
      expect([code, user.writes()]).toEqual([
        0,
        ['patch persistentvolumes doomed-data', 'patch persistentvolumeclaims doomed/data'],
      ]);
      expect(report.notices).toMatchObject([{ code: 'left-at-cluster-scope', affected: [{ name: 'doomed-data' }] }]);
      expect(await user.json('undo --yes')).toMatchObject({
        code: 1,
        requests: [],
        text: expect.stringContaining('destroys its data'),
      });
      expect((await cluster.get('pv', 'doomed-data')).spec.persistentVolumeReclaimPolicy).toBe('Retain');
      await cluster.patch(['pv', 'doomed-data'], {
        spec: { persistentVolumeReclaimPolicy: 'Recycle', claimRef: null },
      });
      expect(await user.json(`undo ${report.run} --yes --force`)).toMatchObject({
        requests: [],
        text: expect.stringContaining('someone has since set'),
      });
    },
  );
});
