import { existsSync, readFileSync } from 'node:fs';
import { isIPv4, isIPv6 } from 'node:net';
import { CommandError } from '../model/failure.ts';
import { nearName } from '../model/near-name.ts';
import { checkPluginEntry } from './credential-plugin.ts';
import { loadKubeconfig, type ClusterEntry, type Kubeconfig, type UserEntry } from './kubeconfig-files.ts';

/** kubectl's connection flags. An empty string counts as not given, as it does there. */
export interface ConnectionFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly namespace?: string;
  readonly server?: string;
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
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** The flags that choose it again, even if the current context has changed since. */
  readonly pinned: ConnectionFlags;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export function chooseEndpoint(flags: ConnectionFlags): Endpoint {
  const config = loadKubeconfig(flags.kubeconfig);
  const contextName = flags.context || config.current;
  const context = contextName ? named(config.contexts, 'context', contextName) : {};
  const storedCluster = flags.cluster
    ? named(config.clusters, 'cluster', flags.cluster)
    : config.clusters.get(context.cluster ?? '');
  const storedUser = flags.user ? named(config.users, 'user', flags.user) : config.users.get(context.user ?? '');
  const pod = podCredentials();
  const inPod = !storedCluster?.server && !flags.server && pod !== undefined;
  const overrides = inPod ? withoutPodIgnored(flags) : flags;
  const cluster = overrideCluster(inPod ? pod.cluster : storedCluster, overrides);
  cluster.server ||= process.env.KUBERNETES_MASTER;
  // kubectl's last resort is localhost:8080, and whatever listens there is nothing that the user chose.
  if (!cluster.server) throw noServer(config, contextName);
  const user = overrideUser(inPod ? (flags.token ? {} : pod.user) : storedUser, overrides);
  refuseConflicts(cluster, user);
  if (user.exec) checkPluginEntry(user.exec);
  const url = serverUrl(cluster.server);
  const redirected = flags.server ? url.host : flags.cluster;
  return {
    contextName: inPod
      ? 'in-cluster'
      : redirected && contextName
        ? `${contextName} at ${redirected}`
        : (contextName ?? redirected ?? url.host),
    namespace: flags.namespace || context.namespace || pod?.namespace || 'default',
    url,
    cluster,
    user,
    pinned: { ...flags, context: contextName },
  };
}

/** Beside a pod's own account, kubectl takes no notice of these. */
const withoutPodIgnored = (flags: ConnectionFlags): ConnectionFlags => ({
  ...flags,
  'client-certificate': undefined,
  'client-key': undefined,
  'insecure-skip-tls-verify': undefined,
  'tls-server-name': undefined,
});

function named<Entry>(entries: ReadonlyMap<string, Entry>, kind: string, name: string): Entry {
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
      `context "${contextName}" names no cluster with a server`,
      'Look at it with: kubectl config view',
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
  // Node's parser mends what Go's refuses: it reads 010.0.0.1 as 8.0.0.1, and a backslash as the end of the host.
  const isMended =
    /[\s\\]|:\/\/\//.test(server) || (url && isIPv4(url.hostname) && !isSpelledOut(url.hostname, server));
  if (url && !isMended && ['http:', 'https:'].includes(url.protocol)) return url;
  throw new CommandError(
    "the cluster's server is not an http or https address",
    'Look at it with: kubectl config view --minify',
  );
}

const isSpelledOut = (host: string, server: string): boolean => server.split(/[/@:?#]/).includes(host);

function podCredentials(): { cluster: ClusterEntry; user: UserEntry; namespace?: string } | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE } = process.env;
  if (!host || !port || !existsSync(`${SERVICE_ACCOUNT}/token`)) return undefined;
  const namespaceFile = `${SERVICE_ACCOUNT}/namespace`;
  return {
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt`,
    },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
    namespace: POD_NAMESPACE || (existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : undefined),
  };
}

function overrideCluster(stored: ClusterEntry | undefined, flags: ConnectionFlags): ClusterEntry {
  const cluster = { ...stored };
  if (flags.server) cluster.server = flags.server;
  if (flags.server || flags['tls-server-name']) cluster['tls-server-name'] = flags['tls-server-name'];
  if (flags['disable-compression']) cluster['disable-compression'] = true;
  if (flags['insecure-skip-tls-verify'] || flags['certificate-authority']) {
    cluster['insecure-skip-tls-verify'] = flags['insecure-skip-tls-verify'];
    cluster['certificate-authority'] = flags['certificate-authority'];
    cluster['certificate-authority-data'] = undefined;
  }
  return cluster;
}

/** Odd as it is, a kubeconfig's tokenFile beats --token in kubectl, and so it does here. */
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

/** What kubectl refuses as ambiguous. Picking a side could connect as somebody else. */
function refuseConflicts(cluster: ClusterEntry, user: UserEntry): void {
  const authority = cluster['certificate-authority'] || cluster['certificate-authority-data'];
  const conflicts: [unknown, unknown, string][] = [
    [
      cluster['certificate-authority'],
      cluster['certificate-authority-data'],
      'both certificate-authority and certificate-authority-data',
    ],
    [authority, cluster['insecure-skip-tls-verify'], 'both a certificate authority and insecure-skip-tls-verify'],
    [
      user['client-certificate'],
      user['client-certificate-data'],
      'both client-certificate and client-certificate-data',
    ],
    [user['client-key'], user['client-key-data'], 'both client-key and client-key-data'],
    [
      user['client-certificate'] || user['client-certificate-data'],
      !user['client-key'] && !user['client-key-data'],
      'a client certificate without its key',
    ],
    [user.token, user.username || user.password, 'both a token and a password'],
    [user.exec, user['auth-provider'], 'both exec and auth-provider'],
    [
      user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length,
      !user.as,
      'a UID, groups or extras to impersonate, but no user (--as)',
    ],
  ];
  // Node would drop such a header, and the request would go out with the user's own, greater rights.
  const impersonated = [user.as, user['as-uid'], user['as-groups'], Object.values(user['as-user-extra'] ?? {})].flat(2);
  conflicts.push([user.as, /\p{Cc}/u.test(impersonated.join()), 'a control character in whom to impersonate']);
  const conflict = conflicts.find(([a, b]) => a && b);
  if (conflict)
    throw new CommandError(`the connection settings have ${conflict[2]}`, 'Mend the kubeconfig or the flags.');
}
