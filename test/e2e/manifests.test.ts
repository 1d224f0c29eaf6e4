// kubectl and the plugin read the same file. They must find the same objects, or both must refuse the file.
import { expect, test } from '@jest/globals';
import { manifestsIn } from '../../src/manifests/objects.ts';
import { decodeText } from '../../src/text/files.ts';
import { MINOR } from '../harness/binaries.ts';
import { useSharedCluster } from '../harness/suite.ts';

const cluster = useSharedCluster();

const doc = (name: string, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${more}`;
const json = (name: string) => JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }, null, 1);
const two = `${doc('a')}---\n${doc('b')}`;
const bomb = Array.from(
  { length: 9 },
  (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
).join('\n');
const ours = (bytes: Buffer) =>
  manifestsIn(decodeText(bytes), 'file')
    .map(({ name }) => name)
    .join();

test.concurrent.each<[string, string | Buffer, string | RegExp]>([
  ['empty documents and comments', `---\n# only\n---\n${two}--- # last\n\n---\n`, 'a,b'],
  [
    'a List',
    `apiVersion: v1\nkind: List\nitems:\n- ${json('a').replaceAll('\n', '')}\n- ${json('b').replaceAll('\n', '')}\n`,
    'a,b',
  ],
  ['a typed list', 'apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n', 'a'],
  ['concatenated JSON', `${json('a')}${json('b')}\n${json('c')}`, 'a,b,c'],
  ...(MINOR >= 33
    ? [
        ['JSON documents between separators', `${json('a')}\n---\n${json('b')}\n`, 'a,b'] as [string, string, string],
        ['flow YAML', '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}', 'a'] as [string, string, string],
      ]
    : []),
  ['merge keys', 'x: &m {name: a}\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  <<: *m\n', 'a'],
  ['a duplicate key', doc('a', '  name: b\n'), 'b'],
  ['a BOM and CRLF', `\ufeff${two.replaceAll('\n', '\r\n')}`, 'a,b'],
  ['UTF-16', Buffer.from(`\ufeff${two}`, 'utf16le'), 'a,b'],
  ['big-endian UTF-16', Buffer.from(`\ufeff${two}`, 'utf16le').swap16(), 'a,b'],
  ['names that look like a date and a time', `${doc('2024-01-02')}---\n${doc('1:30')}`, '2024-01-02,1:30'],
  ['unknown tags', doc('!custom a', 'data: !map {k: !!binary aGk=}\n'), 'a'],
  [
    'an unindented quoted string and bracket',
    doc('a', '  annotations:\n    note: "one\ntwo"\n  finalizers: [\n    a/b\n  ]\n'),
    'a',
  ],
  ['an unindented quoted string of 3000 lines', doc('a', `data:\n  k: "${'one more line\n'.repeat(3000)}"\n`), 'a'],
  ['tabs inside braces', doc('a', 'data: {\n\t"k":\t"v"\n}\n'), 'a'],
  ['a separator inside a block', doc('a', 'data:\n  k: |\n    ---\n    kind: Secret\n'), 'a'],
  ['a name that is a boolean', `${doc('a')}---\n${doc('no')}`, /file:6: .*boolean as metadata\.name/],
  ['a name that is a number', doc('1_000'), /file:1: .*number as metadata\.name/],
  ['a label that is a signed fraction', doc('a', '  labels: {weight: -.5}\n'), /number as metadata\.labels\.weight/],
  ['a label that is a boolean', doc('a', '  labels: {on-call: yes}\n'), /boolean as metadata\.labels\.on-call/],
  ['no kind', `${doc('a')}---\n\napiVersion: v1\nmetadata: {name: b}\n`, /file:7: the document has no kind/],
  ['a scalar document', `${doc('a')}---\nPulled: chart\n`, /file:6: /],
  ['a tab', doc('a', '\tlabels: {}\n'), /file:5: /],
  ['an unclosed quote', doc('"a', 'data: {}\n'), /file:\d: .*within a double quoted scalar/],
  ['text after a separator', `${doc('a')}--- b\n`, /file:5: .*separator/],
  ['an anchor from another document', `${doc('&n a')}---\n${doc('*n')}`, /file:9: /],
  ['aliases that expand without limit', doc('a', `l0: &l0 x\n${bomb}\n`), /aliases expand/],
  ['very deep nesting', doc('a', `x: ${'['.repeat(20_000)}${']'.repeat(20_000)}\n`), /file:5: .*(nest|depth)/i],
])('%s', async (title, content, expected) => {
  const bytes = Buffer.from(content);
  const file = cluster.write(`${title.replaceAll(' ', '-')}.yaml`, bytes);
  const theirs = await cluster.kubectl('create', '--dry-run=client', '--validate=false', '-f', file, '-o', 'name').then(
    (text) => text.trim().replaceAll('configmap/', '').replaceAll('\n', ','),
    () => 'refused',
  );
  if (typeof expected === 'string') expect([theirs, ours(bytes)]).toEqual([expected, expected]);
  else {
    expect(theirs).toBe('refused');
    expect(() => ours(bytes)).toThrow(expected);
  }
});
