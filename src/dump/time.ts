// Estimates when a dump was taken, from the timestamps in its objects.
import { EVENTS, LEASES, NODES } from '../k8s/builtin-types.ts';
import { deletionStartedAt, stuckAt, timeAt, type KubeObject } from '../k8s/objects.ts';
import { sameType, type ResourceType } from '../k8s/resource.ts';
import { objectsOfType, type Dump, type UndatedList } from './dump.ts';

/** A tool collects one list after another. No list is taken to be older than this, compared with the whole dump. */
const LONGEST_COLLECTION = 900_000;

const newest = (times: readonly number[]): number => times.reduce((a, b) => Math.max(a, b), 0);

const PAST_FIELD =
  /^(creationTimestamp|lastTimestamp|eventTime|lastObservedTime|renewTime|last(Transition|Heartbeat|Update|Schedule)Time|(started|finished)At)$/;

function newestIn(value: unknown, depth: number = 0): number {
  if (typeof value !== 'object' || value === null || depth > 5) return 0;
  let time = 0;
  for (const [key, field] of Object.entries(value))
    if (typeof field === 'string') time = PAST_FIELD.test(key) ? Math.max(time, timeAt(field)) : time;
    else if (!/^(template|containers|labels|annotations|managedFields|data)$/.test(key))
      time = Math.max(time, newestIn(field, depth + 1));
  return time;
}

/** `recorded` is the time at which the tool says that it began. */
export function withTimes(
  undated: readonly UndatedList[],
  recorded?: number,
): Pick<Dump, 'lists' | 'takenAt' | 'timeSource'> {
  const has = (type: ResourceType): boolean => objectsOfType(undated, type).length > 0;
  const timeSource = recorded ? 'recorded' : has(LEASES) ? 'leases' : 'objects';
  // An object that is stuck does not change. Without any type that changes often, a grace period is taken to be over.
  const isStill = timeSource === 'objects' && !has(EVENTS) && !has(NODES);
  const timeOfObject = (object: KubeObject): number =>
    Math.max(newestIn(object), (isStill ? stuckAt(object, 0) : deletionStartedAt(object)) || 0);
  const times = undated.map(({ items }) => newest(items.map(timeOfObject)));
  const takenAt = newest([...times, recorded ?? 0]);
  // A Lease that was read early must not look expired because of the time that the later lists took.
  const lists = undated.map((list, index) => ({
    ...list,
    at: sameType(list.type, LEASES) ? Math.max(times[index] ?? 0, recorded ?? takenAt - LONGEST_COLLECTION) : takenAt,
  }));
  return { lists, takenAt, timeSource };
}
