import type { Cluster } from '../../harness/cluster.ts';
import { configMap, deployment, HOLD, namespace } from '../../harness/objects.ts';
import { until } from '../../harness/processes.ts';
import { addNamespace, remove } from '../../harness/setup.ts';
import { User } from '../../harness/user.ts';
import { bulk, range } from '../bulk.ts';
import { measure, ours, ratio, row } from '../measure.ts';

export async function held(cluster: Cluster) {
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
    const user = new User(cluster);
    const [plugin] = await measure(1, ours(user, `ns ${name} --yes --stuck-after 0s --timeout 30m`, 0));
    first ??= plugin;
    row(`clearing ${size} held objects`, plugin, `${ratio(plugin, first)} the first`);
    const [after, fresh] = await measure(11, ...[user, new User(cluster)].map((each) => ours(each, 'ns default', 0)));
    row('  ns default, with the journal of that run', after, `${ratio(after, fresh)} the next`);
    row('  ns default, without a journal', fresh);
  }
}

export async function teardown(cluster: Cluster) {
  for (const size of [500, 5000]) {
    const name = `set-${size}`;
    const set = range(size).map((index) => configMap(name, `c${index}`));
    await addNamespace(cluster, name);
    await bulk(
      cluster,
      set.map((each) => ['POST', `/api/v1/namespaces/${name}/configmaps`, each]),
    );
    const file = cluster.write(`${name}.json`, set.map((each) => JSON.stringify(each)).join('\n'));
    const [plugin] = await measure(3, ours(new User(cluster), `delete -f ${file}`));
    row(`planning a teardown of ${size} objects`, plugin);
  }
}

/** 500 Terminating namespaces, each held by one ConfigMap. It stops the controllers, which would otherwise keep retrying. */
export async function addTerminatingNamespaces(cluster: Cluster) {
  const names = range(500).map((index) => `many-${index}`);
  const url = '/api/v1/namespaces';
  await bulk(
    cluster,
    names.map((name) => ['POST', url, namespace(name)]),
  );
  const finalizers = ['backup.quillfeather.io/cleanup'];
  await bulk(
    cluster,
    names.map((name) => ['POST', `${url}/${name}/configmaps`, configMap(name, 'c', finalizers)]),
  );
  const restart = await cluster.halt('kube-controller-manager');
  await bulk(
    cluster,
    names.map((name) => ['DELETE', `${url}/${name}`]),
  );
  restart('--kube-api-qps=2000', '--kube-api-burst=2000', '--leader-elect=false');
  const isHeld = async () =>
    (await cluster.kubectl('get', 'ns', '-o', 'json')).split('SomeFinalizersRemain').length > 500;
  await until('the namespace controller has seen all of them', isHeld, 600);
  await cluster.halt('kube-controller-manager');
  // As on a managed cluster, nothing then shows whether the controller manager runs.
  await cluster.kubectl('delete', 'lease', 'kube-controller-manager', '-n', 'kube-system');
}

export async function addIdleDeployments(cluster: Cluster) {
  const url = '/apis/apps/v1/namespaces/default/deployments';
  const status = { observedGeneration: 1 };
  await bulk(
    cluster,
    range(2000).map((index) => ['POST', url, deployment('default', `app-${index}`, 0)]),
  );
  await bulk(
    cluster,
    range(2000).map((index) => ['PATCH', `${url}/app-${index}/status`, { status }]),
  );
}

export async function namespaces(cluster: Cluster) {
  await addTerminatingNamespaces(cluster);
  const user = new User(cluster);
  const lines = ['diff', 'diff ns --all', 'scan'];
  const before = await measure(5, ...lines.map((line) => ours(user, `${line} --stuck-after=0s`)));
  for (const [index, line] of lines.entries()) row(`${line}, 500 Terminating namespaces`, before[index]);
  await addIdleDeployments(cluster);
  const [beside] = await measure(5, ours(user, 'scan --stuck-after=0s'));
  row('scan, the same beside 2,000 Deployments', beside, `${ratio(beside, before[2], 'cpu')} the CPU`);
}
