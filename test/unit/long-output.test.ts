import { describe, expect, test } from '@jest/globals';
import { writeCauses } from '../../src/render/findings.ts';
import { Page } from '../../src/render/page.ts';
import { needsConsent } from '../../src/render/selection.ts';

const FULL = 'kubectl unstick pods -A --full';

const cause = (code: string, name: string): any => ({
  code,
  state: 'blocked',
  subject: { kind: 'Pod', name, namespace: name.endsWith('0') ? 'shop' : 'team' },
  summary: `${name} is stuck.`,
  affected: [],
  chain: [],
  evidence: ['One.', 'Two.', 'Three.'],
  advice: [],
});
const many = (length: number, code: string) => Array.from({ length }, (_, index) => cause(code, `${code}-${index}`));

function print(causes: any[], fullCommand: string | undefined, results?: any[]) {
  const page = new Page({ width: 80, colour: false, fullCommand });
  writeCauses(page, causes, { isRequired: results && needsConsent(results) });
  const text = page.toString();
  return { text, names: [...text.matchAll(/^(\S+) is stuck/gm)].map(([, name]) => name) };
}

describe('many causes', () => {
  const causes = [...many(2000, 'crash-loop'), ...many(1000, 'image-not-found'), cause('node-down', 'last')];

  test('are cut to the first of each code, and keep their order', () => {
    const { text, names } = print(causes, FULL);
    expect(text.split('\n').length).toBeLessThan(250);
    expect(names).toEqual(
      [...causes.slice(0, 22), ...causes.slice(2000, 2021), causes[3000]].map(({ subject }) => subject.name),
    );
  });

  test('end with what is left out, and the command that prints it', () => {
    expect(print(causes, FULL).text.split('\n').slice(-6)).toEqual([
      '2,957 more causes are left out.',
      '  Causes    crash-loop (1,978) and image-not-found (979)',
      '  In        team (2,663) and shop (294)',
      '  Next      To print all of them:',
      `              ${FULL}`,
      '',
    ]);
  });

  test('are all printed with --full', () => {
    const { text, names } = print(causes, undefined);
    expect([names.length, text.includes('left out')]).toEqual([3001, false]);
  });

  const held = { metadata: { name: 'held', uid: 'held' }, type: { group: '', version: 'v1', kind: 'Secret' } };
  test.each([
    ['is fixable', { state: 'fixable' }],
    ['asks for a choice', { choices: ['skip'] }],
    ['is blocked, and has a write for one of its objects', { affected: [held] }],
  ])('include, above a plan, every cause that %s', (_, fields) => {
    const required = many(100, 'controller-gone').map((each) => ({ ...each, ...fields }));
    const { names } = print([...causes, ...required], FULL, [
      { findings: [{ steps: [{ kind: 'write' }], affected: [held] }] },
    ]);
    expect(names.filter((name) => name.startsWith('controller-gone'))).toHaveLength(100);
  });

  test('name every code that is left out', () => {
    const rare = Array.from({ length: 70 }, (_, index) => cause(`code-${index}`, `p${index}`));
    expect(print([...causes, ...rare], FULL).text.replace(/\s+/g, ' ')).toContain('code-68 (1) and code-69 (1)');
  });
});

test('causes that fit are printed as they are', () => {
  expect(print(many(40, 'crash-loop'), FULL)).toEqual(print(many(40, 'crash-loop'), undefined));
});

test('a cause is printed after the cause that it explains', () => {
  const link = (name: string) => ({ object: { kind: 'Pod', name, namespace: 'team', uid: name } });
  const reached = (...names: string[]) => ({ ...cause('any', names.at(-1)!), chain: names.map(link) });
  const causes = [reached('bucket', 'operator'), reached('other'), reached('bucket', 'operator', 'secret')];
  expect(print(causes, FULL).names).toEqual(['operator', 'secret', 'other']);
});
