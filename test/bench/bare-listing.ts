import type { Cluster } from '../harness/cluster.ts';
import { faultProxy } from '../harness/fault-proxy.ts';
import { User } from '../harness/user.ts';
import type { Command } from './measure.ts';

interface List {
  path: string;
  accept: string;
}

/** A user whose requests go through a proxy. */
export function behind(cluster: Cluster, { url }: { url: string }): User {
  const user = new User(cluster);
  cluster.write(`${user.name}.kubeconfig`, JSON.stringify(cluster.config(user.name, url)));
  return user;
}

/** The lists that a command of the plugin asks for. */
export async function listsOf(cluster: Cluster, line: string): Promise<List[]> {
  const proxy = await faultProxy(cluster, () => undefined);
  await behind(cluster, proxy).run(line);
  proxy.close();
  return proxy.log
    .filter(({ path }) => /[?&]limit=/.test(path) && !path.includes('continue='))
    .map(({ path, headers }) => ({ path, accept: headers.accept! }));
}

let files = 0;

/** The script that only fetches and parses these lists. */
export const bareListing = (user: User, lists: List[]): Command => ({
  words: [
    process.execPath,
    `${import.meta.dirname}/bare-list.js`,
    user.cluster.write(`lists-${files++}.json`, JSON.stringify(lists)),
  ],
  user,
});
