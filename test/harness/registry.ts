// A registry on loopback with the node's one image, for the user `user` with the password `password`.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const [folder, port] = process.argv.slice(2);
const blobs = new Map<string, Buffer>();

function store(mediaType: string, bytes: Buffer) {
  const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  blobs.set(digest, bytes);
  return { mediaType: `application/vnd.oci.image.${mediaType}`, digest, size: bytes.length };
}

const config = store('config.v1+json', readFileSync(`${folder}/config.json`));
const layers = [store('layer.v1.tar', readFileSync(`${folder}/layer.tar`))];
const manifest = store('manifest.v1+json', Buffer.from(JSON.stringify({ schemaVersion: 2, config, layers })));

createServer(({ url = '', headers }, response) => {
  if (headers.authorization !== `Basic ${btoa('user:password')}`)
    return void response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
  const digest = url.includes('/manifests/') ? manifest.digest : url.split('/').at(-1)!;
  const bytes = blobs.get(digest) ?? Buffer.alloc(0);
  response
    .writeHead(200, {
      'content-type': manifest.mediaType,
      'content-length': bytes.length,
      'docker-content-digest': digest,
    })
    .end(bytes);
}).listen(Number(port), '127.0.0.1');
