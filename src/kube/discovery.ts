import type { V1APIGroup, V1APIResourceList } from '@kubernetes/client-node';
import { fromAggregated, typesInList, type AggregatedGroup } from '../k8s/discovery-documents.ts';
import type { Discovery } from '../k8s/discovery.ts';
import { isUnserved, type Result } from '../k8s/failure.ts';
import { apiVersionOf } from '../k8s/resource.ts';
import { unique } from '../text/words.ts';
import type { Api } from './api.ts';
import { get } from './read.ts';

const ACCEPT = [
  ...['v2', 'v2beta1'].map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`),
  'application/json',
].join();

const NOT_KUBERNETES = 'the server does not answer like a Kubernetes API server';

/** The reply to /api or /apis. */
interface Index {
  readonly kind?: string;
  readonly items?: AggregatedGroup[] | null;
  readonly versions?: string[];
  readonly groups?: V1APIGroup[];
}

/** Without aggregated discovery, creating or deleting a CRD briefly leaves its group listed but not served. */
const RETRY_PAUSES = [250, 1000];

interface Found extends Discovery {
  readonly hasUnservedGroup?: boolean;
}

export async function discover(client: Api, signal?: AbortSignal): Promise<Result<Discovery>> {
  let found = await discoverOnce(client, signal);
  for (const pause of RETRY_PAUSES) {
    if (!found.ok || !found.value.hasUnservedGroup) break;
    await client.clock.sleep(pause, signal);
    found = await discoverOnce(client, signal);
  }
  return found.ok ? { ok: true, value: { types: found.value.types, failed: found.value.failed } } : found;
}

async function discoverOnce(client: Api, signal: AbortSignal | undefined): Promise<Result<Found>> {
  const indexes = await Promise.all(['/api', '/apis'].map((path) => get<Index>(client, path, ACCEPT, signal)));
  const parts: Promise<Found>[] = [];
  for (const index of indexes) {
    if (!index.ok) return index;
    const { kind, versions, groups } = index.value;
    const read = (group: string, names: string[]): number =>
      parts.push(...names.map((version) => readGroup(client, group, version, signal)));
    if (kind === 'APIGroupDiscoveryList') parts.push(Promise.resolve(fromAggregated(index.value.items)));
    else if (kind === 'APIVersions') read('', versions ?? []);
    else if (kind === 'APIGroupList') groups?.forEach((group) => read(group.name, versionsOf(group)));
    else return { ok: false, failure: { code: 0, message: NOT_KUBERNETES } };
  }
  const found = await Promise.all(parts);
  const [types, failed] = [found.flatMap((each) => each.types), found.flatMap((each) => each.failed)];
  return { ok: true, value: { types, failed, hasUnservedGroup: found.some((each) => each.hasUnservedGroup) } };
}

const versionsOf = ({ preferredVersion, versions }: V1APIGroup): string[] =>
  unique([preferredVersion, ...versions].flatMap((each) => each?.version ?? []));

async function readGroup(client: Api, group: string, version: string, signal: AbortSignal | undefined): Promise<Found> {
  const path = `/${group ? 'apis' : 'api'}/${apiVersionOf({ group, version })}`;
  const result = await get<Partial<V1APIResourceList>>(client, path, undefined, signal);
  if (!result.ok || result.value.groupVersion === undefined)
    return {
      types: [],
      failed: [{ group, version, reason: result.ok ? NOT_KUBERNETES : result.failure.message }],
      hasUnservedGroup: !result.ok && isUnserved(result.failure),
    };
  return { types: typesInList(result.value), failed: [] };
}
