import { readFileSync } from 'node:fs';
import { CommandError, messageOf } from '../model/failure.ts';
import { runCredentialPlugin, type Credential } from './credential-plugin.ts';
import type { UserEntry } from './kubeconfig-files.ts';
import type { Endpoint } from './kubeconfig.ts';

const REREAD_TOKEN_FILE = 60_000;

/** Who we are to the server. Parallel requests share one look-up, and so one run of a credential plugin. */
export class Credentials {
  readonly authority: Buffer | undefined;
  private readonly endpoint: Endpoint;
  private readonly stdinIsFree: boolean;
  private pending?: Promise<Credential>;
  private held?: Credential;

  constructor(endpoint: Endpoint, stdinIsFree: boolean) {
    this.endpoint = endpoint;
    this.stdinIsFree = stdinIsFree;
    this.authority = material(
      'certificate authority',
      endpoint.cluster['certificate-authority'],
      endpoint.cluster['certificate-authority-data'],
    );
  }

  current(): Promise<Credential> {
    if (this.held?.expires !== undefined && this.held.expires <= Date.now()) this.forget(this.held);
    this.pending ??= this.obtain().then((credential) => (this.held = credential));
    return this.pending;
  }

  /** Drops a credential that the server refused, unless another request has replaced it already. */
  forget(credential: Credential): void {
    if (this.held === credential) this.held = this.pending = undefined;
  }

  private async obtain(): Promise<Credential> {
    const { url, user, cluster, contextName } = this.endpoint;
    // kubectl sends no credential in the clear.
    if (url.protocol === 'http:') return {};
    const cert = material('client certificate', user['client-certificate'], user['client-certificate-data']);
    const key = cert && material('client key', user['client-key'], user['client-key-data']);
    if (user.tokenFile)
      return { cert, key, authorization: `Bearer ${fileToken(user)}`, expires: Date.now() + REREAD_TOKEN_FILE };
    if (user.token) return { cert, key, authorization: `Bearer ${user.token}` };
    if (user.username)
      return {
        cert,
        key,
        authorization: `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`,
      };
    if (user['auth-provider']) return { cert, key, authorization: await legacyProvider(user['auth-provider']) };
    if (cert) return { cert, key };
    if (user.exec) return runCredentialPlugin(user.exec, cluster, this.authority, this.stdinIsFree);
    throw new CommandError(
      `context ${contextName} has no credentials`,
      'Give its user a token, a client certificate or a credential plugin, or pass --token.',
    );
  }
}

export function impersonationHeaders(user: UserEntry): Record<string, string | string[]> {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    values,
  ]);
  return {
    'impersonate-user': user.as,
    ...(user['as-uid'] ? { 'impersonate-uid': user['as-uid'] } : {}),
    ...(user['as-groups']?.length ? { 'impersonate-group': user['as-groups'] } : {}),
    ...Object.fromEntries(extras),
  };
}

function material(what: string, file?: string | null, data?: string | null): Buffer | undefined {
  if (data) return Buffer.from(data, 'base64');
  try {
    return file ? readFileSync(file) : undefined;
  } catch (error) {
    throw new CommandError(
      `cannot read the ${what}: ${messageOf(error)}`,
      'Mend its path in the kubeconfig or the flags.',
    );
  }
}

/** The file wins over a token beside it, which stands in only while the file cannot be read. */
function fileToken({ token, tokenFile }: UserEntry): string {
  try {
    return material('token file', tokenFile)?.toString().trim() ?? '';
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

async function legacyProvider({ name, config }: NonNullable<UserEntry['auth-provider']>): Promise<string> {
  if (name !== 'oidc')
    throw new CommandError(
      `the auth-provider "${name ?? ''}" has been removed from kubectl`,
      "Switch to that cloud's credential plugin.",
    );
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const headers: Record<string, string> = {};
  // A refresh here would spend the refresh token without saving its successor, and lock kubectl out.
  const settings = { ...config, 'refresh-token': undefined };
  await new OpenIDConnectAuth()
    .applyAuthentication({ name: 'oidc', authProvider: { name, config: settings } }, { headers })
    .catch(() => undefined);
  if (headers.Authorization) return headers.Authorization;
  throw new CommandError(
    'the OIDC id-token in the kubeconfig is missing or has expired',
    'Let kubectl renew it, then try again: kubectl version',
  );
}
