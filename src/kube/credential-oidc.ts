import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { OpenIDConnectAuth } from '@kubernetes/client-node/dist/oidc_auth.js';
import { CommandError } from '../k8s/failure.ts';
import type { UserEntry } from './kubeconfig-files.ts';
import { chooseEndpoint, type Endpoint } from './kubeconfig.ts';
import { findKubectl } from './kubectl.ts';

const RENEWAL_TIMEOUT = 60_000;
const FORWARDED_FLAGS = [
  'kubeconfig',
  'context',
  'cluster',
  'user',
  'server',
  'proxy-url',
  'certificate-authority',
] as const;

/** The token of a kubeconfig's `auth-provider`. kubectl still supports only oidc. */
export async function authProviderToken({ user, flags }: Endpoint): Promise<string> {
  const name = user['auth-provider']?.name ?? '';
  if (name !== 'oidc')
    throw new CommandError(`the auth-provider "${name}" has been removed from kubectl`, 'Use a credential plugin.');
  const stored = unexpiredToken(user);
  if (stored) return stored;
  // A refresh token works only once. Let kubectl use it, because kubectl saves the new tokens in the kubeconfig.
  const args = ['version', ...FORWARDED_FLAGS.flatMap((flag) => (flags[flag] ? `--${flag}=${flags[flag]}` : []))];
  const kubectl = findKubectl();
  if (kubectl) await promisify(execFile)(kubectl, args, { timeout: RENEWAL_TIMEOUT }).catch(() => undefined);
  const renewed = unexpiredToken(chooseEndpoint(flags).user);
  if (renewed) return renewed;
  throw new CommandError(
    'the OIDC id-token in the kubeconfig has expired, and kubectl could not renew it',
    'Log in again. To see why the renewal failed, run: kubectl version',
  );
}

function unexpiredToken(user: UserEntry): string | undefined {
  const token = user['auth-provider']?.config?.['id-token'] ?? '';
  try {
    return Date.now() / 1000 > OpenIDConnectAuth.expirationFromToken(token) ? undefined : token;
  } catch {
    return undefined;
  }
}
