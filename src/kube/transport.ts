import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { Pool, ProxyAgent, type Dispatcher } from 'undici';
import type { Credential } from './credential.ts';
import type { Endpoint } from './kubeconfig.ts';
import { hostOf } from './proxy.ts';

/** With a smaller HTTP/2 window, a large page would wait for acknowledgements on a slow link. */
const FLOW_WINDOW = 32 * 2 ** 20;

const POOL = { initialWindowSize: FLOW_WINDOW, connectionWindowSize: FLOW_WINDOW, keepAliveTimeout: 30_000 };

/** Node's default of 250 ms for each address of a host is too short for a distant cluster behind a VPN. */
const SOCKET = { timeout: 10_000, keepAliveInitialDelay: 30_000, autoSelectFamilyAttemptTimeout: 2500 };

/** Opens the connections to the API server. HTTP/2 requests share one connection, and HTTP/1.1 needs several. */
export function openPool({ url, cluster, proxy }: Endpoint, credential: Credential, allowH2: boolean): Dispatcher {
  const secure = { ...SOCKET, ...tlsOptions(credential, !cluster['insecure-skip-tls-verify']) };
  const name = cluster['tls-server-name'] || hostOf(url);
  const connect = {
    ...secure,
    allowH2,
    preferH2: true,
    ALPNProtocols: allowH2 ? ['h2', 'http/1.1'] : ['http/1.1'],
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_host: string, certificate: tls.PeerCertificate) => checkServerIdentity(name, certificate),
  };
  if (!proxy) return new Pool(url.origin, { ...POOL, allowH2, connect });
  const proxyTls = proxy.protocol.startsWith('socks') ? undefined : { ...secure, allowH2: false };
  const uri = proxy.href.replace(/^socks5h/, 'socks5');
  return new ProxyAgent({ ...POOL, allowH2, uri, connectTimeout: SOCKET.timeout, proxyTls, requestTls: connect });
}

/** As in Go, every certificate in the CA bundle is trusted. Without a bundle, the system's CAs are trusted. */
function tlsOptions({ ca: bundle, cert, key }: Credential, rejectUnauthorized: boolean): tls.ConnectionOptions {
  const system = (): string[] => [...tls.getCACertificates('default'), ...tls.getCACertificates('system')];
  // OpenSSL stops at a bad entry of a bundle, and Go skips it. So each entry is passed separately.
  const ca = bundle?.length ? bundle.toString().split(/(?=-----BEGIN )/) : rejectUnauthorized ? system() : undefined;
  return { ca, cert, key, rejectUnauthorized, allowPartialTrustChain: true, checkServerIdentity };
}

/** Node's own check fails for every IPv6 address. It also accepts a common name, which Go does not. */
export function checkServerIdentity(name: string, { raw }: Pick<tls.PeerCertificate, 'raw'>): Error | undefined {
  const certificate = new X509Certificate(raw);
  const match = isIP(name)
    ? certificate.checkIP(name)
    : certificate.checkHost(name.replace(/\.$/, ''), { subject: 'never', partialWildcards: false });
  if (match) return undefined;
  const problem = `the server's certificate is valid for ${certificate.subjectAltName ?? 'no name'}, not for ${name}`;
  return Object.assign(new Error(problem), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}
