import type { Context } from '../../findings/context.ts';
import {
  RECORD_SELECTOR,
  RECORD_TYPES,
  releasesAmong,
  revisionOfRecord,
  statusLabelOf,
  type Payload,
  type RecordContent,
  type Release,
} from '../../helm/records.ts';
import { visibleIn, type Failure } from '../../k8s/failure.ts';
import { createdAt } from '../../k8s/objects.ts';
import { itemOf, type Item, type ResourceType } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';

/** The releases whose records are in a namespace, or in any. Only metadata is read. `failure` is set if a list failed. */
export function listReleases(
  read: Reader,
  { areas }: Context,
  namespace: string | undefined,
  types: readonly ResourceType[] = RECORD_TYPES,
): { releases: Release[]; failure?: Failure } {
  // A scan of deletions lists all Secrets and ConfigMaps anyway.
  const labels = areas?.includes('deletions') ? undefined : RECORD_SELECTOR;
  const lists = read.each(types, (type) => {
    const listed = read.list(type, { namespace, labels, form: 'metadata' });
    return {
      items: visibleIn(listed).map((each) => itemOf(type, each)),
      failure: listed.ok ? undefined : listed.failure,
    };
  });
  return {
    releases: releasesAmong(lists.flatMap(({ items }) => items)),
    failure: lists.find(({ failure }) => failure)?.failure,
  };
}

export interface ReleaseState {
  readonly release: Release;
  readonly revision: number;
  /** From the payload if that was read, because Helm ignores the label. */
  readonly status: string;
  /** Absent in a scan, which reads only labels, and if the record could not be read. */
  readonly record?: RecordContent;
  readonly payload?: Payload;
}

export function stateOf(read: Reader, { areas }: Context, release: Release): ReleaseState {
  const found = areas ? undefined : read.helmRecord(release.newest);
  const record = found?.ok && found.value.metadata.uid === release.metadata.uid ? found.value : undefined;
  const { payload } = record ?? {};
  const status = payload?.status ?? statusLabelOf(release);
  return { release, revision: revisionOfRecord(release), status, record, payload };
}

/** Helm compares the next upgrade with this revision. */
export const lastDeployed = ({ records }: Release): Item | undefined =>
  records.findLast((each) => statusLabelOf(each) === 'deployed');

/** When the operation that led to the current status began. An uninstall writes no new record. */
export function operationStart(read: Reader, { release, status }: ReleaseState): number {
  return status === 'uninstalling' ? recordWrittenAt(read, release.newest) : createdAt(release.newest);
}

/** The label is by the clock of Helm's machine, so it cannot be later than now. */
export const recordWrittenAt = (read: Reader, record: Item): number =>
  Math.max(createdAt(record), Math.min(read.now, Number(record.metadata.labels?.modifiedAt) * 1000 || 0));

export const noteOfRelease = (release: Item): string =>
  `${statusLabelOf(release)}, revision ${revisionOfRecord(release)}`;
