import { execFile } from 'node:child_process';
import { CommandError } from '../model/failure.ts';
import { findProgram } from './credential-program.ts';
import type { UserEntry } from './kubeconfig-files.ts';
import { chooseEndpoint, type ConnectionFlags, type Endpoint } from './kubeconfig.ts';

const RENEWAL_TIMEOUT = 60_000;
const CHOOSERS = ['kubeconfig', 'context', 'cluster', 'user', 'server', 'certificate-authority'] as const;

/** The header for a kubeconfig's `auth-provider`. Of those, kubectl has kept only oidc. */
export async function legacyAuthorization({ user, pinned }: Endpoint): Promise<string> {
  const name = user['auth-provider']?.name ?? '';
  if (name !== 'oidc')
    throw new CommandError(
      `the auth-provider "${name}" has been removed from kubectl`,
      "Switch to that cloud's credential plugin.",
    );
  const stored = await unexpired(user);
  if (stored) return stored;
  await letKubectlRenew(pinned);
  const renewed = await unexpired(chooseEndpoint(pinned).user);
  if (renewed) return renewed;
  throw new CommandError(
    'the OIDC id-token in the kubeconfig has expired, and kubectl could not renew it',
    'Log in again. To see why it failed: kubectl version',
  );
}

async function unexpired(user: UserEntry): Promise<string | undefined> {
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const headers: Record<string, string> = {};
  const config = { 'id-token': user['auth-provider']?.config?.['id-token'] };
  await new OpenIDConnectAuth()
    .applyAuthentication({ name: 'oidc', authProvider: { name: 'oidc', config } }, { headers })
    .catch(() => undefined);
  return headers.Authorization;
}

/** A refresh token works once, and its successor must go into the kubeconfig, under kubectl's lock. So kubectl does it. */
function letKubectlRenew(flags: ConnectionFlags): Promise<void> {
  const kubectl = findProgram('kubectl');
  const args = CHOOSERS.flatMap((name) => (flags[name] ? `--${name}=${flags[name]}` : []));
  return new Promise((resolve) => {
    if (kubectl) execFile(kubectl, ['version', ...args], { timeout: RENEWAL_TIMEOUT }, () => resolve());
    else resolve();
  });
}
