import { setterOf } from '../k8s/objects.ts';
import { addressOf, type Item } from '../k8s/resource.ts';
import type { Reader } from './reader.ts';

/** Who last set a field, and when. A list has no managedFields, so the first `most` objects for each purpose are read by name. */
export function readSetter(
  read: Reader,
  { purpose, most }: { purpose: string; most: number },
  item: Item,
  ...field: string[]
): ReturnType<typeof setterOf> {
  const isRead = read.isAmongFirst(purpose, most, item.metadata.uid);
  return isRead ? setterOf(read.ifReadable(addressOf(item)), ...field) : undefined;
}
