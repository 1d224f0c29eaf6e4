import jsonPatch from 'fast-json-patch';
import type { KubeObject } from '../k8s/objects.ts';
import { isEviction, type Request } from '../k8s/request.ts';
import { objectPath } from '../k8s/resource.ts';
import { requestFor } from '../steps/change.ts';
import { flatten, type Action, type Step } from '../steps/step.ts';

/** Simulates a plan, so that each request is computed from the object as the earlier steps leave it. */
export function simulate(actions: readonly Action[]): Step[] {
  const objects = new Map<string, KubeObject | undefined>();
  return flatten(actions).map((step) => {
    if (step.kind === 'wait') return step;
    const path = objectPath(step.address);
    const untouched = !objects.has(path);
    const before = untouched ? step.seen : objects.get(path);
    const request = requestFor(step.change, step.address, before ?? step.seen);
    // The server's own result also shows what mutating webhooks would do.
    const after =
      request.method === 'PATCH' && untouched && step.check?.by === 'server'
        ? step.check.result
        : // A plan has a Helm record without its payload, so the patch cannot be applied to it here.
          step.change.op === 'release-status'
          ? before
          : outcome(request, before ?? step.seen);
    objects.set(path, after);
    return { ...step, request, before, after };
  });
}

function outcome(request: Request, before: KubeObject | undefined): KubeObject | undefined {
  if (request.method === 'DELETE' || isEviction(request)) return undefined;
  if (request.method !== 'PATCH') return request.body as KubeObject;
  const changes = request.body.filter(({ op }) => op !== 'test') as jsonPatch.Operation[];
  const after = jsonPatch.applyPatch(before as KubeObject, structuredClone(changes), false, false).newDocument;
  return after.metadata.finalizers?.length === 0
    ? { ...after, metadata: { ...after.metadata, finalizers: undefined } }
    : after;
}
