import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { conditionsOf, describeCondition, isMarked } from '../../model/objects.ts';
import { kubectlArguments, label, referenceTo } from '../../model/resource.ts';
import { count, duration, excerpt } from '../../model/words.ts';
import { reportedRefusal } from './denial.ts';
import { contentOf, isFailing, quietFor, ripeAt, type Scene } from './scene.ts';

/** From this many objects, a namespace may simply be slow. */
const LARGE = 100;

/** What is left to say when no rule has found anything that holds the target now. */
export function unexplained(look: Look, context: Context, scene: Scene, causes: readonly Cause[]): Cause[] {
  const isAboutNow = ({ stance, affected, remedy }: Cause): boolean =>
    stance === 'stop' || (remedy.length > 0 && affected.some(isMarked)) || remedy.some(({ kind }) => kind === 'detour');
  const isBlocked = causes.some(({ stance }) => stance === 'stop');
  const isAdmissionKnown = causes.some(({ code }) => /^(admission|webhook)-/.test(code));
  const isExplained = causes.some(isAboutNow);
  if (isExplained && (!isBlocked || isAdmissionKnown)) return [];
  const reported = reportedRefusal(look, context, scene);
  // With something else in the way, a retry would settle nothing.
  if (reported) return [isBlocked ? { ...reported, stance: 'stop', needsRetry: false } : reported];
  if (isExplained) return [];
  const remaining = contentOf(scene).length;
  const quiet = quietFor(look, context, scene);
  const young = look.now < ripeAt(scene, context);
  const calm = remaining >= LARGE ? 30_000 : 10_000;
  // After an error the namespace controller backs off for up to a minute.
  const stalled = !young && (quiet ?? 0) > calm + (isFailing(scene) ? 65_000 : 20_000);
  if (causes.length > 0 && !stalled) return [];

  const base = {
    identity: label(scene.target),
    subject: referenceTo(scene.target),
    affected: scene.held.slice(0, 1).map(({ item }) => item),
    remedy: [],
  };
  const isCalm = young || (quiet === undefined ? remaining >= LARGE : quiet < calm);
  // After pods, the namespace controller sleeps for half of their grace period.
  const isAsleep =
    quiet !== undefined &&
    !stalled &&
    scene.of === 'namespace' &&
    contentOf(scene).some(({ fate }) => fate === 'doomed');
  if (isCalm || isAsleep) {
    const evidence = remaining > 0 ? [`${count(remaining, 'object')} to go, and nothing holds any of them.`] : [];
    return [
      {
        ...base,
        code: 'deletion-in-progress',
        summary: `Nothing holds ${label(scene.target)}: Kubernetes is still deleting it.`,
        evidence,
        advice: [],
        stance: 'wait',
        needsRetry: !isCalm,
      },
    ];
  }
  const conditions = conditionsOf(scene.namespace ?? look.peek(scene.target));
  return [
    {
      ...base,
      code: 'unexplained',
      summary: `No known cause explains why ${label(scene.target)} is still there.`,
      evidence: [
        'Checked: finalizers and their controllers, pods and their nodes, dependents, aggregated APIs, admission and conversion webhooks, and the controller manager.',
        `${count(remaining, 'object')} in sight${scene.gaps.length > 0 ? `; ${count(scene.gaps.length, 'type')} could not be listed` : ''}.`,
        ...(stalled ? [`Nothing has changed for ${duration(quiet ?? 0)}.`] : []),
        ...(conditions.length > 0
          ? conditions.map((each) => excerpt(describeCondition(each)))
          : ['It has no conditions.']),
      ],
      advice: [
        {
          text: "Read kube-controller-manager's log, and the object itself",
          command: kubectl(context, 'describe', ...kubectlArguments(scene.target)),
        },
      ],
      stance: stalled ? 'stop' : 'wait',
      needsRetry: true,
    },
  ];
}
