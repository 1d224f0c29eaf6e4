import { createInterface } from 'node:readline';
import type { Result } from '../k8s/failure.ts';
import { fieldAt, isRecord, parseJson, textAt, type KubeObject } from '../k8s/objects.ts';
import type { Form } from '../snapshot/query.ts';
import type { Api } from './api.ts';

const PAGE_SIZE = 1000;
const MAX_RESTARTS = 3;

const metadataOnly = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

const withParameters = (path: string, parameters: Record<string, string>): string =>
  `${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams(parameters).toString()}`;

const notKubernetes = { ok: false, failure: { code: 0, message: 'the reply is not a Kubernetes object' } } as const;

export const get = <T>(client: Api, path: string, accept?: string, signal?: AbortSignal): Promise<Result<T>> =>
  client.call<T>({ method: 'GET', path, accept, repeatable: true }, signal);

export async function getObject(
  client: Api,
  path: string,
  form: Form,
  signal?: AbortSignal,
): Promise<Result<KubeObject>> {
  const accept = form === 'metadata' ? metadataOnly('PartialObjectMetadata') : undefined;
  const result = await get<KubeObject>(client, path, accept, signal);
  if (result.ok) return textAt(result.value, 'metadata', 'name') === undefined ? notKubernetes : result;
  // A gateway such as Rancher's answers with a Kubernetes 404 when it cannot find the cluster itself.
  const { code, name } = result.failure;
  const isAboutOtherObject = code === 404 && name && !decodeURIComponent(path).split('/').includes(name);
  return isAboutOtherObject ? { ok: false, failure: { ...result.failure, foreign: true } } : result;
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

/** Returns the whole list or a failure, never some of the pages. `keep` trims each object as its page arrives. */
export async function listObjects<T>(
  client: Api,
  path: string,
  form: Form,
  keep: (object: KubeObject) => T,
  signal?: AbortSignal,
): Promise<Result<T[]>> {
  const accept = form === 'metadata' ? metadataOnly('PartialObjectMetadataList') : undefined;
  let items: T[] = [];
  let token = '';
  for (let restarts = 0; ;) {
    const parameters = { limit: String(PAGE_SIZE), ...(token ? { continue: token } : {}) };
    const page = await get<Page>(client, withParameters(path, parameters), accept, signal);
    if (!page.ok) {
      if (page.failure.code !== 410 || ++restarts > MAX_RESTARTS) return page;
      [items, token] = [[], ''];
      continue;
    }
    if (!isList(page.value)) return notKubernetes;
    for (const object of page.value.items ?? []) items.push(keep(object));
    token = page.value.metadata?.continue ?? '';
    if (!token) return { ok: true, value: items };
  }
}

/** Calls back whenever something in the collection may have changed. Errors are ignored, because callers also poll. */
export async function watchChanges(
  client: Api,
  path: string,
  changed: (event: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  try {
    const accept = metadataOnly('PartialObjectMetadataList');
    const head = await get(client, withParameters(path, { limit: '1' }), accept, signal);
    const resourceVersion = head.ok ? textAt(head.value, 'metadata', 'resourceVersion') : undefined;
    if (resourceVersion === undefined) return;
    const events = await client.stream(
      withParameters(path, { watch: 'true', resourceVersion }),
      metadataOnly('PartialObjectMetadata'),
      signal,
    );
    // The stream reports an error when it is aborted, also after the reader of its lines has closed.
    if (events)
      createInterface({ input: events.on('error', () => undefined) })
        .on('line', (line) => changed(parseJson(line)))
        .on('error', () => undefined);
  } catch {
    // The caller's polling reports the problem.
  }
}
