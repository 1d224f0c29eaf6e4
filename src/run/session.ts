import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { Dump } from '../dump/dump.ts';
import { dumpSource } from '../dump/source.ts';
import type { Sender } from '../execute/send.ts';
import type { Context, PlanOptions } from '../findings/context.ts';
import type { Cluster } from '../findings/report.ts';
import type { Timings } from '../findings/timings.ts';
import { Journal } from '../journal/journal.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { objectPath } from '../k8s/resource.ts';
import type { Api, Clock } from '../kube/api.ts';
import { getObject } from '../kube/read.ts';
import type { Source } from '../snapshot/query.ts';
import { observe } from '../snapshot/observe.ts';
import { liveSource } from './live-source.ts';
import { reasonToKeepNamespace } from './revert.ts';

/** What a diagnosis needs. It reads a cluster or a dump, and cannot write. */
export interface ReadOnlySession {
  readonly source: Source;
  readonly clock: Pick<Clock, 'now' | 'elapsed' | 'at'>;
  readonly timings: Timings;
  /** Absent for a dump, which has nothing to do with the runs on this machine. */
  readonly journal?: Journal;
  readonly contextName?: string;
  /** The flags for suggested commands. They contain no credentials. */
  readonly connectionFlags: readonly string[];
  readonly catalogueFlags?: readonly string[];
  readonly userEntries?: readonly CatalogueEntry[];
  readonly skipsLogs?: boolean;
  readonly cluster: () => Promise<Cluster>;
}

/** One command's connection to one cluster. */
export type Session = ReadOnlySession & Sender & { readonly contextName: string };

export function dumpSession(
  dump: Dump,
  settings: Pick<ReadOnlySession, 'catalogueFlags' | 'userEntries' | 'skipsLogs' | 'timings'>,
  file: string,
): ReadOnlySession {
  const cluster = dump.cluster ?? { context: file, server: '' };
  const now = (): number => dump.takenAt;
  return {
    ...settings,
    source: dumpSource(dump),
    clock: { now, at: now, elapsed: () => 0 },
    connectionFlags: [],
    cluster: () => Promise.resolve(cluster),
  };
}

export function openSession(
  client: Api,
  settings: Omit<Session, 'client' | 'source' | 'clock' | 'cluster' | 'reasonToKeep' | 'journal'>,
  command: string,
  progress?: (text: string) => void,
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
  const source = liveSource(client, settings.signal, progress);
  return {
    ...settings,
    client,
    source,
    clock: client.clock,
    cluster,
    reasonToKeep,
    journal: new Journal(cluster, command),
  };
}

/** The context of a first diagnosis. */
export function contextOf(session: ReadOnlySession, mode: Context['mode'], options: PlanOptions): Context {
  const { contextName, connectionFlags, catalogueFlags, skipsLogs, timings } = session;
  return {
    options,
    mode,
    contextName,
    connectionFlags,
    catalogueFlags,
    skipsLogs,
    timings,
    progress: {},
    refusals: {},
  };
}
