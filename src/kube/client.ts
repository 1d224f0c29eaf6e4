import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import pLimit from 'p-limit';
import type { Dispatcher } from 'undici';
import packageJson from '../../package.json' with { type: 'json' };
import { isBudgetRefusal, isConversionFailure, isDenial, type Failure, type Result } from '../k8s/failure.ts';
import { FIELD_MANAGER, fieldAt, parseJson } from '../k8s/objects.ts';
import { duration } from '../text/words.ts';
import type { Api, Call } from './api.ts';
import { MAX_TIMER, ServerClock } from './clock.ts';
import type { PluginOptions } from './credential-plugin.ts';
import type { Credential } from './credential.ts';
import { Credentials } from './credentials.ts';
import { describeError, failureOf, isPermanent, unauthorized, unreachable } from './errors.ts';
import { impersonationHeaders } from './impersonation.ts';
import type { Endpoint } from './kubeconfig.ts';
import { openPool } from './transport.ts';

const MAX_IN_FLIGHT = 64;
const DEFAULT_TIMEOUT = 35_000;
const DEFAULT_LOGIN_TIMEOUT = 300_000;
/** The timeout for a list that has timed out before. */
const SHORT_TIMEOUT = 3000;
const ATTEMPTS = 4;
const THROTTLED_ATTEMPTS = 10;
const MAX_BACK_OFF = 2000;
/** A request fails if the server asks it to wait longer than this in total. */
const MAX_TOTAL_PAUSE = 60_000;

export interface ClientOptions {
  /** Milliseconds that one request may take, or 0 for no limit. The default is above a webhook's limit of 30 s. */
  readonly requestTimeout?: number;
  /** Milliseconds that a credential plugin may take. The default leaves time for a login in a browser. */
  readonly loginTimeout?: number;
  readonly stdinIsFree?: boolean;
  /** Wraps each run of a credential plugin, so that several clients can take turns. */
  readonly aroundLogin?: PluginOptions['aroundLogin'];
  readonly log?: (line: string) => void;
}

type Response = Dispatcher.ResponseData;

interface Reply {
  readonly result: Result<unknown>;
  readonly retry?: 'throttled' | 'unsent' | 'if-repeatable' | 'new-credential';
  readonly pause?: number;
}

/** Sends JSON requests to one API server, with a concurrency limit, timeouts and retries. */
export class Client implements Api {
  readonly clock = new ServerClock();
  readonly server: string;
  private readonly endpoint: Endpoint;
  private readonly options: ClientOptions;
  private readonly credentials: Credentials;
  private readonly impersonation: Record<string, string[]>;
  private readonly limit = pLimit(MAX_IN_FLIGHT);
  private readonly pools = new Map<string, Dispatcher>();
  /** Lists that timed out. A fix reads them many times, and must not wait for the full timeout each time. */
  private readonly timedOut = new Set<string>();
  private hasConnected = false;

  constructor(endpoint: Endpoint, options: ClientOptions) {
    this.endpoint = endpoint;
    this.options = options;
    this.server = endpoint.url.origin + endpoint.url.pathname.replace(/\/+$/, '');
    this.credentials = new Credentials(endpoint, {
      stdinIsFree: options.stdinIsFree ?? true,
      aroundLogin: options.aroundLogin,
      timeout: options.loginTimeout ?? DEFAULT_LOGIN_TIMEOUT,
    });
    this.impersonation = impersonationHeaders(endpoint.user);
  }

  logIn(signal: AbortSignal): Promise<unknown> {
    return this.credentials.current(signal);
  }

  /** Sends a request. `signal` cancels it, also while it waits in the queue. */
  call<T>(call: Call, signal?: AbortSignal): Promise<Result<T>> {
    // With --as, the user has chosen fewer permissions than the credentials have. Those must not be used.
    if (call.as && this.endpoint.user.as)
      return Promise.resolve({ ok: false, failure: { code: 403, message: 'this run already impersonates a user' } });
    return this.limit(async () => {
      let renewed = false;
      let paused = 0;
      for (let attempt = 1; ; attempt++) {
        const { result, retry, pause } = await this.attempt(call, signal);
        if (retry === 'new-credential') {
          if (renewed && (await this.serverAcceptsCredential(signal))) return result as Result<T>;
          if (renewed) throw unauthorized(this.server, this.endpoint);
          renewed = true;
          continue;
        }
        const allowed =
          retry === 'throttled' || retry === 'unsent' ? THROTTLED_ATTEMPTS : retry && call.repeatable ? ATTEMPTS : 1;
        const wait = retry === 'unsent' ? 0 : (pause ?? Math.min(50 * 2 ** attempt, MAX_BACK_OFF));
        paused += wait;
        if (attempt >= allowed || call.timeout || paused > MAX_TOTAL_PAUSE) return result as Result<T>;
        await sleep(wait * (1 + Math.random() / 4), undefined, { signal: signal ?? call.stop });
      }
    });
  }

  /** An aggregated API can answer 401 to credentials that the server itself accepts. */
  private async serverAcceptsCredential(signal: AbortSignal | undefined): Promise<boolean> {
    return (await this.attempt({ method: 'GET', path: '/api', repeatable: true }, signal)).result.ok;
  }

  /** Opens a long-lived response, such as a watch. The concurrency limit does not apply to it. */
  async stream(path: string, accept: string, signal: AbortSignal): Promise<Readable | undefined> {
    const call = { method: 'GET', path, accept, repeatable: true };
    const { statusCode, body } = await this.send(call, await this.credentials.current(), signal, false);
    if (statusCode === 200) return body;
    await body.dump();
    return undefined;
  }

  private async attempt(call: Call, signal: AbortSignal | undefined): Promise<Reply> {
    const credential = await this.credentials.current(signal ?? call.stop);
    (signal ?? call.stop)?.throwIfAborted();
    const longest = call.timeout ?? (this.timedOut.has(call.path) ? SHORT_TIMEOUT : MAX_TIMER);
    const timeout = Math.min((this.options.requestTimeout ?? DEFAULT_TIMEOUT) || Infinity, longest);
    const request = new AbortController();
    const cancel = (): void => request.abort();
    const timer = setTimeout(cancel, timeout);
    signal?.addEventListener('abort', cancel);
    let own: Dispatcher | undefined;
    try {
      own = call.onNewConnection ? this.open(credential) : undefined;
      const compress = !this.endpoint.cluster['disable-compression'];
      const { statusCode, headers, body } = await this.send(call, credential, request.signal, compress, own);
      const arrived = performance.now();
      const bytes = Buffer.from(await body.arrayBuffer());
      this.timedOut.delete(call.path);
      const text = (headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes).toString();
      if (call.isText && statusCode === 200) return { result: { ok: true, value: text } };
      const reply = interpret(statusCode, text, Number(headers['retry-after']));
      // Take the time only from a Kubernetes object. A gateway's own page has the gateway's time.
      if (reply.result.ok && fieldAt(reply.result.value, 'kind')) this.clock.note(String(headers.date), arrived);
      if (reply.retry === 'new-credential') this.credentials.forget(credential);
      return reply;
    } catch (error) {
      signal?.throwIfAborted();
      const isTimeout = request.signal.aborted;
      const problem = isTimeout ? new Error(`no answer within ${duration(timeout)}`) : error;
      if (!this.hasConnected && (isTimeout || isPermanent(error)))
        throw unreachable(this.server, this.endpoint, problem);
      const message = describeError(problem);
      const result = { ok: false, failure: { code: 0, message } } as const;
      if (!isTimeout) return { result, retry: /REFUSED_STREAM/.test(message) ? 'unsent' : 'if-repeatable' };
      if (call.timeout) return { result };
      // A timeout is the only sign that a VPN has dropped the connection, so the next request opens a new one.
      for (const pool of this.pools.values()) pool.close().catch(() => undefined);
      this.pools.clear();
      if (call.path.includes('limit=')) this.timedOut.add(call.path);
      return { result };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', cancel);
      own?.destroy().catch(() => undefined);
    }
  }

  private async send(
    call: Call,
    credential: Credential,
    signal: AbortSignal,
    gzip: boolean,
    own?: Dispatcher,
  ): Promise<Response> {
    const { method, path, accept = 'application/json' } = call;
    const body = call.body === undefined ? undefined : encode(call.body);
    const headers = {
      accept,
      'user-agent': `${FIELD_MANAGER}/v${packageJson.version} (${process.platform}/${process.arch})`,
      'accept-encoding': gzip ? 'gzip' : undefined,
      'content-type': body && (method === 'PATCH' ? 'application/json-patch+json' : 'application/json'),
      authorization: credential.authorization,
      ...this.impersonation,
      ...impersonationHeaders({ as: call.as }),
    };
    const started = performance.now();
    const log = (result: string): void =>
      this.options.log?.(`${method} ${this.server}${path} ${result} in ${Math.round(performance.now() - started)} ms`);
    const { origin } = this.endpoint.url;
    const target = { origin, path: this.server.slice(origin.length) + path, headersTimeout: 0, bodyTimeout: 0 };
    try {
      const response = await (own ?? this.poolFor(credential)).request({ ...target, method, headers, body, signal });
      this.hasConnected = true;
      log(String(response.statusCode));
      return response;
    } catch (error) {
      log(`failed (${describeError(error)})`);
      throw error;
    }
  }

  /** A client certificate belongs to a connection, so a renewed certificate needs a new pool. */
  private poolFor(credential: Credential): Dispatcher {
    const identity = credential.cert?.toString() ?? '';
    const pool = this.pools.get(identity) ?? this.open(credential);
    this.pools.set(identity, pool);
    return pool;
  }

  private open(credential: Credential): Dispatcher {
    // Over HTTP/2, undici joins repeated headers. The server would then read the groups a and b as one group, "a, b".
    const allowH2 = !process.env.DISABLE_HTTP2 && Object.values(this.impersonation).every(({ length }) => length < 2);
    return openPool(this.endpoint, credential, allowH2);
  }
}

/** Escapes as Go does. The server's JSON patch `test` compares strings byte for byte, escapes included. */
const encode = (body: unknown): string =>
  JSON.stringify(body).replace(
    /[&<>\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

function interpret(status: number, text: string, retryAfter: number): Reply {
  if (status < 200 || status >= 300) {
    const failure = failureOf(status, text);
    return { result: { ok: false, failure }, retry: retryFor(failure), pause: retryAfter * 1000 || undefined };
  }
  const value = parseJson(text);
  if (typeof value === 'object' && value !== null) return { result: { ok: true, value } };
  const failure = { code: 0, message: 'the reply is incomplete, or is not JSON' };
  return { result: { ok: false, failure }, retry: 'if-repeatable' };
}

function retryFor(failure: Failure): Reply['retry'] {
  // Do not retry an admission or conversion failure. The diagnosis reports it, and a webhook that is down can take 30 s.
  if (isConversionFailure(failure) || isDenial(failure) || failure.message.includes('webhook "')) return undefined;
  if (isBudgetRefusal(failure)) return undefined;
  if (failure.code === 401) return 'new-credential';
  if (failure.code === 429) return 'throttled';
  return failure.code >= 500 ? 'if-repeatable' : undefined;
}
