import { keyOfItem, type Address, type Item } from '../k8s/resource.ts';

/** What earlier rounds of this run saw. It is empty in the first round. */
export interface Memory {
  /** For each object key, the UID that the first round planned to delete, or '' if the object did not exist. */
  readonly pins: ReadonlyMap<string, string>;
  /** The UIDs of the members, and of what they own. */
  readonly ownership: ReadonlySet<string>;
  readonly terminatingAtFirst: ReadonlySet<string>;
  /** What the members own. Objects such as their Endpoints and Leases can exist a little longer than they do. */
  readonly owned?: readonly Address[];
  /** What was deleted by name although no manifest names it. */
  readonly deletedEarly?: readonly Address[];
  /** The server's time in the last round that found something to delete. */
  readonly busyAt?: number;
}

export const NO_MEMORY: Memory = { pins: new Map(), ownership: new Set(), terminatingAtFirst: new Set() };

/** Whether an object has another UID than the first round saw. */
export const isNewSince = ({ pins }: Memory, item: Item): boolean =>
  (pins.get(keyOfItem(item)) ?? item.metadata.uid) !== item.metadata.uid;
