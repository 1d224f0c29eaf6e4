// Helm stores each revision of a release in one Secret or ConfigMap, which is called its record here.
import { CONFIG_MAPS, SECRETS } from '../k8s/builtin-types.ts';
import { textAt, type KubeObject } from '../k8s/objects.ts';
import { sameType, type Address, type Item, type ResourceType } from '../k8s/resource.ts';

/** The type that represents a release in reports. No request uses it. */
export const RELEASES: ResourceType = {
  group: 'helm.sh',
  version: 'v1',
  plural: 'releases',
  kind: 'Release',
  namespaced: true,
};

export const isRelease = ({ type }: Item | Address): boolean => sameType(type, RELEASES);

export const RECORD_TYPES = [SECRETS, CONFIG_MAPS];
export const RECORD_SELECTOR = 'owner=helm';

/** Helm puts these annotations on each object of a manifest, but not on hooks. */
export const RELEASE_NAME = 'meta.helm.sh/release-name';
export const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

export const HOOK_ANNOTATION = 'helm.sh/hook';

/** The reply to a delete can be a Status, which has no name. */
export const hasRecordName = (object: unknown): boolean =>
  textAt(object, 'metadata', 'name')?.startsWith('sh.helm.release.v1.') ?? false;

export const revisionOfRecord = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);

export const statusLabelOf = ({ metadata }: KubeObject): string => metadata.labels?.status ?? 'unknown';

/** Helm refuses to upgrade a release while its newest revision has such a status. */
export const isPending = (status: string): boolean => /^pending-(install|upgrade|rollback)$/.test(status);

export interface Release extends Item {
  /** Its UID and its labels are those of this record. */
  readonly newest: Item;
  /** The oldest comes first. */
  readonly records: readonly Item[];
}

/** Groups the records among some Secrets or ConfigMaps by their release. */
export function releasesAmong(items: readonly Item[]): Release[] {
  const records = items.filter(
    (item) => hasRecordName(item) && item.metadata.labels?.owner === 'helm' && revisionOfRecord(item) > 0,
  );
  const byRelease = Map.groupBy(records, ({ type, metadata }) =>
    [type.kind, metadata.namespace, metadata.labels?.name].join('/'),
  );
  return [...byRelease.values()].flatMap((some) => {
    const sorted = some.toSorted((a, b) => revisionOfRecord(a) - revisionOfRecord(b));
    const newest = sorted.at(-1);
    const name = newest?.metadata.labels?.name;
    if (!newest || !name) return [];
    const { namespace, uid, labels, annotations } = newest.metadata;
    return { type: RELEASES, metadata: { name, namespace, uid, labels, annotations }, newest, records: sorted };
  });
}

/** The name and the namespace of an object in a manifest. Its content is never kept. */
export interface ManifestEntry {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
  readonly keep?: boolean;
}

export interface HookEntry extends ManifestEntry {
  /** `name` is a generateName. */
  readonly isPrefix: boolean;
  readonly events: readonly string[];
  /** Helm stores `Running` before it starts the hook. If Helm is killed, that value stays. */
  readonly phase: string;
  readonly deletePolicies: readonly string[];
}

/** What a snapshot holds of a record's payload. It has no values, and no content of a manifest. */
export interface Payload {
  readonly status: string;
  /** Helm's description of the revision, without the values that it quotes. */
  readonly description: string;
  /** Where the objects are installed. A controller can keep the records in another namespace. */
  readonly namespace: string;
  readonly objects: readonly ManifestEntry[];
  /** Some documents of the manifest could not be parsed, so they are not in `objects`. */
  readonly isIncomplete: boolean;
  readonly hooks: readonly HookEntry[];
  /** Helm 4 has used server-side apply for this release. */
  readonly isServerSide: boolean;
}

/** A record that was read by name. It has either `payload`, or `damage` that completes the sentence "Its payload ...". */
export interface RecordContent extends KubeObject {
  readonly payload?: Payload;
  readonly damage?: string;
}
