import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import type { Duplex } from 'node:stream';
import type { Cluster } from './cluster.ts';

/** Each way to the API server leaves from a loopback address of its own, so the audit log tells which was taken. */
export const SOURCES = {
  direct: '127.0.0.1',
  other: '127.0.0.2',
  http1: '127.0.0.3',
  plain: '127.0.0.4',
  proxy: '127.0.0.5',
  tlsProxy: '127.0.0.6',
  socks: '127.0.0.7',
} as const;

export type RouteName = keyof typeof SOURCES;

export const PREFIX = '/k8s/clusters/c-1';
/** As it is written in a URL. Every proxy here demands it. */
export const PROXY_LOGIN = 'me:p%40ss';
const BASIC = `Basic ${Buffer.from(decodeURIComponent(PROXY_LOGIN)).toString('base64')}`;

/** Gateways and proxies before one real API server. Whatever host is asked for, they connect only to that one. */
export class Routes {
  readonly ports = {} as Record<RouteName, number>;
  private readonly cluster: Cluster;
  private readonly servers: net.Server[] = [];
  private readonly sockets = new Set<net.Socket>();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  async start() {
    const { serving } = this.cluster;
    this.ports.direct = Number(new URL(this.cluster.server).port);
    const servers = {
      other: net.createServer((socket) => this.join(socket, 'other')),
      // As Rancher is: HTTP/1.1 only, and each cluster under a path.
      http1: https.createServer(serving, (request, response) =>
        request.url!.startsWith(`${PREFIX}/`)
          ? this.forward(request, response, 'http1', request.url!.slice(PREFIX.length))
          : response.writeHead(404).end(),
      ),
      plain: http.createServer((request, response) => this.forward(request, response, 'plain', request.url!)),
      proxy: this.proxy(http.createServer(), 'proxy'),
      tlsProxy: this.proxy(https.createServer(serving), 'tlsProxy'),
      socks: net.createServer((socket) => void this.socks(socket).catch(() => socket.destroy())),
    };
    for (const [name, server] of Object.entries(servers)) this.ports[name as RouteName] = await this.listen(server);
  }

  async listen(server: net.Server): Promise<number> {
    this.servers.push(server);
    server.on('connection', (socket) => this.sockets.add(socket.on('error', () => undefined)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return (server.address() as net.AddressInfo).port;
  }

  stop() {
    this.sockets.forEach((socket) => socket.destroy());
    this.servers.forEach((server) => server.close());
  }

  private join(client: Duplex, route: RouteName) {
    const upstream = net.connect({ host: '127.0.0.1', port: this.ports.direct, localAddress: SOURCES[route] });
    upstream.on('error', () => client.destroy());
    client.on('error', () => undefined).on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  }

  /** As `kubectl proxy` does, it logs in for a client that does not. A token sent in the clear would show. */
  private forward(request: http.IncomingMessage, response: http.ServerResponse, route: RouteName, path: string) {
    const headers = {
      authorization: `Bearer ${this.cluster.token('tenant')}`,
      ...request.headersDistinct,
      host: 'localhost',
    };
    const options = { method: request.method, headers, ca: this.cluster.authority.cert, localAddress: SOURCES[route] };
    const upstream = https.request(this.cluster.server + path, { ...options, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    request.pipe(upstream.on('error', () => response.destroy()));
  }

  /** As Squid is by default: it forwards plain requests, and tunnels only to a TLS port. */
  private proxy(server: http.Server, route: RouteName) {
    server.on('connect', (request, socket) => {
      if (request.headers['proxy-authorization'] !== BASIC) socket.end('HTTP/1.1 407 Log in\r\n\r\n');
      else if (!request.url!.endsWith(`:${this.ports.direct}`)) socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      else socket.write('HTTP/1.1 200 OK\r\n\r\n', () => this.join(socket, route));
    });
    return server.on('request', (request, response) => {
      const url = URL.parse(request.url!);
      if (!url || request.headers['proxy-authorization'] !== BASIC) response.writeHead(407).end();
      else this.forward(request, response, route, url.pathname + url.search);
    });
  }

  /** SOCKS 5 with a login. Each side waits for the other, so one read is one message. */
  private async socks(socket: net.Socket) {
    const next = async (): Promise<Buffer> => (await once(socket, 'data'))[0];
    await next();
    socket.write(Buffer.from([5, 2]));
    const login = await next();
    const [name, password] = [login.subarray(2, 2 + login[1]!), login.subarray(3 + login[1]!)];
    if (`${name}:${password}` !== decodeURIComponent(PROXY_LOGIN)) return void socket.end(Buffer.from([1, 1]));
    socket.write(Buffer.from([1, 0]));
    await next();
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    this.join(socket, 'socks');
  }
}
