import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import packageJson from '../../package.json' with { type: 'json' };
import { CommandError, isConversionFailure, isDenial, type Failure } from '../model/failure.ts';
import { FIELD_MANAGER, fieldAt, parseJson } from '../model/objects.ts';
import type { Result } from '../model/snapshot.ts';
import { duration } from '../model/words.ts';
import { ServerClock } from './clock.ts';
import type { Credential } from './credential-plugin.ts';
import { Credentials, impersonationHeaders } from './credentials.ts';
import { describeError, errorCode, failureOf, isLasting, unreachable } from './errors.ts';
import type { Endpoint } from './kubeconfig.ts';
import { chooseProxy } from './proxy.ts';
import { Transport, type Incoming } from './transport.ts';

const IN_FLIGHT = 64;
const DEFAULT_TIMEOUT = 35_000;
const LONGEST_TIMER = 2 ** 31 - 1;
const SECOND_CHANCE = 3000;
const ATTEMPTS = 4;
const THROTTLED_ATTEMPTS = 10;
const LONGEST_BACK_OFF = 2000;
/** A server that asks for more patience than this, in all, has not answered. */
const MOST_PAUSED = 60_000;

export interface Call {
  readonly method: string;
  readonly path: string;
  readonly accept?: string;
  readonly body?: unknown;
  /** Whether sending it twice is harmless. Anything else is repeated only when it surely had no effect. */
  readonly repeatable: boolean;
  /** Keeps a write from being sent, or sent again. One that is on its way is still heard out. */
  readonly stop?: AbortSignal;
}

export interface ClientOptions {
  /** Milliseconds that one request may take, or 0 for no limit. Webhooks may take 30 s, so the default is a little more. */
  readonly requestTimeout?: number;
  readonly stdinIsFree?: boolean;
  readonly log?: (line: string) => void;
}

interface Reply {
  readonly result: Result<unknown>;
  readonly again?: 'throttled' | 'unsent' | 'if-repeatable' | 'new-credential';
  readonly pause?: number;
}

/** JSON requests to one API server: bounded in number and in time, and retried within bounds. */
export class Client {
  readonly clock = new ServerClock();
  readonly server: string;
  private readonly endpoint: Endpoint;
  private readonly options: ClientOptions;
  private readonly credentials: Credentials;
  private readonly impersonation: Record<string, string | string[]>;
  private readonly proxy: URL | undefined;
  private readonly limit = pLimit(IN_FLIGHT);
  private readonly transports = new Map<string, Transport>();
  /** Lists that went unanswered. A fix looks many times, and must not wait the full time for them on each. */
  private readonly silent = new Set<string>();
  private answered = false;

  constructor(endpoint: Endpoint, options: ClientOptions) {
    this.endpoint = endpoint;
    this.options = options;
    this.server = endpoint.url.origin + endpoint.url.pathname.replace(/\/+$/, '');
    this.credentials = new Credentials(endpoint, options.stdinIsFree ?? true);
    this.impersonation = impersonationHeaders(endpoint.user);
    this.proxy = chooseProxy(endpoint.url, endpoint.cluster['proxy-url'], process.env);
  }

  /** Sends a request. `signal` gives up on it, also while it still waits its turn. */
  call<T>(call: Call, signal?: AbortSignal): Promise<Result<T>> {
    return this.limit(async () => {
      let renewed = false;
      let paused = 0;
      for (let attempt = 1; ; attempt++) {
        const { result, again, pause } = await this.attempt(call, signal);
        if (again === 'new-credential') {
          if (renewed && (await this.isKnownToServer(signal))) return result as Result<T>;
          if (renewed) throw this.unauthorized();
          renewed = true;
          continue;
        }
        const allowed =
          again === 'throttled' || again === 'unsent' ? THROTTLED_ATTEMPTS : again && call.repeatable ? ATTEMPTS : 1;
        const wait = again === 'unsent' ? 0 : (pause ?? Math.min(50 * 2 ** attempt, LONGEST_BACK_OFF));
        paused += wait;
        if (attempt >= allowed || paused > MOST_PAUSED) return result as Result<T>;
        await sleep(wait * (1 + Math.random() / 4), undefined, { signal: signal ?? call.stop });
      }
    });
  }

  /** An aggregated API can answer 401 to credentials that the server itself accepts. */
  private async isKnownToServer(signal: AbortSignal | undefined): Promise<boolean> {
    return (await this.attempt({ method: 'GET', path: '/api', repeatable: true }, signal)).result.ok;
  }

  /** A long-lived response, such as a watch. It does not count among the requests in flight. */
  async stream(path: string, accept: string, signal: AbortSignal): Promise<Readable | undefined> {
    const { status, body } = await this.exchange(
      { method: 'GET', path, accept, repeatable: true },
      await this.credentials.current(),
      signal,
      false,
    );
    if (status === 200) return body;
    body.destroy();
    return undefined;
  }

  private async attempt(call: Call, signal: AbortSignal | undefined): Promise<Reply> {
    const credential = await this.credentials.current(signal ?? call.stop);
    (signal ?? call.stop)?.throwIfAborted();
    const usual = Math.min((this.options.requestTimeout ?? DEFAULT_TIMEOUT) || Infinity, LONGEST_TIMER);
    const patience = this.silent.has(call.path) ? Math.min(usual, SECOND_CHANCE) : usual;
    const timeout = new AbortController();
    const giveUp = (): void => timeout.abort();
    const timer = setTimeout(giveUp, patience);
    signal?.addEventListener('abort', giveUp);
    try {
      const incoming = await this.exchange(
        call,
        credential,
        timeout.signal,
        !this.endpoint.cluster['disable-compression'],
      );
      const arrived = performance.now();
      const bytes = await bytesOf(incoming.body);
      this.silent.delete(call.path);
      const reply = interpret(
        incoming,
        (incoming.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString(),
      );
      // A gateway's own page carries the gateway's time.
      if (reply.result.ok && fieldAt(reply.result.value, 'kind')) this.clock.note(incoming.headers.date, arrived);
      if (reply.again === 'new-credential') this.credentials.forget(credential);
      return reply;
    } catch (error) {
      signal?.throwIfAborted();
      const late = timeout.signal.aborted;
      const problem = late ? new Error(`no answer within ${duration(patience)}`) : error;
      if (!this.answered && (late || isLasting(error)))
        throw unreachable(this.server, this.endpoint.contextName, this.proxy, problem);
      if (late) this.transportFor(credential).reset();
      if (late && call.path.includes('limit=')) this.silent.add(call.path);
      const unsent = errorCode(error) === 'EUNSENT' || describeError(error).includes('REFUSED_STREAM');
      return {
        result: { ok: false, failure: { code: 0, message: describeError(problem) } },
        again: late ? undefined : unsent ? 'unsent' : 'if-repeatable',
      };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    }
  }

  private async exchange(
    { method, path, accept, body }: Call,
    credential: Credential,
    signal: AbortSignal,
    compress: boolean,
  ): Promise<Incoming> {
    const headers = {
      accept: accept ?? 'application/json',
      'user-agent': `${FIELD_MANAGER}/v${packageJson.version} (${process.platform}/${process.arch})`,
      ...(compress ? { 'accept-encoding': 'gzip' } : {}),
      ...(body === undefined
        ? {}
        : { 'content-type': method === 'PATCH' ? 'application/json-patch+json' : 'application/json' }),
      ...(credential.authorization ? { authorization: credential.authorization } : {}),
      ...this.impersonation,
    };
    const started = performance.now();
    const log = (result: string): void =>
      this.options.log?.(`${method} ${this.server}${path} ${result} in ${Math.round(performance.now() - started)} ms`);
    const prefix = this.server.slice(this.endpoint.url.origin.length);
    try {
      const incoming = await this.transportFor(credential).send({
        method,
        path: prefix + path,
        headers,
        body: body === undefined ? undefined : encode(body),
        signal,
      });
      this.answered = true;

      log(String(incoming.status));
      return incoming;
    } catch (error) {
      log(`failed (${describeError(error)})`);
      throw error;
    }
  }

  /** A client certificate belongs to a connection, so a renewed one needs its own. */
  private transportFor({ cert, key }: Credential): Transport {
    const { url, cluster } = this.endpoint;
    const identity = cert?.toString() ?? '';
    const known = this.transports.get(identity);
    if (known) return known;
    const tls = { ca: this.credentials.authority, cert, key, rejectUnauthorized: !cluster['insecure-skip-tls-verify'] };
    const transport = new Transport({
      url,
      proxy: this.proxy,
      serverName: cluster['tls-server-name'] ?? undefined,
      tls,
    });
    this.transports.set(identity, transport);
    return transport;
  }

  private unauthorized(): CommandError {
    return new CommandError(
      `${this.server} refused the credentials of context ${this.endpoint.contextName} (401 Unauthorized)`,
      'Log in again, or renew the token or certificate in your kubeconfig.',
    );
  }
}

/** Over hundreds of small replies, plain events cost a fraction of what a stream's iterator does. */
function bytesOf(body: Readable): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    body.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
    body.on('end', () => resolve(Buffer.concat(chunks)));
    body.on('close', () => body.readableEnded || reject(new Error('the reply was cut short')));
  });
}

/** Escapes as Go does. The server's JSON patch `test` compares strings byte for byte, escapes included. */
const encode = (body: unknown): string =>
  JSON.stringify(body).replace(
    /[&<>\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

function interpret({ status, headers }: Incoming, text: string): Reply {
  if (status >= 200 && status < 300) {
    const value = parseJson(text);
    if (typeof value === 'object' && value !== null) return { result: { ok: true, value } };
    return {
      result: { ok: false, failure: { code: 0, message: 'the reply was cut short, or is not JSON' } },
      again: 'if-repeatable',
    };
  }
  const failure = failureOf(status, text);
  const pause = Number(headers['retry-after']) * 1000 || undefined;
  return { result: { ok: false, failure }, again: retryFor(failure), pause };
}

function retryFor(failure: Failure): Reply['again'] {
  // These are findings, whatever code admission chose. And each try at a dead webhook can take 30 s.
  if (isConversionFailure(failure) || isDenial(failure) || failure.message.includes('webhook "')) return undefined;
  if (failure.code === 401) return 'new-credential';
  if (failure.code === 429) return 'throttled';
  return failure.code >= 500 ? 'if-repeatable' : undefined;
}
