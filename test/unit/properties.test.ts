import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { quote } from '../../src/findings/commands.ts';
import { CommandError, failedWebhook } from '../../src/k8s/failure.ts';
import { failureOf } from '../../src/kube/errors.ts';
import { manifestsIn } from '../../src/manifests/objects.ts';
import { simulate } from '../../src/plan/simulate.ts';
import { writeDiff } from '../../src/render/diff.ts';
import { writeFindings } from '../../src/render/findings.ts';
import { Page } from '../../src/render/page.ts';
import { writePlan } from '../../src/render/plan.ts';
import { serialize } from '../../src/render/report.ts';
import { flatten } from '../../src/steps/step.ts';
import {
  apiService,
  binding,
  clusterRole,
  deployment,
  namespace,
  object,
  service,
  webhook,
} from '../harness/objects.ts';
import { testExceptOnWindows } from '../harness/platform.ts';
import { runFixture } from './fixture.ts';
import { ago } from './snapshot.ts';

const RUNS = { seed: 20260101, numRuns: 400 };
const nasty = fc.string({
  unit: fc.oneof(
    fc.constantFrom(...'\u001b[\n\r\t\u009b\u202e\u2028\'"`$\\!;&|(){}*# a'),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
  ),
  minLength: 1,
  maxLength: 12,
});

const finalizer = fc.constantFrom(
  'example.com/hold',
  'acme.example/cleanup',
  'tigera.io/cni-protector',
  'kubernetes.io/pvc-protection',
  'foregroundDeletion',
  'orphan',
  'networking.gke.io/neg-finalizer',
  'batch.kubernetes.io/job-tracking',
);
const thing = fc.record({
  type: fc.constantFrom(
    ['v1', 'ConfigMap'],
    ['v1', 'Secret'],
    ['v1', 'Pod'],
    ['v1', 'PersistentVolumeClaim'],
    ['acme.example/v1', 'Bucket'],
  ),
  within: fc.constantFrom('team', 'team', 'bystander'),
  finalizers: fc.array(finalizer, { maxLength: 3 }),
  age: fc.constantFrom(undefined, 5, 600),
  grace: fc.constantFrom(0, 30),
  text: nasty,
});
const graph = fc.record({
  things: fc.array(thing, { maxLength: 8 }),
  replicas: fc.constantFrom(undefined, 0, 1),
  deadWebhook: fc.boolean(),
  deadApi: fc.constantFrom(undefined, 'metrics.k8s.io', 'store.example'),
  hasService: fc.boolean(),
  failing: fc.subarray(['deployments', 'secrets', 'nodes', 'leases'], { maxLength: 1 }),
  options: fc.record({
    force: fc.boolean(),
    finalize: fc.boolean(),
    cleanup: fc.constantFrom(undefined, 'run', 'skip'),
  }),
});

function planFor({ things, replicas, deadWebhook, deadApi, hasService, failing, options }: any) {
  const objects = [
    namespace('team', [], { spec: { finalizers: ['kubernetes'] }, metadata: { deletionTimestamp: ago(600) } }),
    namespace('bystander'),
    ...things.map(({ type: [apiVersion, kind], within, finalizers, age, grace, text }: any, index: number) =>
      object(apiVersion, kind, within, `${index}${text}`, finalizers, {
        spec: { nodeName: 'lost' },
        status: { conditions: [{ type: text, status: 'False', reason: 'Error', message: text }] },
        metadata: {
          deletionTimestamp: age && ago(age),
          deletionGracePeriodSeconds: kind === 'Pod' ? grace : 0,
          annotations: { note: text },
          managedFields: [
            { manager: text, fieldsV1: { 'f:metadata': { 'f:finalizers': { 'v:"example.com/hold"': {} } } } },
          ],
        },
      }),
    ),
    ...(replicas === undefined
      ? []
      : [
          { ...deployment('ops', 'acme-operator', replicas), status: { readyReplicas: replicas } },
          clusterRole('acme', ['acme.example'], ['*']),
          binding('acme', 'acme', 'ops:default'),
        ]),
    ...(deadWebhook
      ? [webhook('dead', { service: { namespace: 'ops', name: 'api' } }, 'configmaps', [], { namespaceSelector: {} })]
      : []),
    ...(deadApi ? [apiService(deadApi, 'ops', 'api')] : []),
    ...(hasService ? [service('ops', 'api')] : []),
  ];
  const world = {
    objects,
    allowed: ['ops:default'],
    failing: Object.fromEntries(
      failing.map((plural: string) => [plural, { code: 500, message: things[0]?.text ?? '' }]),
    ),
    failedGroups: deadApi ? [{ group: deadApi, version: 'v1beta1', reason: 'stale' }] : [],
    refusals: deadWebhook
      ? { '/configmaps/': { code: 500, message: 'failed calling webhook "dead.example.com": no endpoints' } }
      : {},
  };
  return runFixture({
    world,
    selection: { of: 'namespaces', names: ['team'] },
    options,
    context: { mode: 'diff' },
  });
}

test('a plan has no forced step without --force, and touches only the target and what blocks it', () => {
  const met = new Set<string>();
  fc.assert(
    fc.property(graph, (given) => {
      const steps = flatten(planFor(given).plan);
      for (const [index, step] of steps.entries()) {
        if (step.kind !== 'write') continue;
        const { risk, change, address, seen } = step;
        met.add(change.op).add(risk);
        if (!given.options.force) expect(risk).not.toBe('forced');
        if (change.op === 'finalize') expect(given.options.finalize).toBe(true);
        const outside = {
          Deployment: given.options.cleanup === 'run',
          APIService: given.deadApi !== undefined,
          ConfigMap: given.deadApi !== undefined && address.name.startsWith('kubectl-unstick-removed-api-'),
          ValidatingWebhookConfiguration: given.deadWebhook,
          Namespace: address.name === 'team' && change.op !== 'delete',
        };
        expect(address.namespace === 'team' || outside[address.type.kind]).toBe(true);
        if (change.op === 'remove-finalizer' && !seen!.metadata.deletionTimestamp) {
          expect(
            steps
              .slice(0, index)
              .some(
                (each) =>
                  each.kind === 'wait' &&
                  each.until.state === 'terminating' &&
                  each.objects.some(({ uid }) => uid === address.uid),
              ),
          ).toBe(true);
        }
      }
    }),
    RUNS,
  );
  expect([...met].sort()).toEqual([
    'create',
    'delete',
    'exempt',
    'finalize',
    'forced',
    'lossy',
    'nudge',
    'remove-finalizer',
    'safe',
    'set',
    'unexempt',
  ]);
});

test('a plan reverts each of its temporary changes', () => {
  let temporaryChanges = 0;
  fc.assert(
    fc.property(graph, (given) => {
      const { plan } = planFor(given);
      const temporary = simulate(plan).filter(
        (step: any) =>
          ['Deployment', 'ValidatingWebhookConfiguration'].includes(step.address?.type.kind) ||
          (step.address?.type.kind === 'APIService' && given.hasService),
      );
      for (const steps of Map.groupBy(temporary, ({ address }: any) => address.name).values() as any) {
        temporaryChanges++;
        const [there, back] = [steps[0], steps.at(-1)];
        expect(steps.length % 2).toBe(0);
        if (there.change.op === 'delete') expect(back.request.body.spec).toEqual(there.before.spec);
        else if (there.change.op === 'set')
          expect([back.change.from, back.change.to]).toEqual([there.change.to, there.change.from]);
        else expect(back.change).toEqual({ ...there.change, op: 'unexempt' });
      }
    }),
    RUNS,
  );
  expect(temporaryChanges).toBeGreaterThan(20);
});

test('no text from the cluster reaches the terminal unescaped', () => {
  fc.assert(
    fc.property(graph, (given) => {
      const { results, causes, plan } = planFor(given);
      const page = new Page({ width: 80, colour: false });
      writeFindings(page, results, causes);
      writePlan(page, simulate(plan), 'team');
      writeDiff(page, simulate(plan), 'team');
      expect(page.toString().replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u);
    }),
    RUNS,
  );
});

test('a report is harmless to a terminal, and parses back to the same text', () => {
  fc.assert(
    fc.property(nasty, (text) => {
      for (const [format, parse] of [
        ['json', JSON.parse],
        ['yaml', load],
      ] as const) {
        const printed = serialize({ text }, format);
        expect([parse(printed), /[\p{Cc}\p{Cf}]/u.test(printed.replaceAll('\n', ''))]).toEqual([{ text }, false]);
      }
    }),
    { ...RUNS, numRuns: 2000 },
  );
});

testExceptOnWindows('no word breaks out of a suggested command', () => {
  const words = fc.sample(nasty, { ...RUNS, numRuns: 1000 }).filter((word) => !word.includes('\0'));
  expect(
    execFileSync('bash', [], { input: `printf '%s\\0' ${words.map(quote).join(' ')}`, encoding: 'utf8' })
      .split('\0')
      .slice(0, -1),
  ).toEqual(words);
});

test('no text crashes a parser', () => {
  const pieces = fc.constantFrom(
    'kind: ',
    'List',
    'items:',
    '- ',
    '\n',
    '  ',
    '---\n',
    '{',
    '}',
    '[',
    '"',
    '&a ',
    '*a',
    '<<: ',
    '!x ',
    'metadata:',
    'name: ',
    'apiVersion: v1',
    'failed calling webhook "',
  );
  fc.assert(
    fc.property(fc.array(fc.oneof(pieces, nasty), { maxLength: 25 }), (parts) => {
      const text = parts.join('');
      expect(['object', 'undefined']).toContain(typeof failedWebhook(failureOf(500, text)));
      try {
        manifestsIn(text, 'file');
      } catch (error) {
        expect(error).toBeInstanceOf(CommandError);
      }
    }),
    { ...RUNS, numRuns: 3000 },
  );
});
