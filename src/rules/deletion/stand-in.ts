import { NAMESPACES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import type { Context } from '../../model/context.ts';
import { finalizersOf } from '../../model/objects.ts';
import { TEMPORARY } from '../../model/recreation.ts';
import type { Item } from '../../model/resource.ts';
import { openingWrites, type Proposal, type Stage, type Write } from '../../model/step.ts';
import { probeOf, type Probe } from './probes.ts';
import type { Scene } from './scene.ts';
import { untilGone } from './steps.ts';

/** With the label that the server adds, which webhooks select by. */
export const standInLabels = (name: string): Record<string, string> => ({
  [TEMPORARY]: 'true',
  'kubernetes.io/metadata.name': name,
});

function creation({ target: address }: Scene, stage: Stage): Write {
  const metadata = { name: address.name, labels: { [TEMPORARY]: 'true' } };
  return {
    kind: 'write',
    stage,
    risk: 'safe',
    address,
    change: { op: 'create', object: { apiVersion: 'v1', kind: NAMESPACES.kind, metadata } },
    action: 'Create {} for a moment, since the next steps need it',
  };
}

const removal = ({ target, held }: Scene): Write => ({
  kind: 'write',
  stage: 'own',
  risk: 'safe',
  address: target,
  change: { op: 'delete' },
  action: 'Delete the temporary {}',
  consequence: 'This is skipped if anything new has appeared in it.',
  onlyHolding: held.map(({ item }) => item.metadata.uid),
});

/** The orphans that cannot go without a namespace. A kubelet must write a pod's status before it lets go of it. */
function inNeed({ held }: Scene, writes: readonly Write[]): Item[] {
  const late = new Set(writes.filter(({ stage }) => stage === 'prod').map(({ address }) => address.uid));
  const deleted = new Set(writes.filter(({ change }) => change.op === 'delete').map(({ address }) => address.uid));
  const isStopping = ({ metadata }: Item): boolean =>
    Boolean(metadata.deletionGracePeriodSeconds) && !deleted.has(metadata.uid);
  return held
    .map(({ item }) => item)
    .filter((item) => finalizersOf(item).length > 0 || late.has(item.metadata.uid) || isStopping(item));
}

/** Admission has a say in making the stand-in, and in taking it away. */
export function standInProbes(context: Context, scene: Scene, writes: readonly Write[]): Probe[] {
  const [item] = scene.of === 'orphans' && context.mode !== 'scan' ? inNeed(scene, writes) : [];
  if (!item) return [];
  const labels = standInLabels(scene.target.name);
  const steps = scene.namespace ? [removal(scene)] : [creation(scene, 'release'), removal(scene)];
  return steps.map((write) => ({ ...probeOf(write, item), labels }));
}

/** A PATCH needs its namespace, so one stands in for as long as finalizers are being removed. */
export function standIn(scene: Scene, causes: readonly Cause[]): Proposal[] {
  const isBlocked = causes.some(
    ({ code, stance, affected }) =>
      code === 'namespace-reused' || code === 'not-fully-seen' || (stance === 'stop' && affected.length > 0),
  );
  if (isBlocked) return [];
  const writes = openingWrites(causes.flatMap(({ remedy }) => remedy));
  const held = inNeed(scene, writes);
  const all = scene.held.map(({ item }) => item);
  if (held.length === 0 && !scene.namespace) return all.length > 0 ? [untilGone('gone', all)] : [];
  const released: Proposal[] = held.length > 0 ? [untilGone('cleanup', held)] : [];
  const namespaceGone: Proposal = {
    kind: 'wait',
    stage: 'gone',
    objects: [scene.target],
    until: { state: 'gone' },
    action: 'Wait for {} to go',
  };
  if (scene.namespace) return [...released, removal(scene), namespaceGone];
  const apply = creation(scene, writes.some(({ stage }) => stage === 'prod') ? 'prod' : 'release');
  return [{ kind: 'detour', apply, restore: removal(scene) }, ...released, namespaceGone];
}
