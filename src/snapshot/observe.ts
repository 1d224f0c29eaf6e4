import type { CatalogueEntry } from '../catalogue/schema.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { unique } from '../text/words.ts';
import { acrossNamespaces, keyOf, type Known, type Query, type Snapshot, type Source } from './query.ts';
import { Reader } from './reader.ts';

/** Fetches what a rule asks for, into a new snapshot, until it asks for nothing new. */
export async function observe<T>(
  source: Source,
  rule: (read: Reader) => T,
  userEntries?: readonly CatalogueEntry[],
): Promise<T> {
  const snapshot: Snapshot = { now: source.now(), isTimeUnknown: source.isTimeUnknown, answers: {} };
  const read = new Reader(snapshot, userEntries);
  const asked = new Map<string, Promise<Known>>();
  const round = new Set<string>();
  const parts = new Map<string, Map<string | undefined, KubeObject[]>>();

  function ask(query: Query): Promise<Known> {
    const key = keyOf(query);
    if (!asked.has(key)) round.add(key);
    const answer = asked.get(key) ?? fetch(query).then((known) => (snapshot.answers[key] = known));
    asked.set(key, answer);
    return answer;
  }

  /** Takes a list from a wider one that was asked for already, so that a scan does not list its pods twice. */
  async function fetch(query: Query): Promise<Known> {
    // The other queries of this round are asked first, because one of them may be wider.
    await Promise.resolve();
    for (const { key, namespace } of query.ask === 'list' ? widerThan(query) : []) {
      // A rule can list a namespace again to confirm what an earlier list of the cluster has shown.
      const wide = (namespace === undefined ? asked : round).has(key) ? await asked.get(key) : undefined;
      if (!wide?.ok) continue;
      if (namespace === undefined) return wide;
      const byNamespace =
        parts.get(key) ?? Map.groupBy(wide.value as KubeObject[], ({ metadata }) => metadata.namespace);
      parts.set(key, byNamespace);
      return { ...wide, value: byNamespace.get(namespace) ?? [] };
    }
    return source.answer(query);
  }

  for (;;) {
    const attempt = read.attempt(rule);
    if (attempt.done) return attempt.value;
    const { needs, expected } = attempt;
    round.clear();
    // An error of an early read counts only when a rule needs that read.
    for (const query of expected) ask(query).catch(() => undefined);
    await Promise.all(needs.map(ask));
    snapshot.now = source.now();
  }
}

/** The lists that hold all that this one holds. `namespace` is set if only that part of them is wanted. */
function widerThan({ path, form, mayJoin }: Extract<Query, { ask: 'list' }>): { key: string; namespace?: string }[] {
  const forms = unique([form, 'whole'] as const);
  const across = mayJoin && acrossNamespaces(path);
  return [
    ...forms.slice(1).map((each) => ({ key: keyOf({ ask: 'list', path, form: each }) })),
    ...forms.flatMap((each) =>
      across ? { ...across, key: keyOf({ ask: 'list', path: across.path, form: each }) } : [],
    ),
  ];
}
