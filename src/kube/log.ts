import { PODS } from '../k8s/builtin-types.ts';
import type { Result } from '../k8s/failure.ts';
import { objectPath } from '../k8s/resource.ts';
import type { Api } from './api.ts';

const MOST_LINES = 2000;
const MOST_BYTES = 1024 * 1024;
/** A kubelet that cannot be reached must not delay the diagnosis for long. */
const TIMEOUT = 3000;

interface Container {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  /** Reads the run before the current one. */
  readonly previous?: boolean;
}

/** The end of a container's log. Each line starts with the time at which it was written. */
export async function readLog(client: Api, from: Container, signal: AbortSignal): Promise<Result<string>> {
  const log = `${objectPath({ type: PODS, namespace: from.namespace, name: from.pod })}/log`;
  const tail = async (lines: number): Promise<Result<string>> => {
    const path = `${log}?container=${encodeURIComponent(from.container)}&timestamps=true&tailLines=${lines}&limitBytes=${MOST_BYTES}${from.previous ? '&previous=true' : ''}`;
    const reply = await client.call<string>(
      { method: 'GET', path, accept: '*/*', repeatable: true, isText: true, timeout: TIMEOUT },
      signal,
    );
    // A program's last line may have no line break. Only a line that the byte limit has cut stays without one.
    const isWhole = reply.ok && Buffer.byteLength(reply.value) < MOST_BYTES - 1;
    return isWhole ? { ok: true, value: reply.value.replace(/[^\n]$/, '$&\n') } : reply;
  };
  const first = await tail(MOST_LINES);
  if (!first.ok || Buffer.byteLength(first.value) < MOST_BYTES) return first;
  // The byte limit cuts off the newest lines, so ask for half as many lines as did fit.
  return tail(Math.ceil(first.value.split('\n').length / 2));
}
