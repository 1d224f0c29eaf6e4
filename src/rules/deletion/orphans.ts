import { NAMESPACES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf } from '../../model/objects.ts';
import { TEMPORARY } from '../../model/recreation.ts';
import { label, referenceTo, type Address, type Item } from '../../model/resource.ts';
import { openingWrites, type Proposal, type Write } from '../../model/step.ts';
import { listOf } from '../../model/words.ts';
import { inventoryOf, isComplete, isDeliberate } from './inventory.ts';
import { probeOf, tryOut } from './probes.ts';
import type { Namespace, Rule, Scene } from './scene.ts';
import { deletion, untilGone } from './steps.ts';
import { notFullySeen } from './unreadable.ts';
import { hooksFor } from './webhooks.ts';

export const predates = (temporary: Namespace, { metadata }: Item): boolean =>
  (metadata.creationTimestamp ?? '') < (temporary.metadata.creationTimestamp ?? '');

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
      summary: `The namespace ${name} was forced away and its objects are still stored. Whoever next takes the name inherits them.`,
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

/** A webhook with a namespaceSelector needs the namespace even for a DELETE. Those deletes wait for the stand-in. */
function deletes(look: Look, context: Context, scene: Scene): Write[] {
  const writes = scene.held
    .filter(({ fate }) => fate === 'doomed')
    .map(({ item }) => deletion(context, scene, item, 'lossy', 'Its namespace is gone. A copy is saved first.'));
  return look.each(writes, (write) => {
    const probe = probeOf(write);
    const needsNamespace =
      hooksFor(look, probe).length > 0 && tryOut(look, context, probe).failures[0]?.about === 'namespaces';
    return needsNamespace ? { ...write, stage: 'prod' } : write;
  });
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

/** A PATCH needs its namespace, so one stands in for as long as finalizers are being removed. */
export function standIn(scene: Scene, causes: readonly Cause[]): Proposal[] {
  const blocked = new Set(
    causes
      .filter(({ stance }) => stance === 'stop')
      .flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)),
  );
  if (causes.some(({ code }) => code === 'namespace-reused' || code === 'not-fully-seen')) return [];
  const going = scene.held.map(({ item }) => item).filter(({ metadata }) => !blocked.has(metadata.uid));
  const late = new Set(
    openingWrites(causes.flatMap(({ remedy }) => remedy))
      .filter(({ stage }) => stage === 'prod')
      .map(({ address }) => address.uid),
  );
  const held = going.filter((item) => finalizersOf(item).length > 0 || late.has(item.metadata.uid));
  const { target: address } = scene;
  const remove: Write = {
    kind: 'write',
    stage: 'own',
    risk: 'safe',
    address,
    change: { op: 'delete' },
    action: 'Delete the temporary {}',
    consequence: 'This is skipped if anything new has appeared in it.',
    onlyHolding: scene.held.map(({ item }) => item.metadata.uid),
  };
  const allGone: Proposal[] = going.length > 0 ? [untilGone('gone', going)] : [];
  const namespaceGone: Proposal = {
    kind: 'wait',
    stage: 'gone',
    objects: [address],
    until: { state: 'gone' },
    action: 'Wait for {} to go',
  };
  if (blocked.size > 0) return [];
  if (held.length === 0 && !scene.namespace) return allGone;
  const released: Proposal[] = held.length > 0 ? [untilGone('cleanup', held)] : [];
  if (scene.namespace) return [...released, remove, namespaceGone];
  const object = {
    apiVersion: 'v1',
    kind: NAMESPACES.kind,
    metadata: { name: address.name, labels: { [TEMPORARY]: 'true' } },
  };
  const apply: Write = {
    kind: 'write',
    stage: late.size > 0 ? 'prod' : 'release',
    risk: 'safe',
    address,
    change: { op: 'create', object },
    action: 'Create {} for a moment, since a patch needs it',
  };
  return [{ kind: 'detour', apply, restore: remove }, ...released, namespaceGone];
}
