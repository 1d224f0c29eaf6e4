import { devNull } from 'node:os';
import { expect, test } from '@jest/globals';
import { chooseEndpoint } from '../../src/kube/kubeconfig.ts';
import { chooseProxy } from '../../src/kube/proxy.ts';

// These cases are not in the connection tests, which may connect only to loopback addresses.
test.each([
  ['api.corp.test', 'corp.test', false],
  ['api.corp.test', '.corp.test', false],
  ['api.corp.test', '*.CORP.test', false],
  ['corp.test', '.corp.test', true],
  ['evilcorp.test', 'corp.test', true],
  ['api.corp.test', 'corp.test:443', false],
  ['api.corp.test:6443', 'corp.test:443', true],
  ['192.0.2.200', '192.0.2.128/25', false],
  ['192.0.2.100', '192.0.2.128/25', true],
  ['192.0.2.1', '192.0.2.0/99', true],
  ['[2001:db8::1]', '2001:db8::/32', false],
  ['[2001:db8::1]', '2001:db8::1', false],
  ['[2001:db9::1]', '2001:db8::/32', true],
])('%s with NO_PROXY=%s is proxied: %s', (host, NO_PROXY, isProxied) => {
  const proxy = chooseProxy(new URL(`https://${host}`), undefined, { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy?.href).toBe(isProxied ? 'http://proxy.test:3128/' : undefined);
});

test.each([
  'https://010.0.0.1',
  'https://10.1',
  'https://0x7f.0.0.1',
  ' https://a.test',
  'https:///a.test',
  'ftp://a.test',
])('the server %j is refused, not rewritten', (server) =>
  expect(() => chooseEndpoint({ kubeconfig: devNull, server })).toThrow(/not an http or https/),
);
