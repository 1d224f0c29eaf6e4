import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { existsSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { CommandError } from '../k8s/failure.ts';
import { nearName } from '../text/near-name.ts';
import { checkPluginEntry } from './credential-plugin.ts';
import { loadKubeconfig, type ClusterEntry, type Kubeconfig, type UserEntry } from './kubeconfig-files.ts';
import { chooseProxy } from './proxy.ts';

/** kubectl's connection flags. As in kubectl, an empty string means that the flag was not given. */
export interface ConnectionFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
  readonly server?: string;
  readonly 'proxy-url'?: string;
  readonly 'tls-server-name'?: string;
  readonly 'insecure-skip-tls-verify'?: boolean;
  readonly 'certificate-authority'?: string;
  readonly 'client-certificate'?: string;
  readonly 'client-key'?: string;
  readonly token?: string;
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-group'?: readonly string[];
  readonly 'as-user-extra'?: readonly string[];
  readonly 'disable-compression'?: boolean;
}

/** The cluster and the user that kubectl would choose. */
export interface Endpoint {
  readonly contextName: string;
  readonly namespace: string;
  readonly url: URL;
  readonly proxy?: URL;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** The name of that user in the kubeconfig. */
  readonly userName?: string;
  /** The flags that select this endpoint again, even if the current context has changed since. */
  readonly flags: ConnectionFlags;
}

const POD_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export function chooseEndpoint(flags: ConnectionFlags): Endpoint {
  const config = loadKubeconfig(flags.kubeconfig);
  const contextName = flags.context || config.current;
  const context = contextName ? entryNamed(config.contexts, 'context', contextName) : {};
  const storedCluster = flags.cluster
    ? entryNamed(config.clusters, 'cluster', flags.cluster)
    : config.clusters.get(context.cluster ?? '');
  const storedUser = flags.user ? entryNamed(config.users, 'user', flags.user) : config.users.get(context.user ?? '');
  const pod = podCredentials();
  const inPod = !storedCluster?.server && !flags.server && pod !== undefined;
  const overrides = inPod ? { ...flags, ...IGNORED_IN_POD } : flags;
  const cluster = overrideCluster(inPod ? pod.cluster : storedCluster, overrides);
  cluster.server ||= process.env.KUBERNETES_MASTER;
  // kubectl would now try localhost:8080. The plugin does not, because the user did not select that server.
  if (!cluster.server) throw noServer(config, contextName);
  const user = overrideUser(inPod ? (flags.token ? {} : pod.user) : storedUser, overrides);
  refuseConflicts(cluster, user);
  if (user.exec) checkPluginEntry(user.exec);
  const url = serverUrl(cluster.server);
  const override = flags.server ? url.host : flags.cluster;
  const shownName = override && contextName ? `${contextName} at ${override}` : (contextName ?? override ?? url.host);
  return {
    contextName: inPod ? 'in-cluster' : shownName,
    namespace: flags.namespace || context.namespace || pod?.namespace || 'default',
    url,
    proxy: chooseProxy(url, cluster['proxy-url'], process.env),
    cluster,
    user,
    userName: inPod ? undefined : flags.user || context.user || undefined,
    flags: { ...flags, context: contextName },
  };
}

/** kubectl ignores these flags when it uses a pod's service account. */
const IGNORED_IN_POD: ConnectionFlags = {
  'client-certificate': undefined,
  'client-key': undefined,
  'insecure-skip-tls-verify': undefined,
  'tls-server-name': undefined,
};

function entryNamed<Entry>(entries: ReadonlyMap<string, Entry>, kind: string, name: string): Entry {
  const entry = entries.get(name);
  if (entry) return entry;
  const near = nearName(name, [...entries.keys()]);
  throw new CommandError(
    `${kind} "${name}" is not in the kubeconfig`,
    `${near ? `Did you mean "${near}"? ` : ''}List them with: kubectl config get-${kind}s`,
  );
}

function noServer({ files, contexts }: Kubeconfig, contextName: string | undefined): CommandError {
  if (contextName)
    return new CommandError(
      `context "${contextName}" has no cluster with a server address`,
      'Check it with: kubectl config view',
    );
  if (contexts.size > 0)
    return new CommandError(
      'the kubeconfig has no current context',
      'Pass --context, or choose one with: kubectl config use-context',
    );
  return new CommandError(
    `found no kubeconfig (looked for ${files.join(', ')})`,
    'Pass --kubeconfig, or set KUBECONFIG.',
  );
}

function serverUrl(server: string): URL {
  const url = URL.parse(server.includes('://') ? server : `http://${server}`);
  // Node rewrites some URLs that Go refuses. It reads 010.0.0.1 as 8.0.0.1, and a backslash as the end of the host.
  const isRewritten =
    /[\s\\]|:\/\/\//.test(server) || (url && isIPv4(url.hostname) && !appearsIn(url.hostname, server));
  if (url && !isRewritten && ['http:', 'https:'].includes(url.protocol)) return url;
  throw new CommandError(
    "the cluster's server is not an http or https address",
    'Check it with: kubectl config view --minify',
  );
}

const appearsIn = (host: string, server: string): boolean => server.split(/[/@:?#]/).includes(host);

function podCredentials(): { cluster: ClusterEntry; user: UserEntry; namespace?: string } | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE } = process.env;
  if (!host || !port || !existsSync(POD_TOKEN)) return undefined;
  const pod = new KubeConfig();
  pod.loadFromCluster();
  const { server, caFile } = pod.getCurrentCluster() ?? {};
  return {
    // client-node uses plain HTTP for the ports 80, 8080 and 8001. kubectl always uses HTTPS.
    cluster: { server: server?.replace(/^http:/, 'https:'), 'certificate-authority': caFile },
    user: { tokenFile: POD_TOKEN },
    namespace: POD_NAMESPACE || pod.contexts[0]?.namespace?.trim(),
  };
}

function overrideCluster(stored: ClusterEntry | undefined, flags: ConnectionFlags): ClusterEntry {
  const cluster = { ...stored };
  if (flags.server) cluster.server = flags.server;
  if (flags.server || flags['tls-server-name']) cluster['tls-server-name'] = flags['tls-server-name'];
  if (flags['proxy-url']) cluster['proxy-url'] = flags['proxy-url'];
  if (flags['disable-compression']) cluster['disable-compression'] = true;
  if (flags['insecure-skip-tls-verify'] || flags['certificate-authority']) {
    cluster['insecure-skip-tls-verify'] = flags['insecure-skip-tls-verify'];
    cluster['certificate-authority'] = flags['certificate-authority'];
    cluster['certificate-authority-data'] = undefined;
  }
  return cluster;
}

/** --token does not replace a kubeconfig's tokenFile. The file wins, as in kubectl. */
function overrideUser(stored: UserEntry | undefined, flags: ConnectionFlags): UserEntry {
  const user = { ...stored };
  for (const field of ['client-certificate', 'client-key', 'token', 'as', 'as-uid'] as const) {
    if (flags[field]) user[field] = flags[field];
  }
  if (flags['client-certificate']) user['client-certificate-data'] = undefined;
  if (flags['client-key']) user['client-key-data'] = undefined;
  if (flags['as-group']?.length) user['as-groups'] = [...flags['as-group']];
  const extras = (flags['as-user-extra'] ?? []).map((pair) => /^([^=]+)=(.*)$/s.exec(pair));
  if (extras.includes(null)) throw new CommandError('--as-user-extra takes KEY=VALUE');
  for (const [key, pairs] of Map.groupBy(extras, (pair) => pair?.[1] ?? '')) {
    user['as-user-extra'] = { ...user['as-user-extra'], [key]: pairs.map((pair) => pair?.[2] ?? '') };
  }
  return user;
}

/** kubectl refuses these settings as ambiguous. Choosing one of two conflicting settings could connect as the wrong user. */
function refuseConflicts(cluster: ClusterEntry, user: UserEntry): void {
  const { 'certificate-authority': caFile, 'certificate-authority-data': caData } = cluster;
  const { 'client-certificate': certFile, 'client-certificate-data': certData } = user;
  const { 'client-key': keyFile, 'client-key-data': keyData } = user;
  const asDetails = user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length;
  const conflicts = {
    'both certificate-authority and certificate-authority-data': caFile && caData,
    'both a certificate authority and insecure-skip-tls-verify':
      (caFile || caData) && cluster['insecure-skip-tls-verify'],
    'both client-certificate and client-certificate-data': certFile && certData,
    'both client-key and client-key-data': keyFile && keyData,
    'a client certificate without its key': (certFile || certData) && !keyFile && !keyData,
    'both a token and a password': user.token && (user.username || user.password),
    'both exec and auth-provider': user.exec && user['auth-provider'],
    'a UID, groups or extras to impersonate, but no user (--as)': asDetails && !user.as,
  };
  const [conflict] = Object.entries(conflicts).find(([, applies]) => applies) ?? [];
  if (conflict) throw new CommandError(`the connection settings have ${conflict}`, 'Fix the kubeconfig or the flags.');
}
