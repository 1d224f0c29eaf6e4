import { expect, test } from '@jest/globals';
import { mounting, object, podSpec } from '../harness/objects.ts';
import {
  asking,
  BOUND,
  claim,
  CREATING,
  down,
  EVICTED,
  full,
  lease,
  one,
  podless,
  set,
  taint,
  unpulled,
  warned,
  withNode,
} from './pods-fixtures.ts';
import {
  app,
  assess,
  condition,
  crashing,
  dead,
  event,
  node,
  on,
  ownedBy,
  READY,
  refused,
  waiting,
} from './pods-world.ts';
import { ago } from './snapshot.ts';

// These wordings come from clouds, drivers and older releases, which the test node cannot produce.
test.each<[string, any[], string, string?]>([
  [
    'memory',
    [
      node('a', [condition('MemoryPressure', 'True')]),
      ...one(dead('Evicted', 'The node was low on resource: memory.')),
    ],
    'node-memory-pressure blocked Node/a',
  ],
  [
    'PIDs',
    [
      node('a', [condition('PIDPressure', 'True')]),
      ...one(dead('Evicted', 'Pod was rejected: The node had condition: [PIDPressure].')),
    ],
    'node-pid-pressure blocked Node/a',
  ],
  ['a silent node hides what it last said', [down('a'), ...one(crashing(1))], 'node-lost blocked Node/a'],
  [
    'PLEG',
    [down('a', 'PLEG is not healthy: pleg was last seen active 9m ago'), ...one(CREATING)],
    'node-runtime-unhealthy blocked Node/a',
  ],
  [
    'no CNI',
    [
      down('a', 'NetworkReady=false reason:NetworkPluginNotReady'),
      ...one(refused('1 node(s) had untolerated taint(s)'), {}),
    ],
    'node-network-down blocked Node/a',
  ],
  [
    'no addresses',
    warned(
      'FailedCreatePodSandBox',
      'failed to setup network for sandbox: add cmd: failed to assign an IP address to container',
    ),
    'node-addresses-exhausted blocked Node/a',
  ],
  [
    'CNI token',
    warned('FailedCreatePodSandBox', 'plugin type="calico" failed (add): connection is unauthorized'),
    'node-network-down blocked Node/a',
  ],
  ['a kubelet that never reports', one({ phase: 'Pending' }), 'node-status-late blocked Node/a'],
  [
    'old taint wording',
    [
      full('a'),
      ...one(refused("1 node(s) had taint {node.kubernetes.io/disk-pressure: }, that the pod didn't tolerate"), {}),
    ],
    'node-disk-pressure blocked Node/a',
  ],
  [
    'too big even for a healed node',
    [full('a'), ...one(refused('1 node(s) had untolerated taint(s)'), asking({ cpu: '64' }))],
    'insufficient-resources blocked Deployment/web',
    'has 4 in total',
  ],
  [
    'full nodes, one of three down',
    [
      down('a'),
      node('b'),
      node('c'),
      ...['b', 'c'].flatMap((name) => app(name, [[on(name, asking({ cpu: '3500m' })), READY]])),
      ...one(refused('1 node(s) had untolerated taint(s), 2 Insufficient cpu'), asking({ cpu: '3' })),
    ],
    'insufficient-resources blocked Deployment/web',
    'requests 3 cpu',
  ],
  [
    'no GPU',
    one(refused('1 Insufficient nvidia.com/gpu'), asking({ 'nvidia.com/gpu': '1' })),
    'insufficient-resources blocked Deployment/web',
    'device plugin',
  ],
  [
    'the smaller count',
    one(refused("1 Too many pods, 6 node(s) didn't match Pod's node affinity/selector"), {}),
    'insufficient-resources blocked Deployment/web',
    'maxPods',
  ],
  [
    'a taint that the message omits',
    [node('a', [], taint('gpu')), ...one(refused('1 node(s) had untolerated taint(s)'), {})],
    'untolerated-taint blocked Node/a',
    'gpu:NoSchedule',
  ],
  [
    'a cordon',
    [node('a', [], { spec: { unschedulable: true } }), ...one(refused('1 node(s) were unschedulable'), {})],
    'node-cordoned blocked Node/a',
    'kubectl uncordon a',
  ],
  [
    'anti-affinity',
    one(refused("1 node(s) didn't match pod anti-affinity rules"), {}),
    'pod-affinity blocked Deployment/web',
  ],
  [
    'zones',
    [BOUND, ...one(refused('1 node(s) had volume node affinity conflict'), mounting('data'))],
    'volume-zone blocked Deployment/web',
  ],
  [
    'no claim',
    one(refused('persistentvolumeclaim "data" not found'), mounting('data')),
    'claim-missing blocked PersistentVolumeClaim/data',
  ],
  [
    'no volume',
    [
      claim({ phase: 'Pending' }),
      ...one(refused('pod has unbound immediate PersistentVolumeClaims'), mounting('data')),
    ],
    'claim-unbound blocked PersistentVolumeClaim/data',
  ],
  [
    'a claim that only follows its pod',
    [
      claim({ phase: 'Pending' }, { storageClassName: 'late' }),
      object('storage.k8s.io/v1', 'StorageClass', undefined, 'late', [], { volumeBindingMode: 'WaitForFirstConsumer' }),
      ...one(refused('1 Insufficient memory'), { ...mounting('data'), ...asking({ memory: '1Ti' }) }),
    ],
    'insufficient-resources blocked Deployment/web',
  ],
  [
    'no scheduler',
    [lease('kube-scheduler'), ...one({ phase: 'Pending' }, {})],
    'scheduler-down blocked Lease/kube-scheduler',
    '15m ago',
  ],
  [
    'Multi-Attach',
    [
      BOUND,
      ...warned(
        'FailedAttachVolume',
        'Multi-Attach error for volume "pv-1" Volume is already used by pod(s) old',
        on('a', mounting('data')),
      ),
      event('web-0', 'FailedMount', 'Unable to attach or mount volumes: timed out waiting for the condition', 5),
    ],
    'volume-multi-attach blocked PersistentVolumeClaim/data',
    'Recreate',
  ],
  [
    'no CSI driver',
    warned(
      'FailedMount',
      'MountVolume.MountDevice failed for volume "pv-1" : driver name disk.example not found in the list of registered CSI drivers',
    ),
    'csi-driver-missing blocked Node/a',
  ],
  [
    'a mount error before a network error',
    [
      ...warned('FailedMount', 'MountVolume.SetUp failed for volume "c" : secret "c" not found'),
      event('web-0', 'FailedCreatePodSandBox', 'no IP addresses available in range set', 5),
    ],
    'node-addresses-exhausted blocked Node/a',
    'An old FailedMount warning on pod/web-0 is not the cause',
  ],
  [
    'a Secret that came just after its pod',
    [
      ...app('web', [[on('a'), CREATING, { creationTimestamp: ago(32) }]]),
      event('web-0', 'FailedMount', 'MountVolume.SetUp failed for volume "c" : secret "c" not found', 25),
      object('v1', 'Secret', 'team', 'c', [], { metadata: { creationTimestamp: ago(20) } }),
    ],
    'secret-missing waiting Secret/c',
  ],
  [
    'a wrong tag',
    unpulled('rpc error: code = NotFound desc = quay.io/acme/web:1: not found'),
    'image-not-found blocked Image/quay.io/acme/web:1',
  ],
  [
    'a wrong platform',
    unpulled('code = NotFound desc = no match for platform in manifest: not found'),
    'image-architecture blocked Image/quay.io/acme/web:1',
  ],
  [
    'credentials',
    unpulled('failed with status code [manifests 1]: 401 Unauthorized'),
    'image-pull-denied blocked Registry/quay.io',
    'no imagePullSecrets',
  ],
  [
    'credentials or a typo',
    unpulled('pull access denied, repository does not exist or may require authorization'),
    'image-pull-denied blocked Image/quay.io/acme/web:1',
    'gives the same error for both',
  ],
  [
    'no credentials at all',
    unpulled('repository does not exist or may require authorization: no basic auth credentials'),
    'image-pull-denied blocked Registry/quay.io',
  ],
  [
    "the kubelet's own limit on pulls",
    unpulled('pull QPS exceeded'),
    'registry-rate-limit blocked Registry/quay.io',
    'registryPullQPS',
  ],
  [
    'a runtime that cannot unpack',
    unpulled('failed to extract layer sha256:1: permission denied'),
    'image-pull-failed blocked Node/a',
  ],
  [
    'a runtime that is down',
    unpulled('dial unix /run/containerd/containerd.sock: connection refused'),
    'image-pull-failed blocked Node/a',
  ],
  [
    'an image whose name sounds like an error',
    one(
      waiting('ErrImagePull', 'reading manifest 9 in quay.io/acme/timeout: manifest unknown'),
      on('a', podSpec({}, { image: 'quay.io/acme/timeout:9' })),
    ),
    'image-not-found blocked Image/quay.io/acme/timeout:9',
  ],
  [
    'a full disk under a ConfigMap',
    [
      full('a'),
      ...warned(
        'FailedMount',
        'mkdir /var/lib/kubelet/pods/1/volumes/kubernetes.io~configmap/c: no space left on device',
      ),
    ],
    'node-disk-pressure blocked Node/a',
  ],
  [
    'a full disk under the network plugin',
    [
      full('a'),
      ...warned(
        'FailedCreatePodSandBox',
        'failed to setup network: write /var/lib/cni/networks/a: no space left on device',
      ),
    ],
    'node-disk-pressure blocked Node/a',
  ],
  [
    'a missing network attachment',
    warned('FailedCreatePodSandBox', 'failed to setup network: cannot find a network-attachment-definition (macvlan)'),
    'container-config blocked Deployment/web',
  ],
  [
    'a sandbox image out of reach',
    warned('FailedCreatePodSandBox', 'failed to get sandbox image "pause": network is unreachable'),
    'sandbox-failed blocked Node/a',
  ],
  [
    'a rate limit',
    unpulled('toomanyrequests: You have reached your pull rate limit'),
    'registry-rate-limit blocked Registry/quay.io',
  ],
  [
    'a disk too full to pull to',
    unpulled('write /var/lib/containerd: no space left on device'),
    'node-disk-pressure blocked Node/a',
  ],
  [
    'a wrong tag on a full node',
    [full('a'), ...unpulled('manifest unknown')],
    'image-not-found blocked Image/quay.io/acme/web:1',
  ],
  [
    'OOM',
    one(crashing(137, 'OOMKilled'), on('a', podSpec({}, { resources: { limits: { memory: '64Mi' } } }))),
    'oom-killed blocked Deployment/web',
    'limit is 64Mi',
  ],
  [
    'too little memory even to start',
    one(
      waiting('CrashLoopBackOff', '', {
        lastState: {
          terminated: {
            reason: 'StartError',
            exitCode: 128,
            message: 'container init was OOM-killed (memory limit too low?)',
          },
        },
      }),
    ),
    'oom-killed blocked Deployment/web',
  ],
  [
    'a probe kills it, and it exits with a code of its own',
    [
      ...one(crashing(2)),
      ...[
        ['Unhealthy', 'Liveness probe failed: timeout'],
        ['Killing', 'Container main failed liveness probe, will be restarted'],
      ].map(([reason, message]) =>
        event('web-0', reason!, message!, 62, {
          involvedObject: { uid: 'Pod:team:web-0', fieldPath: 'spec.containers{main}' },
        }),
      ),
    ],
    'crash-loop blocked Deployment/web',
    'because its liveness probe fails',
  ],
  [
    'a word in a URL is no reason',
    unpulled('Head "https://auth.example/denied/token": dial tcp: i/o timeout'),
    'registry-unreachable blocked Registry/quay.io',
    'crictl pull quay.io/acme/web:1',
  ],
  [
    'Ready between two crashes',
    one({
      ...READY,
      containerStatuses: [
        { ...crashing(1).containerStatuses[0], ready: true, state: { running: { startedAt: ago(2) } } },
      ],
    }),
    'crash-loop blocked Deployment/web',
  ],
  [
    'Pod Security',
    podless('pods "web-x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true'),
    'pod-creation-denied blocked Namespace/team',
  ],
  [
    'a dead webhook',
    podless('Internal error occurred: failed calling webhook "inject.example": connection refused'),
    'pod-webhook-down blocked Deployment/web',
  ],
  [
    'no controller manager',
    [lease('kube-controller-manager'), ...app('web', [])],
    'controller-manager-down blocked Lease/kube-controller-manager',
  ],
  [
    'its own limit',
    one(dead('Evicted', 'Usage of EmptyDir volume "tmp" exceeds the limit "1Mi". ')),
    'evicted-own-limit blocked Deployment/web',
    'The node is not the cause',
  ],
  [
    'a start a moment ago is no lag',
    [...one(CREATING), event('web-0', 'Started', 'Started container main', 1)],
    'pod-starting waiting Deployment/web',
  ],
  [
    'an event that names its pod without a UID',
    [
      ...one(CREATING),
      event('web-0', 'FailedCreatePodSandBox', 'no IP addresses available in range set', 5, {
        involvedObject: { kind: 'Pod', name: 'web-0' },
      }),
    ],
    'node-addresses-exhausted blocked Node/a',
  ],
  [
    'and one of a namesake of another kind',
    [
      ...one(CREATING),
      event('web-0', 'FailedCreatePodSandBox', 'no IP addresses available in range set', 5, {
        involvedObject: { kind: 'Service', name: 'web-0' },
      }),
    ],
    'pod-not-starting blocked Deployment/web',
  ],
  [
    'a crash loop whose Ready condition lags',
    one({ ...crashing(1), conditions: READY.conditions }),
    'crash-loop blocked Deployment/web',
  ],
  [
    "a DaemonSet's pod that is evicted as fast as it is made",
    [full('a'), ...set('DaemonSet', 'agent', [[on('a'), EVICTED, { creationTimestamp: ago(3) }]])],
    'node-disk-pressure blocked Node/a',
  ],
  ['no clue', one(CREATING), 'pod-not-starting blocked Deployment/web', 'No status or event says why'],
])('%s', (_, objects, cause, words = '') => {
  const { found, deletes, text } = assess(withNode(objects));
  expect([found, deletes]).toEqual([[cause], []]);
  expect(text).toContain(words);
});

test.each([
  ['2', true],
  ['1', false],
])('a failing pod of revision %s, beside a ready one of revision 1', (revision, isUndoOffered) => {
  const [web, older, serving]: any[] = app('web', [[on('a'), READY]]);
  const [, newer, failing]: any[] = app('next', [[on('a'), crashing(1)]]);
  const ofRevision = (made: any, value: string) => ({
    ...made,
    metadata: {
      ...made.metadata,
      ...ownedBy('Deployment', 'web'),
      annotations: { 'deployment.kubernetes.io/revision': value },
    },
  });
  const { text } = assess(withNode([web, ofRevision(older, '1'), serving, ofRevision(newer, revision), failing]));
  expect([text.includes('logs'), text.includes('kubectl rollout undo')]).toEqual([true, isUndoOffered]);
});
