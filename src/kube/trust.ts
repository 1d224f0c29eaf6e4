import { X509Certificate } from 'node:crypto';
import net from 'node:net';
import tls from 'node:tls';

export type Identity = Pick<tls.ConnectionOptions, 'cert' | 'key' | 'rejectUnauthorized'> & { readonly ca?: Buffer };

/** As in Go: any certificate in the bundle is an anchor, and without a bundle the system's are. */
export function trust(identity: Identity): tls.ConnectionOptions {
  const { ca: bundle, rejectUnauthorized } = identity;
  const ca = bundle?.length
    ? certificatesIn(bundle)
    : rejectUnauthorized
      ? [...tls.getCACertificates('default'), ...tls.getCACertificates('system')]
      : undefined;
  return { ...identity, ca, allowPartialTrustChain: true, checkServerIdentity };
}

/** OpenSSL stops at a bad entry of a bundle, where Go passes over it. */
const certificatesIn = (bundle: Buffer): string[] => bundle.toString().split(/(?=-----BEGIN )/);

/** Node's own check fails every IPv6 address, and accepts a common name in place of an alternative one. */
export function checkServerIdentity(name: string, { raw }: Pick<tls.PeerCertificate, 'raw'>): Error | undefined {
  const certificate = new X509Certificate(raw);
  const match = net.isIP(name)
    ? certificate.checkIP(name)
    : certificate.checkHost(name.replace(/\.$/, ''), { subject: 'never', partialWildcards: false });
  if (match) return undefined;
  const problem = `${name} is not among its certificate's names: ${certificate.subjectAltName ?? 'it has none'}`;
  return Object.assign(new Error(problem), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
}
