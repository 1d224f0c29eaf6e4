import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';

const LINUX_RANGE = '/proc/sys/net/ipv4/ip_local_port_range';
const CANDIDATES = 2000;

/** From here up, the kernel gives ports to outgoing connections and to servers that ask for any port. */
const FIRST_AUTOMATIC = existsSync(LINUX_RANGE) ? parseInt(readFileSync(LINUX_RANGE, 'utf8')) : 49152;

/** The floor keeps clear of the kubelet's ports on a machine whose automatic range starts low. */
const TOP = Math.max(FIRST_AUTOMATIC, 14_000);

async function claim(port: number): Promise<boolean> {
  const marker = createSocket('udp4').unref();
  try {
    await once(marker.bind(port, '127.0.0.1'), 'listening');
    const probe = createServer();
    await once(probe.listen(port, '127.0.0.1'), 'listening');
    await once(probe.close(), 'close');
    return true;
  } catch (error) {
    marker.close();
    // Windows answers EACCES for a port that the system has reserved.
    if (['EADDRINUSE', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}

/**
 * A TCP port on loopback for a program that starts later or restarts, or for an address that must stay closed.
 *
 * A port got by listening on 0 and closing can go to a neighbouring test meanwhile. This one lies below the kernel's
 * automatic range, and holding the UDP port of the same number keeps other test processes off it until this one ends.
 */
export async function reservePort(): Promise<number> {
  for (let port = TOP - CANDIDATES; port < TOP; port++) if (await claim(port)) return port;
  throw new Error(`no free port from ${TOP - CANDIDATES} to ${TOP - 1}`);
}
