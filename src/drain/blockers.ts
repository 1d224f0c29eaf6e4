// The findings for what holds up the drain of a node.
import { traitsOf } from '../findings/codes.ts';
import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Advice, Finding } from '../findings/finding.ts';
import { about, needsChange } from '../findings/live.ts';
import { deniedBy } from '../k8s/failure.ts';
import { deletionStartedAt, isTerminating } from '../k8s/objects.ts';
import { isServing, podLabel } from '../k8s/pods.ts';
import { changedAt, wantedPods } from '../k8s/readiness.ts';
import { kubectlArguments, label, labelsOf, referenceTo, type Item } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import { listOf, uniqueBy } from '../text/words.ts';
import { quoted, suggestChange, suggestForPod } from '../workloads/messages.ts';
import { statusWord } from '../workloads/pod-status.ts';
import type { Workload } from '../workloads/workload-index.ts';
import { readyCount, settingOf, type BudgetState } from './budgets.ts';
import { needsForce } from './drain-plan.ts';
import type { Drain, Eviction } from './evictions.ts';
import { explainBudget, explainOverlap } from './explain-budget.ts';
import { whyNoExtraReplica } from './extra-replica.ts';
import { drainingSince } from './nodes.ts';

export interface Blocker extends Finding {
  /** The pods that it holds. */
  readonly held: readonly Eviction[];
}

const itemsHeld = (held: readonly Eviction[]): Item[] => held.map(({ item }) => item);

function roomEvidence(held: readonly Eviction[]): string[] {
  // For a pod that nothing else holds, the lack of room is a cause of its own.
  const lacking = held.filter((each) => each.noRoom && isServing(each.pod) && (each.refusedBy ?? needsForce(each)));
  return lacking[0]
    ? [
        `No other node has room for ${labelsOf(itemsHeld(lacking), 3, lacking[0].pod.metadata.namespace)}: ${lacking[0].noRoom ?? ''}.`,
      ]
    : [];
}

function blocker({ item }: Drain, held: readonly Eviction[], parts: Partial<Finding> & Pick<Finding, 'code'>): Blocker {
  const { item: first, pod } = held[0] as Eviction;
  return {
    groupKey: item.metadata.uid,
    subject: referenceTo(first),
    state: 'blocked',
    ...parts,
    held,
    affected: [item, ...itemsHeld(held)],
    via: [
      { object: referenceTo(first), note: isServing(pod) ? statusWord(pod) : `${statusWord(pod)}, not ready` },
      ...(parts.via ?? []),
    ],
    evidence: [...(parts.evidence ?? []), ...roomEvidence(held)],
  };
}

function scaleAdvice({ ctx, node }: Drain, { item, object }: Workload): Advice {
  const text = 'One more replica satisfies the budget without an outage';
  if (!isTerminating(node))
    return { text: `${text}. --fix drain adds one for a short time, so the budget need not change.` };
  // --fix does not apply to a node that is being deleted. Its controller evicts the pod as soon as the budget allows it.
  return suggestChange(
    ctx,
    item,
    `${text}. Scale back after the drain`,
    'scale',
    `--replicas=${wantedPods(item.type.kind, object) + 1}`,
  );
}

function byBudget(drain: Drain, state: BudgetState, held: readonly Eviction[]): Blocker {
  const { ctx, item, node } = drain;
  const parts = explainBudget(
    ctx,
    state,
    held.map(({ pod }) => pod),
  );
  const { workload, noRoom } = held[0] as Eviction;
  const isStrict = state.problem === 'too-strict';
  const [whyNot] = ctx.read.each(isStrict ? held : [], (each) => whyNoExtraReplica(ctx, each)).filter(Boolean);
  const isAboutRoom = noRoom !== undefined && whyNot?.includes(noRoom);
  return blocker(drain, held, {
    ...parts,
    via: [{ object: parts.subject, note: `${settingOf(state.budget)}, ${readyCount(state)}` }],
    evidence: [
      ...parts.evidence,
      `It keeps ${labelsOf(itemsHeld(held), 3, state.item.metadata.namespace)} on ${label(item)}.`,
      ...(whyNot
        ? [`A temporary extra replica cannot be used, because ${isAboutRoom ? 'it has no room' : whyNot}.`]
        : []),
    ],
    advice: [...(isStrict && !whyNot && workload ? [scaleAdvice(drain, workload)] : []), ...parts.advice],
    since: Math.max(drainingSince(node), isStrict ? 0 : changedAt(state.budget, 'DisruptionAllowed')) || undefined,
  });
}

const groupsOf = (evictions: readonly Eviction[], keyOf: (each: Eviction) => unknown): Eviction[][] => [
  ...Map.groupBy(evictions, keyOf).values(),
];

/** What makes the API server refuse these evictions. */
export function refusals(drain: Drain, evictions: readonly Eviction[]): Blocker[] {
  const { ctx } = drain;
  const {
    budget = [],
    overlap = [],
    server = [],
  } = Object.groupBy(evictions, ({ refusedBy }) => refusedBy ?? 'nobody');
  const budgetKey = ({ budgets }: Eviction): string => budgets.map(({ item }) => item.metadata.uid).join();
  return [
    ...ctx.read.flatMap(groupsOf(budget, budgetKey), (held) =>
      held[0]?.budgets[0] ? [byBudget(drain, held[0].budgets[0], held)] : [],
    ),
    ...groupsOf(overlap, budgetKey).map((held) =>
      blocker(
        drain,
        held,
        explainOverlap(
          ctx,
          held[0]?.budgets ?? [],
          held.map(({ pod }) => pod),
        ),
      ),
    ),
    ...groupsOf(server, ({ message = '' }) => deniedBy(message).webhook ?? deniedBy(message).policy).map((held) => {
      const message = held[0]?.message ?? '';
      return blocker(drain, held, {
        code: 'eviction-refused',
        groupKey: `${drain.item.metadata.uid} ${JSON.stringify(deniedBy(message))}`,
        summary: `The API server refuses to evict ${labelsOf(itemsHeld(held))}. No flag bypasses that.`,
        evidence: [quoted('Its answer', message)],
        advice: [
          {
            text: 'Some operators refuse an eviction and then move the pod themselves. Otherwise, ask the owner of the webhook, policy or budget.',
          },
        ],
      });
    }),
  ];
}

export function protectedPods(drain: Drain, evictions: readonly Eviction[]): Blocker[] {
  return groupsOf(evictions, ({ protection }) => protection).flatMap((held) => {
    const { protection, pod } = held[0] as Eviction;
    if (!protection) return [];
    const { annotation, value, tool } = protection;
    const text =
      'Warning: the pod may be in the middle of work that must not be interrupted. If its owner agrees, remove the annotation';
    return blocker(drain, held, {
      code: 'drain-do-not-disrupt',
      groupKey: `${drain.item.metadata.uid} ${annotation}`,
      summary: `The annotation ${annotation}: "${value}" stops ${tool} from evicting ${labelsOf(itemsHeld(held))}.`,
      evidence: ['kubectl drain and the eviction API ignore this annotation.'],
      advice: [suggestForPod(drain.ctx, text, 'annotate', pod, `${annotation}-`)],
    });
  });
}

/** What only kubectl drain refuses without a flag. */
export function losses(drain: Drain, evictions: readonly Eviction[]): Blocker[] {
  const { ctx } = drain;
  const [bare, local] = [
    evictions.filter(({ isBare }) => isBare),
    evictions.filter(({ localVolumes }) => localVolumes.length > 0),
  ];
  const bareBlocker = (first: Eviction): Blocker =>
    blocker(drain, bare, {
      code: 'drain-bare-pod',
      summary: `No controller manages ${labelsOf(itemsHeld(bare))}, so nothing creates ${bare.length > 1 ? 'them' : 'it'} again after an eviction.`,
      evidence: ['kubectl drain refuses to start without --force. With that flag, such a pod is deleted for good.'],
      advice: [
        suggestForPod(
          ctx,
          'If you need the pod again, first save the manifest that this prints',
          'get',
          first.pod,
          '-o',
          'yaml',
        ),
      ],
    });
  const localBlocker = (): Blocker =>
    blocker(drain, local, {
      code: 'drain-local-data',
      summary: `An eviction deletes the local data of ${labelsOf(itemsHeld(local))}.`,
      evidence: [
        ...local
          .slice(0, 3)
          .map(
            ({ pod, localVolumes }) =>
              `${podLabel(pod)} has the emptyDir or ephemeral ${localVolumes.length > 1 ? 'volumes' : 'volume'} ${listOf(localVolumes)}.`,
          ),
        'With an emptyDir, kubectl drain refuses to start without --delete-emptydir-data. With that flag, the data is lost.',
      ],
      advice: [{ text: 'If the data is more than a cache, copy it out first, for example with kubectl cp.' }],
    });
  return [...(bare[0] ? [bareBlocker(bare[0])] : []), ...(local.length > 0 ? [localBlocker()] : [])];
}

/** Pods that can be evicted, and would then be down. */
export function withoutRoom(drain: Drain, evictions: readonly Eviction[]): Blocker[] {
  const held = evictions.filter((each) => each.noRoom && isServing(each.pod) && !each.refusedBy && !needsForce(each));
  if (held.length === 0) return [];
  return [
    blocker(drain, held, {
      code: 'drain-no-room',
      summary: `No other node has room for ${labelsOf(itemsHeld(held))}. After an eviction, the new pod would stay Pending.`,
      evidence: uniqueBy(held, ({ noRoom }) => noRoom)
        .slice(0, 3)
        .map(({ pod, noRoom = '' }) => `For ${podLabel(pod)}: ${noRoom}.`),
      advice: [
        {
          text: 'Add a node or make room before the drain, unless an autoscaler adds one. Otherwise the drain causes an outage.',
        },
      ],
    }),
  ];
}

export function overduePods({ ctx, item, overdue }: Drain): Finding[] {
  const [first] = overdue;
  if (!first) return [];
  return [
    about(item, 'drain-pod-terminating', {
      subject: referenceTo(first),
      affected: [item, ...overdue],
      since: deletionStartedAt(first),
      summary: `A drain of ${label(item)} waits for ${labelsOf(overdue)}, which should have stopped by now.`,
      advice: [{ text: 'To fix the deletion', command: unstick(ctx.context, ...kubectlArguments(first)) }],
      because: overdue,
    }),
  ];
}

export const returnedPods = (drain: Drain, held: readonly Eviction[]): Blocker[] =>
  held.length === 0
    ? []
    : [
        blocker(drain, held, {
          code: 'drain-pod-returns',
          summary: `After an eviction, ${labelsOf(itemsHeld(held))} would come back to ${label(drain.item)}, although it is cordoned.`,
          evidence: ['The pod spec tolerates the taint node.kubernetes.io/unschedulable, or sets nodeName.'],
          advice: [{ text: 'Remove that from the pod template, or accept that the pod stops together with the node.' }],
        }),
      ];

/** A blocker that can pass by itself counts in a scan only after --stuck-after. Until then, it prevents the all-clear. */
export function withAge(read: Reader, context: Context, finding: Finding): Finding {
  const isYoung = traitsOf(finding).passesByItself && needsChange(read, context, finding.since ?? 0).notStuck;
  const summary = `${finding.summary ?? ''} It is too early to tell whether the drain is stuck.`;
  return isYoung ? { ...finding, summary, notStuck: 'in-progress' } : finding;
}
