import { DEPLOYMENTS } from '../k8s/builtin-types.ts';
import { fieldAt, textAt } from '../k8s/objects.ts';
import { hasRollouts, updatesOnDelete, wantedPods } from '../k8s/readiness.ts';
import { readyPods, type Workload } from './workload-index.ts';

/** Says so if a change to the template stops every ready pod before a new one is ready. */
export function outageWarning(workload: Workload): string | undefined {
  const { item, object } = workload;
  const ready = readyPods(workload);
  const stopsAll =
    item.type === DEPLOYMENTS
      ? textAt(object, 'spec', 'strategy', 'type') === 'Recreate' ||
        maxUnavailable(workload) >= wantedPods(item.type.kind, object)
      : hasRollouts(item.type.kind) && !updatesOnDelete(object) && wantedPods(item.type.kind, object) === 1;
  return ready > 0 && stopsAll
    ? `Warning: a rollout stops ${ready === 1 ? 'the only ready pod' : 'all ready pods'} first, so the application is down until a new pod is ready.`
    : undefined;
}

/** How many pods a Deployment may stop before new ones are ready. */
export function maxUnavailable({ object }: Workload): number {
  const value = fieldAt(object, 'spec', 'strategy', 'rollingUpdate', 'maxUnavailable') ?? '25%';
  return typeof value === 'string'
    ? Math.floor((parseInt(value) * wantedPods('Deployment', object)) / 100)
    : Number(value);
}
