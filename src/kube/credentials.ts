import { addAbortListener } from 'node:events';
import { readFileSync } from 'node:fs';
import { CommandError, messageOf } from '../model/failure.ts';
import { legacyAuthorization } from './credential-oidc.ts';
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
  private hasWorked = false;

  constructor(endpoint: Endpoint, stdinIsFree: boolean) {
    this.endpoint = endpoint;
    this.stdinIsFree = stdinIsFree;
    this.authority = material(
      'certificate authority',
      endpoint.cluster['certificate-authority'],
      endpoint.cluster['certificate-authority-data'],
    );
  }

  /** `signal` gives up on a credential plugin that hangs. */
  current(signal?: AbortSignal): Promise<Credential> {
    if (this.held?.expires !== undefined && this.held.expires <= Date.now()) this.forget(this.held);
    this.pending ??= this.obtain()
      .then(sendable)
      .then(
        (credential) => {
          this.hasWorked = true;
          return (this.held = credential);
        },
        (error: unknown) => {
          // A renewal that fails once must not also cost the run its way back. A failed login is not asked for twice.
          if (this.hasWorked) this.pending = undefined;
          throw error;
        },
      );
    return this.held || !signal ? this.pending : unlessAborted(this.pending, signal);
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
    if (user['auth-provider']) return { cert, key, authorization: await legacyAuthorization(this.endpoint) };
    if (cert) return { cert, key };
    if (user.exec) return runCredentialPlugin(user.exec, cluster, this.authority, this.stdinIsFree);
    throw new CommandError(
      `context ${contextName} has no credentials`,
      'Give its user a token, a client certificate or a credential plugin, or pass --token.',
    );
  }
}

function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason as Error));
    void promise.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** HTTP/2 in Node drops such a header without a word, and the request would go out as anonymous. */
function sendable(credential: Credential): Credential {
  if (!/\p{Cc}/u.test(credential.authorization ?? '')) return credential;
  throw new CommandError('the token holds a line break or a control character', 'Mend it where it comes from.');
}

/** Node writes headers as Latin-1 and Go as UTF-8, so `josé` would otherwise arrive as somebody else. */
function onTheWire(value: string): string {
  // Node drops or trims such a header, and the request would go out under another name, or as the user's own.
  if (/^[ \t]|[ \t]$|\p{Cc}/u.test(value))
    throw new CommandError(
      `cannot impersonate "${value}": it has a control character, or a space at one end`,
      'Check --as and its companions, and the same fields in the kubeconfig.',
    );
  return Buffer.from(value).toString('latin1');
}

export function impersonationHeaders(user: UserEntry): Record<string, string | string[]> {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
    `impersonate-extra-${encodeURIComponent(key)}`,
    values.map(onTheWire),
  ]);
  return {
    'impersonate-user': onTheWire(user.as),
    ...(user['as-uid'] ? { 'impersonate-uid': onTheWire(user['as-uid']) } : {}),
    ...(user['as-groups']?.length ? { 'impersonate-group': user['as-groups'].map(onTheWire) } : {}),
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

/** The file wins over a token beside it, which stands in only while the file is empty or cannot be read. */
function fileToken({ token, tokenFile }: UserEntry): string {
  try {
    const text = material('token file', tokenFile)?.toString().trim();
    if (text) return text;
    throw new CommandError(`the token file ${tokenFile ?? ''} is empty`, 'Log in again, or mend its path.');
  } catch (error) {
    if (token) return token;
    throw error;
  }
}
