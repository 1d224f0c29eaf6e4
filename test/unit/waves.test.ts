import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { writesIn } from '../../src/model/step.ts';
import { makePlan } from '../../src/plan/plan.ts';
import { jobFor } from '../../src/run/jobs.ts';
import {
  account,
  binding,
  clusterRole,
  configMap,
  crd,
  deployment,
  mounting,
  namespace,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { context, evaluate, NOW } from './snapshot.ts';

const CLEANUP = ['acme.example/cleanup'];
const ownedBy = (apiVersion: string, kind: string, name: string) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: `${kind}:shop:${name}` }],
});
const owned = (made: any, owner: object) => ({ ...made, metadata: { ...made.metadata, ...owner } });
const operator = (name: string, group: string, spec = {}) => [
  account('shop', name),
  clusterRole(name, [group], ['*']),
  binding(name, name, `shop:${name}`),
  deployment('shop', name, 1, { serviceAccountName: name, ...spec }),
];

function plan(set: any[], around: any[] = [], asked?: any[]) {
  const manifests = set.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
    apiVersion,
    kind,
    name,
    namespace,
    source: 'test',
  }));
  const job = jobFor({
    of: 'manifests',
    manifests,
    title: 'test',
    words: [],
    namespace: 'default',
    isNamespaceGiven: false,
    includeForeign: false,
  });
  const objects = [...set, ...around];
  const { traces, notices } = evaluate(
    { objects, asked, allowed: objects.map(({ metadata }) => `shop:${metadata.name}`) },
    (look) => job.first(look, context()),
  );
  const actions = makePlan(traces, context().options, NOW);
  const waves = actions.flatMap((action) =>
    action.kind === 'wait' && action.until.state === 'gone'
      ? [action.objects.map(({ type, name }) => `${type.kind}/${name}`).join(' ')]
      : [],
  );
  return { waves, notices, deleted: writesIn(actions).map(({ address }) => `${address.type.kind}/${address.name}`) };
}

const SHOP = [
  namespace('shop'),
  crd('Bucket', 'acme.example'),
  ...operator('acme-operator', 'acme.example', { volumes: [{ name: 'v', secret: { secretName: 'credentials' } }] }),
  object('v1', 'Secret', 'shop', 'credentials', CLEANUP),
  webhook('acme', { service: { namespace: 'shop', name: 'acme-operator' } }, 'buckets', []),
  object('acme.example/v1', 'Bucket', 'shop', 'logs', CLEANUP),
  object('acme.example/v1', 'Provider', 'shop', 'config'),
  object('v1', 'Service', 'shop', 'balanced', CLEANUP),
  object('v1', 'PersistentVolumeClaim', 'shop', 'data', CLEANUP),
  deployment('shop', 'db', 1, mounting('data')),
];

test('the order holds for any shuffle of the input', () => {
  const expected = [
    'Deployment/db',
    'PersistentVolumeClaim/data',
    'Bucket/logs',
    'Service/balanced',
    'Provider/config',
    'Secret/credentials',
    'ValidatingWebhookConfiguration/acme',
    'Deployment/acme-operator',
    'ServiceAccount/acme-operator ClusterRole/acme-operator ClusterRoleBinding/acme-operator',
    'CustomResourceDefinition/buckets.acme.example',
    'Namespace/shop',
  ];
  fc.assert(
    fc.property(
      fc.shuffledSubarray(SHOP, { minLength: SHOP.length }),
      (set) => void expect(plan(set).waves).toEqual(expected),
    ),
    { seed: 4, numRuns: 100 },
  );
});

test('an operator that a custom resource installs outlives its own resources, along a chain', () => {
  const [acme, helm] = [operator('acme-operator', 'acme.example'), operator('installer-operator', 'installer.example')];
  const around = [
    ...acme.slice(0, 3),
    owned(acme[3], ownedBy('installer.example/v1', 'Release', 'acme')),
    ...helm.slice(0, 3),
    owned(helm[3], ownedBy('root.example/v1', 'Root', 'top')),
  ];
  const set = [
    object('root.example/v1', 'Root', 'shop', 'top', ['root.example/x']),
    object('installer.example/v1', 'Release', 'shop', 'acme', ['installer.example/x']),
    object('acme.example/v1', 'Bucket', 'shop', 'logs', CLEANUP),
  ];
  expect(plan(set, around).waves).toEqual(['Bucket/logs', 'Release/acme', 'Root/top']);
});

test('a wave waits for what its members own and a controller holds', () => {
  const child = owned(object('v1', 'Secret', 'shop', 'child', CLEANUP), ownedBy('acme.example/v1', 'Stack', 'top'));
  const { waves, deleted } = plan(
    [object('acme.example/v1', 'Stack', 'shop', 'top'), ...operator('acme-operator', 'acme.example')],
    [child],
  );
  expect([waves.slice(0, 2), deleted.includes('Secret/child')]).toEqual([['Stack/top', 'Secret/child'], false]);
  expect(waves[2]).toBe('Deployment/acme-operator');
});

test('a controller that serves others is kept with all that it needs, though its CRD is not in the set', () => {
  const set = [
    namespace('shop'),
    ...operator('acme-operator', 'acme.example', { volumes: [{ name: 'v', configMap: { name: 'needed' } }] }),
    configMap('shop', 'needed'),
    configMap('shop', 'spare'),
    service('shop', 'acme-operator'),
    webhook('acme', { service: { namespace: 'shop', name: 'acme-operator' } }, 'buckets', []),
  ];
  expect(plan(set, [object('acme.example/v1', 'Bucket', 'elsewhere', 'theirs', CLEANUP)]).deleted).toEqual([
    'ConfigMap/spare',
  ]);
});

test('defaults, events, leases and what the set owns do not keep a namespace', () => {
  const around = [
    account('shop', 'default'),
    configMap('shop', 'kube-root-ca.crt'),
    object('v1', 'Event', 'shop', 'e'),
    object('coordination.k8s.io/v1', 'Lease', 'shop', 'leader', [], { spec: { holderIdentity: 'web-5d8f-x2_1' } }),
    owned(object('apps/v1', 'ReplicaSet', 'shop', 'web-5d8f'), ownedBy('apps/v1', 'Deployment', 'web')),
    owned(object('v1', 'Pod', 'shop', 'web-5d8f-x2'), ownedBy('apps/v1', 'ReplicaSet', 'web-5d8f')),
  ];
  const set = [namespace('shop'), deployment('shop', 'web')];
  expect([plan(set, around).deleted, plan(set, [...around, configMap('shop', 'theirs')]).deleted]).toEqual([
    ['Deployment/web', 'Namespace/shop'],
    ['Deployment/web'],
  ]);
});

test('the reads do not grow with the number of objects', () => {
  const reads = (size: number) => {
    const asked: any[] = [];
    const { deleted } = plan(
      [namespace('shop'), ...Array.from({ length: size }, (_, index) => configMap('shop', `c${index}`))],
      [],
      asked,
    );
    return [asked.length, deleted.length];
  };
  expect(reads(5000)).toEqual([reads(100)[0], 5001]);
});
