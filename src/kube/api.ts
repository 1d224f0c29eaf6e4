import type { Readable } from 'node:stream';
import type { Result } from '../k8s/failure.ts';

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly accept?: string;
  readonly body?: unknown;
  /** Whether sending it twice is harmless. Other requests are sent again only if they certainly had no effect. */
  readonly repeatable: boolean;
  /** A user to impersonate, for a dry run. The call fails if this run already impersonates someone. */
  readonly as?: string;
  /** The reply is text, and not JSON. */
  readonly isText?: boolean;
  /** A shorter limit than the client's own, in milliseconds. Such a call is sent only once. */
  readonly timeout?: number;
  /** Uses a connection of its own, which a load balancer may give to another API server. */
  readonly onNewConnection?: boolean;
  /** Prevents a write from being sent or retried. If the write was already sent, its reply is still read. */
  readonly stop?: AbortSignal;
}

export interface Clock {
  /** The API server's time. Timestamps of objects are compared only with this. */
  now(): number;
  /** Milliseconds on a local clock that never jumps, for timeouts. */
  elapsed(): number;
  /** The API server's time at an earlier reading of `elapsed`. */
  at(reading: number): number;
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

/** Access to an API server. `Client` implements it over HTTP, and the unit tests implement it in memory. */
export interface Api {
  readonly server: string;
  readonly clock: Clock;
  call<T>(call: Call, signal?: AbortSignal): Promise<Result<T>>;
  stream(path: string, accept: string, signal: AbortSignal): Promise<Readable | undefined>;
}
