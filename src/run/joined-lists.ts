import type { Result } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { acrossNamespaces, type Form } from '../snapshot/query.ts';

/** One page of a cluster-wide list may replace the requests for this many namespaces. */
const NAMESPACES_PER_PAGE = 16;

type Listed = Result<KubeObject[]>;

/** Lists the objects at a path. It fails if the list has more than `mostPages` pages. */
export type Lister = (path: string, form: Form, mostPages?: number) => Promise<Listed>;

interface Batch {
  size: number;
  byNamespace?: Promise<Map<string | undefined, KubeObject[]> | undefined>;
}

/**
 * When the same type is listed in many namespaces at once, it lists the type across the cluster, and gives each
 * namespace its part. If that list fails or is too long, each namespace is listed by itself.
 */
export function joinedLists(list: Lister): Lister {
  const batches = new Map<string, Batch>();
  return async (path, form) => {
    const across = acrossNamespaces(path);
    if (!across) return list(path, form);
    const key = `${form} ${across.path}`;
    const batch = batches.get(key) ?? { size: 0 };
    batches.set(key, batch);
    batch.size++;
    // A diagnosis asks for all lists of a round before any of them continues here.
    await Promise.resolve();
    if (batches.get(key) === batch) batches.delete(key);
    if (batch.size < NAMESPACES_PER_PAGE) return list(path, form);
    batch.byNamespace ??= list(across.path, form, Math.floor(batch.size / NAMESPACES_PER_PAGE)).then((whole) =>
      whole.ok ? Map.groupBy(whole.value, ({ metadata }) => metadata.namespace) : undefined,
    );
    const parts = await batch.byNamespace;
    return parts ? { ok: true, value: parts.get(across.namespace) ?? [] } : list(path, form);
  };
}
