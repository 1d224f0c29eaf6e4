import { must, until } from './processes.ts';
import type { User } from './user.ts';

/** A real terminal of 80 columns, in which a user runs one shell line. Its tmux server is private, and ends with `close`. */
export async function terminal(user: User, line: string, env: NodeJS.ProcessEnv = {}) {
  const tmux = (...args: string[]) => must(['tmux', '-u', '-S', user.cluster.path(`tmux-${user.name}`), ...args]);
  const variables = Object.entries({ ...user.env, TERM: 'xterm-256color', ...env }).map(
    ([key, value]) => `${key}=${value}`,
  );
  await tmux(
    '-f',
    '/dev/null',
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '120',
    ...user.cluster.enter,
    'env',
    '-i',
    ...variables,
    '/bin/sh',
    '-c',
    `trap : INT; ${line}; echo "exit $?"; read end`,
  );
  const screen = (...flags: string[]) => tmux('capture-pane', '-p', ...flags);
  return {
    screen,
    keys: (...keys: string[]) => tmux('send-keys', ...keys),
    shows: (pattern: RegExp) =>
      until(`the terminal shows ${pattern}`, async () => {
        const text = await screen();
        if (!pattern.test(text)) throw new Error(`it shows:\n${text.trimEnd()}`);
        return text;
      }) as Promise<string>,
    close: () => tmux('kill-server'),
  };
}
