import { setTimeout as sleep } from 'node:timers/promises';
import type { V1APIGroup, V1APIResource } from '@kubernetes/client-node';
import type { Discovery, FailedGroup, ServedType } from '../model/discovery.ts';
import { isUnserved } from '../model/failure.ts';
import { apiVersionOf } from '../model/resource.ts';
import type { Result } from '../model/snapshot.ts';
import type { Client } from './client.ts';

const ACCEPT = [
  ...['v2', 'v2beta1'].map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`),
  'application/json',
].join();

const NOT_KUBERNETES = 'the server does not answer like a Kubernetes API server';

interface AggregatedResource {
  readonly resource: string;
  readonly responseKind?: { readonly kind: string };
  readonly scope: string;
  readonly singularResource?: string;
  readonly shortNames?: string[];
  readonly verbs?: string[] | null;
}

interface Index {
  readonly kind?: string;
  readonly items?:
    | {
        metadata?: { name?: string };
        versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
      }[]
    | null;
  readonly versions?: string[];
  readonly groups?: V1APIGroup[];
}

/** Without aggregated discovery, a group is listed and not served for a moment when a CRD comes or goes. */
const PAUSES_FOR_A_CRD = [250, 1000];

interface Found extends Discovery {
  readonly hasUnservedGroup?: boolean;
}

export async function discover(client: Client, signal?: AbortSignal): Promise<Result<Discovery>> {
  let found = await discoverOnce(client, signal);
  for (const pause of PAUSES_FOR_A_CRD) {
    if (!found.ok || !found.value.hasUnservedGroup) break;
    await sleep(pause, undefined, { signal });
    found = await discoverOnce(client, signal);
  }
  return found.ok ? { ok: true, value: { types: found.value.types, failed: found.value.failed } } : found;
}

async function discoverOnce(client: Client, signal: AbortSignal | undefined): Promise<Result<Found>> {
  const indexes = await Promise.all(
    ['/api', '/apis'].map((path) =>
      client.call<Index>({ method: 'GET', path, accept: ACCEPT, repeatable: true }, signal),
    ),
  );
  const parts: Promise<Found>[] = [];
  for (const index of indexes) {
    if (!index.ok) return index;
    const { kind, versions, groups } = index.value;
    if (kind === 'APIGroupDiscoveryList') parts.push(Promise.resolve(fromAggregated(index.value)));
    else if (kind === 'APIVersions')
      parts.push(...(versions ?? []).map((version) => readGroup(client, '', version, signal)));
    else if (kind === 'APIGroupList')
      parts.push(
        ...(groups ?? []).flatMap((group) =>
          versionsOf(group).map((version) => readGroup(client, group.name, version, signal)),
        ),
      );
    else return { ok: false, failure: { code: 0, message: NOT_KUBERNETES } };
  }
  const found = await Promise.all(parts);
  return {
    ok: true,
    value: {
      types: found.flatMap(({ types }) => types),
      failed: found.flatMap(({ failed }) => failed),
      hasUnservedGroup: found.some((each) => each.hasUnservedGroup),
    },
  };
}

function versionsOf({ preferredVersion, versions }: V1APIGroup): string[] {
  return [...new Set([preferredVersion, ...versions].flatMap((each) => each?.version ?? []))];
}

function fromAggregated({ items }: Index): Discovery {
  const types: ServedType[] = [];
  const failed: FailedGroup[] = [];
  for (const { metadata, versions } of items ?? []) {
    const group = metadata?.name ?? '';
    for (const { version, freshness, resources } of versions ?? []) {
      if (freshness === 'Stale') {
        failed.push({ group, version, reason: 'its discovery is stale' });
        continue;
      }
      for (const { resource, responseKind, scope, singularResource, shortNames, verbs } of resources ?? []) {
        if (!responseKind) continue;
        const names = {
          plural: resource,
          kind: responseKind.kind,
          singular: singularResource ?? '',
          shortNames: shortNames ?? [],
        };
        types.push({ group, version, ...names, namespaced: scope === 'Namespaced', verbs: verbs ?? [] });
      }
    }
  }
  return { types, failed };
}

async function readGroup(
  client: Client,
  group: string,
  version: string,
  signal: AbortSignal | undefined,
): Promise<Found> {
  const path = `/${group ? 'apis' : 'api'}/${apiVersionOf({ group, version })}`;
  const result = await client.call<{ groupVersion?: string; resources?: V1APIResource[] | null }>(
    { method: 'GET', path, repeatable: true },
    signal,
  );
  if (!result.ok || result.value.groupVersion === undefined)
    return {
      types: [],
      failed: [{ group, version, reason: result.ok ? NOT_KUBERNETES : result.failure.message }],
      hasUnservedGroup: !result.ok && isUnserved(result.failure),
    };
  const resources = (result.value.resources ?? []).filter(({ name }) => !name.includes('/'));
  const types = resources.map(({ name, kind, namespaced, singularName, shortNames, verbs }): ServedType => {
    return {
      group,
      version,
      plural: name,
      kind,
      namespaced,
      singular: singularName,
      shortNames: shortNames ?? [],
      verbs: verbs ?? [],
    };
  });
  return { types, failed: [] };
}
