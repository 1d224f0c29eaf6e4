// `npm run bench`, or `npm run bench -- types held` for some benchmarks only. Each benchmark has a cluster of its own.
import { cpus, totalmem } from 'node:os';
import { VERSION } from '../harness/binaries.ts';
import { Cluster } from '../harness/cluster.ts';
import { User } from '../harness/user.ts';
import { held, namespaces, teardown } from './benchmarks/deletions.ts';
import { failing, largest, pods } from './benchmarks/pods.ts';
import { types } from './benchmarks/types.ts';
import { kubectl, measure, ours, ratio, row } from './measure.ts';

async function version(cluster: Cluster) {
  const user = new User(cluster);
  const [plugin, other] = await measure(21, ours(user, 'version', 0), kubectl(user, 'version --client'));
  row('version', plugin, `${ratio(plugin, other)} the next`);
  row('  kubectl version --client', other);
}

const BENCHMARKS: Record<string, (cluster: Cluster) => Promise<void>> = {
  version,
  types,
  namespaces,
  held,
  teardown,
  pods,
  failing,
  largest,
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
