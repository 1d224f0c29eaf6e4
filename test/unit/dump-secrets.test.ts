import { expect, test } from '@jest/globals';
import { namespace, webhook } from '../harness/objects.ts';
import { answersFrom, dumpOf } from './dumps.ts';
import { manifestOf, record } from './helm-world.ts';
import { clusterWide, old } from './live-world.ts';
import { app, condition, crashing, node, on } from './pods-world.ts';

/** It looks like no credential, so only the place where it stands can protect it. */
const VALUE = 'plainword';

const container = (fields: object) => ({ containers: [{ name: 'main', image: 'web:1', ...fields }] });
const pod = (fields: object, status = {}) => old('v1', 'Pod', 'p', { spec: container(fields), status });
const template = { spec: container({ env: [{ name: 'A', value: VALUE }] }) };
const annotated = (key: string) => old('v1', 'Service', 's', { metadata: { annotations: { [key]: VALUE } } });
const custom = (fields: object) => old('acme.example/v1', 'Thing', 't', fields);
const event = (message: string) => old('v1', 'Event', 'e', { involvedObject: {}, message });

test.each([
  ['a Secret', old('v1', 'Secret', 's', { data: { a: VALUE }, metadata: { annotations: { note: VALUE } } })],
  ['a ConfigMap', old('v1', 'ConfigMap', 'c', { data: { a: VALUE }, binaryData: { b: VALUE } })],
  ['a variable', pod({ env: [{ name: 'GREETING', value: VALUE }] })],
  ['a variable with a port', pod({ env: [{ name: 'DB_ADDR', value: `${VALUE}:5432` }] })],
  ['arguments', pod({ command: ['sh', '-c', VALUE], args: [VALUE, `--name=${VALUE}`, `-p${VALUE}`, '--name', VALUE] })],
  [
    'a probe',
    pod({ livenessProbe: { httpGet: { path: `/?a=${VALUE}`, httpHeaders: [{ name: 'X-A', value: VALUE }] } } }),
  ],
  ['a hook', pod({ lifecycle: { preStop: { exec: { command: ['login', VALUE] } } } })],
  [
    'a termination message',
    pod(
      {},
      {
        containerStatuses: [
          { name: 'main', restartCount: 0, state: { terminated: { reason: 'Error', message: VALUE } } },
        ],
      },
    ),
  ],
  [
    'the template of a CronJob',
    old('batch/v1', 'CronJob', 'c', { spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: { template } } } }),
  ],
  ['a ControllerRevision', old('apps/v1', 'ControllerRevision', 'r', { data: { spec: { template } } })],
  ["an operator's ControllerRevision", old('apps/v1', 'ControllerRevision', 'r', { data: { spec: { other: VALUE } } })],
  ['an annotation', annotated('example.com/note')],
  ['a copy of the manifest', annotated('kubectl.kubernetes.io/last-applied-configuration')],
  ['the change cause', annotated('kubernetes.io/change-cause')],
  ['a snippet of an ingress controller', annotated('nginx.ingress.kubernetes.io/configuration-snippet')],
  [
    'the parameters of a class',
    clusterWide('storage.k8s.io/v1', 'StorageClass', 'c', { parameters: { user: VALUE }, mountOptions: [VALUE] }),
  ],
  [
    'the attributes of a volume',
    clusterWide('v1', 'PersistentVolume', 'v', { spec: { csi: { driver: 'a.b', volumeAttributes: { a: VALUE } } } }),
  ],
  ['the spec of a custom resource', custom({ spec: { anything: VALUE, userName: VALUE, list: [VALUE] } })],
  [
    'the values in a custom resource',
    custom({ spec: { values: { name: VALUE } }, status: { source: { helm: { valuesObject: { name: VALUE } } } } }),
  ],
  ['the other fields of a custom resource', custom({ login: VALUE, status: { connection: VALUE } })],
  [
    'the default in a CRD',
    clusterWide('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'a.b', {
      spec: { versions: [{ name: 'v1', schema: { openAPIV3Schema: { default: VALUE } } }] },
    }),
  ],
  ['the annotation of a cloud', annotated('service.beta.kubernetes.io/load-balancer-login')],
  [
    'the URL of a webhook',
    webhook('w', { url: `https://hooks.example/${VALUE}` }, 'configmaps', [], { failurePolicy: 'Ignore' }),
  ],
  ['a token in a status', custom({ status: { token: { id: VALUE } } })],
  [
    'a probe that has timed out',
    event(`Readiness probe failed: command timed out: "sh -c check -a ${VALUE}" timed out after 1s`),
  ],
  ['the output of a probe', event(`Liveness probe failed: + login ${VALUE}\n`)],
  [
    'the output of a hook',
    event(
      `Exec lifecycle hook ([a]) for Container "a" failed - error: command 'a' exited with 1: , message: "${VALUE}"`,
    ),
  ],
  [
    'a program that is a whole command',
    event(`unable to start container process: exec: "/a ${VALUE}": stat /a ${VALUE}: no such file or directory`),
  ],
  [
    'a program that is the value of a variable',
    event(`runc create failed: exec: \\"${VALUE}\\": executable file not found in $PATH`),
  ],
  ['a credential in an event', event(`cannot reach postgres://app:${VALUE}@db`)],
  [
    'the command in an event',
    event(
      `Exec lifecycle hook ([login ${VALUE}]) for Container "a" failed - error: command 'login ${VALUE}' exited with 1`,
    ),
  ],
  [
    'a Helm record',
    record(1, 'failed', {
      config: { a: VALUE },
      manifest: manifestOf(old('v1', 'ConfigMap', 'c', { data: { a: VALUE } })),
    }),
  ],
])('a dump has no value from %s', async (_, object: any) => {
  const text = await dumpOf({ objects: [namespace('team'), object] }, { withLogs: false });
  expect(text).toContain(`"name":"${object.metadata.name}"`);
  expect([VALUE, 'H4sI', btoa('H4sI').slice(0, 5)].filter((each) => text.includes(each))).toEqual([]);
});

test('a custom resource is masked and found whatever the name of its API group', async () => {
  for (const group of ['acme.example', 'vault.example', 'v1.example'])
    for (const make of [old, clusterWide]) {
      const kind = make === old ? 'Thing' : 'ClusterThing';
      const objects = [namespace('team'), make(`${group}/v1`, kind, 't', { spec: { anything: VALUE } })];
      const text = await dumpOf({ objects });
      const path = `/apis/${group}/v1/${kind.toLowerCase()}s`;
      expect([group, kind, text.includes(VALUE)]).toEqual([group, kind, false]);
      expect(answersFrom(text)({ ask: 'list', path: `${path}?labelSelector=!a`, form: 'whole' })).toMatchObject({
        value: [{ metadata: { name: 't' } }],
      });
    }
});

test('a dump keeps what the kubelet itself says about a probe and a program', async () => {
  const messages = [
    'Readiness probe failed: dial tcp 10.0.0.1:80: connect: connection refused',
    'Liveness probe failed: HTTP probe failed with statuscode: 404',
    'exec: "server": executable file not found in $PATH',
  ];
  for (const message of messages)
    expect(await dumpOf({ objects: [pod({ command: ['server'] }), event(message)] }, { withLogs: false })).toContain(
      JSON.stringify(message),
    );
});

test('a dump has logs only if the user asks for them', async () => {
  const objects = [namespace('team'), node('a'), ...app('api', [[on('a'), crashing(1)]])];
  const world = {
    objects,
    logs: { [objects.at(-1).metadata.name]: [[60, `error: ${VALUE} token=abc123`] as [number, string]] },
  };
  expect(await dumpOf(world, { withLogs: false })).not.toContain(VALUE);
  expect(await dumpOf(world, { withLogs: true })).toContain(`error: ${VALUE} token=***`);
});

test('a dump of one namespace has no object of another that the diagnosis does not need', async () => {
  const own = custom({ status: { conditions: [condition('Ready', 'True')] } });
  const other = { ...old('v1', 'ConfigMap', VALUE), metadata: { name: VALUE, namespace: 'other' } };
  const text = await dumpOf({ objects: [namespace('team'), namespace('other'), own, other] }, { namespace: 'team' });
  expect([text.includes('"name":"t"'), text.includes(VALUE)]).toEqual([true, false]);
});
