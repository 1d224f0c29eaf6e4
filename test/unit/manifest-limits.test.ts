import { expect, test } from '@jest/globals';
import { Limits } from '../../src/manifests/limits.ts';
import { manifestsIn } from '../../src/manifests/objects.ts';

const MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n';

/** One document whose aliases expand to about 70,000 values. */
const ALIASED = [
  'kind: List',
  'a: &a {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}',
  ...[...'bcde'].map(
    (name, index) => `${name}: &${name} {kind: List, items: [${Array(10).fill(`*${'abcd'[index]}`)}]}`,
  ),
  'items: [*e]\n',
].join('\n');

test('the aliases of all documents and all files share one limit', () => {
  expect(manifestsIn(ALIASED, 'a.yaml')).toHaveLength(10_000);
  expect(() => manifestsIn(Array(20).fill(ALIASED).join('---\n'), 'a.yaml')).toThrow(/a\.yaml: the aliases/);
  const limits = new Limits();
  expect(() => [...'abcdefghijklmnopqrst'].map((name) => manifestsIn(ALIASED, name, limits))).toThrow(/aliases/);
});

test.each([
  ['empty lines after a document', () => MAP + '\n'.repeat(6_000_000)],
  ['empty lists in JSON', () => `{"a": [${'[],'.repeat(3_000_000)}[]]}`],
  ['escapes in a text', () => `a: "${'\\n'.repeat(6_000_000)}"`],
])('too many %s are refused', (_, text) => {
  expect(() => manifestsIn(text(), 'a.yaml')).toThrow('a.yaml: the input has more than 5,000,000 lines and values');
});

test('too many objects are refused', () => {
  const text = '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}'.repeat(200_001);
  expect(() => manifestsIn(text, 'a.json')).toThrow('more than 200,000 objects');
});

test('each document keeps the number of its first line', () => {
  const text = `# a comment\r\n\r\n${MAP}--- # next\r\n---\n\n  \n${MAP}`;
  expect(manifestsIn(text, 'a.yaml').map(({ source }) => source)).toEqual(['a.yaml:3', 'a.yaml:10']);
});

test('a file whose lines end in a carriage return gives all of its documents', () => {
  const text = `${MAP}---\n${MAP}`.replaceAll('\n', '\r');
  expect(manifestsIn(text, 'a.yaml').map(({ source }) => source)).toEqual(['a.yaml:1', 'a.yaml:5']);
});
