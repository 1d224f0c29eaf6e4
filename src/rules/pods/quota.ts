import type { V1ResourceQuota } from '@kubernetes/client-node';
import { QUOTAS } from '../../model/builtin-types.ts';
import type { Stored } from '../../model/objects.ts';
import { directory, type Pod } from './census.ts';
import type { Ward } from './diagnosis.ts';
import { quantity, requestOf } from './resources.ts';

type Quota = Stored<V1ResourceQuota>;

/** Sums of decimal fractions are not exact. */
const SLACK = 1e-9;

function fits({ spec, status }: Quota, key: string, amount: number): boolean {
  const hard = spec?.hard?.[key];
  return hard === undefined || quantity(status?.used?.[key]) + amount <= quantity(hard) + SLACK;
}

/** Whether a quota that refused a request has since gone, or would now take it. */
export function hasRoomNow({ look, census }: Ward, namespace: string, name: string, refusal: string): boolean {
  const find = directory<Quota>(look, census, QUOTAS);
  if (!find) return false;
  const quota = find(name, namespace);
  if (!quota) return true;
  const requested = /requested: (\S+), used/.exec(refusal)?.[1]?.split(',');
  return (
    requested?.every((pair) => {
      const [key = '', amount] = pair.split('=');
      return fits(quota, key, quantity(amount));
    }) ?? false
  );
}

/** A quota without room for one more such pod. One with scopes may not apply to it, and is passed over. */
export function fullQuota(
  { look, census }: Ward,
  namespace: string,
  template: Pick<Pod, 'spec'>,
): { name: string; evidence: string } | undefined {
  for (const quota of look.glance<Quota>(QUOTAS, { namespace: census.namespace })) {
    const { metadata, spec, status } = quota;
    if (metadata.namespace !== namespace || spec?.scopes || spec?.scopeSelector) continue;
    for (const [key, hard] of Object.entries(spec?.hard ?? {})) {
      const amount = requestOf(template, key.replace(/^(requests\.|count\/)/, ''));
      if (amount > 0 && !fits(quota, key, amount))
        return {
          name: metadata.name,
          evidence: `Of ${key}, ${status?.used?.[key] ?? '0'} of ${hard} is used, which leaves too little for one more pod.`,
        };
    }
  }
  return undefined;
}
