import { expect, test } from '@jest/globals';
import { mounting } from '../harness/objects.ts';
import { clusterWide, named, old, scanOf } from './live-world.ts';
import { condition, event, podWith, refused } from './pods-world.ts';
import { ago } from './snapshot.ts';

const SIZE = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
const claim = (spec = {}, status: object = { phase: 'Pending' }) =>
  old('v1', 'PersistentVolumeClaim', 'data', {
    spec: { ...SIZE, resources: { requests: { storage: '2Gi' } }, ...spec },
    status,
  });
const volume = (spec = {}, phase = 'Available') =>
  clusterWide('v1', 'PersistentVolume', 'disk', {
    spec: { ...SIZE, capacity: { storage: '2Gi' }, persistentVolumeReclaimPolicy: 'Retain', ...spec },
    status: { phase },
  });
const storageClass = (rest = {}) =>
  clusterWide('storage.k8s.io/v1', 'StorageClass', 'fast', { provisioner: 'disk.acme.example', ...rest });
const released = (spec = {}, name = 'data') =>
  volume({ claimRef: { namespace: 'team', name, uid: 'earlier', resourceVersion: '7' }, ...spec }, 'Released');
const small = { phase: 'Bound', capacity: { storage: '1Gi' } };

test.each<[string, any[], string[], string?]>([
  [
    'a misspelt class',
    [claim({ storageClassName: 'fsat' }), storageClass()],
    ['storage-class-missing fsat'],
    'Did you mean the class "fast"?',
  ],
  [
    'no provisioner',
    [claim({ storageClassName: 'fast' }), storageClass()],
    ['claim-unbound data'],
    'No running provisioner for disk.acme.example',
  ],
  [
    'no first consumer',
    [claim({ storageClassName: 'fast' }), storageClass({ volumeBindingMode: 'WaitForFirstConsumer' })],
    [],
  ],
  [
    'a small volume',
    [claim(), volume({ capacity: { storage: '1Gi' } })],
    ['claim-unbound data'],
    'persistentvolume/disk, but its capacity is 1Gi',
  ],
  [
    'another access mode',
    [claim({ accessModes: ['ReadWriteMany'] }), volume()],
    ['claim-unbound data'],
    'its accessModes are ReadWriteOnce',
  ],
  [
    'another volume mode',
    [claim({ volumeMode: 'Block' }), volume()],
    ['claim-unbound data'],
    'its volumeMode is Filesystem',
  ],
  [
    'another class',
    [claim(), volume({ storageClassName: 'slow' })],
    ['claim-unbound data'],
    'its storageClassName is "slow"',
  ],
  [
    'a selector',
    [claim({ selector: { matchLabels: { tier: 'gold' } } }), volume()],
    ['claim-unbound data'],
    'selector tier=gold',
  ],
  [
    'a class that only static volumes use',
    [claim({ storageClassName: 'manual' }), volume({ storageClassName: 'manual', capacity: { storage: '1Gi' } })],
    ['claim-unbound data'],
    'its capacity',
  ],
  ['a retained volume that nobody wants', [released()], []],
  [
    'a volume that is not deleted',
    [released({ persistentVolumeReclaimPolicy: 'Delete' })],
    ['volume-released disk'],
    'set the reclaim policy to Retain first',
  ],
  [
    'a resize without a resizer',
    [claim({ volumeName: 'disk' }, small), volume({ csi: { driver: 'disk.acme.example' } }, 'Bound')],
    ['claim-resize data'],
    'No running resizer',
  ],
  [
    'a resize that fails',
    [claim({}, small), event('data', 'VolumeResizeFailed', 'over the limit', 90, { kind: 'PersistentVolumeClaim' })],
    ['claim-resize data'],
    'over the limit',
  ],
  [
    'a resize that waits for a mount',
    [claim({}, { ...small, conditions: [condition('FileSystemResizePending', 'True')] })],
    [],
  ],
])('the scan of %s', (_, objects, found, text = '') => {
  expect(scanOf(objects)).toMatchObject({ found, text: expect.stringContaining(text) });
});

test('a resizer that renews its Lease is running', () => {
  const lease = old('coordination.k8s.io/v1', 'Lease', 'external-resizer-disk-acme-example', {
    spec: { renewTime: ago(2) },
  });
  const objects = [
    claim({ volumeName: 'disk' }, small),
    volume({ csi: { driver: 'disk.acme.example' } }, 'Bound'),
    lease,
  ];
  expect(scanOf(objects).text).toContain('The resizer of disk.acme.example is running');
});

test('a pod, its claim and the Released volume are one cause, which offers the fix', () => {
  const pod = podWith('db', mounting('data'), refused('pod has unbound immediate PersistentVolumeClaims'));
  expect(scanOf([pod, claim({ volumeName: 'disk' }), released()])).toMatchObject({
    found: ['claim-unbound data'],
    fixes: ['rebind safe'],
  });
});

test.each(['persistentvolumeclaim/data', 'persistentvolume/disk'])(
  '--fix rebind on %s removes only the UID and its version',
  (target) => {
    const objects = [claim({ volumeName: 'disk' }), released()];
    expect(named(objects, target).writes).toEqual([]);
    const [{ request }] = named(objects, target, { fix: 'rebind' }).report.steps;
    expect((request!.body as any[]).filter(({ op }) => op !== 'test')).toEqual([
      { op: 'remove', path: '/spec/claimRef/uid' },
      { op: 'remove', path: '/spec/claimRef/resourceVersion' },
    ]);
  },
);

test.each([
  ['may be being deleted', released({ persistentVolumeReclaimPolicy: 'Delete' })],
  ['has the data of another claim', released({}, 'other')],
  ['is too small', released({ capacity: { storage: '1Gi' } })],
])('--fix rebind plans nothing for a volume that %s', (_, disk) => {
  const result = named([claim({ volumeName: 'disk' }), disk], 'persistentvolumeclaim/data', { fix: 'rebind' });
  expect(result).toMatchObject({ found: ['claim-unbound data'], writes: [], notices: ['fix-not-planned'] });
});
