import { labelsOf } from '../k8s/resource.ts';
import { fold, objectsOf, summarize, type Risk, type Step } from '../steps/step.ts';
import type { Page } from './page.ts';

export const riskOf = (step: Step): Risk => (step.kind === 'write' ? step.risk : 'safe');

export function tintOf({ paint }: Page, risk: Risk): (text: string) => string {
  return { safe: paint.green, lossy: paint.yellow, forced: paint.red }[risk];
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
    if (first.kind !== 'write') continue;
    const most = first.change.op === 'delete' ? 12 : 4;
    if (some.length > 1) page.say(labelsOf(some.flatMap(objectsOf), most, home), indent, page.paint.dim);
    if (first.consequence) page.say(first.consequence, indent);
  }
  page.gap();
}
