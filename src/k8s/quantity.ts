import { unique } from '../text/words.ts';
import { fieldAt } from './objects.ts';
import { containersOf, type Node, type Pod } from './pods.ts';

const DECIMAL: Readonly<Record<string, number>> = { n: -3, u: -2, m: -1, k: 1, K: 1, M: 2, G: 3, T: 4, P: 5, E: 6 };

/** Parses a quantity such as 500m or 2Gi. A missing or invalid quantity is 0. */
export function quantity(text: string | undefined): number {
  const [, digits = '0', prefix = '', binary] = /^([\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]?)(i?)$/.exec(text ?? '') ?? [];
  return Number(digits) * (binary ? 1024 : 1000) ** (DECIMAL[prefix] ?? 0);
}

/** A pod's request as the scheduler counts it. Init containers run one at a time, and sidecars keep running. */
export function requestOf({ spec }: Pick<Pod, 'spec'>, resource: string): number {
  if (resource === 'pods') return 1;
  let [running, peak] = [0, 0];
  for (const { resources, restartPolicy } of spec?.initContainers ?? []) {
    const amount = quantity(resources?.requests?.[resource]);
    peak = Math.max(peak, running + amount);
    if (restartPolicy === 'Always') running += amount;
  }
  for (const { resources } of spec?.containers ?? []) running += quantity(resources?.requests?.[resource]);
  return (
    (quantity(spec?.resources?.requests?.[resource]) || Math.max(running, peak)) + quantity(spec?.overhead?.[resource])
  );
}

export const allocatable = (node: Node, resource: string): number => quantity(node.status?.allocatable?.[resource]);

export const requestedResources = (pod: Pod): string[] =>
  unique(
    [pod.spec ?? {}, ...containersOf(pod)].flatMap((each) => Object.keys(fieldAt(each, 'resources', 'requests') ?? {})),
  );
