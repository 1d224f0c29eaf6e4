import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { aborted } from 'node:util';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { authProviderToken } from './credential-oidc.ts';
import { runCredentialPlugin, type PluginOptions } from './credential-plugin.ts';
import type { Credential } from './credential.ts';
import type { UserEntry } from './kubeconfig-files.ts';
import type { Endpoint } from './kubeconfig.ts';

const REREAD_TOKEN_FILE = 60_000;

/** Caches the user's credential. Parallel requests share one run of a credential plugin. */
export class Credentials {
  private readonly load: () => Promise<Credential>;
  private pending?: Promise<Credential>;
  private cached?: Credential;
  private hasLoaded = false;

  constructor(endpoint: Endpoint, options: PluginOptions) {
    this.load = async (): Promise<Credential> => {
      try {
        this.cached = checkToken(await loadCredential(endpoint, options));
        this.hasLoaded = true;
        return this.cached;
      } catch (error) {
        // Retry a failed renewal, because the run may still have a change to restore. Do not repeat a failed login.
        if (this.hasLoaded) this.pending = undefined;
        throw error;
      }
    };
  }

  /** `signal` stops the wait for a credential plugin that hangs. */
  current(signal?: AbortSignal): Promise<Credential> {
    if (this.cached?.expires !== undefined && this.cached.expires <= Date.now()) this.forget(this.cached);
    this.pending ??= this.load();
    if (this.cached || !signal) return this.pending;
    return Promise.race([
      this.pending,
      aborted(signal, this.pending).then(() => Promise.reject(signal.reason as Error)),
    ]);
  }

  /** Drops a credential that the server refused, unless another request has replaced it already. */
  forget(credential: Credential): void {
    if (this.cached === credential) this.cached = this.pending = undefined;
  }
}

async function loadCredential(endpoint: Endpoint, options: PluginOptions): Promise<Credential> {
  const { url, user, cluster, contextName } = endpoint;
  // kubectl sends no credential over plain HTTP.
  if (url.protocol === 'http:') return storedCredential({ ...endpoint, user: {} });
  if (user.tokenFile)
    return { ...(await storedCredential(endpoint, fileToken(user))), expires: Date.now() + REREAD_TOKEN_FILE };
  const usesProvider = user['auth-provider'] && !user.token && !user.username;
  const stored = await storedCredential(endpoint, usesProvider ? await authProviderToken(endpoint) : user.token);
  if (stored.authorization || stored.cert) return stored;
  const { exec } = user;
  const logIn = exec && ((): Promise<Credential> => runCredentialPlugin(exec, cluster, stored.ca, options));
  if (logIn) return { ca: stored.ca, ...(await (options.aroundLogin?.(logIn) ?? logIn())) };
  throw new CommandError(
    `context ${contextName} has no credentials`,
    'Give its user a token, a client certificate or a credential plugin, or pass --token.',
  );
}

/** client-node reads the certificates and builds the login. It gets only the fields that it handles as kubectl does. */
async function storedCredential({ cluster, user }: Endpoint, token?: string | null): Promise<Credential> {
  const config = new KubeConfig();
  const [caFile, caData] = [cluster['certificate-authority'], cluster['certificate-authority-data']];
  const [certFile, certData] = [user['client-certificate'], user['client-certificate-data']];
  const key = (certFile || certData) && { keyFile: user['client-key'], keyData: user['client-key-data'] };
  const login = { token, username: user.username, password: user.password ?? '' };
  config.loadFromOptions({
    clusters: [{ name: 'chosen', caFile, caData }],
    users: [{ name: 'chosen', certFile, certData, ...key, ...login }],
    contexts: [{ name: 'chosen', cluster: 'chosen', user: 'chosen' }],
    currentContext: 'chosen',
  });
  const options: RequestOptions & Credential & { headers: { Authorization?: string } } = { headers: {} };
  await config.applyToHTTPSOptions(options).catch((error: unknown) => {
    const next = 'Fix the path in the kubeconfig or in the flags.';
    throw new CommandError(`cannot read a certificate or a key: ${messageOf(error)}`, next);
  });
  const basic = options.auth ? `Basic ${Buffer.from(options.auth).toString('base64')}` : undefined;
  const { ca, cert, headers } = options;
  return { ca, cert, key: options.key, authorization: headers.Authorization ?? basic };
}

/** The file wins over `token`, which is used only while the file is empty or cannot be read. */
function fileToken({ token, tokenFile }: UserEntry): string {
  let problem = `the token file ${tokenFile} is empty`;
  try {
    token = readFileSync(tokenFile ?? '', 'utf8').trim() || token;
  } catch (error) {
    problem = `cannot read the token file: ${messageOf(error)}`;
  }
  if (token) return token;
  throw new CommandError(problem, 'Log in again, or fix the path in the kubeconfig.');
}

/** An HTTP header cannot contain a control character. Report that here, because the request's own error is unclear. */
function checkToken(credential: Credential): Credential {
  if (!/\p{Cc}/u.test(credential.authorization ?? '')) return credential;
  throw new CommandError('the token contains a line break or a control character', 'Remove it from the token.');
}
