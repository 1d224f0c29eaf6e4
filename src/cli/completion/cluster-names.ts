import { Client } from '../../kube/client.ts';
import { discover } from '../../kube/discovery.ts';
import { chooseEndpoint } from '../../kube/kubeconfig.ts';
import { listObjects } from '../../kube/read.ts';
import { EVENTS, NAMESPACES, PODS } from '../../model/builtin-types.ts';
import { resolveType, storedTypes, type Discovery } from '../../model/discovery.ts';
import { conditionOf, isMarked, textAt, type KubeObject } from '../../model/objects.ts';
import { collectionPath, sameType, typeName, type ResourceType } from '../../model/resource.ts';
import type { Form } from '../../model/snapshot.ts';
import type { Flags } from '../flags.ts';

/** What the cluster has to offer for a word. It only reads, and a credential plugin gets no terminal to ask at. */
export class ClusterNames {
  private readonly client: Client;
  private readonly namespace: string;

  constructor(flags: Flags) {
    const endpoint = chooseEndpoint(flags);
    this.client = new Client(endpoint, { stdinIsFree: false });
    this.namespace = endpoint.namespace;
  }

  namespaces(): Promise<string[]> {
    return this.names(NAMESPACES, () => true);
  }

  terminatingNamespaces(): Promise<string[]> {
    return this.names(NAMESPACES, isMarked);
  }

  async types(withShortNames: boolean): Promise<string[]> {
    const types = storedTypes(await this.discovery());
    return types.flatMap((type) => [typeName(type), ...(withShortNames ? type.shortNames : [])]);
  }

  async deleting(word: string): Promise<string[]> {
    const [type] = resolveType(await this.discovery(), word);
    return type ? this.names(type, isMarked) : [];
  }

  stuckPods(): Promise<string[]> {
    const isUnwell = (pod: KubeObject): boolean =>
      textAt(pod, 'status', 'phase') !== 'Succeeded' && conditionOf(pod, 'Ready')?.status !== 'True';
    return this.names(PODS, (pod) => isMarked(pod) || isUnwell(pod), 'whole');
  }

  async orphanedNamespaces(): Promise<string[]> {
    const types = storedTypes(await this.discovery()).filter((type) => type.namespaced && !sameType(type, EVENTS));
    const homes = await Promise.all(
      types.map((type) =>
        listObjects(this.client, collectionPath(type), 'metadata', ({ metadata }) => metadata.namespace ?? []),
      ),
    );
    const existing = new Set(await this.namespaces());
    // There is always a namespace, so none means that they could not be listed.
    if (existing.size === 0) return [];
    return homes.flatMap((list) => (list.ok ? list.value.flat() : [])).filter((name) => !existing.has(name));
  }

  private async discovery(): Promise<Discovery> {
    const result = await discover(this.client);
    return result.ok ? result.value : { types: [], failed: [] };
  }

  private async names(
    type: ResourceType,
    counts: (object: KubeObject) => boolean,
    form: Form = 'metadata',
  ): Promise<string[]> {
    const path = collectionPath(type, this.namespace);
    const list = await listObjects(this.client, path, form, (object) => (counts(object) ? object.metadata.name : []));
    return list.ok ? list.value.flat() : [];
  }
}
