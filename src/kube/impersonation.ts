import { CommandError } from '../k8s/failure.ts';
import type { UserEntry } from './kubeconfig-files.ts';

/** Returns each header with its values. The headers for groups and extras can have several values. */
export function impersonationHeaders(user: UserEntry): Record<string, string[]> {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string[]][] = [
    ['user', [user.as]],
    ['uid', user['as-uid'] ? [user['as-uid']] : []],
    ['group', user['as-groups'] ?? []],
    ...extras.map(([key, values]): [string, string[]] => [`extra-${encodeURIComponent(key)}`, values]),
  ];
  return Object.fromEntries(headers.map(([name, values]) => [`impersonate-${name}`, values.map(headerValue)]));
}

/** Node writes headers as Latin-1, and the server reads UTF-8. Without this, `josé` would arrive as another user. */
function headerValue(value: string): string {
  // Node drops or trims such a header, so the request would run as another user, or with the caller's own rights.
  if (/^[ \t]|[ \t]$|\p{Cc}/u.test(value))
    throw new CommandError(
      `cannot impersonate "${value}": it has a control character, or a space at one end`,
      'Check the --as flags, and the same fields in the kubeconfig.',
    );
  return Buffer.from(value).toString('latin1');
}
