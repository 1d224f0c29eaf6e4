import type { V1LabelSelector, V1LabelSelectorRequirement } from '@kubernetes/client-node';
import { CommandError } from './failure.ts';

/** Parses the value of -l. An invalid term is an error, because ignoring the term would select more objects. */
export function parseSelector(text: string): V1LabelSelector {
  return { matchExpressions: text.split(/,(?![^(]*\))/).map((term) => requirement(term.trim(), text)) };
}

function requirement(term: string, whole: string): V1LabelSelectorRequirement {
  const [, not, bare] = /^(!?)\s*(\w[\w./-]*)$/.exec(term) ?? [];
  if (bare) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, values = ''] =
    /^(\w[\w./-]*)\s*(==|!=|=)\s*([\w.-]*)$/.exec(term) ??
    /^(\w[\w./-]*)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/.exec(term) ??
    [];
  if (!key)
    throw new CommandError(`"${whole}" is not a label selector`, 'Example: -l app=web,tier!=cache,env in (a,b)');
  return {
    key,
    operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In',
    values: values.split(',').map((value) => value.trim()),
  };
}
