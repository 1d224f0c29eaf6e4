// The process that owns the shared cluster. It starts the cluster when the first test file asks for it on the socket,
// and stops it when its standard input ends, which also happens if jest is killed.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { Cluster } from './cluster.ts';

const MOST_FILES = 50;

const socketPath = process.argv[2]!;
const cluster = new Cluster();
let started: Promise<unknown> | undefined;

const server = createServer(async (socket) => {
  socket.on('error', () => undefined);
  const reply = await (started ??= cluster.start({ files: MOST_FILES }))
    .then(() => cluster.share())
    .catch((error) => ({ error: error.message }));
  socket.end(JSON.stringify(reply));
});
await once(server.listen(socketPath), 'listening');
// If jest is gone, nobody reads this.
process.stdout.on('error', () => undefined).write('listening\n');

await new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  process.stdin.on('close', resolve).resume();
});
server.close();
await cluster.stop();
rmSync(path.dirname(socketPath), { recursive: true, force: true });
process.exit();
