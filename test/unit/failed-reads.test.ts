// Every rule test checks its fixture against failed reads, through diagnoseFixture. These are the cases that matter most.
import { expect, test } from '@jest/globals';
import { writesIn } from '../../src/steps/step.ts';
import {
  binding,
  boundClaim,
  clusterRole,
  deployment,
  namespace,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { terminating } from './deletion-world.ts';
import { violationsOf } from './failed-reads.ts';
import { runFixture, type Fixture } from './fixture.ts';
import { ago } from './snapshot.ts';
import { CLEANUP, manifestsOf, operator, owned } from './teardown-world.ts';

const teardown = (set: any[], around: any[]) => ({
  world: { objects: [...set, ...around], allowed: ['shop:acme-operator', 'shop:driver'] },
  selection: manifestsOf(set),
});
const named = (type: string, name: string, objects: any[]) => ({
  world: { objects },
  selection: { of: 'objects', namespace: 'team', objects: [{ type, name }] },
});
function boundVolume(within: string) {
  const [volume, claim] = boundClaim(within, 'data', 'Delete');
  const claimRef = { namespace: within, name: 'data', uid: `PersistentVolumeClaim:${within}:data` };
  return [{ ...volume, spec: { ...volume.spec, claimRef, csi: { driver: 'disk.example' } } }, claim];
}
const tenant = terminating(object('acme.example/v1', 'ClusterTenant', undefined, 'fruit', CLEANUP));
const byTenant = {
  ownerReferences: [
    { apiVersion: 'acme.example/v1', kind: 'ClusterTenant', name: 'fruit', uid: 'ClusterTenant::fruit' },
  ],
};
const token = object('v1', 'Secret', 'ops', 'token', [], {
  type: 'kubernetes.io/service-account-token',
  metadata: {
    annotations: { 'kubernetes.io/service-account.name': 'remote' },
    labels: { 'kubernetes.io/legacy-token-last-used': ago(0).slice(0, 10) },
  },
});
const generated = (hash: string) => object('v1', 'Secret', 'shop', `login-${hash}`);

// Each case: the type that cannot be listed, and the object that must then not be written to.
test.each<[string, string, string, Fixture]>([
  [
    'the owner of a live namespace',
    'namespaces',
    'fruit',
    named('clustertenants', 'fruit', [tenant, owned(namespace('orchard'), byTenant)]),
  ],
  [
    'a volume whose claim stays',
    'persistentvolumeclaims',
    'shop-data',
    teardown(boundVolume('shop').slice(0, 1), boundVolume('shop').slice(1)),
  ],
  [
    'an object whose controller runs outside the cluster',
    'secrets',
    'logs',
    named('buckets', 'logs', [
      namespace('team'),
      terminating(object('acme.example/v1', 'Bucket', 'team', 'logs', CLEANUP)),
      clusterRole('acme', ['acme.example'], ['buckets']),
      binding('acme', 'acme', 'ops:remote'),
      token,
    ]),
  ],
  [
    'a CSI driver that others need',
    'persistentvolumes',
    'driver',
    teardown(
      [
        object('storage.k8s.io/v1', 'CSIDriver', undefined, 'disk.example'),
        deployment('shop', 'driver', 1, {}, { image: 'sig-storage/csi-provisioner' }),
      ],
      boundVolume('other'),
    ),
  ],
  [
    "a kept operator's webhook backend",
    'validatingwebhookconfigurations',
    'checker',
    teardown(
      [...operator('acme-operator', 'acme.example'), deployment('shop', 'checker'), service('shop', 'checker')],
      [
        object('acme.example/v1', 'Bucket', 'other', 'theirs', CLEANUP),
        webhook('checks', { service: { namespace: 'shop', name: 'checker' } }, 'buckets', [], {
          apiGroup: 'acme.example',
        }),
      ],
    ),
  ],
  [
    'a generated Secret that is still in use',
    'clusterissuers',
    'login-2456789bcd',
    teardown(
      [generated('bcdfghkmt2')],
      [
        generated('2456789bcd'),
        object('acme.example/v1', 'ClusterIssuer', undefined, 'ca', [], { spec: { secretName: 'login-2456789bcd' } }),
      ],
    ),
  ],
])('%s is left alone when %s cannot be listed', (_, plural, name, fixture) => {
  const fail = ({ ask, path }: any) =>
    ask === 'list' && path.split('?')[0].endsWith(`/${plural}`) ? { code: 403, message: 'forbidden' } : undefined;
  const { plan, report } = runFixture({ ...fixture, world: { ...fixture.world, fail } });
  expect(violationsOf(fixture)).toEqual([]);
  expect(writesIn(plan).map(({ address }) => address.name)).not.toContain(name);
  expect(report.unseen.map(({ what }) => what)).toContainEqual(expect.stringContaining(plural));
});
