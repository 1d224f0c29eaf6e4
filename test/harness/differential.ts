import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Cluster } from './cluster.ts';
import { GO_ENV, start, until, type Finished } from './processes.ts';
import { SOURCES } from './routes.ts';
import { BINARY } from './user.ts';

export interface Setup {
  /** By path from the home folder. An object is written as JSON. */
  files?: Record<string, string | Buffer | object>;
  /** Programs, likewise. */
  scripts?: Record<string, string>;
  env?: NodeJS.ProcessEnv;
  flags?: string[];
  /** What to put before the command. */
  wrapper?: string[];
}

let homes = 0;

/** A home folder with the setup's files, in which kubectl and the plugin can be run. */
export function homeWith(cluster: Cluster, { files = {}, scripts = {}, env, flags = [], wrapper = [] }: Setup) {
  const home = cluster.path(`home-${++homes}`);
  mkdirSync(home);
  for (const [name, content] of Object.entries({ ...files, ...scripts })) {
    const file = path.join(home, name);
    mkdirSync(path.dirname(file), { recursive: true });
    const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    writeFileSync(file, bytes, { mode: name in scripts ? 0o700 : 0o600 });
  }
  const PATH = [path.dirname(BINARY), cluster.bin, path.join(home, 'bin'), '/usr/bin', '/bin'].join(path.delimiter);
  const variables = {
    PATH,
    HOME: home,
    KUBECACHEDIR: cluster.path('cache'),
    UNSTICK_DEBUG: '1',
    ...GO_ENV,
    ...env,
  };
  const kubectl = (...words: string[]): Promise<Finished> =>
    start([...wrapper, path.join(cluster.bin, 'kubectl'), ...words, ...flags], { cwd: home, env: variables }).finished;
  return { home, variables, kubectl };
}

/** Has kubectl and the plugin each read an object that does not exist, and tells from the audit log who arrived, and how. */
export async function arrivals(cluster: Cluster, setup: Setup) {
  const { home, kubectl } = homeWith(cluster, setup);
  const attempt = async (who: string, ...words: string[]) => {
    const name = `${path.basename(home)}-${who}`;
    const finished = await kubectl(...words, 'configmap', name);
    const find = () => cluster.audit().find(({ objectRef }) => objectRef?.name === name);
    // The log is written after the reply, so wait for it when the output shows that one came.
    const event = (finished.stdout + finished.stderr).includes(name) ? await until(name, find, 3).catch(find) : find();
    // With discovery in its cache, kubectl gets as far as this request even when nobody has logged in.
    if (!event?.user.groups?.includes('system:authenticated')) return { ...finished, arrival: undefined };
    const { user, impersonatedUser, sourceIPs, objectRef } = event;
    const via = Object.entries(SOURCES).find(([, address]) => address === sourceIPs.at(-1))?.[0];
    return { ...finished, arrival: { user: user.username, as: impersonatedUser, via, namespace: objectRef.namespace } };
  };
  return { kubectl: await attempt('kubectl', 'get'), plugin: await attempt('plugin', 'unstick') };
}
