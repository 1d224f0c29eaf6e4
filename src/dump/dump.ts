import type { Advice } from '../findings/finding.ts';
import type { Cluster, Layout, TimeSource } from '../findings/report.ts';
import type { Discovery } from '../k8s/discovery.ts';
import type { Failure } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { sameType, type ResourceType } from '../k8s/resource.ts';
import type { Form, Known, Query } from '../snapshot/query.ts';

/** The objects of one type, in one namespace or in the whole cluster. */
export interface SavedList {
  readonly type: ResourceType;
  readonly namespace?: string;
  /** When it was read, by the server's clock. */
  readonly at: number;
  readonly form: Form;
  /** More objects may exist in its scope. */
  readonly isPartial?: boolean;
  readonly items: readonly KubeObject[];
  /** Why it could not be listed. */
  readonly failure?: Failure;
}

/** An answer that does not follow from the lists, such as an access review, a log, or an object in another namespace. */
export interface SavedAnswer {
  readonly query: Query;
  readonly known: Known;
}

/** What was collected from a cluster, by this plugin or by another tool. */
export interface Dump {
  readonly layouts: readonly Layout[];
  readonly cluster?: Cluster;
  /** For `dump -n`: that namespace. */
  readonly namespace?: string;
  readonly takenAt: number;
  readonly timeSource: TimeSource;
  readonly discovery: Discovery;
  readonly lists: readonly SavedList[];
  readonly answers: readonly SavedAnswer[];
  /** Answers that are computed only when a rule asks, such as the lines of a log. By the key of their query. */
  readonly onDemand?: ReadonlyMap<string, () => unknown>;
  /** The parts of the input that were not read. */
  readonly warnings: readonly Advice[];
}

/** A list before the time of its dump is known. */
export type UndatedList = Omit<SavedList, 'at'>;

export const objectsOfType = (lists: readonly UndatedList[], type: ResourceType): KubeObject[] =>
  lists.flatMap((list) => (sameType(list.type, type) ? list.items : []));
