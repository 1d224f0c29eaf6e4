import { once } from 'node:events';
import { connect } from 'node:http2';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { Cluster } from '../harness/cluster.ts';

/** etcd accepts this many operations in one transaction. */
const TRANSACTION = 128;

export const range = (length: number, first = 0) => Array.from({ length }, (_, index) => first + index);

/** Sends many requests far faster than kubectl would. */
export async function bulk(cluster: Cluster, requests: [method: string, path: string, body?: object][]) {
  const session = connect(cluster.server, { ca: cluster.authority.cert });
  await pLimit(32).map(requests, async ([method, url, body = {}]) => {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const stream = session
      .request(
        { ':method': method, ':path': url, 'content-type': type, authorization: `Bearer ${cluster.token('setup')}` },
        { endStream: false },
      )
      .end(JSON.stringify(body));
    const [[headers], reply] = await Promise.all([once(stream, 'response'), text(stream)]);
    if (headers[':status'] >= 300) throw new Error(`${method} ${url}: ${reply}`);
  });
  session.close();
}

/** Writes objects straight into etcd. Through the API, 100,000 pods and their statuses would take a quarter of an hour. */
export async function store(cluster: Cluster, objects: any[]) {
  const encoded = (value: string) => Buffer.from(value).toString('base64');
  for (let at = 0; at < objects.length; at += TRANSACTION) {
    const success = objects.slice(at, at + TRANSACTION).map((object) => {
      const { kind, metadata } = object;
      const folder = kind === 'Node' ? 'minions' : `${kind.toLowerCase()}s/${metadata.namespace}`;
      const value = JSON.stringify({ ...object, metadata: { ...metadata, resourceVersion: undefined } });
      return { requestPut: { key: encoded(`/registry/${folder}/${metadata.name}`), value: encoded(value) } };
    });
    const reply = await fetch(`${cluster.etcd}/v3/kv/txn`, { method: 'POST', body: JSON.stringify({ success }) });
    const answer = await reply.text();
    if (!reply.ok) throw new Error(`etcd: ${answer}`);
  }
}
