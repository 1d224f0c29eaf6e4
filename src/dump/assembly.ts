// Puts the outputs of other tools together as one dump.
import type { Advice } from '../findings/finding.ts';
import type { Layout } from '../findings/report.ts';
import { hasRecordName } from '../helm/records.ts';
import { CRDS, NODES } from '../k8s/builtin-types.ts';
import { fromAggregated, typesInList } from '../k8s/discovery-documents.ts';
import type { Discovery, ServedType } from '../k8s/discovery.ts';
import { isRecord, recordsAt, textAt, type KubeObject } from '../k8s/objects.ts';
import { addressOf, apiVersionOf, groupOf, itemOf, objectPath, type ResourceType } from '../k8s/resource.ts';
import { contentOfRecord } from '../manifests/helm-release.ts';
import { maskAt } from '../snapshot/masking.ts';
import { keyOf } from '../snapshot/query.ts';
import { uniqueBy } from '../text/words.ts';
import { listsOf, type Batch } from './coverage.ts';
import type { Dump } from './dump.ts';
import { isFiltered } from './kubectl-commands.ts';
import { CLUSTER_INFO_KINDS, type FileRole } from './layouts.ts';
import { MAX_OBJECTS, tooManyObjects } from './limits.ts';
import { SavedLogs } from './logs.ts';
import { checkedObject, isFromServer } from './objects.ts';
import type { Output } from './outputs.ts';
import { withTimes } from './time.ts';
import { BUILT_IN_TYPES, guessType, typeCalled, typesDefinedBy } from './types.ts';

type ObjectsRole = Extract<FileRole, { holds: 'objects' }>;

/** One output, before the types of its objects are known. A later file may describe them. */
interface Found extends Omit<Batch, 'byType'> {
  readonly objects: readonly KubeObject[];
  /** For a list of one type, which may be empty. */
  readonly listed?: Pick<KubeObject, 'apiVersion' | 'kind'>;
  readonly typeWord?: string;
  readonly isArray: boolean;
}

export class Assembly {
  readonly logs = new SavedLogs();
  readonly warnings: Advice[] = [];
  /** How many objects were left out because they are manifests. */
  manifests = 0;
  startedAt?: number;
  version?: string;
  hasDiscoveryErrors = false;
  private readonly layouts = new Set<Layout>();
  private readonly found: Found[] = [];
  private readonly discovered: Discovery[] = [];
  private objects = 0;
  private hasNodeFolder = false;

  get isEmpty(): boolean {
    return this.objects === 0;
  }

  /** `folder` is the name of the folder that the file is in. */
  addFile(file: string, outputs: readonly Output[], role: ObjectsRole, folder?: string): void {
    const all = outputs.flatMap((output) => this.read(file, output, role) ?? []);
    const isClusterInfo = ({ listed }: Found): boolean =>
      [NODES.kind, ...CLUSTER_INFO_KINDS].includes(listed?.kind ?? '');
    const isOwnFile =
      all.length === 1 &&
      /(^|[\\/])(nodes|pods|events|services|deployments|replicasets|daemonsets|replication-controllers)\.(json|yaml)( in |$)/.test(
        file,
      );
    const layout =
      role.layout ?? (all.every(isClusterInfo) && (isOwnFile || all.length > 1) ? 'cluster-info' : 'kubectl-get');
    if (all.length > 0) this.layouts.add(layout);
    this.hasNodeFolder ||= layout === 'must-gather' && role.typeWord === NODES.plural;
    const placed =
      layout !== 'cluster-info'
        ? all
        : isOwnFile
          ? all.map((each) => ({ ...each, namespace: folder }))
          : withNamespaces(all);
    for (const each of placed) this.found.push(each);
  }

  private read(
    file: string,
    { value, command, isYaml }: Output,
    { namespace, typeWord }: ObjectsRole,
  ): Found | undefined {
    const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
    const isArray = Array.isArray(value);
    const isList = isArray || (isRecord(value) && 'items' in value && (kind ?? 'List').endsWith('List'));
    const entries = (isArray ? (value as unknown[]) : isList ? recordsAt(value, 'items') : [value]).filter(isRecord);
    if (kind === 'APIGroupDiscoveryList') return void this.discovered.push(fromAggregated(entries));
    if (isArray && entries[0] && 'groupVersion' in entries[0])
      return void this.discovered.push({ types: entries.flatMap(typesInList), failed: [] });
    // YAML that is cut off is still valid. But kubectl writes the kind of a list after its items.
    const isCut = isYaml && isList && !isArray && kind === undefined && entries.length > 0;
    if (isCut) {
      entries.pop();
      this.warnings.push({
        text: `A list in ${file} is cut off. Its last object was left out, and more objects may exist.`,
      });
    }
    const listed = isList && kind && kind !== 'List' ? { apiVersion, kind: kind.slice(0, -'List'.length) } : undefined;
    const objects = entries.flatMap((entry) => this.objectOf(file, { ...listed, ...entry }, typeWord) ?? []);
    if (objects.length === 0 && !(isList && entries.length === 0 && (listed ?? typeWord))) return undefined;
    const isWhole =
      isList &&
      !isCut &&
      objects.length === entries.length &&
      !textAt(value, 'metadata', 'continue') &&
      !(isArray && typeWord === undefined) &&
      !(command && isFiltered(command));
    return { objects, listed, typeWord, namespace, isWhole, isArray, mayBeFiltered: kind === 'List' };
  }

  private objectOf(file: string, entry: Record<string, unknown>, typeWord: string | undefined): KubeObject | undefined {
    const hasKind = typeof entry.kind === 'string' && typeof entry.apiVersion === 'string';
    if (!isRecord(entry.metadata) || (!hasKind && (typeWord === undefined || entry.kind !== undefined)))
      return undefined;
    if (!isFromServer(entry)) return void this.manifests++;
    const object = checkedObject(entry);
    if (typeof object === 'string') {
      const name = `${textAt(entry, 'kind') ?? 'An object'} ${textAt(entry, 'metadata', 'name') ?? 'without a name'}`;
      return void this.warnings.push({ text: `${name} in ${file} was left out, because its ${object}.` });
    }
    if (++this.objects > MAX_OBJECTS) throw tooManyObjects('the dump');
    return object;
  }

  finish(): Dump {
    const discovered = this.discovered.flatMap(({ types }) => types);
    const crds = this.found.flatMap(({ objects }) => objects.filter(({ kind }) => kind === CRDS.kind));
    const hasAllGroups = ['', 'apps'].every((group) => discovered.some((type) => type.group === group));
    const isPartial = !hasAllGroups || this.hasDiscoveryErrors;
    const keyOfType = (type: ResourceType): string => `${apiVersionOf(type)} ${type.kind}`;
    const known = [...discovered, ...(isPartial ? [...BUILT_IN_TYPES, ...crds.flatMap(typesDefinedBy)] : [])];
    const types = new Map(uniqueBy(known, keyOfType).map((type) => [keyOfType(type), type]));
    const onDemand = new Map(this.logs.byQuery);

    const batches = this.found.map(({ objects, listed, typeWord, isArray, ...rest }): Batch => {
      const needsName =
        typeWord !== undefined && ((isArray && objects.length === 0) || objects.some(({ kind }) => !kind));
      const named = needsName ? typeCalled({ types: known, failed: [] }, typeWord) : undefined;
      const typeOf = ({ apiVersion = '', kind, metadata }: Partial<KubeObject>): ServedType | undefined => {
        const key = `${apiVersion} ${kind ?? ''}`;
        if (kind === undefined) return named;
        if (!types.has(key) && metadata) {
          const sibling = known.find((each) => each.kind === kind && each.group === groupOf(apiVersion));
          const plural =
            sibling?.plural ?? (typeWord?.endsWith(`.${groupOf(apiVersion)}`) ? typeWord.split('.')[0] : undefined);
          types.set(key, guessType(apiVersion, kind, metadata.namespace !== undefined, plural));
        }
        return types.get(key);
      };
      const empty = objects.length === 0 ? typeOf(listed ?? {}) : undefined;
      const byType = new Map<ResourceType, KubeObject[]>(empty ? [[empty, []]] : []);
      for (const [type, some] of Map.groupBy(objects, typeOf))
        if (type)
          byType.set(
            type,
            some.map((object) => withoutValues(type, object, onDemand)),
          );
      return { ...rest, byType };
    });
    const { lists, ...time } = withTimes(listsOf(batches, this.hasNodeFolder), this.startedAt);
    const version = {
      query: { ask: 'version' },
      known: { ok: true, value: { gitVersion: this.version }, at: time.takenAt },
    } as const;
    return {
      layouts: [...this.layouts],
      ...time,
      discovery: { types: [...types.values()], failed: this.discovered.flatMap(({ failed }) => failed), isPartial },
      lists,
      answers: this.version ? [version] : [],
      onDemand,
      warnings: this.warnings,
    };
  }
}

/** Masks a Secret or a Helm record, as a live read does. */
function withoutValues(type: ResourceType, given: KubeObject, onDemand: Map<string, () => unknown>): KubeObject {
  const object = given.kind ? given : { ...given, apiVersion: apiVersionOf(type), kind: type.kind };
  const path = objectPath(addressOf(itemOf(type, object)));
  if (hasRecordName(object))
    onDemand.set(keyOf({ ask: 'helm-record', path }), () => {
      const content = contentOfRecord(object);
      // Tools overwrite the values of Secrets. That says nothing about the record in the cluster.
      return content.damage ? undefined : content;
    });
  return maskAt(path, object);
}

/** On standard output, `kubectl cluster-info dump` does not name the namespace of an empty list. The lists beside it do. */
function withNamespaces(all: readonly Found[]): Found[] {
  const placed = [...all];
  for (let start = 0; start < all.length; start++) {
    const run = all.slice(start, start + CLUSTER_INFO_KINDS.length);
    if (!CLUSTER_INFO_KINDS.every((kind, index) => run[index]?.listed?.kind === kind)) continue;
    const namespace = run.find(({ objects }) => objects.length > 0)?.objects[0]?.metadata.namespace;
    placed.splice(start, run.length, ...run.map((each) => ({ ...each, namespace })));
  }
  return placed;
}
