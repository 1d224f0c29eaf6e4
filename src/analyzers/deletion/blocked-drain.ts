import { blockedDrains } from '../../drain/machines.ts';
import type { Context } from '../../findings/context.ts';
import { causeKey } from '../../findings/finding.ts';
import { label, labelsOf } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { uniqueBy } from '../../text/words.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';
import type { Obstacle } from './obstacles.ts';

const MOST_OTHERS = 3;

/** The controller drains a node before it removes its finalizer, and something holds that drain up. */
export function blockedDrainOf(
  read: Reader,
  context: Context,
  { items, finalizer }: JudgedFinalizer,
): Obstacle | undefined {
  const [first, ...others] = uniqueBy(blockedDrains(read, context, items, finalizer), causeKey);
  if (!first) return undefined;
  const { subject, via, summary = '', evidence = [], advice = [], affected } = first;
  const shown = others.slice(0, MOST_OTHERS);
  return {
    key: causeKey(first),
    isComplete: true,
    subject,
    via,
    because: [first, ...others].flatMap(({ because = [] }) => because),
    problem: `${label(subject)} holds up the drain of ${labelsOf(affected.slice(0, 1))}`,
    evidence: [summary, ...evidence, ...shown.map((each) => `Also: ${each.summary ?? ''}`)],
    advice: [...advice, ...shown.flatMap((each) => each.advice?.slice(0, 1) ?? [])],
  };
}
