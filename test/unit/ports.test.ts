import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, test } from '@jest/globals';
import { reservePort } from '../harness/ports.ts';
import { must } from '../harness/processes.ts';

const several = (count: number) => Promise.all(Array.from({ length: count }, reservePort));

async function listening(port: number) {
  const server = createServer().unref();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}

test('a reserved port is given to no other caller, in this process or another', async () => {
  const ours = await several(20);
  const script = `const { reservePort } = await import(${JSON.stringify(new URL('../harness/ports.ts', import.meta.url))});
    console.log(JSON.stringify(await Promise.all(Array.from({ length: 20 }, reservePort))));`;
  const theirs = JSON.parse(await must([process.execPath, '--input-type=module', '--eval', script]));
  expect(new Set([...ours, ...theirs]).size).toBe(40);
});

test('a reserved port can be listened on, and again after a restart', async () => {
  const port = await reservePort();
  for (const round of [1, 2]) {
    const server = await listening(port);
    expect([round, (server.address() as AddressInfo).port]).toEqual([round, port]);
    await once(server.close(), 'close');
  }
});
