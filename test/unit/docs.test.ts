import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { CODES } from '../../src/findings/codes.ts';
import { ROOT } from '../harness/user.ts';

const read = (file: string) => readFileSync(path.join(ROOT, file), 'utf8');

test.each(['chain.txt', 'rook-ceph.fix.txt'])('the README has %s, the recorded output of the real binary', (name) => {
  expect(read('README.md')).toContain(read(`test/golden/${name}`));
});

test('every cause code has a row in the manual', () => {
  const manual = ['causes', 'pods', 'live-objects', 'helm', 'drains'].map((page) => read(`docs/${page}.md`)).join();
  expect(Object.keys(CODES).filter((code) => !manual.includes(`| \`${code}\``))).toEqual([]);
});

/** The anchors that GitHub makes for the headings of a page. */
const anchorsIn = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link in the manual leads to a file, and to a heading in it', () => {
  const pages = [
    'README.md',
    ...readdirSync(path.join(ROOT, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^):#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
      file: file ? path.join(path.dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter(({ file }) => !existsSync(path.join(ROOT, file)))).toEqual([]);
  expect(links.filter(({ file, anchor }) => anchor && !anchorsIn(file).includes(anchor))).toEqual([]);
});
