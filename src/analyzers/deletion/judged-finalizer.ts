import { leavesOf } from '../../catalogue/catalogue.ts';
import type { CatalogueEntry } from '../../catalogue/schema.ts';
import { domainOf } from '../../controllers/names.ts';
import type { Judgement } from '../../controllers/verdict.ts';
import type { Context } from '../../findings/context.ts';
import type { Decision, Finding } from '../../findings/finding.ts';
import type { Graph } from '../../graph/graph.ts';
import { removal, untilReleased } from '../../graph/steps.ts';
import { label, referenceTo, wholeItem, type Item } from '../../k8s/resource.ts';
import type { Risk, Wait, Write } from '../../steps/step.ts';

/** One finalizer on objects that share a verdict, with the parts that are the same for every verdict. */
export interface JudgedFinalizer extends Judgement {
  readonly finalizer: string;
  readonly first: Item;
  readonly items: readonly Item[];
  readonly entry?: CatalogueEntry;
  /** The name of the controller, for the middle of a sentence. */
  readonly owner: string;
  /** What happens if the finalizer is removed. */
  readonly leaves: (mayBeRunning: boolean) => string;
  readonly base: Omit<Decision, 'code' | 'state'> & Required<Pick<Finding, 'evidence' | 'advice' | 'because'>>;
  readonly remove: (risk: Risk, warning?: string) => Write[];
  readonly wait: Wait;
}

export function withSteps(
  context: Context,
  graph: Graph,
  facts: Omit<JudgedFinalizer, 'owner' | 'leaves' | 'base' | 'remove' | 'wait'>,
): JudgedFinalizer {
  const { finalizer, first, items, entry, controller, verdict, evidence } = facts;
  const workload = controller?.workload.item;
  const isDown = controller && ['down', 'starting'].includes(controller.health.state);
  const leaves = (mayBeRunning: boolean): string =>
    mayBeRunning && entry?.ifRunning ? `${entry.ifRunning} ${leavesOf(entry)}` : leavesOf(entry);
  return {
    ...facts,
    owner: entry?.owner.name ?? `the controller of ${domainOf(finalizer) ?? finalizer}`,
    leaves,
    base: {
      groupKey: workload?.metadata.uid ?? entry?.owner.name ?? domainOf(finalizer) ?? finalizer,
      subject: referenceTo(workload ?? first),
      evidence,
      because: isDown ? [wholeItem(controller.workload.item.type, controller.workload.object)] : [],
      affected: items,
      advice: entry?.properFix && verdict !== 'gone' ? [{ text: entry.properFix }] : [],
      verdict,
      finalizers: [finalizer],
    },
    remove: (risk, warning) =>
      items.map((item) => ({
        ...removal(context, graph, item, finalizer, risk, warning ? `${warning} ${leaves(true)}` : leaves(false)),
        catalogueText: entry?.leaves,
      })),
    wait: untilReleased(items, finalizer, `Wait for ${workload ? label(workload) : 'the controller'} to clean up {}`),
  };
}
