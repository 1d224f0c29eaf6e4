import type { Cluster } from '../../harness/cluster.ts';
import { faultProxy } from '../../harness/fault-proxy.ts';
import { binding, crd } from '../../harness/objects.ts';
import { until } from '../../harness/processes.ts';
import { stuckRookCeph } from '../../harness/setup.ts';
import { User } from '../../harness/user.ts';
import { bareListing, behind, listsOf } from '../bare-listing.ts';
import { bulk, range } from '../bulk.ts';
import { kubectl, measure, ours, ratio, row, shell } from '../measure.ts';

const [DIFF, SCAN] = ['diff ns rook-ceph', 'scan --stuck-after=0s'];

/** Adds 300 custom types and a stuck namespace, and returns the names of all namespaced types. */
export async function addManyTypes(cluster: Cluster) {
  const url = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  await bulk(
    cluster,
    range(300).map((index) => ['POST', url, crd(`Part${index}x`, `group${index % 30}.example`)]),
  );
  await cluster.create(binding('fixer', 'cluster-admin', 'fixer'));
  await stuckRookCeph(cluster);
  const names = await until('every CRD is served', async () => {
    const listed = await cluster.kubectl('api-resources', '--verbs=list', '--namespaced', '-o', 'name');
    return listed.trim().split('\n').length > 300 && listed.trim().split('\n');
  });
  await measure(3, ours(new User(cluster), DIFF), ours(new User(cluster), SCAN));
  return names as string[];
}

export async function compareWithListing(cluster: Cluster) {
  const [ofDiff, ofScan] = [await listsOf(cluster, DIFF), await listsOf(cluster, SCAN)];
  const inventory = ofDiff.filter(({ path, accept }) => path.includes('/rook-ceph/') && accept.includes('Partial'));
  const far = await faultProxy(cluster, () => undefined, 50);
  const users = { loopback: new User(cluster), '50 ms': behind(cluster, far), throttled: new User(cluster, 'fixer') };
  for (const [where, user] of Object.entries(users)) {
    const [diff, same, least, scan, ofAll] = await measure(
      11,
      ours(user, DIFF),
      bareListing(user, ofDiff),
      bareListing(user, inventory),
      ours(user, SCAN),
      bareListing(user, ofScan),
    );
    row(`diff ns, ${inventory.length} types, ${where}`, diff);
    row('  bare listing of the same lists', same, `ours takes ${ratio(diff, same)} its time`);
    row('  bare listing of the namespace alone', least, `ours takes ${ratio(diff, least)} its time`);
    row(`scan, ${where}`, scan);
    row('  bare listing of the same lists', ofAll, `ours takes ${ratio(scan, ofAll)} its time`);
  }
  far.close();
}

export async function types(cluster: Cluster) {
  const names = await addManyTypes(cluster);
  await compareWithListing(cluster);
  const user = new User(cluster);
  const listing = 'kubectl api-resources --verbs=list --namespaced -o name';
  const [diff, joined] = await measure(5, ours(user, DIFF), kubectl(user, `get ${names.join()} -n rook-ceph`));
  row('one kubectl get, comma-joined', joined, `diff ns is ${ratio(joined, diff)} as fast`);
  const [xargs] = await measure(1, shell(user, `${listing} | xargs -n 1 kubectl get --ignore-not-found -n rook-ceph`));
  row('api-resources | xargs -n 1 kubectl get', xargs, `diff ns is ${ratio(xargs, diff)} as fast`);
}
