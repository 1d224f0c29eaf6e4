import type { Result } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { Request } from '../k8s/request.ts';
import type { Api, Call } from '../kube/api.ts';

/** Sends a request as a dry run. All dry runs go through this function. */
export function dryRun(
  client: Api,
  { method, path, body }: Request,
  signal?: AbortSignal,
  options: Pick<Call, 'as' | 'onNewConnection'> = {},
): Promise<Result<KubeObject>> {
  // A DELETE with a body ignores ?dryRun and really deletes, so dryRun must be in the body.
  // An eviction obeys ?dryRun.
  const safeBody = method === 'DELETE' ? { ...body, dryRun: ['All'] } : body;
  return client.call({ method, path: `${path}?dryRun=All`, body: safeBody, repeatable: true, ...options }, signal);
}
