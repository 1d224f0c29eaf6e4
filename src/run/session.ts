import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { Sender } from '../execute/send.ts';
import type { Cluster } from '../findings/report.ts';
import { Journal } from '../journal/journal.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { labelsOf, objectPath } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { getObject } from '../kube/read.ts';
import { inventoryOf, isDeliberate } from '../snapshot/inventory.ts';
import { observe, type Reader } from '../snapshot/reader.ts';
import { liveSource } from './live-source.ts';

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
      reasonToKeepNamespace(read, namespace, new Set(known)),
    );
  return { ...settings, client, cluster, reasonToKeep, journal: new Journal(cluster, command) };
}

function reasonToKeepNamespace(read: Reader, namespace: string, known: ReadonlySet<string>): string | undefined {
  const inventory = inventoryOf(read, namespace);
  const added = inventory.items.filter((item) => !known.has(item.metadata.uid) && isDeliberate(item));
  if (added.length > 0) return `new objects have appeared in it: ${labelsOf(added, 3, namespace)}`;
  // Nobody can add anything to an API that does not answer.
  const isChecked = inventory.gaps.every(({ failure }) => failure.code === 503);
  return isChecked ? undefined : 'not everything in it could be listed';
}
