// `npm run bench`, or `npm run bench -- types held` for some benchmarks only. Each benchmark has a cluster of its own.
import { statSync } from 'node:fs';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { cpus, totalmem } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { VERSION } from '../harness/binaries.ts';
import { Cluster } from '../harness/cluster.ts';
import { faultProxy } from '../harness/fault-proxy.ts';
import { binding, configMap, crd, HOLD, object, pod } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, stuckRookCeph, remove } from '../harness/setup.ts';
import { BINARY, User } from '../harness/user.ts';
import { measure, ratio, row } from './measure.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const withTools = ({ env }: User) => ({ ...env, PATH: `${env.PATH}${path.delimiter}${process.env.PATH}` });

/** Sends many requests far faster than kubectl would. */
async function bulk(cluster: Cluster, requests: [method: string, path: string, body?: object][]) {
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

async function ours(user: User, line: string, runs: number, exitCode: number) {
  const before = user.requests().length;
  const measured = await measure([BINARY, ...line.split(' ')], user.env, runs, [exitCode]);
  return { ...measured, requests: `${Math.round((user.requests().length - before) / runs)} requests` };
}

const BENCHMARKS: Record<string, (cluster: Cluster) => Promise<void>> = {
  async version(cluster) {
    const { env } = new User(cluster);
    const [kubectl, plugin] = [
      await measure([`${cluster.bin}/kubectl`, 'version', '--client'], env, 21),
      await measure([BINARY, 'version'], env, 21),
    ];
    row('kubectl version --client', kubectl);
    row('version', plugin, `${ratio(plugin, kubectl)} its time`);
  },

  async types(cluster) {
    await bulk(
      cluster,
      range(300).map((index) => [
        'POST',
        '/apis/apiextensions.k8s.io/v1/customresourcedefinitions',
        crd(`Part${index}x`, `group${index % 30}.example`),
      ]),
    );
    await cluster.create(binding('fixer', 'cluster-admin', 'fixer'));
    await stuckRookCeph(cluster);
    const listed = () =>
      cluster
        .kubectl('api-resources', '--verbs=list', '--namespaced', '-o', 'name')
        .then((names) => names.trim().split('\n'));
    const types = await until('every CRD is served', async () =>
      (await listed()).length > 300 ? listed() : undefined,
    );
    const far = await faultProxy(cluster, () => undefined, 50);
    const distant = new User(cluster);
    cluster.write(`${distant.name}.kubeconfig`, JSON.stringify(cluster.config(distant.name, far.url)));
    await ours(new User(cluster), 'diff ns rook-ceph', 3, 1);
    for (const [where, user] of [
      ['loopback', new User(cluster)],
      ['50 ms', distant],
      ['throttled', new User(cluster, 'fixer')],
    ] as const) {
      const plugin = await ours(user, 'diff ns rook-ceph', 7, 1);
      row(`diff ns, ${types.length} types, ${where}`, plugin, plugin.requests);
      const bare = await measure([process.execPath, `${import.meta.dirname}/bare-list.js`, 'rook-ceph'], user.env, 7);
      row('  a bare script that lists every type', bare, `ours takes ${ratio(plugin, bare)} its time`);
      const joined = await measure(
        [`${cluster.bin}/kubectl`, 'get', types.join(), '-n', 'rook-ceph'],
        user.env,
        where === '50 ms' ? 1 : 3,
      );
      row('  one kubectl get, comma-joined', joined, `ours is ${ratio(joined, plugin)} as fast`);
      if (where !== 'loopback') continue;
      const xargs = await measure(
        [
          'sh',
          '-c',
          'kubectl api-resources --verbs=list --namespaced -o name | xargs -n 1 kubectl get --ignore-not-found -n rook-ceph',
        ],
        withTools(user),
        1,
      );
      row('  api-resources | xargs -n 1 kubectl get', xargs, `ours is ${ratio(xargs, plugin)} as fast`);
    }
    far.close();
  },

  async held(cluster) {
    let first;
    for (const size of (process.env.BENCH_HELD ?? '5000,50000').split(',').map(Number)) {
      const name = `held-${size}`;
      const url = `/api/v1/namespaces/${name}/configmaps`;
      await addNamespace(cluster, name);
      await bulk(
        cluster,
        range(size).map((index) => ['POST', url, configMap(name, `c${index}`, [HOLD])]),
      );
      await bulk(
        cluster,
        range(size).map((index) => ['DELETE', `${url}/c${index}`]),
      );
      await remove(cluster, 'namespace', name);
      const plugin = await ours(new User(cluster), `ns ${name} --yes --stuck-after 0s --timeout 30m`, 1, 0);
      first ??= plugin;
      row(
        `clearing ${size} held objects`,
        plugin,
        plugin.requests,
        `${plugin.lines} lines`,
        `${ratio(plugin, first)} the first`,
      );
    }
  },

  async teardown(cluster) {
    for (const size of [500, 5000]) {
      const name = `set-${size}`;
      const set = range(size).map((index) => configMap(name, `c${index}`));
      await addNamespace(cluster, name);
      await bulk(
        cluster,
        set.map((each) => ['POST', `/api/v1/namespaces/${name}/configmaps`, each]),
      );
      const plugin = await ours(
        new User(cluster),
        `delete -f ${cluster.write(`${name}.json`, set.map((each) => JSON.stringify(each)).join('\n'))}`,
        3,
        1,
      );
      row(`planning a teardown of ${size} objects`, plugin, plugin.requests);
    }
  },

  async pods(cluster) {
    await Promise.all(range(20).map((index) => addNamespace(cluster, `team-${index}`)));
    await until('the accounts exist', async () => (await cluster.get('serviceaccounts', '-A')).items.length >= 24);
    // No kubelet reports for these nodes, so the controllers would soon evict everything.
    for (const name of ['kube-controller-manager', 'kube-scheduler']) await cluster.halt(name);
    const long = new Date(Date.now() - 3_600_000).toISOString().replace(/\.\d+/, '');
    const ready = (status: string) => ({ type: 'Ready', status, lastTransitionTime: long });
    await bulk(
      cluster,
      range(200).map((index) => [
        'POST',
        '/api/v1/nodes',
        object('v1', 'Node', undefined, `node-${index}`, [], { status: { conditions: [ready('True')] } }),
      ]),
    );
    const url = (index: number) => `/api/v1/namespaces/team-${index % 20}/pods`;
    await bulk(
      cluster,
      range(10_000).map((index) => [
        'POST',
        url(index),
        pod(`team-${index % 20}`, `pod-${index}`, { nodeName: `node-${index % 200}` }),
      ]),
    );
    const status = (isWell: boolean) => ({
      phase: isWell ? 'Running' : 'Pending',
      conditions: [ready(isWell ? 'True' : 'False')],
      containerStatuses: [
        {
          name: 'main',
          image: 'x',
          imageID: '',
          ready: isWell,
          restartCount: 0,
          state: isWell
            ? { running: { startedAt: long } }
            : { waiting: { reason: 'ImagePullBackOff', message: 'Back-off pulling image' } },
        },
      ],
    });
    await bulk(
      cluster,
      range(10_000).map((index) => ['PATCH', `${url(index)}/pod-${index}/status`, { status: status(index % 19 > 0) }]),
    );
    const user = new User(cluster);
    const kubectl = await measure(
      [`${cluster.bin}/kubectl`, 'get', 'pods,events,nodes', '-A', '-o', 'json'],
      user.env,
      3,
    );
    row('kubectl get pods,events,nodes -A -o json', kubectl);
    for (const line of ['pods -A', 'scan', 'node node-0']) {
      if (line.startsWith('node')) await cluster.kubectl('cordon', 'node-0');
      const plugin = await ours(user, `${line} --stuck-after 0s`, 3, 1);
      row(`${line}, 10,000 pods on 200 nodes`, plugin, plugin.requests, `${ratio(plugin, kubectl)} its time`);
    }
    const [saved, printed] = [cluster.path('dump.json.gz'), cluster.path('get.yaml')];
    const saving = await ours(user, `dump ${saved}`, 3, 0);
    row('dump of that cluster', saving, saving.requests);
    await measure(['sh', '-c', `kubectl get pods,events,nodes -A -o yaml > ${printed}`], withTools(user), 1);
    for (const file of [saved, printed])
      row(
        `--from ${path.basename(file)}`,
        await ours(user, `--from ${file} --stuck-after 0s`, 3, 1),
        `${statSync(file).size >> 10} KiB`,
      );
  },
};

console.log(`Kubernetes ${VERSION}; ${cpus().length} x ${cpus()[0]?.model}; ${Math.round(totalmem() / 2 ** 30)} GiB`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)) {
  const benchmark = BENCHMARKS[name];
  if (!benchmark) throw new Error(`there is no benchmark "${name}"; there are ${Object.keys(BENCHMARKS).join(', ')}`);
  const cluster = new Cluster();
  try {
    await benchmark(await cluster.start());
  } finally {
    await cluster.stop();
  }
}
