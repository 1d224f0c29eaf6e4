import { labelsOf } from '../k8s/resource.ts';
import { deletedIn, describeImpact, limitedByImpact } from '../steps/impact.ts';
import { fold, objectsOf, summarize, type Risk, type Step } from '../steps/step.ts';
import type { Page } from './page.ts';

export const riskOf = (step: Step): Risk => (step.kind === 'write' ? step.risk : 'safe');

export function tintOf({ paint }: Page, risk: Risk): (text: string) => string {
  return { safe: paint.green, lossy: paint.yellow, forced: paint.red }[risk];
}

/** What follows from similar steps. */
export function consequenceOf(steps: readonly Step[], home?: string): string | undefined {
  const { consequence = '', catalogueText = '' } = steps[0]?.kind === 'write' ? steps[0] : {};
  const impacts = steps.flatMap(({ impact }) => impact ?? []);
  const found = describeImpact(impacts, home);
  const sentences =
    catalogueText && impacts.some((each) => deletedIn(each).length > 0)
      ? [consequence.replace(catalogueText, '').trim(), ...found, limitedByImpact(catalogueText)]
      : [consequence, ...found];
  return sentences.filter(Boolean).join(' ') || undefined;
}

export function writePlan(page: Page, steps: readonly Step[], home: string | undefined): void {
  const folds = fold(steps);
  if (folds.length === 0) return;
  page.gap();
  page.say('Plan', '', page.paint.bold);
  const digits = String(folds.length).length;
  const indent = ' '.repeat(digits + 11);
  for (const [index, some] of folds.entries()) {
    const [first] = some;
    if (!first) continue;
    const risk = riskOf(first);
    page.say(summarize(some, home), `  ${String(index + 1).padStart(digits)}. ${tintOf(page, risk)(risk.padEnd(6))} `);
    const most = first.kind === 'write' && ['delete', 'evict'].includes(first.change.op) ? 12 : 4;
    if (some.length > 1) page.say(labelsOf(some.flatMap(objectsOf), most, home), indent, page.paint.dim);
    const consequence = consequenceOf(some, home);
    if (consequence) page.say(consequence, indent);
  }
  page.gap();
}
