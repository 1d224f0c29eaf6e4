import { statSync } from 'node:fs';
import type { Cluster } from '../../harness/cluster.ts';
import { User } from '../../harness/user.ts';
import { kubectl, measure, ours, ratio, row, shell } from '../measure.ts';
import { workloadCopier } from '../workloads.ts';

/** Ten pods for each Deployment, and 50 for each node. One Deployment in 19 fails. */
export const ofSize = (pods: number) => ({
  deployments: pods / 10,
  replicas: 10,
  nodes: pods / 50,
  isFailing: (index: number) => index % 19 === 0,
});

async function scanAndDump(user: User, size: string) {
  const file = user.cluster.path('dump.json.gz');
  const [dump] = await measure(1, ours(user, `dump ${file}`, 0));
  const [scan, offline] = await measure(3, ours(user, 'scan'), ours(user, `--from ${file}`));
  row(`scan, ${size}`, scan);
  row('  dump', dump, `${statSync(file).size >> 10} KiB`);
  row('  --from, that dump', offline, `${ratio(offline, scan)} the scan`);
  return scan;
}

export async function pods(cluster: Cluster) {
  const add = await workloadCopier(cluster);
  await add(ofSize(10_000));
  const user = new User(cluster);
  for (const [name, state, exitCode] of [
    ['app-0', 'failing', 1],
    ['app-20', 'ready', 0],
  ] as const) {
    const target = `deploy/${name} -n team-0`;
    const [plugin, described] = await measure(11, ours(user, target, exitCode), kubectl(user, `describe ${target}`));
    row(`deploy/NAME, ${state}, beside 10,000 pods`, plugin, `${ratio(plugin, described)} the next`);
    row('  kubectl describe', described);
  }
  const printed = cluster.path('get.yaml');
  const [all, listing] = await measure(3, ours(user, 'pods -A'), kubectl(user, 'get pods,events,nodes -A -o json'));
  row('pods -A, 10,000 pods on 200 nodes', all, `${ratio(all, listing)} the next`);
  row('  kubectl get pods,events,nodes -A -o json', listing);
  await measure(1, shell(user, `kubectl get pods,events,nodes -A -o yaml > ${printed}`));
  const [offline] = await measure(3, ours(user, `--from ${printed}`));
  row('  --from, the same in YAML', offline, `${statSync(printed).size >> 20} MiB`);
  await cluster.kubectl('cordon', 'node-0');
  row('node NAME, cordoned', (await measure(3, ours(user, 'node node-0 --stuck-after=0s')))[0]);
}

export async function largest(cluster: Cluster) {
  const add = await workloadCopier(cluster);
  await add(ofSize(10_000));
  const small = await scanAndDump(new User(cluster), '10,000 pods on 200 nodes');
  await add(ofSize(90_000));
  const large = await scanAndDump(new User(cluster), '100,000 pods on 2,000 nodes');
  console.log(`Ten times the pods take ${ratio(large, small)} the time.`);
}

export async function failing(cluster: Cluster) {
  const add = await workloadCopier(cluster);
  const user = new User(cluster);
  const lines = ['scan', 'pods -A'];
  await add({ deployments: 300, replicas: 1, nodes: 200, isFailing: () => true });
  const few = await measure(5, ...lines.map((line) => ours(user, line)));
  await add({ deployments: 2700, replicas: 1, isFailing: () => true });
  const many = await measure(5, ...lines.map((line) => ours(user, line)));
  for (const [index, line] of lines.entries()) {
    row(`${line}, 300 failing workloads`, few[index]);
    row(`${line}, 3,000 failing workloads`, many[index], `${ratio(many[index], few[index], 'cpu')} the CPU`);
  }
}
