// Collects a dump: it lists every type, and then saves whatever else the diagnoses ask for.
import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { Dump, SavedAnswer, SavedList } from '../dump/dump.ts';
import { notCollected, parsePath, Store } from '../dump/store.ts';
import { assess } from '../engine/group.ts';
import type { Context, Selection } from '../findings/context.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { storedTypes, type Discovery } from '../k8s/discovery.ts';
import { CommandError, isConversionFailure, isForbidden, isIncomplete } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { collectionPath, type ResourceType } from '../k8s/resource.ts';
import { keyOf, type Known, type Query, type Source } from '../snapshot/query.ts';
import { observe } from '../snapshot/observe.ts';
import type { Reader } from '../snapshot/reader.ts';
import { hasNoStatus } from '../targets/live.ts';
import { count, unique } from '../text/words.ts';
import { diagnoserFor } from './diagnosers.ts';
import { marksIn } from './marks.ts';

export interface CollectSettings {
  /** Absent for the whole cluster. */
  readonly namespace?: string;
  /** The context's namespace, for a user who may not list the whole cluster. */
  readonly fallback: string;
  readonly context: Context;
  readonly userEntries?: readonly CatalogueEntry[];
  readonly progress?: (text: string) => void;
}

/** Answers from the lists that it has, asks the cluster for the rest, and keeps every answer. It sends no dry run. */
class Recorder {
  readonly lists: SavedList[] = [];
  readonly answers: SavedAnswer[] = [];
  /** An error of the connection, as opposed to an error of a diagnosis. */
  error?: unknown;
  private readonly live: Source;
  private readonly store = new Store();
  private readonly asked = new Map<string, Promise<Known>>();
  private readonly discovery: Discovery;

  constructor(live: Source, discovery: Discovery) {
    this.live = live;
    this.discovery = discovery;
  }

  /** The values of Secrets and ConfigMaps are not even read, unless a rule needs the keys of one. */
  list({ group, version, plural, kind, namespaced }: ResourceType, namespace: string | undefined): Promise<Known> {
    const type = { group, version, plural, kind, namespaced };
    const form = hasNoStatus({ type }) ? 'metadata' : 'whole';
    return this.once({ ask: 'list', path: collectionPath(type, namespace), form }, (known) => {
      const list: SavedList = known.ok
        ? { type, namespace, at: known.at, form, items: known.value as KubeObject[] }
        : { type, namespace, at: known.at, form, items: [], failure: known.failure };
      this.lists.push(list);
      this.store.add(list);
    });
  }

  async answer(query: Query, now: number): Promise<Known> {
    if (query.ask === 'discovery') return { ok: true, value: this.discovery, at: now };
    if (query.ask === 'dry-run' || query.ask === 'own-access') return notCollected(now);
    if (
      query.ask === 'list' &&
      !query.path.includes('?') &&
      isIncomplete(this.store.answer(query.path, query.form, now))
    ) {
      const { group, version, plural, namespace } = parsePath(query.path);
      const type = this.discovery.types.find(
        (each) => each.group === group && each.version === version && each.plural === plural,
      );
      if (type) await this.list(type, namespace);
    }
    // A list has no managedFields, so a whole object is read by name.
    if (query.ask === 'list' || (query.ask === 'get' && query.form === 'metadata')) {
      const known = this.store.answer(query.path, query.form, now);
      if (!isIncomplete(known) && (known.ok || !isConversionFailure(known.failure))) return known;
    }
    return this.once(query, (known) => this.answers.push({ query, known }));
  }

  private once(query: Query, keep: (known: Known) => unknown): Promise<Known> {
    const ask = async (): Promise<Known> => {
      const known = await this.live.answer(query).catch((error: unknown) => {
        throw (this.error ??= error);
      });
      keep(known);
      return known;
    };
    const answer = this.asked.get(keyOf(query)) ?? ask();
    this.asked.set(keyOf(query), answer);
    return answer;
  }
}

/** Between them, these ask for all that a later diagnosis of a stuck object needs. */
function diagnosesFor(namespace: string | undefined, fallback: string): [Selection, Context['mode']][] {
  const scan = { of: 'cluster', namespace, fallback } as const;
  return [
    [scan, 'scan'],
    [scan, 'diff'],
    [namespace === undefined ? { of: 'all-namespaces' } : { of: 'namespaces', names: [namespace] }, 'diff'],
    [{ of: 'pods', namespace, names: [] }, 'diff'],
    [
      { of: 'releases', names: [], namespace: namespace ?? fallback, everywhere: namespace ? undefined : 'always' },
      'scan',
    ],
  ];
}

/** The dump is not redacted yet. */
export async function collect(live: Source, settings: CollectSettings): Promise<Omit<Dump, 'cluster'>> {
  const { context, userEntries, progress } = settings;
  const [discovery, namespace] = await observe(live, (read) =>
    read.all(
      () => read.discovery(),
      () => scopeFor(read, settings),
    ),
  );
  const recorder = new Recorder(live, discovery);
  const types = storedTypes(discovery).filter((type) => namespace === undefined || type.namespaced);
  let listed = 0;
  await Promise.all(
    types.map(async (type) => {
      await recorder.list(type, type.namespaced ? namespace : undefined);
      progress?.(`Listed ${++listed} of ${count(types.length, 'type')}`);
    }),
  );
  const takenAt = live.now();
  const source: Source = { now: () => takenAt, answer: (query) => recorder.answer(query, takenAt) };
  progress?.('Reading what the diagnosis needs');
  await source.answer({ ask: 'version' });
  for (const [selection, mode] of diagnosesFor(namespace, settings.fallback))
    for (const stuckAfter of unique([0, context.options.stuckAfter])) {
      const given = {
        ...context,
        mode,
        options: { ...context.options, stuckAfter, helmIdleAfter: stuckAfter || undefined },
      };
      const { first } = diagnoserFor(selection);
      await observe(source, (read) => assess(read, given, first(read, given)), userEntries).catch((error: unknown) => {
        // The same diagnosis ends with the same error when it reads the dump.
        if (error === recorder.error || !(error instanceof CommandError)) throw error;
      });
    }
  await observe(source, (read) => marksIn(read, context));
  const byPath = (list: SavedList): string => collectionPath(list.type, list.namespace);
  const lists = recorder.lists.toSorted((a, b) => byPath(a).localeCompare(byPath(b)));
  return {
    layouts: ['unstick'],
    namespace,
    takenAt,
    timeSource: 'recorded',
    discovery,
    lists,
    answers: recorder.answers,
    warnings: [],
  };
}

/** As in a scan, a user who may not list namespaces gets the context's namespace. */
function scopeFor(read: Reader, { namespace, fallback }: CollectSettings): string | undefined {
  if (namespace !== undefined) return namespace;
  const listed = read.tryList(NAMESPACES, { form: 'metadata' });
  return !listed.ok && isForbidden(listed.failure) ? fallback : undefined;
}
