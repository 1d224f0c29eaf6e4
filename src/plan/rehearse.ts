import jsonPatch from 'fast-json-patch';
import { requestFor, type Request } from '../model/change.ts';
import type { KubeObject } from '../model/objects.ts';
import { objectPath } from '../model/resource.ts';
import { flatten, type Action, type Step } from '../model/step.ts';

/** Plays a plan through, so that each request is computed from what the steps before it leave. */
export function rehearse(actions: readonly Action[]): Step[] {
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
        : outcome(request, before ?? step.seen);
    objects.set(path, after);
    return { ...step, request, before, after };
  });
}

function outcome(request: Request, before: KubeObject | undefined): KubeObject | undefined {
  if (request.method === 'DELETE') return undefined;
  if (request.method !== 'PATCH') return request.body as KubeObject;
  const changes = request.body.filter(({ op }) => op !== 'test') as jsonPatch.Operation[];
  const after = jsonPatch.applyPatch(before as KubeObject, structuredClone(changes), false, false).newDocument;
  return after.metadata.finalizers?.length === 0
    ? { ...after, metadata: { ...after.metadata, finalizers: undefined } }
    : after;
}
