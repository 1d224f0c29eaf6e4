import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { CONFIG_MAPS, PODS } from '../../src/k8s/builtin-types.ts';
import { liveSource } from '../../src/run/live-source.ts';
import { observe } from '../../src/snapshot/observe.ts';
import type { Reader } from '../../src/snapshot/reader.ts';
import { withSharedParts } from '../../src/snapshot/shared-parts.ts';
import { VirtualClock } from './run/virtual-clock.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const FORBIDDEN = { code: 403, message: 'forbidden' };

/** A server with so many objects of each type, spread over the namespaces ns-0 to ns-39. It answers in pages. */
function serverWith(objects: number, refuse: (path: string, accept?: string) => object | false = () => false) {
  const all = range(objects).map((index) => ({
    metadata: { name: `o${index}`, namespace: `ns-${index % 40}` },
    spec: {},
  }));
  const [paths, progress]: string[][] = [[], []];
  const call = async ({ path, accept }: any) => {
    const { pathname, searchParams } = new URL(path, 'https://localhost');
    paths.push(pathname);
    const failure = refuse(pathname, accept);
    if (failure) return { ok: false, failure };
    const wanted = all.filter(
      ({ metadata }) => !/namespaces/.test(pathname) || pathname.includes(`/${metadata.namespace}/`),
    );
    const start = Number(searchParams.get('continue'));
    const end = start + Number(searchParams.get('limit'));
    const metadata = end < wanted.length ? { continue: String(end), remainingItemCount: wanted.length - end } : {};
    return { ok: true, value: structuredClone({ metadata, items: wanted.slice(start, end) }) };
  };
  const api: any = { call, clock: new VirtualClock() };
  return { paths, progress, source: liveSource(api, new AbortController().signal, (text) => progress.push(text)) };
}

const observeJoined = <T>(source: any, rule: (read: Reader) => T) =>
  observe(source, (read) => (read.joinLists(), rule(read)));

const sizesIn = (source: any, namespaces: number) =>
  observeJoined(source, (read) =>
    read.each(range(namespaces), (index) => {
      const listed = read.list(PODS, { namespace: `ns-${index}` });
      if (!listed.ok) return listed.failure.code;
      return listed.value.filter(({ metadata }) => metadata.namespace === `ns-${index}`).length / listed.value.length;
    }),
  );

describe('the same list in many namespaces', () => {
  test.each([
    ['is one list of the cluster', 80, 32, 1],
    ['may have a page for every 16 namespaces', 2000, 32, 2],
    ['is given up after one page if it is longer', 2001, 32, 1 + 32],
    ['is not joined for a few namespaces', 80, 15, 15],
  ])('%s', async (_, objects, namespaces, requests) => {
    const { source, paths } = serverWith(objects);
    expect([await sizesIn(source, namespaces), paths.length]).toEqual([range(namespaces).fill(1), requests]);
  });

  test('is listed by namespace if the cluster may not be listed, and each failure stays with its namespace', async () => {
    const { source } = serverWith(80, (path) => /v1\/pods|ns-3\//.test(path) && FORBIDDEN);
    expect(await sizesIn(source, 20)).toEqual(range(20).map((index) => (index === 3 ? 403 : 1)));
  });

  test('is read again by the next diagnosis', async () => {
    const { source, paths } = serverWith(80);
    await sizesIn(source, 20);
    await sizesIn(source, 20);
    expect(paths).toEqual(['/api/v1/pods', '/api/v1/pods']);
  });
});

describe('a list that a wider one holds', () => {
  const sizes = (source: any) =>
    observeJoined(source, (read) =>
      read
        .all(
          () => read.list(PODS, { form: 'metadata' }),
          () => read.list(PODS),
          () => read.list(PODS, { namespace: 'ns-1', form: 'metadata' }),
        )
        .map((listed) => listed.ok && listed.value.length),
    );

  test('costs no request', async () => {
    const { source, paths } = serverWith(80);
    expect([await sizes(source), paths]).toEqual([[80, 80, 2], ['/api/v1/pods']]);
  });

  test('is read again if it is for one namespace, and the list of the cluster is older', async () => {
    const { source, paths } = serverWith(80);
    await observeJoined(source, (read) => [read.list(PODS), read.list(PODS, { namespace: 'ns-1' })]);
    expect(paths).toEqual(['/api/v1/pods', '/api/v1/namespaces/ns-1/pods']);
  });

  test('is read by itself if the wider one fails', async () => {
    const { source } = serverWith(80, (path) => path === '/api/v1/pods' && FORBIDDEN);
    expect(await sizes(source)).toEqual([false, false, 2]);
  });
});

test('a read that was only expected is sent once, and its failure is not reported', async () => {
  const { source, paths } = serverWith(1, (path) => path.endsWith('pods') && FORBIDDEN);
  const unseen = await observe(source, (read) => {
    read.expectList(PODS);
    read.list(CONFIG_MAPS, { namespace: 'ns-0' });
    read.list(CONFIG_MAPS, { namespace: 'ns-1' });
    return read.unseen;
  });
  expect([unseen, paths.filter((path) => path.endsWith('pods'))]).toEqual([[], ['/api/v1/pods']]);
});

test('a long list reports its progress after each page', async () => {
  const { source, progress } = serverWith(2500);
  await observe(source, (read) => read.list(PODS));
  expect(progress).toEqual(['Listing pods: 40% of 2,500 objects', 'Listing pods: 80% of 2,500 objects']);
});

test.each([
  { code: 400, message: 'unexpected type received; got *v1.PartialObjectMetadataList' },
  { code: 406, message: 'Not Acceptable' },
])('if a proxy refuses a list of metadata with $code, whole objects are listed and cut', async (failure) => {
  const { source } = serverWith(1, (_, accept) => accept !== undefined && failure);
  const listed = await observe(source, (read) => read.list(PODS, { form: 'metadata' }));
  expect(listed.ok && listed.value).toEqual([{ metadata: { name: 'o0', namespace: 'ns-0' } }]);
});

describe('neighbours in a list', () => {
  test('share their equal parts', () => {
    const pod = (name: string) => ({
      metadata: { name, labels: { app: 'a' } },
      spec: { containers: [{ image: 'x' }] },
    });
    const first = pod('a-1');
    const second = withSharedParts(pod('a-2'), first);
    expect([second.spec === first.spec, second.metadata.labels === first.metadata.labels]).toEqual([true, true]);
  });

  test('keep their values and the order of their keys', () => {
    const key = fc.constantFrom('a', 'b', '0', 'length', '__proto__');
    const { value } = fc.letrec((inner) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(0, '0', null, false),
        fc.array(inner('value'), { maxLength: 2 }),
        fc.array(fc.tuple(key, inner('value')), { maxLength: 2 }).map(Object.fromEntries),
      ),
    }));
    const text = value.map((each) => JSON.stringify(each));
    const keepsBoth = fc.property(text, text, (own, other) => {
      const previous = JSON.parse(other);
      const shared = withSharedParts(JSON.parse(own), previous);
      expect([JSON.stringify(shared), JSON.stringify(previous)]).toEqual([own, other]);
    });
    fc.assert(keepsBoth, { numRuns: 3000 });
  });
});
