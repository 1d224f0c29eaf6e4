import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { hostOf, portOf } from './proxy.ts';
import { trust, type Identity } from './trust.ts';

const CONNECT_TIMEOUT = 10_000;
/** Node gives each of a name's addresses a quarter of a second, which a distant cluster behind a VPN can miss. */
const ADDRESS_TIMEOUT = 2500;

export interface Route {
  readonly url: URL;
  readonly proxy?: URL;
  readonly serverName?: string;
  readonly tls: Identity;
}

/** A connection to the API server, through the proxy if there is one, with TLS set up. */
export async function openSocket(route: Route, protocols: readonly string[]): Promise<net.Socket> {
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT);
  const { url, proxy } = route;
  // A plain request is handed to an HTTP proxy whole, so the connection is one to the proxy itself.
  if (proxy && isForwarded(route)) return openSocket({ url: proxy, tls: route.tls }, ['http/1.1']);
  let socket: net.Socket | undefined;
  try {
    socket = proxy
      ? await tunnel(route, proxy, signal)
      : net.connect({ host: hostOf(url), port: portOf(url), autoSelectFamilyAttemptTimeout: ADDRESS_TIMEOUT });
    if (socket.connecting) await once(socket, 'connect', { signal });
    socket.setNoDelay(true).setKeepAlive(true, 30_000);
    if (url.protocol === 'http:') return socket;
    const name = route.serverName || hostOf(url);
    socket = tls.connect({
      ...trust(route.tls),
      socket,
      host: name,
      servername: net.isIP(name) ? undefined : name,
      ALPNProtocols: [...protocols],
    });
    await once(socket, 'secureConnect', { signal });
    return socket;
  } catch (error) {
    socket?.destroy();
    throw signal.aborted
      ? Object.assign(new Error(`no connection within ${CONNECT_TIMEOUT / 1000}s`), { code: 'ETIMEDOUT' })
      : error;
  }
}

const isForwarded = ({ url, proxy }: Route): boolean =>
  url.protocol === 'http:' && proxy?.protocol.startsWith('http') === true;

/** How an HTTP/1.1 request names its target. Most proxies refuse to tunnel to a plain port. */
export function addressed(route: Route, path: string): { path: string; headers: http.OutgoingHttpHeaders } {
  const { url, proxy } = route;
  return proxy && isForwarded(route)
    ? { path: url.origin + path, headers: { host: url.host, ...proxyLogin(proxy) } }
    : { path, headers: { host: url.host } };
}

function proxyLogin({ username, password }: URL): http.OutgoingHttpHeaders {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  return username ? { 'proxy-authorization': `Basic ${login}` } : {};
}

async function tunnel(route: Route, proxy: URL, signal: AbortSignal): Promise<net.Socket> {
  const { url } = route;
  if (proxy.protocol.startsWith('socks')) {
    const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
    const { SocksClient } = await import('socks');
    const { socket } = await SocksClient.createConnection({
      command: 'connect',
      proxy: { type: 5, host: hostOf(proxy), port: portOf(proxy), userId, password },
      destination: { host: hostOf(url), port: portOf(url) },
      timeout: CONNECT_TIMEOUT,
    }).catch((error: Error) => {
      throw Object.assign(new Error(error.message), { code: 'EPROXY' });
    });
    return socket;
  }
  const authority = `${url.hostname}:${portOf(url)}`;
  const options = {
    method: 'CONNECT',
    host: hostOf(proxy),
    port: portOf(proxy),
    path: authority,
    headers: { host: authority, ...proxyLogin(proxy) },
    agent: false,
  };
  const servername = net.isIP(hostOf(proxy)) ? '' : hostOf(proxy);
  const request =
    proxy.protocol === 'https:'
      ? https.request({ ...trust(route.tls), ...options, servername })
      : http.request(options);
  const connected = once(request.end(), 'connect', { signal }).catch((error: unknown) => {
    request.on('error', () => undefined).destroy();
    throw error;
  });
  const [response, socket] = (await connected) as [http.IncomingMessage, net.Socket];
  if (response.statusCode === 200) return socket;
  socket.destroy();
  throw Object.assign(new Error(`the proxy answered ${response.statusCode ?? 0} ${response.statusMessage ?? ''}`), {
    code: 'EPROXY',
  });
}
