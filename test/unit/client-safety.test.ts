import { X509Certificate } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { load } from 'js-yaml-4';
import { impersonationHeaders } from '../../src/kube/impersonation.ts';
import { checkServerIdentity } from '../../src/kube/transport.ts';
import { manifestsIn } from '../../src/manifests/objects.ts';
import { serialize } from '../../src/render/report.ts';
import { KUBECTL_YAML, syntaxProblem } from '../../src/text/yaml.ts';
import { issue } from '../harness/certificates.ts';

const serving = new X509Certificate(issue('common.test', issue('authority')).cert);

test.each([
  ['::1', true],
  ['127.0.0.1', true],
  ['API.cluster.test.', true],
  ['::2', false],
  ['common.test', false],
])('the certificate is valid for %s: %s', (name, isValid) => {
  expect(checkServerIdentity(name, serving) === undefined).toBe(isValid);
});

test.each([{ as: ' ' }, { as: 'dev ' }, { as: 'dev', 'as-groups': ['a\n'] }])('impersonating %j is refused', (user) => {
  expect(() => impersonationHeaders(user)).toThrow(/cannot impersonate/);
});

test.each(['*SEKRET', '!x!SEKRET', '!SEKRET%zz'])('no error message shows the password %s', (password) => {
  const text = `password: ${password}\n`;
  const messages = [() => load(text, KUBECTL_YAML), () => manifestsIn(text, 'file')].map((parse) => {
    try {
      return parse();
    } catch (error) {
      return syntaxProblem(error);
    }
  });
  expect(messages).toEqual(Array(2).fill(expect.stringMatching(/^(?!.*SEKRET).*(alias|tag)/)));
});

test('an invisible character above U+FFFF is escaped in YAML output', () => {
  expect(serialize({ name: 'a\u{e0041}' }, 'yaml')).toMatch(/"a\\U000e0041"/i);
});
