import { BlockList, isIP } from 'node:net';
import { CommandError } from '../k8s/failure.ts';

export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

const portOf = (url: URL): number => Number(url.port) || (url.protocol === 'http:' ? 80 : 443);

/** Returns the proxy that kubectl would use: the kubeconfig's proxy-url, or else the proxy from the environment. */
export function chooseProxy(
  server: URL,
  configured: string | null | undefined,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  if (configured) return parseProxy(configured, 'proxy-url');
  const variable = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[variable] || env[variable.toLowerCase()];
  const exceptions = ['localhost', '127.0.0.0/8', '::1', ...(env.NO_PROXY || env.no_proxy || '').split(',')];
  if (!proxy || exceptions.some((entry) => matchesNoProxy(entry.trim().toLowerCase(), server))) return undefined;
  return parseProxy(proxy.includes('://') ? proxy : `http://${proxy}`, variable);
}

function parseProxy(address: string, source: string): URL {
  const url = URL.parse(address);
  if (url && !/%(?![\da-f]{2})/i.test(address) && ['http:', 'https:', 'socks5:', 'socks5h:'].includes(url.protocol))
    return url;
  throw new CommandError(
    `${source} is not an http, https or socks5 address`,
    'In a password, write % as %25, / as %2F and # as %23.',
  );
}

function matchesNoProxy(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const host = hostOf(server);
  const [, network = '', bits] = /^(.*)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) return inRange(host, network, Number(bits));
  const [, bracketed, plain, port] = isIP(entry)
    ? [entry, entry]
    : (/^(?:\[(.*)\]|([^:]*))(?::(\d*))?$/.exec(entry) ?? []);
  const name = bracketed ?? plain;
  if (!name || (port && Number(port) !== portOf(server))) return false;
  if (isIP(name)) return inRange(host, name, isIP(name) === 4 ? 32 : 128);
  const suffix = name.replace(/^\*\./, '.');
  return suffix.startsWith('.') ? host.endsWith(suffix) : host === suffix || host.endsWith(`.${suffix}`);
}

function inRange(host: string, network: string, bits: number): boolean {
  const family = isIP(network) === 4 ? 'ipv4' : 'ipv6';
  if (isIP(host) !== isIP(network) || bits > (family === 'ipv4' ? 32 : 128)) return false;
  const range = new BlockList();
  range.addSubnet(network, bits, family);
  return range.check(host, family);
}
