import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import type net from 'node:net';
import type { Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import { addressed, openSocket, type Route } from './sockets.ts';

export interface Outgoing {
  readonly method: string;
  readonly path: string;
  readonly headers: http.OutgoingHttpHeaders;
  readonly body?: string;
  readonly signal: AbortSignal;
}

export interface Incoming {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly body: Readable;
}

/** Wide enough that a large page does not wait for acknowledgements on a distant link. */
const FLOW_WINDOW = 32 * 1024 * 1024;

/** The one pool of connections: a shared HTTP/2 session, or kept-alive HTTP/1.1 sockets where the server has no HTTP/2. */
export class Transport {
  private readonly route: Route;
  private link?: Promise<http2.ClientHttp2Session | http.Agent>;

  constructor(route: Route) {
    this.route = route;
  }

  async send(outgoing: Outgoing): Promise<Incoming> {
    const opening = (this.link ??= this.open());
    const drop = (): void => {
      if (this.link === opening) this.link = undefined;
    };
    const link = await opening.catch((error: unknown) => {
      drop();
      throw error;
    });
    if (link instanceof http.Agent) return this.overHttp1(link, outgoing);
    if (!link.closed && !link.destroyed) return overHttp2(link, outgoing);
    drop();
    throw Object.assign(new Error('the server closed the connection'), { code: 'EUNSENT' });
  }

  /** Makes the next request connect anew. A connection that a VPN has dropped gives no other sign. */
  reset(): void {
    void this.link?.then(
      (link) => {
        if (!(link instanceof http.Agent)) link.close();
      },
      () => undefined,
    );
    this.link = undefined;
  }

  private async open(): Promise<http2.ClientHttp2Session | http.Agent> {
    const first = await openSocket(this.route, process.env.DISABLE_HTTP2 ? ['http/1.1'] : ['h2', 'http/1.1']);
    if ((first as TLSSocket).alpnProtocol !== 'h2') return this.agent(first);
    const session = http2.connect(this.route.url.origin, {
      createConnection: () => first,
      settings: { initialWindowSize: FLOW_WINDOW },
      maxSessionMemory: 256,
    });
    // Each stream reports the session's error as its own.
    session.on('error', () => undefined).on('goaway', () => session.close());
    session.once('connect', () => session.destroyed || session.setLocalWindowSize(FLOW_WINDOW));
    return session;
  }

  private agent(first: net.Socket): http.Agent {
    const spare = [first];
    const agent = new http.Agent({ keepAlive: true });
    agent.createConnection = (_options, done): net.Socket | undefined => {
      const ready = spare.pop();
      if (ready) return ready;
      openSocket(this.route, ['http/1.1']).then(
        (socket) => done?.(null, socket),
        (error: Error) => done?.(error, first),
      );
      return undefined;
    };
    return agent;
  }

  private async overHttp1(agent: http.Agent, { method, path, headers, body, signal }: Outgoing): Promise<Incoming> {
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    const target = addressed(this.route, path);
    const request = http.request({
      agent,
      method,
      path: target.path,
      signal,
      headers: { ...headers, ...length, ...target.headers },
    });
    request.on('error', () => undefined).end(body);
    const [response] = (await once(request, 'response')) as [http.IncomingMessage];
    return { status: response.statusCode ?? 0, headers: response.headers, body: response };
  }
}

function overHttp2(
  session: http2.ClientHttp2Session,
  { method, path, headers, body, signal }: Outgoing,
): Promise<Incoming> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let isAnswered = false;
    // Node would end a DELETE before its body, and the body holds its preconditions and its dryRun.
    const stream = session.request({ ...headers, ':method': method, ':path': path }, { endStream: body === undefined });
    const cancel = (): void => void stream.destroy(new Error('the request was given up'));
    signal.addEventListener('abort', cancel);
    stream.on('error', reject).on('close', () => {
      signal.removeEventListener('abort', cancel);
      if (!isAnswered) reject(new Error('the server closed the stream'));
    });
    stream.on('response', (reply) => {
      isAnswered = true;
      resolve({ status: reply[':status'] ?? 0, headers: reply, body: stream });
    });
    if (body !== undefined) stream.end(body);
  });
}
