import { Cascade } from '../impact/cascade.ts';
import { containedIn } from '../impact/containers.ts';
import type { Ownership } from '../impact/ownership.ts';
import { CRDS, isKind, uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { keyOfItem, uniqueItems, type Item } from '../k8s/resource.ts';
import { isComplete } from '../snapshot/inventory.ts';
import { namesOfUnseen } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { conversions, registrations } from './callers.ts';
import { deletedWith, type Guard } from './guard.ts';
import { isIn, needsOf, servicesOf } from './needs.ts';
import { operatorsAmong } from './operators.ts';

/**
 * Keeps each Service of a named namespace that the API server must still call, and the workloads behind it. The caller
 * is a webhook configuration or APIService that stays, or the CRD of objects that stay.
 */
export function backendGuards(
  read: Reader,
  members: readonly Item[],
  namespaces: readonly string[],
  ownership: Ownership,
): Guard[] {
  if (namespaces.length === 0) return [];
  const going = [...members, ...new Cascade(read, true).after(members).value];
  const services = going.filter(
    (item) => isKind(item, 'Service') && namespaces.includes(item.metadata.namespace ?? ''),
  );
  if (services.length === 0) return [];
  const [keys, deleted] = [new Set(services.map(keyOfItem)), uidsOf(going)];
  const isNeeded = (item: Item): boolean => {
    // A controller can register its webhooks again. They are deleted once more after it has stopped.
    if (deleted.has(item.metadata.uid) || isTerminating(item) || ownership.earlier.isNew(item)) return false;
    if (!isKind(item, CRDS.kind)) return true;
    const instances = containedIn(read, item);
    return !isComplete(instances) || ownership.among(instances.items, 'foreign').length > 0;
  };
  const { value: callers, unseen } = read.track(() =>
    read
      .all(
        () => registrations(read),
        () => conversions(read),
      )
      .flat(),
  );
  const staying = read.filter(callers, ({ item, service }) => keys.has(service) && isNeeded(item));
  const called = new Set(staying.map(({ service }) => service));
  const kept = unseen.length > 0 ? services : services.filter((item) => called.has(keyOfItem(item)));
  if (kept.length === 0) return [];

  const keptKeys = kept.map(keyOfItem);
  const backends = read.filter(
    operatorsAmong(read, members),
    ({ workload }) => servicesOf(read, workload)?.some((key) => keptKeys.includes(key)) ?? true,
  );
  const needs = new Set(read.flatMap(backends, ({ workload }) => [...needsOf(read, workload)]));
  const needed = [...backends.flatMap(({ sources }) => sources), ...members.filter((item) => isIn(needs, item))];
  const support = unique([...needed, ...deletedWith(read, members, [...kept, ...needed])]);
  // A Service that has an owner stays if that owner does.
  if (support.length === 0 && !kept.some((item) => members.includes(item))) return [];
  const why =
    staying.length > 0
      ? 'the API server calls it for objects that stay'
      : `the API server may call it, and ${namesOfUnseen(unseen)} could not be read`;
  const foreign = uniqueItems(staying.map(({ item }) => item));
  return [{ kept, support: support.filter((item) => !kept.includes(item)), why, foreign, canOverride: true }];
}
