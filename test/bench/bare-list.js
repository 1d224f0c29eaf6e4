// The floor: discovery, then every namespaced type's metadata, 64 at a time, and nothing else.
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import process from 'node:process';
import { json } from 'node:stream/consumers';

const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const session = connect(clusters[0].cluster.server, { ca: readFileSync(clusters[0].cluster['certificate-authority']) });
const get = (path, accept) =>
  json(session.request({ ':path': path, accept, authorization: `Bearer ${users[0].user.token}` }));

const indexes = await Promise.all(
  ['/api', '/apis'].map((path) => get(path, 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList')),
);
const paths = indexes
  .flatMap(({ items }) => items)
  .flatMap(({ metadata: { name }, versions: [{ version, resources }] }) =>
    resources
      .filter(({ scope, verbs }) => scope === 'Namespaced' && verbs.includes('list'))
      .map(({ resource }) => `${name ? `/apis/${name}` : '/api'}/${version}/namespaces/${process.argv[2]}/${resource}`),
  );
const worker = async () => {
  while (paths.length > 0) await get(paths.pop(), 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1');
};
await Promise.all(Array.from({ length: 64 }, worker));
session.close();
