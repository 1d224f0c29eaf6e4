import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { CAUSE_CODES } from '../../src/model/cause.ts';
import { ROOT } from '../harness/user.ts';

const read = (file: string) => readFileSync(path.join(ROOT, file), 'utf8');

test("the README's transcript is the recorded output of the real binary", () => {
  expect(read('README.md')).toContain(read('test/golden/rook-ceph.fix.txt'));
});

test('every cause code has a row in the manual', () => {
  const manual = read('docs/causes.md') + read('docs/pods.md');
  expect(CAUSE_CODES.filter((code) => !manual.includes(`| \`${code}\``))).toEqual([]);
});

test('every link in the manual leads to a file', () => {
  const pages = [
    'README.md',
    ...readdirSync(path.join(ROOT, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^):#]+)(#[^)]*)?\)/g)].map(([, file]) => path.join(path.dirname(page), file)),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter((file) => !existsSync(path.join(ROOT, file)))).toEqual([]);
});
