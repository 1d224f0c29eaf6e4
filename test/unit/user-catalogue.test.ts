import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { parseCatalogue } from '../../src/catalogue/parse.ts';
import { object } from '../harness/objects.ts';
import { ROOT } from '../harness/user.ts';
import { diagnoseCleanup, runningController } from './cleanup-world.ts';

const SAMPLE = readFileSync(path.join(ROOT, 'test/formats/catalogue-v1.yaml'), 'utf8');
const parse = (text: string) => parseCatalogue('ours.yaml', text);
const fileWith = (finalizer: object, controller = {}) =>
  JSON.stringify({
    formatVersion: 1,
    controllers: [{ name: 'ours', ...controller, finalizers: [{ match: ['acme.example/*'], ...finalizer }] }],
  });
const withFile = (text: string, changes: any = {}) =>
  diagnoseCleanup({ ...changes, world: { userEntries: parse(text) } });
const vold = runningController('vold', undefined, '*');

test('the example in the manual is the sample of version 1', () => {
  expect(readFileSync(path.join(ROOT, 'docs/catalogue.md'), 'utf8')).toContain(SAMPLE);
});

test('an entry names an owner that nothing else identifies', () => {
  expect(diagnoseCleanup({ controller: vold }).result).toBe('controller-gone fixable');
  expect(withFile(SAMPLE, { controller: vold }).cause).toMatchObject({ verdict: 'working', subject: { name: 'vold' } });
});

test.each<[any, string]>([
  [{ metadata: { annotations: { 'acme.example/locked': 'true' } } }, 'If you unlock the bucket'],
  [{ spec: { login: 'key' } }, 'Restore the login'],
  [{ objects: [object('acme.example/v1', 'Export', 'team', 'e', [], { spec: { bucket: 'held' } })] }, 'export/e'],
])('an entry says why its controller does not finish: %j', (changes, quoted) => {
  const { cause, text } = withFile(SAMPLE, { controller: vold, ...changes });
  expect([cause.status, text]).toEqual(['blocked', expect.stringContaining(quoted)]);
});

test('an entry that names no workload does not change the verdict, and keeps the general warning', () => {
  const [finalizer, file] = ['backup.test/hold', fileWith({ match: ['backup.test/hold'], leaves: 'Backups stay.' })];
  expect(withFile(file, { finalizer }).report.steps[0].consequence).toMatch(/^Backups stay\. Cleanup is skipped/);
  const controller = runningController('backup-operator', undefined, 'backup.test');
  expect(withFile(file, { finalizer, controller }).cause.verdict).toBe('working');
});

test('an entry raises a risk', () => {
  expect(withFile(fileWith({ forced: true }), { controller: [] }).result).toBe('controller-gone blocked');
  expect(withFile(fileWith({}, { runsOutside: { always: true } }), { controller: [] }).cause.verdict).toBe('unknown');
});

test.each<[string, string, any]>([
  ['an absent owner', fileWith({}, { workloads: ['absent'] }), { controller: runningController('thing') }],
  ['the controller as a sibling', fileWith({}, { siblings: ['acme-operator'] }), {}],
  [
    'a dangerous finalizer',
    fileWith({ match: ['tigera.io/cni-protector'], leaves: 'Nothing.' }),
    { finalizer: 'tigera.io/cni-protector', controller: [] },
  ],
])('an entry never lowers a risk by naming %s', (_title, file, changes) => {
  expect(withFile(file, changes).report.steps).toEqual([]);
  expect(withFile(file, { ...changes, options: { force: true } }).report.steps[0].risk).toBe('forced');
});

test("an entry adds to the plugin's own warning, and does not replace it", () => {
  const finalizer = 'objectbucket.io/finalizer';
  const { report } = withFile(fileWith({ match: [finalizer], leaves: 'Tell the storage team.' }), {
    finalizer,
    controller: [],
  });
  expect(report.steps[0].consequence).toMatch(/^Without the cleanup.*Tell the storage team\.$/);
});

test.each([
  ['    workloads: [vold]', '    workload: [vold]', 'line 4: controllers[0].workload is not a known field'],
  ['    workloads: [vold]', '    workloads: vold', 'line 4: controllers[0].workloads must be a list'],
  ['    workloads: [vold]', '    workloads:', 'line 4: controllers[0].workloads has no value'],
  ['    workloads: [vold]', '    builtIn: true', "line 4: controllers[0].builtIn is only for the plugin's own entries"],
  ['match: [acme.example/cleanup]', 'ifRunning: x', 'line 7: controllers[0].finalizers[0].match is missing'],
  [
    '[acme.example/cleanup]',
    '[foregroundDeletion]',
    'line 7: controllers[0].finalizers[0].match names foregroundDeletion, which belongs',
  ],
  ['[vold]', '[vold\u00a0]', 'line 4: controllers[0].workloads[0] must be one name'],
  [SAMPLE, '# nothing\n', 'it is empty'],
  ['kinds: [Bucket]', 'forced: false', 'line 8: controllers[0].finalizers[0].forced can only be true'],
  ['spec.bucket', 'bucket', 'line 13: controllers[0].finalizers[0].usedBy[0].field must be the path of a field'],
  ["'true'", 'true', 'line 18: controllers[0].finalizers[0].protectedBy[0].value must be text'],
  ['leases: [vold-leader]', 'name: again', 'line 5: duplicated mapping key'],
  ['formatVersion: 1', 'formatVersion: 2', 'line 1: formatVersion is 2, which needs a newer release'],
  ['formatVersion: 1\n', '', 'line 1: formatVersion is missing'],
])('with %j changed to %j, the error names the line and the field', (from, to, problem) => {
  expect(() => parse(SAMPLE.replace(from, to))).toThrow(`the catalogue ours.yaml is not valid: ${problem}`);
});

test('a file can have several documents, and an error counts lines from its start', () => {
  expect(parse(`# ours\n---\n${SAMPLE}---\n${SAMPLE}---\n`)).toHaveLength(2);
  expect(() => parse(`${SAMPLE}---\n${SAMPLE.replace('leases', 'lease')}`)).toThrow('line 25: controllers[0].lease');
});
