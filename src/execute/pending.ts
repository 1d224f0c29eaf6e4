import { isNotFound, isUnserved } from '../k8s/failure.ts';
import { finalizersOf, stuckAt, textAt, type KubeObject } from '../k8s/objects.ts';
import { isObserved, isReady, isRolledOut, numberAt, wantedPods } from '../k8s/readiness.ts';
import { collectionPath, objectPath, type Address } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { getObject, listObjects, watchChanges } from '../kube/read.ts';
import { trimListed } from '../snapshot/trim.ts';
import { specFinalizersOf } from '../steps/change.ts';
import type { Until, Wait } from '../steps/step.ts';

/** Up to this many objects of one type are read by name, which needs fewer permissions than a list. */
const FEW = 3;
const MOST_WATCHES = 16;

const byCollection = (objects: readonly Address[]): [string, Address[]][] => [
  ...Map.groupBy(objects, ({ type, namespace }) => collectionPath(type, namespace)),
];

/** The objects that a step still waits for. An object that cannot be read counts as still there. */
export async function stillPending(client: Api, { objects, until }: Wait, signal: AbortSignal): Promise<Address[]> {
  const form = ['ready', 'rolled-out', 'observed', 'phase', 'scaled-down', 'allows-eviction'].includes(until.state)
    ? 'whole'
    : 'metadata';
  const groups = byCollection(objects).map(async ([path, addresses]) => {
    const isPending = (address: Address, object: KubeObject | undefined): boolean => {
      const same = object && (address.uid === undefined || object.metadata.uid === address.uid) ? object : undefined;
      return !isMet(until, address, same, client.clock.now());
    };
    if (addresses.length > FEW) {
      const list = await listObjects(client, path, form, trimListed, { signal });
      const live = new Map(list.ok ? list.value.map((object) => [object.metadata.name, object]) : []);
      return addresses.filter(
        (address) => (!list.ok && !isUnserved(list.failure)) || isPending(address, live.get(address.name)),
      );
    }
    const reads = await Promise.all(
      addresses.map((address) =>
        getObject(client, objectPath(address), address.type.kind === 'Namespace' ? 'whole' : form, signal),
      ),
    );
    return addresses.filter((address, index) => {
      const read = reads[index];
      return read?.ok
        ? isPending(address, read.value)
        : !read || !(isNotFound(read.failure) || isUnserved(read.failure)) || isPending(address, undefined);
    });
  });
  const pending = (await Promise.all(groups)).flat();
  return until.state === 'time' && client.clock.now() >= until.at ? [] : pending;
}

function isMet(until: Until, address: Address, object: KubeObject | undefined, now: number): boolean {
  // The namespace of orphans never exists, and that must not end a wait for a time.
  if (!object) return until.state !== 'time' || address.uid !== undefined;
  switch (until.state) {
    case 'time':
    case 'settled':
    case 'gone':
      return false;
    case 'ready':
      return isReady(address.type.kind, object);
    case 'rolled-out':
      return isRolledOut(address.type.kind, object);
    case 'observed':
      return isObserved(object);
    case 'scaled-down':
      return isObserved(object) && numberAt(object, 'status', 'replicas') <= wantedPods(address.type.kind, object);
    case 'allows-eviction':
      return isObserved(object) && numberAt(object, 'status', 'disruptionsAllowed') > 0;
    case 'phase':
      return until.phases.includes(textAt(object, 'status', 'phase') ?? '');
    case 'terminating':
      return now >= (stuckAt(object, until.forAtLeast) ?? Infinity);
    case 'released':
      return ![...finalizersOf(object), ...specFinalizersOf(object)].some((finalizer) =>
        until.finalizers.includes(finalizer),
      );
  }
}

export function watchObjects(client: Api, objects: readonly Address[], changed: () => void, signal: AbortSignal): void {
  for (const [path, [first, second]] of byCollection(objects).slice(0, MOST_WATCHES)) {
    const named = first && !second ? `?fieldSelector=${encodeURIComponent(`metadata.name=${first.name}`)}` : '';
    void watchChanges(client, path + named, changed, signal);
  }
}
