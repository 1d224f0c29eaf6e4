import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from '@jest/globals';
import { parseDump, serializeDump } from '../../src/dump/format.ts';
import { loadDump } from '../../src/dump/load.ts';
import { OwnLines } from '../../src/dump/own-lines.ts';
import { ROOT } from '../harness/user.ts';
import { fileOf } from './dump-world.ts';

const sample = parseDump(JSON.parse(readFileSync(path.join(ROOT, 'test/formats/dump-v1.json'), 'utf8')), 'sample');
const TEXT = [...serializeDump(sample, ['Grüße'])].join('');
const objects = sample.lists.flatMap(({ items }) => items);

test.each([7, 1000, 2 ** 20])('every object of a dump is parsed by itself, in chunks of %i bytes', async (size) => {
  const bytes = Buffer.from(TEXT);
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const lines = new OwnLines('dump');
  const rest = JSON.parse(await lines.read(Readable.from(chunks), undefined, () => undefined));
  expect(rest.lists.flatMap(({ items }: any) => items)).toEqual(objects.map((_, index) => index));
  lines.restore(rest);
  expect(rest).toEqual(JSON.parse(TEXT));
});

test.each<[string, (text: string) => string]>([
  ['as it was written', String],
  ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['on one line', (text) => JSON.stringify(JSON.parse(text))],
  ['indented', (text) => JSON.stringify(JSON.parse(text), undefined, 2)],
  ['with some lines joined', (text) => text.replace(/\},\n\{"metadata"/, '},{"metadata"')],
])('a dump %s has the same objects', async (_, change) => {
  expect((await loadDump(fileOf(change(TEXT)))).lists).toEqual(sample.lists);
});

test('a damaged object is reported with its line', async () => {
  const lines = TEXT.split('\n');
  const at = lines.findLastIndex((line) => line.endsWith('"items":[')) + 1;
  const damaged = lines.with(at, lines[at].replace('"metadata":', '"metadata"')).join('\n');
  await expect(loadDump(fileOf(damaged))).rejects.toThrow(`:${at + 1}: this is not valid JSON`);
});

test('a dump that declares more than 2 GiB is refused at once', async () => {
  const reading = new OwnLines('dump').read(Readable.from([Buffer.from(TEXT)]), 2 ** 31 + 1, () => undefined);
  await expect(reading).rejects.toThrow('dump has more than 2 GiB of JSON');
});

test.each([0, 3])('a stray %i among the objects is damage', async (stray) => {
  await expect(loadDump(fileOf(TEXT.replace('"items":[]', `"items":[${stray}]`)))).rejects.toThrow('is damaged');
});

test('the time of a dump may have an offset', async () => {
  const text = TEXT.replace(/"takenAt":"[^"]+"/, '"takenAt":"2026-01-01T05:30:00+05:30"');
  expect((await loadDump(fileOf(text))).takenAt).toBe(Date.parse('2026-01-01T00:00:00Z'));
});
