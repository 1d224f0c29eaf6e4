import { dryRun } from '../execute/dry-run.ts';
import type { Sender } from '../execute/send.ts';
import { Journal } from '../journal/journal.ts';
import type { Client } from '../kube/client.ts';
import { getObject } from '../kube/read.ts';
import { NAMESPACES } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import type { Cluster } from '../model/report.ts';
import { label, objectPath } from '../model/resource.ts';
import { listOf } from '../model/words.ts';
import { observe, type Sources } from '../observe/observer.ts';
import { inventoryOf, isDeliberate } from '../rules/deletion/inventory.ts';

/** One command's connection to one cluster. */
export interface Session extends Sender {
  readonly contextName: string;
  /** Flags for suggested commands. They hold no credential. */
  readonly connectionFlags: readonly string[];
  readonly cluster: () => Promise<Cluster>;
}

export function sourcesOf(client: Client, signal: AbortSignal): Sources {
  return { client, signal, dryRun: (request) => dryRun(client, request, signal) };
}

export function openSession(
  client: Client,
  settings: Pick<Session, 'contextName' | 'connectionFlags' | 'signal'>,
  command: string,
): Session {
  let identified: Promise<Cluster> | undefined;
  const identify = async (): Promise<Cluster> => {
    const system = await getObject(
      client,
      objectPath({ type: NAMESPACES, name: 'kube-system' }),
      'metadata',
      settings.signal,
    );
    return {
      context: settings.contextName,
      server: client.server,
      id: system.ok ? system.value.metadata.uid : undefined,
    };
  };
  const cluster = (): Promise<Cluster> => (identified ??= identify());
  // This is part of a restore, which goes on after Ctrl-C.
  const newcomers: Sender['newcomers'] = (namespace, known) =>
    observe(sourcesOf(client, new AbortController().signal), (look) => newcomersIn(look, namespace, new Set(known)));
  return { ...settings, client, cluster, newcomers, journal: new Journal(cluster, command) };
}

function newcomersIn(look: Look, namespace: string, known: ReadonlySet<string>): string | undefined {
  const inventory = inventoryOf(look, namespace);
  const added = inventory.items.filter((item) => !known.has(item.metadata.uid) && isDeliberate(item));
  if (added.length > 0)
    return `new objects have appeared in it: ${listOf(added.map((item) => label(item, namespace)))}`;
  // Nobody can add anything to an API that does not answer.
  return inventory.gaps.every(({ failure }) => failure.code === 503)
    ? undefined
    : 'not everything in it could be listed';
}
