import { RECORD_SELECTOR, RECORD_TYPES, releasesAmong } from '../../helm/records.ts';
import { EVENTS, NAMESPACES, PODS } from '../../k8s/builtin-types.ts';
import { resolveType, storedTypes, type Discovery } from '../../k8s/discovery.ts';
import { isTerminating, textAt, type KubeObject } from '../../k8s/objects.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { collectionPath, itemOf, sameType, typeName, type ResourceType } from '../../k8s/resource.ts';
import { Client } from '../../kube/client.ts';
import { discover } from '../../kube/discovery.ts';
import { chooseEndpoint } from '../../kube/kubeconfig.ts';
import { listObjects } from '../../kube/read.ts';
import type { Form } from '../../snapshot/query.ts';
import type { Flags } from '../flags.ts';

type Filter = (object: KubeObject) => boolean;

/** Reads names from the cluster for tab completion. A credential plugin gets no terminal, so it cannot prompt. */
export class ClusterNames {
  private readonly client: Client;
  private readonly namespace: string;

  constructor(flags: Flags) {
    const endpoint = chooseEndpoint(flags);
    this.client = new Client(endpoint, { stdinIsFree: false });
    this.namespace = endpoint.namespace;
  }

  namespaces(matches: Filter = () => true): Promise<string[]> {
    return this.names(NAMESPACES, matches);
  }

  async types(withShortNames: boolean): Promise<string[]> {
    const types = storedTypes(await this.discovery());
    return types.flatMap((type) => [typeName(type), ...(withShortNames ? type.shortNames : [])]);
  }

  /** The Terminating objects whose name starts with `prefix`. If there are none, any object can be explained. */
  async objects(word: string, prefix: string): Promise<string[]> {
    const [type] = resolveType(await this.discovery(), word);
    const list =
      type &&
      (await listObjects(
        this.client,
        collectionPath(type, this.namespace),
        'metadata',
        ({ metadata: { name, deletionTimestamp } }) => ({ name, deletionTimestamp }),
      ));
    const matching = (list?.ok ? list.value : []).filter(({ name }) => name.startsWith(prefix));
    const terminating = matching.filter(({ deletionTimestamp }) => deletionTimestamp);
    return (terminating.length > 0 ? terminating : matching).map(({ name }) => name);
  }

  stuckPods(): Promise<string[]> {
    const isNotReady = (pod: KubeObject): boolean =>
      textAt(pod, 'status', 'phase') !== 'Succeeded' && !isTrue(pod, 'Ready');
    return this.names(PODS, (pod) => isTerminating(pod) || isNotReady(pod), 'whole');
  }

  async releases(): Promise<string[]> {
    const lists = RECORD_TYPES.map(async (type) => {
      const path = `${collectionPath(type, this.namespace)}?labelSelector=${encodeURIComponent(RECORD_SELECTOR)}`;
      const list = await listObjects(this.client, path, 'metadata', (object) => itemOf(type, object));
      return list.ok ? list.value : [];
    });
    return releasesAmong((await Promise.all(lists)).flat()).map(({ metadata }) => metadata.name);
  }

  async orphanedNamespaces(): Promise<string[]> {
    const types = storedTypes(await this.discovery()).filter((type) => type.namespaced && !sameType(type, EVENTS));
    const lists = await Promise.all(
      types.map((type) =>
        listObjects(this.client, collectionPath(type), 'metadata', ({ metadata }) => metadata.namespace ?? []),
      ),
    );
    const existing = new Set(await this.namespaces());
    // Every cluster has a namespace, so an empty list means that the namespaces could not be read.
    if (existing.size === 0) return [];
    return lists.flatMap((list) => (list.ok ? list.value.flat() : [])).filter((name) => !existing.has(name));
  }

  private async discovery(): Promise<Discovery> {
    const result = await discover(this.client);
    return result.ok ? result.value : { types: [], failed: [] };
  }

  private async names(type: ResourceType, matches: Filter, form: Form = 'metadata'): Promise<string[]> {
    const path = collectionPath(type, this.namespace);
    const list = await listObjects(this.client, path, form, (object) => (matches(object) ? object.metadata.name : []));
    return list.ok ? list.value.flat() : [];
  }
}
