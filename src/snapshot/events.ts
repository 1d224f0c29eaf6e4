import type { CoreV1Event } from '@kubernetes/client-node';
import { EVENTS } from '../k8s/builtin-types.ts';
import { visibleIn } from '../k8s/failure.ts';
import { deletionStartedAt, type Stored } from '../k8s/objects.ts';
import type { Item } from '../k8s/resource.ts';
import type { Known } from './query.ts';
import type { Reader } from './reader.ts';

export type Event = Stored<CoreV1Event>;

export const timeOf = (event: Event): number =>
  Date.parse(
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp ?? '',
  );

/**
 * The events of an object, oldest first, from the one list of `namespace` or of the cluster. They are matched by UID
 * where they have one, because a StatefulSet's pods reuse their names.
 */
export function eventsOf(read: Reader, namespace: string | undefined, { type, metadata }: Item): Known<Event[]> {
  const listed = read.list<Event>(EVENTS, { namespace });
  // The events of an incomplete dump are still evidence. The read counts as failed, so no step relies on their absence.
  if (!listed.ok && visibleIn(listed).length === 0) return listed;
  const byObject = read.once(`events by object ${namespace ?? ''}`, () =>
    Map.groupBy(
      visibleIn(listed),
      ({ involvedObject: { uid, kind, name } = {}, metadata: { namespace: home } }) =>
        uid ?? [home, kind, name].join('/'),
    ),
  );
  const keys = [metadata.uid, [metadata.namespace ?? 'default', type.kind, metadata.name].join('/')];
  return {
    ok: true,
    at: listed.at,
    value: keys.flatMap((key) => byObject.get(key) ?? []).sort((a, b) => timeOf(a) - timeOf(b)),
  };
}

/** The events of an object since its deletion began, newest first. Undefined if events cannot be read. */
export function eventsSinceDeletion(read: Reader, item: Item): Event[] | undefined {
  const since = deletionStartedAt(item);
  if (since === undefined) return [];
  const events = eventsOf(read, item.metadata.namespace ?? 'default', item);
  return events.ok ? events.value.filter((event) => timeOf(event) >= since).reverse() : undefined;
}

/** The events of an object that only help to explain it. Undefined if they cannot be read. */
export function eventsIfReadable(read: Reader, scope: string | undefined, item: Item): Event[] | undefined {
  const events = read.optional(() => eventsOf(read, item.type.namespaced ? scope : 'default', item));
  return events.ok ? events.value : undefined;
}

export const lastWarning = (events: readonly Event[] = []): Event | undefined =>
  events.findLast(({ type }) => type === 'Warning');
