import type { V1ResourceQuota } from '@kubernetes/client-node';
import { QUOTAS } from '../../k8s/builtin-types.ts';
import type { Stored } from '../../k8s/objects.ts';
import type { Pod } from '../../k8s/pods.ts';
import { quantity, requestOf } from '../../k8s/quantity.ts';
import { label, type Address } from '../../k8s/resource.ts';
import { find, type PodContext } from '../../workloads/context.ts';
import { suggestDescribe } from '../../workloads/messages.ts';
import { objectFault, type Problem } from '../../workloads/problem.ts';

type Quota = Stored<V1ResourceQuota>;

/** Floating-point sums, such as 0.1 + 0.2 CPUs, are not exact. */
const TOLERANCE = 1e-9;

function fits({ spec, status }: Quota, key: string, amount: number): boolean {
  const hard = spec?.hard?.[key];
  return hard === undefined || quantity(status?.used?.[key]) + amount <= quantity(hard) + TOLERANCE;
}

/** Whether a quota that refused a request has since been deleted, or would now allow the request. */
export function hasRoomNow(ctx: PodContext, { name, namespace }: Address, refusal: string): boolean {
  const found = find<Quota>(ctx, QUOTAS, name, namespace);
  const quota = found.ok && found.value;
  if (!quota) return found.ok;
  const requested = /requested: (\S+), used/.exec(refusal)?.[1]?.split(',');
  const pairs = requested?.map((pair) => pair.split('='));
  return pairs?.every(([key = '', amount]) => fits(quota, key, quantity(amount))) ?? false;
}

/** One old pod frees enough quota if it uses at least what is missing, for each resource that the refusal names. */
export function contestedQuota(refusal: string): Problem['contested'] {
  const amounts = (name: string): Map<string, number> => {
    const pairs = new RegExp(`${name}: (\\S+?),?(?: |$)`).exec(refusal)?.[1]?.split(',') ?? [];
    return new Map(pairs.map((pair) => pair.split('=')).map(([key = '', amount]) => [key, quantity(amount)]));
  };
  const [requested, used, limited] = [amounts('requested'), amounts('used'), amounts('limited')];
  const usedBy = (pod: Pod, key: string): number =>
    key.startsWith('limits.')
      ? (pod.spec?.containers ?? []).reduce(
          (sum, { resources }) => sum + quantity(resources?.limits?.[key.slice('limits.'.length)]),
          0,
        )
      : requestOf(pod, key.replace(/^(requests\.|count\/)/, ''));
  const isHeldBy = (pod: Pod): boolean =>
    requested.size > 0 &&
    [...requested].every(
      ([key, amount]) => (used.get(key) ?? 0) - usedBy(pod, key) + amount <= (limited.get(key) ?? 0) + TOLERANCE,
    );
  return { what: 'the quota', isHeldBy, backsOff: true };
}

export function quotaFull(ctx: PodContext, quota: Address, evidence: string): Problem {
  const text = 'Raise the quota, or remove what you no longer need from the namespace. To see the usage';
  return {
    ...objectFault('quota-exceeded', quota),
    summary: `${label(quota)} is used up, so no more pods can be created.`,
    evidence: [evidence],
    advice: [suggestDescribe(ctx, text, quota)],
  };
}

/** Looks for a quota that does not allow one more pod. A quota with scopes is skipped, because it may not apply. */
export function findFullQuota(
  ctx: PodContext,
  namespace: string | undefined,
  pod: Pick<Pod, 'spec'>,
): Problem | undefined {
  const quotas = ctx.read.list<Quota>(QUOTAS, { namespace: ctx.workloadIndex.namespace });
  for (const quota of quotas.ok ? quotas.value : []) {
    const { metadata, spec, status } = quota;
    if (metadata.namespace !== namespace || spec?.scopes || spec?.scopeSelector) continue;
    for (const [key, hard] of Object.entries(spec?.hard ?? {})) {
      const amount = requestOf(pod, key.replace(/^(requests\.|count\/)/, ''));
      const evidence = `${status?.used?.[key] ?? '0'} of ${hard} ${key} is in use. The rest is not enough for one more pod.`;
      if (amount > 0 && !fits(quota, key, amount))
        return quotaFull(ctx, { type: QUOTAS, namespace, name: metadata.name }, evidence);
    }
  }
  return undefined;
}
