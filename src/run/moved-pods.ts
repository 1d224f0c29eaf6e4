import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { controllerOf } from '../k8s/objects.ts';
import { wantedPods } from '../k8s/readiness.ts';
import { kubectlArguments, label, referenceTo } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import type { Wait, Write } from '../steps/step.ts';
import { listOf } from '../text/words.ts';
import { indexWorkloads, readyPods } from '../workloads/workload-index.ts';

/** A drain ends when the node is empty. This names the workloads whose new pods are not ready by then. */
export function unreadyAfterEvictions(read: Reader, context: Context, steps: readonly (Write | Wait)[]): Notice[] {
  const owners = new Set(
    steps.flatMap((step) =>
      step.kind === 'write' && step.change.op === 'evict' && step.seen ? (controllerOf(step.seen)?.uid ?? []) : [],
    ),
  );
  if (owners.size === 0) return [];
  const unready = indexWorkloads(read, undefined).workloads.filter(
    (each) =>
      each.podOwners.some(({ metadata }) => owners.has(metadata.uid)) &&
      readyPods(each) < wantedPods(each.item.type.kind, each.object),
  );
  const [first] = unready;
  if (!first) return [];
  const lines = unready.map(
    (each) => `${label(each.item)} (${readyPods(each)} of ${wantedPods(each.item.type.kind, each.object)} ready)`,
  );
  return [
    {
      code: 'pods-not-replaced',
      level: 'warning',
      summary: `Not all evicted pods have a ready replacement yet: ${listOf(lines, 5)}.`,
      affected: unready.map(({ item }) => referenceTo(item)),
      advice: [
        {
          text: 'Check them before you drain another node',
          command: unstick(context, ...(unready.length > 1 ? ['pods', '-A'] : kubectlArguments(first.item))),
        },
      ],
    },
  ];
}
