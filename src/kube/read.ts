import { createInterface } from 'node:readline';
import type { Failure, Result } from '../k8s/failure.ts';
import { fieldAt, isRecord, parseJson, textAt, type KubeObject } from '../k8s/objects.ts';
import type { Form } from '../snapshot/query.ts';
import type { Api } from './api.ts';

const PAGE_SIZE = 1000;
const MAX_RESTARTS = 3;

const metadataOnly = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** A proxy that filters replies, such as Teleport, may refuse metadata as a type that it does not know. */
const refusesForm = ({ code, message }: Failure): boolean => code === 406 || message.includes('PartialObjectMetadata');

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
  if (accept && refusesForm(result.failure)) return getObject(client, path, 'whole', signal);
  // A gateway such as Rancher's answers with a Kubernetes 404 when it cannot find the cluster itself.
  const { code, name } = result.failure;
  const isAboutOtherObject = code === 404 && name && !decodeURIComponent(path).split('/').includes(name);
  return isAboutOtherObject ? { ok: false, failure: { ...result.failure, foreign: true } } : result;
}

interface Page {
  readonly kind?: string;
  readonly metadata?: { readonly continue?: string; readonly remainingItemCount?: number };
  readonly items?: KubeObject[] | null;
}

const isList = ({ kind, metadata, items }: Page): boolean =>
  isRecord(metadata) &&
  (Array.isArray(items)
    ? items.every((item) => isRecord(fieldAt(item, 'metadata')))
    : !items && /List$/.test(kind ?? ''));

export interface ListSettings {
  readonly signal?: AbortSignal;
  /** The list fails as soon as it is known to have more pages. */
  readonly mostPages?: number;
  /** Called after each page but the last. The server knows the total only for a list without a selector. */
  readonly progress?: (listed: number, total: number | undefined) => void;
}

const tooLong = { ok: false, failure: { code: 0, message: 'the list is too long' } } as const;

/** Returns the whole list or a failure, never some of the pages. `keep` trims each object as its page arrives. */
export async function listObjects<T>(
  client: Api,
  path: string,
  form: Form,
  keep: (object: KubeObject) => T,
  settings: ListSettings = {},
): Promise<Result<T[]>> {
  const { signal, mostPages = Infinity, progress } = settings;
  const accept = form === 'metadata' ? metadataOnly('PartialObjectMetadataList') : undefined;
  let items: T[] = [];
  let token = '';
  for (let restarts = 0; ;) {
    const parameters = { limit: String(PAGE_SIZE), ...(token ? { continue: token } : {}) };
    const page = await get<Page>(client, withParameters(path, parameters), accept, signal);
    if (!page.ok) {
      if (accept && refusesForm(page.failure))
        return listObjects(client, path, 'whole', ({ metadata }) => keep({ metadata }), settings);
      if (page.failure.code !== 410 || ++restarts > MAX_RESTARTS) return page;
      [items, token] = [[], ''];
      continue;
    }
    if (!isList(page.value)) return notKubernetes;
    for (const object of page.value.items ?? []) items.push(keep(object));
    const { continue: next = '', remainingItemCount: remaining } = page.value.metadata ?? {};
    if (!next) return { ok: true, value: items };
    if (items.length + (remaining ?? 1) > mostPages * PAGE_SIZE) return tooLong;
    progress?.(items.length, remaining && items.length + remaining);
    token = next;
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
