import { NAMESPACES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl, unstick } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf } from '../../model/objects.ts';
import { TEMPORARY } from '../../model/recreation.ts';
import { label, referenceTo, type Address, type Item } from '../../model/resource.ts';
import type { Write } from '../../model/step.ts';
import { listOf } from '../../model/words.ts';
import { inventoryOf, isComplete, isDeliberate } from './inventory.ts';
import { lacksNamespace, probeOf, tryOut, type Probe } from './probes.ts';
import type { Namespace, Rule, Scene } from './scene.ts';
import { deletion } from './steps.ts';
import { notFullySeen } from './unreadable.ts';

export const predates = (temporary: Namespace, { metadata }: Item): boolean =>
  (metadata.creationTimestamp ?? '') < (temporary.metadata.creationTimestamp ?? '');

const forcedAway = (name: string): string =>
  `The namespace ${name} was forced away and its objects are still stored. Whoever next takes the name inherits them.`;

/** Objects under a namespace that no longer exists. They are deleted first, which needs no namespace, so that none comes back to life. */
export const orphans: Rule = (look, context, scene) => {
  if (scene.of !== 'orphans') return [];
  const { name } = scene.target;
  const base = { identity: name, subject: referenceTo(scene.target) };
  const newcomers = newcomersIn(look, scene);
  if (newcomers.length > 0) {
    const advice = [
      {
        text: 'To keep the namespace, take off its mark',
        command: kubectl(context, 'label', 'namespace', name, `${TEMPORARY}-`),
      },
    ];
    const evidence = `New objects have appeared in the temporary namespace: ${listOf(newcomers.map((item) => label(item, name)))}.`;
    return [{ ...reused(scene.target, evidence), affected: newcomers, advice }];
  }
  // A stand-in is deleted again only once it is seen to hold nothing new, so none is made without a full view.
  const isBlind =
    scene.held.some(({ item }) => finalizersOf(item).length > 0) &&
    scene.gaps.some(({ failure }) => failure.code !== 503);
  if (isBlind || (scene.held.length === 0 && !isComplete({ ...scene, items: [] })))
    return [notFullySeen(scene.target, scene, [])];
  return [
    {
      ...base,
      code: 'orphaned-objects',
      summary: forcedAway(name),
      evidence: [
        scene.namespace
          ? `namespace/${name} exists only as a stand-in, to reach them.`
          : `namespace/${name} does not exist, yet objects are listed under it.`,
      ],
      affected: scene.held.map(({ item }) => item),
      advice: [],
      stance: 'fix',
      remedy: deletes(look, context, scene),
      lesson: 'Next time, clear what holds a namespace instead of emptying its finalizers.',
    },
  ];
};

/** A policy, or a webhook with a namespaceSelector, needs the namespace even for a DELETE. That waits for the stand-in. */
function deletes(look: Look, context: Context, scene: Scene): Write[] {
  const writes = scene.held
    .filter(({ fate }) => fate === 'doomed')
    .map(({ item }) => deletion(context, scene, item, 'lossy', 'Its namespace is gone. A copy is saved first.'));
  if (context.mode === 'scan') return writes;
  return look.each(writes, (write) =>
    lacksNamespace(tryOut(look, context, probeOf(write))) ? { ...write, stage: 'prod' } : write,
  );
}

/** An orphan that holds up something else. It takes no patch without its namespace, which only `orphans` makes. */
export function orphanInTheWay(
  context: Context,
  scene: Scene,
  { address: { namespace }, item, write }: Probe,
): Cause | undefined {
  if (scene.of === 'orphans' || !namespace || !item || !write) return undefined;
  return {
    code: 'orphaned-objects',
    identity: namespace,
    summary: forcedAway(namespace),
    subject: referenceTo({ type: NAMESPACES, name: namespace }),
    evidence: [`namespace/${namespace} does not exist, so nothing in it can be changed.`],
    affected: [item],
    advice: [{ text: 'To clear them', command: unstick(context, 'orphans', namespace) }],
    stance: 'stop',
    remedy: [],
  };
}

export function reused(target: Address, evidence: string): Cause {
  const summary = `Someone is using the name ${target.name} again, so the namespace is left as it is.`;
  return {
    code: 'namespace-reused',
    identity: target.name,
    summary,
    subject: referenceTo(target),
    evidence: [evidence],
    affected: [],
    advice: [],
    stance: 'stop',
    remedy: [],
  };
}

function newcomersIn(look: Look, { namespace, target }: Scene): Item[] {
  return namespace
    ? inventoryOf(look, target.name).items.filter((item) => !predates(namespace, item) && isDeliberate(item))
    : [];
}
