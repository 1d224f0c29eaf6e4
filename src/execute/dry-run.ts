import type { Client } from '../kube/client.ts';
import type { Request } from '../model/change.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Result } from '../model/snapshot.ts';

/** The only way in which a request is tried without being made. */
export function dryRun(
  client: Client,
  { method, path, body }: Request,
  signal?: AbortSignal,
): Promise<Result<KubeObject>> {
  // A DELETE with a body ignores ?dryRun and really deletes. There, the body must say it.
  const safeBody = method === 'DELETE' ? { ...body, dryRun: ['All'] } : body;
  return client.call({ method, path: `${path}?dryRun=All`, body: safeBody, repeatable: true }, signal);
}
