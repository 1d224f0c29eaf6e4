import { setMaxListeners } from 'node:events';

/** Turns the first signal into an orderly stop. Only a third gives up on putting things back. */
export function interruption(say: (line: string) => void): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  let received = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const) {
    process.on(name, () => {
      controller.abort();
      if (++received === 2) say('Still putting things back. Once more quits now, and leaves that to the next run.');
      if (received > 2) process.exit(2);
    });
  }
  return controller.signal;
}
