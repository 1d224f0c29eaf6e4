import { keyOf, type Known, type Query, type Source } from '../snapshot/query.ts';
import type { Dump } from './dump.ts';
import { notCollected, Store } from './store.ts';

/** Answers queries from a dump. Whatever the dump does not hold is a failed read, and never an empty answer. */
export function answererOf({ takenAt, discovery, lists, answers, onDemand }: Dump): (query: Query) => Known {
  const store = new Store();
  for (const list of lists) store.add(list);
  const saved = new Map(answers.map(({ query, known }) => [keyOf(query), known]));
  return (query) => {
    const known =
      saved.get(keyOf(query)) ?? (query.ask === 'get' ? saved.get(keyOf({ ...query, form: 'whole' })) : undefined);
    if (known) return known;
    if (query.ask === 'get' || query.ask === 'list') return store.answer(query.path, query.form, takenAt);
    if (query.ask === 'discovery') return { ok: true, value: discovery, at: takenAt };
    // Nobody is logged in, so a plan has no user whose own permissions it could delete.
    if (query.ask === 'own-access') return { ok: true, value: '', at: takenAt };
    const value = onDemand?.get(keyOf(query))?.();
    return value === undefined ? notCollected(takenAt) : { ok: true, value, at: takenAt };
  };
}

export function dumpSource(dump: Dump): Source {
  const answer = answererOf(dump);
  return {
    now: () => dump.takenAt,
    isTimeUnknown: dump.timeSource === 'objects',
    answer: (query) => Promise.resolve(answer(query)),
  };
}
