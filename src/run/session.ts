import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { Sender } from '../execute/send.ts';
import type { Cluster } from '../findings/report.ts';
import { Journal } from '../journal/journal.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { objectPath } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { getObject } from '../kube/read.ts';
import { observe } from '../snapshot/reader.ts';
import { liveSource } from './live-source.ts';
import { reasonToKeepNamespace } from './revert.ts';

/** One command's connection to one cluster. */
export interface Session extends Sender {
  readonly contextName: string;
  /** The flags for suggested commands. They contain no credentials. */
  readonly connectionFlags: readonly string[];
  readonly catalogueFlags?: readonly string[];
  readonly userEntries?: readonly CatalogueEntry[];
  readonly skipsLogs?: boolean;
  readonly cluster: () => Promise<Cluster>;
}

export function openSession(
  client: Api,
  settings: Omit<Session, 'client' | 'cluster' | 'reasonToKeep' | 'journal'>,
  command: string,
): Session {
  let identified: Promise<Cluster> | undefined;
  const identify = async (): Promise<Cluster> => {
    const path = objectPath({ type: NAMESPACES, name: 'kube-system' });
    const system = await getObject(client, path, 'metadata', settings.signal);
    const id = system.ok ? system.value.metadata.uid : undefined;
    return { context: settings.contextName, server: client.server, id };
  };
  const cluster = (): Promise<Cluster> => (identified ??= identify());
  // This check is part of a revert, so it must continue after Ctrl-C.
  const reasonToKeep: Sender['reasonToKeep'] = (namespace, known) =>
    observe(liveSource(client, new AbortController().signal), (read) =>
      reasonToKeepNamespace(read, namespace, known, true),
    );
  return { ...settings, client, cluster, reasonToKeep, journal: new Journal(cluster, command) };
}
