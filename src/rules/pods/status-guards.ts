import type { V1ValidatingAdmissionPolicy } from '@kubernetes/client-node';
import { POLICIES } from '../../model/builtin-types.ts';
import type { Stored } from '../../model/objects.ts';
import { itemOf, label, type Item } from '../../model/resource.ts';
import { listOf } from '../../model/words.ts';
import { allHooks } from '../deletion/webhooks.ts';
import type { Ward } from './diagnosis.ts';

/** The policies and webhooks through which a kubelet's reports on its pods must pass. */
export function statusGuards({ look }: Ward): Item[] {
  const covers = (rules: readonly { resources?: string[] }[] = []): boolean =>
    rules.some(({ resources = [] }) => resources.some((each) => /^(pods|\*)\/(status|\*)$/.test(each)));
  const [policies, hooks = []] = look.all(
    () => look.glance<Stored<V1ValidatingAdmissionPolicy>>(POLICIES),
    () => allHooks(look),
  );
  return [
    ...policies
      .filter(({ spec }) => covers(spec?.matchConstraints?.resourceRules))
      .map((each) => itemOf(POLICIES, each)),
    ...hooks.filter(({ webhook }) => covers(webhook.rules)).map(({ item }) => item),
  ];
}

export const guardEvidence = (guards: readonly Item[]): string[] =>
  guards.length > 0
    ? [`Updates of pods/status pass through ${listOf(guards.map((each) => label(each)))}, which may be refusing them.`]
    : [];
