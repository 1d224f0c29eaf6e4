import { once } from 'node:events';
import http2 from 'node:http2';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from './cluster.ts';

export interface Seen {
  method: string;
  path: string;
  headers: http2.IncomingHttpHeaders;
  /** A request that changes something. */
  isWrite: boolean;
}

export type Fault =
  | { status: number; body?: string; headers?: Record<string, string> }
  /** `lose`: the server gets the request, and its reply never arrives. */
  | 'reset'
  | 'goaway'
  | 'truncate'
  | 'hang'
  | 'lose'
  | 'hang-up';

/** Stands between the binary and the real API server, on loopback. `decide` may also act on the cluster first. */
export async function faultProxy(
  cluster: Cluster,
  decide: (request: Seen) => Fault | void | Promise<Fault | void>,
  roundTrip = 0,
) {
  const connect = () => {
    const session = http2.connect(cluster.server, {
      ca: cluster.authority.cert,
      settings: { initialWindowSize: 2 ** 24 },
      maxSessionMemory: 512,
    });
    return session.on('error', () => undefined).once('connect', () => session.setLocalWindowSize(2 ** 26));
  };
  let upstream = connect();
  await once(upstream, 'connect');
  const sessions = new Set<http2.ServerHttp2Session>();
  const log: Seen[] = [];
  const load = { now: 0, peak: 0 };
  const server = http2.createSecureServer({ ...cluster.serving, maxSessionMemory: 512 });
  server.on('session', (session) => sessions.add(session.on('error', () => undefined)));
  server.on('stream', (stream: http2.ServerHttp2Stream, headers) => {
    stream.on('error', () => undefined);
    serve(stream, headers).catch(() => stream.destroy());
  });

  async function serve(stream: http2.ServerHttp2Stream, headers: http2.IncomingHttpHeaders) {
    const [method, path] = [headers[':method']!, headers[':path']!];
    const seen = { method, path, headers, isWrite: method !== 'GET' && !path.includes('dryRun') };
    log.push(seen);
    const counts = Number(!path.includes('watch=true'));
    load.peak = Math.max(load.peak, (load.now += counts));
    let isOpen = true;
    const finish = () => void (isOpen && ((load.now -= counts), (isOpen = false)));
    stream.on('close', finish);
    const body = await buffer(stream.iterator({ destroyOnReturn: false }));
    if (roundTrip) await sleep(roundTrip);
    const fault = await decide(seen);
    if (fault === 'hang') return;
    if (fault === 'reset') return stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR);
    if (fault === 'hang-up') return stream.session?.destroy();
    if (fault === 'goaway') stream.session?.goaway();
    if (typeof fault === 'object') {
      stream.respond({ ':status': fault.status, ...fault.headers });
      return void stream.end(fault.body ?? '');
    }
    const forwarded = { ...headers, ':authority': new URL(cluster.server).host };
    // The API server closes a connection that has been idle for 90 seconds.
    if (upstream.closed || upstream.destroyed) upstream = connect();
    const request = upstream.request(forwarded, { endStream: body.length === 0 }).on('error', () => stream.destroy());
    if (body.length > 0) request.end(body);
    const [reply] = await once(request, 'response');
    if (fault === 'lose') return stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR);
    stream.on('close', () => request.close());
    stream.respond({ ...reply, 'content-length': undefined });
    if (fault !== 'truncate') return void request.on('end', finish).pipe(stream);
    const whole = await buffer(request);
    stream.end(whole.subarray(0, whole.length >> 1));
  }

  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    for (const session of [...sessions, upstream]) session.destroy();
    server.close();
  };
  return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, log, load, close };
}
