import { fieldAt, isRecord, textAt, type KubeObject } from '../model/objects.ts';
import type { Form, Result } from '../model/snapshot.ts';
import type { Client } from './client.ts';

const PAGE = 1000;
const RESTARTS = 3;

const metadataOnly = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

const withParameters = (path: string, parameters: Record<string, string>): string =>
  `${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams(parameters).toString()}`;

const notKubernetes = { ok: false, failure: { code: 0, message: 'the reply is not a Kubernetes object' } } as const;

export async function getObject(
  client: Client,
  path: string,
  form: Form,
  signal?: AbortSignal,
): Promise<Result<KubeObject>> {
  const accept = form === 'metadata' ? metadataOnly('PartialObjectMetadata') : undefined;
  const result = await client.call<KubeObject>({ method: 'GET', path, accept, repeatable: true }, signal);
  if (result.ok) return textAt(result.value, 'metadata', 'name') === undefined ? notKubernetes : result;
  // A gateway such as Rancher's says in Kubernetes' own words that it lacks the cluster.
  const { code, name } = result.failure;
  const isOfAnother = code === 404 && name && !decodeURIComponent(path).split('/').includes(name);
  return isOfAnother ? { ok: false, failure: { ...result.failure, foreign: true } } : result;
}

interface Page {
  readonly kind?: string;
  readonly metadata?: { readonly continue?: string };
  readonly items?: KubeObject[] | null;
}

const isList = ({ kind, metadata, items }: Page): boolean =>
  isRecord(metadata) &&
  (Array.isArray(items)
    ? items.every((item) => isRecord(fieldAt(item, 'metadata')))
    : !items && /List$/.test(kind ?? ''));

/** Every page of a list, or a failure: never a part. `keep` trims each object as its page arrives. */
export async function listObjects<T>(
  client: Client,
  path: string,
  form: Form,
  keep: (object: KubeObject) => T,
  signal?: AbortSignal,
): Promise<Result<T[]>> {
  const accept = form === 'metadata' ? metadataOnly('PartialObjectMetadataList') : undefined;
  let items: T[] = [];
  let token = '';
  for (let restarts = 0; ;) {
    const parameters = { limit: String(PAGE), ...(token ? { continue: token } : {}) };
    const page = await client.call<Page>(
      { method: 'GET', path: withParameters(path, parameters), accept, repeatable: true },
      signal,
    );
    if (!page.ok) {
      if (page.failure.code !== 410 || ++restarts > RESTARTS) return page;
      [items, token] = [[], ''];
      continue;
    }
    if (!isList(page.value)) return notKubernetes;
    for (const object of page.value.items ?? []) items.push(keep(object));
    token = page.value.metadata?.continue ?? '';
    if (!token) return { ok: true, value: items };
  }
}

/** Calls back whenever something in the collection may have changed. It ends quietly: callers also poll. */
export async function watchChanges(
  client: Client,
  path: string,
  changed: () => void,
  signal: AbortSignal,
): Promise<void> {
  try {
    const head = await client.call<unknown>(
      {
        method: 'GET',
        path: withParameters(path, { limit: '1' }),
        accept: metadataOnly('PartialObjectMetadataList'),
        repeatable: true,
      },
      signal,
    );
    const resourceVersion = head.ok ? textAt(head.value, 'metadata', 'resourceVersion') : undefined;
    if (resourceVersion === undefined) return;
    const events = await client.stream(
      withParameters(path, { watch: 'true', resourceVersion }),
      metadataOnly('PartialObjectMetadata'),
      signal,
    );
    events?.on('data', changed).on('error', () => undefined);
  } catch {
    // Polling takes over, and reports whatever is wrong.
  }
}
