// The client against a small HTTP/2 server, for behaviour of undici that a real API server does not show.
import { once } from 'node:events';
import { constants, createSecureServer, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import { devNull } from 'node:os';
import { text } from 'node:stream/consumers';
import { afterEach, expect, test } from '@jest/globals';
import { Client } from '../../src/kube/client.ts';
import { chooseEndpoint } from '../../src/kube/kubeconfig.ts';
import { issue } from '../harness/certificates.ts';

const serving = issue('server', issue('authority'));
const closers: (() => void)[] = [];
afterEach(() => closers.splice(0).forEach((close) => close()));

async function serve(handle: (stream: ServerHttp2Stream, count: number) => void) {
  const sockets: Socket[] = [];
  const bodies: string[] = [];
  const server = createSecureServer(serving).on('connection', (socket) => sockets.push(socket));
  server.on('stream', async (stream) => {
    stream.on('error', () => undefined);
    handle(stream, bodies.push(await text(stream.iterator({ destroyOnReturn: false }))));
  });
  closers.push(
    () => server.close(),
    () => sockets.forEach((socket) => socket.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const flags = { kubeconfig: devNull, server: address, token: 'a', 'insecure-skip-tls-verify': true };
  return { client: new Client(chooseEndpoint(flags), { requestTimeout: 10_000 }), sockets, bodies };
}

function answer(stream: ServerHttp2Stream) {
  stream.respond({ ':status': 200 });
  stream.end('{}');
}

const read = { method: 'GET', path: '/a', repeatable: true };
const write = (method: string) => ({ method, path: '/a', body: { dryRun: ['All'] }, repeatable: false });

test.each([read, write('PATCH'), write('DELETE')])(
  '40 parallel $method requests share one connection',
  async (call) => {
    // The server answers only when it has all 40, so a client that sends them in turn times out.
    const waiting: ServerHttp2Stream[] = [];
    const { client, sockets } = await serve((stream) => waiting.push(stream) === 40 && waiting.forEach(answer));
    const results = await Promise.all(Array.from({ length: 40 }, () => client.call(call)));
    expect([results.filter(({ ok }) => ok).length, sockets.length]).toEqual([40, 1]);
  },
);

test('a call on a new connection opens one and closes it, and leaves the shared connection open', async () => {
  const ports: (number | undefined)[] = [];
  const { client, sockets } = await serve((stream) => {
    ports.push(stream.session!.socket.remotePort);
    answer(stream);
  });
  for (const onNewConnection of [false, true, true, false])
    expect((await client.call({ ...read, onNewConnection })).ok).toBe(true);
  expect(ports.map((port) => ports.indexOf(port))).toEqual([0, 1, 2, 0]);
  await Promise.all(sockets.slice(1).map(async (socket) => socket.closed || (await once(socket, 'close'))));
  expect(sockets.map(({ closed }) => closed)).toEqual([false, true, true]);
});

test('a DELETE keeps its body, which has the preconditions and dryRun', async () => {
  const { client, bodies } = await serve(answer);
  await client.call(write('DELETE'));
  expect(bodies).toEqual(['{"dryRun":["All"]}']);
});

test.each<[string, (stream: ServerHttp2Stream) => void]>([
  ['resets the stream', (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR)],
  ['closes the stream without a reply', (stream) => stream.close()],
  ['closes the connection', (stream) => stream.session!.destroy()],
])('a write is not sent again when the server %s', async (_title, fail) => {
  for (const method of ['PATCH', 'PUT', 'POST', 'DELETE']) {
    const { client, bodies } = await serve((stream, count) => (count === 2 ? fail(stream) : answer(stream)));
    await client.call(read);
    expect([method, (await client.call(write(method))).ok, bodies.length]).toEqual([method, false, 2]);
    expect((await client.call(read)).ok).toBe(true);
  }
});

test('a write is sent again when the server refuses its stream, because the server did not process it', async () => {
  const refuse = (stream: ServerHttp2Stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM);
  const { client, bodies } = await serve((stream, count) => (count < 4 ? refuse(stream) : answer(stream)));
  expect([(await client.call(write('PATCH'))).ok, bodies.length]).toEqual([true, 4]);
});

test('writes succeed, once each, while the server asks for a new connection after each request', async () => {
  const { client, bodies } = await serve((stream) => {
    stream.session!.goaway(0, stream.id);
    answer(stream);
  });
  for (let round = 0; round < 5; round++) expect((await client.call(write('PATCH'))).ok).toBe(true);
  expect(bodies).toHaveLength(5);
});
