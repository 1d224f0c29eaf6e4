import { gather, singleCause, type Diagnosis } from '../findings/diagnosis.ts';
import type { Observation } from '../findings/finding.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { referenceTo } from '../k8s/resource.ts';
import { couldNotRead, isNotCollected } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';

/** "Nothing is stuck" depends on every read except those that are `outOfScope`. If one failed, that is the finding. */
export function unlessUnseen(
  read: Reader,
  namespace: string | undefined,
  found: Diagnosis,
  outOfScope: readonly string[] = [],
): Diagnosis {
  const unseen = read.blindSpots.filter(({ what }) => !outOfScope.includes(what));
  if (found.results.length > 0 || unseen.length === 0) return found;
  const target = { type: NAMESPACES, name: namespace ?? '*' };
  const isDump = unseen.every(isNotCollected);
  const summary = isDump
    ? 'No cause was found in the dump. But the dump is not complete, so something may still be stuck.'
    : `${couldNotRead(unseen)} Something may be stuck there.`;
  const text = 'Run this again as a user who may read them, or when the API server answers.';
  const advice = isDump ? [] : [{ text }];
  const headline = isDump ? 'The check is not complete.' : 'Nothing is stuck among the objects that could be read.';
  const subject = referenceTo(target);
  const finding: Observation = {
    code: 'not-fully-seen',
    groupKey: '',
    subject,
    affected: [],
    state: 'blocked',
    summary,
    advice,
  };
  return gather([found, singleCause(target, headline, finding)]);
}
