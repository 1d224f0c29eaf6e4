// Discovery, then the lists that a file names, in pages and 64 at a time. It parses each reply, and does nothing else.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import process from 'node:process';
import { json } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { once } from 'node:events';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const session = connect(clusters[0].cluster.server, { ca: readFileSync(clusters[0].cluster['certificate-authority']) });

async function get(path, accept) {
  const authorization = `Bearer ${users[0].user.token}`;
  const stream = session.request({ ':path': path, accept, 'accept-encoding': 'gzip', authorization });
  const [headers] = await once(stream, 'response');
  if (headers[':status'] !== 200) throw new Error(`${path}: status ${headers[':status']}`);
  return json(headers['content-encoding'] ? stream.pipe(createGunzip()) : stream);
}

await Promise.all(
  ['/api', '/apis'].map((path) => get(path, 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList')),
);
const lists = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const worker = async () => {
  for (let list; (list = lists.shift());) {
    let page = await get(list.path, list.accept);
    while (page.metadata.continue) page = await get(`${list.path}&continue=${page.metadata.continue}`, list.accept);
  }
};
await Promise.all(Array.from({ length: 64 }, worker));
session.close();
