import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { hostOf, portOf } from './proxy.ts';

const CONNECT_TIMEOUT = 10_000;

export interface Route {
  readonly url: URL;
  readonly proxy?: URL;
  readonly serverName?: string;
  readonly tls: Pick<tls.ConnectionOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized'>;
}

/** A connection to the API server, through the proxy if there is one, with TLS set up. */
export async function openSocket(route: Route, protocols: readonly string[]): Promise<net.Socket> {
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT);
  const { url, proxy } = route;
  let socket: net.Socket | undefined;
  try {
    socket = proxy ? await tunnel(route, proxy, signal) : net.connect(portOf(url), hostOf(url));
    if (socket.connecting) await once(socket, 'connect', { signal });
    socket.setNoDelay(true).setKeepAlive(true, 30_000);
    if (url.protocol === 'http:') return socket;
    const name = route.serverName || hostOf(url);
    socket = tls.connect({
      ...trust(route),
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

/** As in Go: any certificate in the bundle is an anchor, and without a bundle the system's are. */
function trust({ tls: options }: Route): tls.ConnectionOptions {
  const ca =
    options.ca ??
    (options.rejectUnauthorized
      ? [...tls.getCACertificates('default'), ...tls.getCACertificates('system')]
      : undefined);
  return { ...options, ca, allowPartialTrustChain: true };
}

async function tunnel(route: Route, proxy: URL, signal: AbortSignal): Promise<net.Socket> {
  const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const { url } = route;
  if (proxy.protocol.startsWith('socks')) {
    const { SocksClient } = await import('socks');
    const { socket } = await SocksClient.createConnection({
      command: 'connect',
      proxy: { type: 5, host: hostOf(proxy), port: portOf(proxy), userId, password },
      destination: { host: hostOf(url), port: portOf(url) },
      timeout: CONNECT_TIMEOUT,
    });
    return socket;
  }
  const authority = `${url.hostname}:${portOf(url)}`;
  const login = userId
    ? { 'proxy-authorization': `Basic ${Buffer.from(`${userId}:${password ?? ''}`).toString('base64')}` }
    : {};
  const options = {
    method: 'CONNECT',
    host: hostOf(proxy),
    port: portOf(proxy),
    path: authority,
    headers: { host: authority, ...login },
    agent: false,
  };
  const servername = net.isIP(hostOf(proxy)) ? '' : hostOf(proxy);
  const request =
    proxy.protocol === 'https:' ? https.request({ ...trust(route), ...options, servername }) : http.request(options);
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
