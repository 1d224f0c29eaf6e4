import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { base64 } from './certificates.ts';
import type { Cluster } from './cluster.ts';

/** A live admission webhook on loopback. `decide` returns a reason to deny, a JSON patch, an HTTP status, or nothing. */
export async function admissionServer(
  cluster: Cluster,
  decide: (request: any) => string | object[] | number | undefined,
  code?: number,
) {
  const server = createServer(cluster.serving, async (incoming, outgoing) => {
    const { request, ...review } = (await json(incoming)) as any;
    const decision = decide(request);
    if (typeof decision === 'number') return void outgoing.writeHead(decision).end();
    const verdict =
      typeof decision === 'string'
        ? { allowed: false, status: { message: decision, code } }
        : { allowed: true, ...(decision && { patchType: 'JSONPatch', patch: base64(JSON.stringify(decision)) }) };
    outgoing
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ ...review, response: { uid: request.uid, ...verdict } }));
  });
  // Closing an idle connection can cross with the API server's next call, which then fails.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  server.on('connection', (socket) => socket.unref());
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/review`,
    caBundle: base64(cluster.authority.cert),
  };
}
