import { X509Certificate } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { impersonationHeaders } from '../../src/kube/credentials.ts';
import { checkServerIdentity } from '../../src/kube/trust.ts';
import { yamlDocuments } from '../../src/manifests/yaml-documents.ts';
import { KUBECTL_YAML, syntaxProblem } from '../../src/model/text-files.ts';
import { serialize } from '../../src/render/report.ts';
import { issue } from '../harness/certificates.ts';

const serving = new X509Certificate(issue('common.test', issue('authority')).cert);

test.each([
  ['::1', true],
  ['127.0.0.1', true],
  ['API.cluster.test.', true],
  ['::2', false],
  ['common.test', false],
])('the certificate is good for %s: %s', (name, isGood) => {
  expect(checkServerIdentity(name, serving) === undefined).toBe(isGood);
});

test.each([{ as: ' ' }, { as: 'dev ' }, { as: 'dev', 'as-groups': ['a\n'] }])('%j is nobody to impersonate', (user) => {
  expect(() => impersonationHeaders(user)).toThrow(/cannot impersonate/);
});

test.each(['*SEKRET', '!x!SEKRET', '!<SEKRET>'])('the password %s is in no complaint', (password) => {
  const text = `password: ${password}\n`;
  const complaints = [() => load(text, KUBECTL_YAML), () => yamlDocuments(text)].map((parse) => {
    try {
      return parse();
    } catch (error) {
      return syntaxProblem(error);
    }
  });
  expect(complaints).toEqual(Array(2).fill(expect.stringMatching(/^(?!.*SEKRET).*(alias|tag)/)));
});

test('a hidden character beyond the basic plane gets the escape that YAML has for it', () => {
  expect(serialize({ name: 'a\u{e0041}' }, 'yaml')).toMatch(/"a\\U000e0041"/i);
});
