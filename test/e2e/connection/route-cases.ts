import { base64 } from '../../harness/certificates.ts';
import type { Setup } from '../../harness/differential.ts';
import { PREFIX } from '../../harness/routes.ts';
import type { Case, Fixture } from './fixture.ts';

/** Server addresses, certificate authorities and proxies. */
export function routeCases(fixture: Fixture): Case[] {
  const { config, using, token, url, proxy, cluster } = fixture;
  const at = (entry: object, more?: Setup) => using(config(token(), entry), more);
  const noAuthority = { 'certificate-authority-data': undefined };
  const wrongAuthority = () => ({ 'certificate-authority-data': base64(fixture.untrusted.cert) });
  const plain = (host?: string) => url('plain', host, 'http');
  const named = () => url('direct', 'api.cluster.test');
  // Loopback addresses never use a proxy. 0.0.0.0 does, and without a proxy it still reaches this machine.
  const proxied = (env: NodeJS.ProcessEnv, entry = {}) =>
    at(
      { server: url('direct', '0.0.0.0'), 'tls-server-name': 'localhost', ...entry },
      { env: { HTTPS_PROXY: proxy('proxy'), ...env } },
    );
  const viaPlain = { user: 'tenant', via: 'plain' } as const;
  return [
    ['a host name with a trailing slash', () => at({ server: `${url('direct', 'localhost')}/` }), {}],
    ['HTTP/1.1 only, under a path', () => at({ server: `${url('http1')}${PREFIX}/` }), { via: 'http1' }],
    [
      'impersonation over HTTP/1.1',
      () => at({ server: url('http1') + PREFIX }, { flags: ['--as=josé', '--as-group=a', '--as-group=b'] }),
      { via: 'http1', as: { username: 'josé', groups: ['a', 'b', 'system:authenticated'] } },
    ],
    ['a wrong path', () => at({ server: `${url('http1')}/elsewhere` }), /404/],
    [
      'a client certificate over HTTP/1.1',
      () => using(config(fixture.certificate()), { env: { DISABLE_HTTP2: '1' } }),
      { user: 'trusted' },
    ],
    ['http:// gets no token', () => at({ server: plain() }), viaPlain],
    ['no scheme means http', () => at({ server: plain().replace('http://', '') }), viaPlain],
    ['http:// for a TLS port', () => at({ server: url('direct', undefined, 'http') }), /HTTPS server/],
    ['https:// for a plain port', () => at({ server: url('plain') }), /cannot reach/],
    ['nothing listens', () => at({ server: `https://${fixture.closed}` }), /cannot reach https:.*context one.*REFUSED/],
    [
      'a backslash in the address',
      () => at({ server: `${url('direct')}\\@${fixture.closed}` }),
      /not an http or https/,
    ],
    [
      'a CA in a file',
      () => at({ ...noAuthority, 'certificate-authority': 'ca' }, { files: { '.kube/ca': cluster.authority.cert } }),
      {},
    ],
    [
      'a CA bundle',
      () => at({ 'certificate-authority-data': base64(fixture.untrusted.cert + cluster.authority.cert) }),
      {},
    ],
    [
      'a CA bundle with an invalid entry',
      () =>
        at({
          'certificate-authority-data': base64(
            `-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n${cluster.authority.cert}`,
          ),
        }),
      {},
    ],
    ["the server's own certificate", () => at({ 'certificate-authority-data': base64(cluster.serving.cert) }), {}],
    ["the system's CAs", () => at(noAuthority, { env: { SSL_CERT_FILE: cluster.path('ca.crt') } }), {}],
    ['no CA', () => at(noAuthority, { env: { NODE_TLS_REJECT_UNAUTHORIZED: '0' } }), /certificate/],
    ['the wrong CA', () => at(wrongAuthority()), /certificate/],
    [
      '--certificate-authority',
      () => at(wrongAuthority(), { flags: ['--certificate-authority', cluster.path('ca.crt')] }),
      {},
    ],
    ['--insecure-skip-tls-verify', () => at(wrongAuthority(), { flags: ['--insecure-skip-tls-verify'] }), {}],
    ['insecure-skip-tls-verify in the kubeconfig', () => at({ ...noAuthority, 'insecure-skip-tls-verify': true }), {}],
    [
      'insecure-skip-tls-verify together with a CA',
      () => at({ 'insecure-skip-tls-verify': true }),
      /both a certificate authority/,
    ],
    ['tls-server-name', () => at({ 'tls-server-name': 'api.cluster.test' }), {}],
    [
      'a wrong --tls-server-name',
      () => at({}, { flags: ['--tls-server-name=wrong.test'] }),
      /certificate is valid for .*, not for wrong\.test/,
    ],
    [
      '--server clears tls-server-name',
      () => at({ 'tls-server-name': 'wrong.test' }, { flags: ['-s', url('other')] }),
      { via: 'other' },
    ],
    ['proxy-url, http', () => at({ server: named(), 'proxy-url': proxy('proxy') }), { via: 'proxy' }],
    ['proxy-url, https', () => at({ server: named(), 'proxy-url': proxy('tlsProxy', 'https') }), { via: 'tlsProxy' }],
    ['proxy-url, socks5', () => at({ server: named(), 'proxy-url': proxy('socks', 'socks5') }), { via: 'socks' }],
    [
      'a client certificate through a proxy',
      () => using(config(fixture.certificate(), { 'proxy-url': proxy('proxy') })),
      { user: 'trusted', via: 'proxy' },
    ],
    [
      'a wrong proxy password',
      () => at({ 'proxy-url': proxy('proxy', 'http', 'me:wrong') }),
      /through the proxy 127.*407/,
    ],
    [
      'a wrong SOCKS password',
      () => at({ 'proxy-url': proxy('socks', 'socks5', 'me:wrong') }),
      /through the proxy 127/,
    ],
    ['a proxy that is down', () => at({ 'proxy-url': `http://${fixture.closed}` }), /through the proxy/],
    ['a proxy with an unknown scheme', () => at({ 'proxy-url': proxy('proxy', 'ftp') }), /proxy-url is not/],
    ['HTTPS_PROXY', () => proxied({}), { via: 'proxy' }],
    [
      'https_proxy, with no scheme',
      () => proxied({ HTTPS_PROXY: '', https_proxy: proxy('proxy').slice(7) }),
      { via: 'proxy' },
    ],
    ['HTTPS_PROXY with socks5', () => proxied({ HTTPS_PROXY: proxy('socks', 'socks5') }), { via: 'socks' }],
    [
      'HTTP_PROXY and ALL_PROXY are not for https',
      () => proxied({ HTTPS_PROXY: '', HTTP_PROXY: proxy('proxy'), ALL_PROXY: proxy('proxy') }),
      {},
    ],
    [
      'HTTP_PROXY is for http',
      () => at({ server: plain('0.0.0.0') }, { env: { HTTP_PROXY: proxy('proxy') } }),
      { user: 'tenant', via: 'proxy' },
    ],
    ['loopback is not proxied', () => proxied({}, { server: url('direct') }), {}],
    ['NO_PROXY with a range', () => proxied({ NO_PROXY: 'a.test, 0.0.0.0/8' }), {}],
    ['NO_PROXY with another range', () => proxied({ no_proxy: '10.0.0.0/8' }), { via: 'proxy' }],
    ['NO_PROXY with another port', () => proxied({ NO_PROXY: '0.0.0.0:1' }), { via: 'proxy' }],
    ['NO_PROXY=*', () => proxied({ NO_PROXY: '*' }), {}],
    [
      'proxy-url overrides HTTPS_PROXY and NO_PROXY',
      () => proxied({ NO_PROXY: '*' }, { 'proxy-url': proxy('socks', 'socks5') }),
      { via: 'socks' },
    ],
  ];
}
