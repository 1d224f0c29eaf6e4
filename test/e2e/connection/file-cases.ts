import { dump } from 'js-yaml';
import type { Case, Fixture } from './fixture.ts';

const SECOND = { user: 'admin-2', via: 'other', namespace: 'second' } as const;

/** Which file, context, cluster and user are chosen. */
export function choiceCases({ config, second, using, url, token, cluster }: Fixture): Case[] {
  const merged = (KUBECONFIG: string, files = {}, ...flags: string[]) => ({
    files: { a: config(), b: second(), empty: '', ...files },
    env: { KUBECONFIG },
    flags,
  });
  const both = (...flags: string[]) => merged('a:b', {}, ...flags);
  const lost = () => ({ ...config(), 'current-context': 'lost' });
  return [
    ['~/.kube/config', () => using(config()), {}],
    ['KUBECONFIG overrides ~/.kube/config', () => using(config(), merged('b')), SECOND],
    ['an empty KUBECONFIG is ignored', () => using(config(), merged('')), {}],
    ['--kubeconfig overrides KUBECONFIG', () => merged('a', {}, '--kubeconfig', 'b'), SECOND],
    ['--kubeconfig is not merged', () => merged('a', {}, '--kubeconfig=b', '--context=one'), /context "one" is not/],
    ['a missing --kubeconfig', () => using(config(), { flags: ['--kubeconfig=none'] }), /no such file/],
    ['a missing KUBECONFIG does not fall back', () => using(config(), merged('none')), /cannot reach/],
    ['the first current-context wins', () => merged('b:a'), SECOND],
    ['the first file that defines a name wins', () => merged('a:b', { b: second('one') }), {}],
    ['missing, empty and repeated files', () => merged('none::empty:b:a:b'), SECOND],
    ['a file with only the current context', () => merged('c:a:b', { c: 'current-context: two' }), SECOND],
    ['an empty current-context is skipped', () => merged('a:b', { a: { ...config(), 'current-context': '' } }), SECOND],
    [
      'entries are not merged field by field',
      () => merged('a:b', { a: config({}), b: second('one') }),
      /no credentials/,
    ],
    ['a broken file later in the list', () => merged('a:b', { b: 'clusters: [' }), /cannot use the kubeconfig b/],
    ['one name twice in a file', () => using({ ...config(), users: [...config().users, ...config().users] }), /twice/],
    ['an unused empty entry', () => merged('c:a', { c: { contexts: [{ name: 'x', context: { cluster: '' } }] } }), {}],
    ['--context', () => both('--context', 'two'), SECOND],
    ['the last --context', () => both('--context', 'two', '--context=one'), {}],
    ['an empty --context', () => both('--context='), {}],
    ['a mistyped --context', () => both('--context', 'twp'), /context "twp" is not.*\nDid you mean "two"/],
    ['a current context that does not exist', () => using(lost()), /context "lost" is not/],
    [
      '--context overrides a current context that does not exist',
      () => using(lost(), { flags: ['--context=one'] }),
      {},
    ],
    ['no current context', () => using({ ...config(), 'current-context': '' }), /cannot reach/],
    ['--cluster', () => both('--cluster', 'two'), { via: 'other' }],
    ['--user', () => both('--user', 'two'), { user: 'admin-2' }],
    ['an unknown --cluster', () => both('--cluster', 'x'), /cluster "x" is not/],
    ['an unknown --user', () => both('--user', 'x'), /user "x" is not/],
    ['-s', () => both('-s', url('other')), { via: 'other' }],
    ['-n', () => both('--context=two', '-nthird'), { ...SECOND, namespace: 'third' }],
    [
      'KUBERNETES_MASTER',
      () => ({ env: { KUBERNETES_MASTER: url('plain', undefined, 'http') } }),
      { user: 'tenant', via: 'plain' },
    ],
    [
      'flags without a kubeconfig',
      () => ({
        flags: ['-s', url('other'), '--token', token().token, '--certificate-authority', cluster.path('ca.crt')],
      }),
      { via: 'other' },
    ],
    [
      'flags that do not change the cluster or the user',
      () => both('--request-timeout=30', '--cache-dir=cache', '--disable-compression', '-v=0'),
      {},
    ],
  ];
}

/** The same kubeconfig, as editors and tools write it. */
export function encodingCases({ config, second, using }: Fixture): Case[] {
  const yaml = () => dump(config(), { lineWidth: -1 });
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
  const crlf = () => yaml().replaceAll('\n', '\r\n');
  return [
    ['YAML', () => using(yaml()), {}],
    ['a BOM and CRLF', () => using(`\ufeff${crlf()}`), {}],
    ['little-endian UTF-16', () => using(utf16(crlf())), {}],
    ['big-endian UTF-16', () => using(utf16(yaml()).swap16()), {}],
    ['JSON with tabs', () => using(JSON.stringify(config(), undefined, '\t')), {}],
    ['JSON with a BOM', () => using(`\ufeff${JSON.stringify(config(), undefined, 2)}`), {}],
    ['JSON in UTF-16', () => using(utf16(JSON.stringify(config(), undefined, 2))), {}],
    ['no apiVersion or kind', () => using({ ...config(), apiVersion: undefined, kind: undefined }), {}],
    ['another kind', () => using({ ...config(), kind: 'Secret' }), /kind is not valid/],
    ['unknown fields', () => using(`${yaml()}preferences: {}\nextra: [1]\n`), {}],
    ['two files joined with cat', () => using(yaml() + dump(second())), SECOND],
    ['two documents', () => using(`---\n${yaml()}---\n${dump(second())}`), {}],
    ['a second document that is broken', () => using(`${yaml()}---\n[`), {}],
    [
      'folded base64',
      () => using(dump(config()).replace(/(-data: )(?:>-\s+)?(\S{64})/, '$1|\n        $2\n        ')),
      {},
    ],
    ['a list that is not indented below its key', () => using(`${yaml()}extra:\n  list: [\n  "a",\n  ]\n`), {}],
    ['a long unindented string', () => using(`${yaml()}extra:\n  note: "${'one more line\n'.repeat(3000)}"\n`), {}],
    [
      'anchors and merges',
      () => using(`base: &base {namespace: merged}\n${yaml().replace('context:\n', 'context:\n      <<: *base\n')}`),
      { namespace: 'merged' },
    ],
    ['a number for a name', () => using(yaml().replace('current-context: one', 'current-context: 1')), /type string/],
  ];
}
