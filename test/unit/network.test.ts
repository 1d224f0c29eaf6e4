import { describe, expect, test } from '@jest/globals';
import { podSpec } from '../harness/objects.ts';
import { clusterWide, named, old, scanOf } from './live-world.ts';
import { app, condition, crashing, event, node, on, READY } from './pods-world.ts';
import { ago } from './snapshot.ts';

const service = (spec = {}, rest = {}) =>
  old('v1', 'Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }], ...spec }, ...rest });
const web = (container = {}, status: object = READY): any[] => [
  node('a'),
  ...app('web', [[on('a', podSpec({}, container)), status]]),
];
const stopped = () =>
  old('apps/v1', 'Deployment', 'web', { spec: { replicas: 0, template: { metadata: { labels: { app: 'web' } } } } });
const listening = (containerPort: number, more = {}) => web({ ports: [{ name: 'http', containerPort }], ...more });
const autoscaler = (
  status = {},
  metric: object = { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization' } } },
) =>
  old('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, metrics: [metric] },
    status,
  });
const ACTIVE = { conditions: [condition('ScalingActive', 'True')] };

describe('a Service', () => {
  test.each<[string, any[], string[], string?]>([
    ['works', [service(), ...web()], []],
    ['has no selector', [service({ selector: undefined })], []],
    [
      'has a misspelt value',
      [service({ selector: { app: 'wbe' } }), ...web()],
      ['service-selector web'],
      'pod/web-0, with app=web instead of app=wbe',
    ],
    [
      'has another key',
      [service({ selector: { name: 'web' } }), ...web()],
      ['service-selector web'],
      'app=web instead of name=web',
    ],
    [
      'has one label too many',
      [service({ selector: { app: 'web', tier: 'a' } }), ...web()],
      ['service-selector web'],
      'no label tier',
    ],
    [
      'is a spare one of an operator',
      [service({}, { metadata: { ownerReferences: [{ kind: 'Db', name: 'a', controller: true }] } })],
      [],
    ],
    [
      'is headless, for a component that does not exist',
      [service({ clusterIP: 'None', selector: { component: 'etcd' } }), ...web()],
      [],
    ],
    [
      'is in front of crashing pods',
      [service(), ...web({}, crashing(1))],
      ['crash-loop web'],
      'service/web in team has no ready endpoints',
    ],
    ['is in front of a stopped workload', [service(), stopped()], ['service-scaled-to-zero web'], '--replicas=1'],
    [
      'is in front of a workload that an autoscaler has stopped',
      [
        service(),
        stopped(),
        old('keda.sh/v1alpha1', 'ScaledObject', 'web', { spec: { scaleTargetRef: { name: 'web' } } }),
      ],
      [],
    ],
    [
      'is in front of a workload whose autoscaler cannot start it',
      [service(), stopped(), autoscaler()],
      [],
      'does not scale up from zero',
    ],
    [
      'has pods that declare only a port for metrics',
      [service(), ...web({ ports: [{ name: 'metrics', containerPort: 9090 }] })],
      [],
    ],
    ['does not exist for a stopped workload', [stopped()], []],
    [
      'has a wrong port number',
      [service(), ...listening(8080)],
      ['service-target-port web'],
      'targetPort 80, but its pods declare only port 8080',
    ],
    [
      'has a wrong port name',
      [service({ ports: [{ port: 80, targetPort: 'htp' }] }), ...listening(80)],
      ['service-target-port web'],
    ],
    [
      'has one wrong port of two',
      [
        service({ ports: [{ port: 80 }, { port: 81, targetPort: 18 }] }),
        ...web({ ports: [{ containerPort: 80 }, { containerPort: 81 }] }),
      ],
      ['service-target-port web'],
    ],
    ['has a port that only the arguments name', [service(), ...listening(8080, { args: ['--listen=:80'] })], []],
    [
      'has a second port that is not declared',
      [service({ ports: [{ port: 80 }, { port: 9090 }] }), ...listening(80)],
      [],
    ],
    [
      'is a LoadBalancer that nobody serves',
      [service({ type: 'LoadBalancer' }), ...web()],
      ['load-balancer-pending web'],
      'no finalizer and no event',
    ],
    [
      'is a LoadBalancer that fails',
      [service({ type: 'LoadBalancer' }), ...web(), event('web', 'SyncFailed', 'no subnet', 60, { kind: 'Service' })],
      ['load-balancer-pending web'],
      'no subnet',
    ],
    [
      'is a LoadBalancer that is being created',
      [service({ type: 'LoadBalancer' }, { metadata: { creationTimestamp: ago(90), finalizers: ['a/b'] } }), ...web()],
      [],
    ],
  ])('%s', (_, objects, found, text = '') => {
    expect(scanOf(objects)).toMatchObject({ found, text: expect.stringContaining(text) });
  });

  test('that is named, or scanned alone, leads to the crash of its pods', () => {
    const objects = [service(), ...web({}, crashing(1))];
    for (const { found, report } of [
      named(objects, 'service/web'),
      scanOf(objects, { types: ['services'] }),
      scanOf(objects, { only: ['network'] }),
    ])
      expect([found, report.causes[0].chain[0].kind]).toEqual([['crash-loop web'], 'Service']);
  });

  test('that is new is too young for a scan, and counts at once by name', () => {
    const objects = [service({}, { metadata: { creationTimestamp: ago(3) } })];
    expect([scanOf(objects), named(objects, 'service/web')]).toMatchObject([
      { found: [], notices: ['too-young'] },
      { found: ['service-selector web'] },
    ]);
  });
});

describe('an Ingress', () => {
  const ingress = (spec = {}, backend = {}, rest = {}) =>
    old('networking.k8s.io/v1', 'Ingress', 'shop', {
      spec: {
        ingressClassName: 'edge',
        rules: [{ http: { paths: [{ backend: { service: { name: 'web', port: { number: 80 }, ...backend } } }] } }],
        ...spec,
      },
      ...rest,
    });
  const base = [clusterWide('networking.k8s.io/v1', 'IngressClass', 'edge'), service(), ...web()];

  test.each<[string, any, string[]]>([
    ['works', ingress(), []],
    ['names a missing class', ingress({ ingressClassName: 'egde' }), ['ingress-class-missing egde']],
    [
      'is served although its class has no object',
      ingress({ ingressClassName: 'gce' }, {}, { status: { loadBalancer: { ingress: [{}] } } }),
      [],
    ],
    ['has no class, and there is no default', ingress({ ingressClassName: undefined }), ['ingress-no-address shop']],
    ['names a missing Service', ingress({}, { name: 'wbe' }), ['ingress-backend-missing wbe']],
    ['names a missing port', ingress({}, { port: { number: 81 } }), ['ingress-backend-missing web']],
    ['names an action in place of a Service', ingress({}, { name: 'redirect', port: { name: 'use-annotation' } }), []],
    ['names a missing Secret', ingress({ tls: [{ secretName: 'cert' }] }), ['ingress-secret-missing cert']],
  ])('%s', (_, object, found) => expect(named([object, ...base], 'ingress/shop').found).toEqual(found));

  test('suggests the Service whose letters are swapped', () => {
    expect(named([ingress({}, { name: 'wbe' }), ...base], 'ingress/shop').text).toContain('Did you mean service/web?');
  });

  test('leads through its Service to the pods', () => {
    const { report } = named([ingress(), base[0], service(), ...web({}, crashing(1))], 'ingress/shop');
    expect(report.causes.map(({ chain }) => chain.map(({ kind }) => kind))).toEqual([
      ['Ingress', 'Service', 'Pod', 'Deployment'],
    ]);
  });
});

describe('an autoscaler', () => {
  const blind = {
    conditions: [
      condition('ScalingActive', 'False', 600, { reason: 'FailedGetResourceMetric', message: 'no metrics' }),
    ],
  };
  const requests = web({ resources: { requests: { cpu: '1' } } });
  const metricsApi = clusterWide('apiregistration.k8s.io/v1', 'APIService', 'v1beta1.metrics.k8s.io');

  test.each<[string, any[], string[], string?]>([
    ['works', [autoscaler(ACTIVE), ...web()], []],
    ['has no target', [autoscaler()], ['autoscaler-target-missing web']],
    [
      'has no requests',
      [autoscaler(blind), metricsApi, ...web()],
      ['autoscaler-no-requests web'],
      'container main has no cpu request',
    ],
    [
      'has no metrics server',
      [autoscaler(blind), ...requests],
      ['autoscaler-no-metrics web'],
      'metrics-server is not installed',
    ],
    [
      'gets no data',
      [autoscaler(blind), metricsApi, ...requests],
      ['autoscaler-no-metrics web'],
      'FailedGetResourceMetric: no metrics',
    ],
    [
      'needs no requests for an absolute target',
      [autoscaler(blind, { type: 'External' }), ...web()],
      ['autoscaler-no-metrics web'],
      'external.metrics.k8s.io',
    ],
    [
      'has no metrics because its pods crash',
      [autoscaler(blind), metricsApi, ...web({ resources: { requests: { cpu: '1' } } }, crashing(1))],
      ['crash-loop web'],
    ],
  ])('%s', (_, objects, found, text = '') => {
    expect(scanOf(objects)).toMatchObject({ found, text: expect.stringContaining(text) });
  });
});
