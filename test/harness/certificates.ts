import { generateKeyPairSync, randomBytes } from 'node:crypto';
import forge from 'node-forge';

export interface Pair {
  cert: string;
  key: string;
}

/** A certificate for loopback, signed by `authority`, or else an authority itself. */
export function issue(commonName: string, authority?: Pair, organization?: string): Pair {
  const { publicKey, privateKey: key } = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.publicKeyFromPem(publicKey);
  cert.serialNumber = `01${randomBytes(8).toString('hex')}`;
  cert.validity.notBefore = new Date(Date.now() - 86_400_000);
  cert.validity.notAfter = new Date(Date.now() + 86_400_000);
  const subject = [
    { name: 'commonName', value: commonName },
    ...(organization ? [{ name: 'organizationName', value: organization }] : []),
  ];
  cert.setSubject(subject);
  cert.setIssuer(authority ? forge.pki.certificateFromPem(authority.cert).subject.attributes : subject);
  const altNames = [
    { type: 7, ip: '127.0.0.1' },
    { type: 7, ip: '::1' },
    { type: 2, value: 'localhost' },
    { type: 2, value: 'api.cluster.test' },
  ];
  cert.setExtensions(
    authority
      ? [{ name: 'subjectAltName', altNames }]
      : [
          { name: 'basicConstraints', cA: true },
          { name: 'keyUsage', keyCertSign: true },
        ],
  );
  cert.sign(forge.pki.privateKeyFromPem(authority?.key ?? key), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(cert), key };
}

export const base64 = (text: string) => Buffer.from(text).toString('base64');
