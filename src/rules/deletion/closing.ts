import { isPod } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { isDone } from '../../model/change.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, markedAt } from '../../model/objects.ts';
import { addressOf, label } from '../../model/resource.ts';
import { openingWrites, type Proposal, type Stage, type Wait, type Write } from '../../model/step.ts';
import { count, listOf } from '../../model/words.ts';
import { checkedAlone } from './admission.ts';
import { isComplete } from './inventory.ts';
import { contentOf, isFailing, ripeAt, stillFor, type Scene } from './scene.ts';
import { standIn } from './stand-in.ts';
import { nudge, untilMarked } from './steps.ts';

/** After these, the namespace controller sleeps for up to a minute, or for half of a pod's grace period. */
const BACKS_OFF = [
  'api-service-gone',
  'api-service-down',
  'webhook-unreachable',
  'conversion-webhook-down',
  'node-lost',
  'pod-not-stopping',
];

/** Causes under which the namespace controller never gets to mark some of the content. */
const KEEPS_UNMARKED = /^(admission-|webhook-|conversion-|object-|unexplained|not-fully-seen)/;
const SWEPT_WITHIN = 30_000;

/** The steps that belong to the target as a whole: nudging it, waiting for it, and --finalize. */
export function closing(look: Look, context: Context, scene: Scene, causes: readonly Cause[]): Proposal[] {
  if (scene.of === 'orphans') return checkedAlone(look, context, standIn(scene, causes));
  const gone = (stage: Stage): Wait => ({
    kind: 'wait',
    stage,
    objects: [scene.target],
    until: { state: 'gone' },
    action: 'Wait for {} to go',
  });
  const blocked = causes.some(({ stance }) => stance === 'stop');
  const last = checkedAlone(look, context, lastResort(context, scene, causes));
  const finish = blocked ? [] : [gone('gone')];
  return [
    ...nudges(look, context, scene, causes, blocked),
    ...finish,
    ...(last.length > 0 ? untilSwept(look, context, scene, causes) : []),
    ...last,
    ...(blocked && last.length > 0 ? [gone('finalized')] : []),
  ];
}

function nudges(look: Look, context: Context, scene: Scene, causes: readonly Cause[], blocked: boolean): Proposal[] {
  const { namespace } = scene;
  if (!namespace || isDone({ op: 'finalize' }, namespace)) return [];
  const acting = causes.filter(({ remedy }) => openingWrites(remedy).length > 0);
  const idle = causes.some(({ needsRetry }) => needsRetry);
  if (!idle && !acting.some(({ code }) => isFailing(scene) || BACKS_OFF.includes(code))) return [];
  const awaitsMarking = causes.some(
    ({ code, remedy }) =>
      code !== 'conversion-webhook-down' &&
      remedy.some((each) => each.kind !== 'detour' && ['mark', 'release'].includes(each.stage)),
  );
  const onlyWebhooks = acting.every(({ code }) => code === 'webhook-unreachable' || !BACKS_OFF.includes(code));
  const stages: Stage[] = [
    ...(awaitsMarking ? ['prod' as const] : []),
    ...(blocked || (awaitsMarking && onlyWebhooks) ? [] : ['last-prod' as const]),
  ];
  const writes = stages.map((stage) => nudge(context, scene, scene.target, namespace, stage));
  // A nudge only saves time, so one that would be refused is left out.
  const bypassed = acting.some(({ code }) => code === 'webhook-unreachable');
  return checkedAlone(look, context, writes).filter(
    (each) => each.kind === 'write' && (each.check?.by === 'server' || (bypassed && !each.check?.forbidden)),
  );
}

/** What Kubernetes is about to delete by itself must not be stranded. */
function untilSwept(look: Look, context: Context, scene: Scene, causes: readonly Cause[]): Wait[] {
  const stops = causes.filter(({ stance }) => stance === 'stop');
  const content = contentOf(scene);
  const isMoving = content.some(({ item }) => isPod(item)) || stillFor(look, context, scene) < SWEPT_WITHIN;
  if (!isMoving || stops.some(({ code }) => KEEPS_UNMARKED.test(code))) return [];
  const staysAtPods = stops.some(({ affected }) => affected.some(isPod));
  const objects = content
    .filter(({ item, fate }) => fate === 'doomed' && item.type.kind !== 'Event' && (isPod(item) || !staysAtPods))
    .map(({ item }) => addressOf(item));
  return untilMarked(objects);
}

function lastResort(context: Context, scene: Scene, causes: readonly Cause[]): Write[] {
  const { namespace } = scene;
  if (!context.options.finalize || scene.of !== 'namespace' || !namespace || isDone({ op: 'finalize' }, namespace))
    return [];
  const blocked = causes.filter(({ stance }) => stance === 'stop');
  if (blocked.length === 0 || blocked.some(({ code }) => code === 'controller-manager-down')) return [];
  const released = Map.groupBy(
    openingWrites(causes.flatMap(({ remedy }) => remedy)).filter(({ stage }) => stage === 'remove'),
    ({ address }) => address.uid,
  );
  const stranded = contentOf(scene)
    .map(({ item }) => item)
    .filter((item) => item.metadata.namespace === scene.target.name && item.type.kind !== 'Event')
    .filter((item) => (released.get(item.metadata.uid)?.length ?? -1) < finalizersOf(item).length);
  const names = listOf(
    stranded.map((item) => label(item, scene.target.name)),
    50,
  );
  const known =
    stranded.length > 0
      ? `This strands ${count(stranded.length, 'object')} in etcd, to return when the name is used again: ${names}.`
      : 'No object in sight is stranded.';
  return [
    {
      kind: 'write',
      stage: 'finalize',
      risk: 'lossy',
      address: scene.target,
      change: { op: 'finalize' },
      action: 'Empty the spec.finalizers of {}',
      consequence:
        known +
        (isComplete({ ...scene, items: [] })
          ? ''
          : ' Whatever could not be listed is stranded too, and cannot be saved.'),
      seen: namespace,
      strands: stranded.map(addressOf),
      notBefore: stranded.reduce(
        (at, item) => Math.max(at, (markedAt(item) ?? 0) + context.options.stuckAfter),
        ripeAt(scene, context),
      ),
    },
  ];
}
