import type { Cause, Findings, Trace } from '../../model/cause.ts';
import { specFinalizersOf } from '../../model/change.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, isMarked } from '../../model/objects.ts';
import { label, type Address } from '../../model/resource.ts';
import { openingWrites } from '../../model/step.ts';
import { count, duration } from '../../model/words.ts';
import { gate, holdBack, isAllowed } from '../../plan/gate.ts';
import { mergeCauses } from '../../plan/merge.ts';
import { abandoned } from './abandoned.ts';
import { admission } from './admission.ts';
import { apiService } from './api-service.ts';
import { builtinFinalizer } from './builtin-finalizer.ts';
import { closing } from './closing.ts';
import { controllerManager } from './controller-manager.ts';
import { controller } from './controller.ts';
import { conversion } from './conversion.ts';
import { liveBlocker } from './live-blocker.ts';
import { orphans } from './orphans.ts';
import { pod } from './pod.ts';
import { contentOf, isTarget, type Rule, type Scene } from './scene.ts';
import { unexplained } from './unexplained.ts';
import { unreadable } from './unreadable.ts';
import { keepVolumes, volumeNotices } from './volumes.ts';
import { allHooks } from './webhooks.ts';

/** A new cause is one more rule here. Their order is the order in which causes are shown. */
const RULES: readonly Rule[] = [
  orphans,
  abandoned,
  apiService,
  conversion,
  unreadable,
  pod,
  liveBlocker,
  controller,
  builtinFinalizer,
  keepVolumes,
];

/** `given`: causes from outside these rules, whose steps are tried and gated with theirs. */
export function trace(look: Look, context: Context, scene: Scene, given: readonly Cause[] = []): Findings {
  const [causes, notices] = look.all(
    () => causesOf(look, context, scene, given),
    () => volumeNotices(look, context, scene),
  );
  const frozen = causes.some(({ code, stance }) => code === 'volumes-at-risk' && stance === 'stop');
  const found: Trace = {
    target: scene.target,
    headline: headline(look, scene),
    success: scene.of === 'orphans' ? `Nothing is stored under the name ${scene.target.name} any more.` : undefined,
    causes,
    closing: frozen ? [] : closing(look, context, scene, causes).filter((each) => isAllowed(context, each)),
    blockers: blockers(scene, causes),
    remaining: contentOf(scene).length,
    fingerprint: scene.fingerprint,
  };
  const isUnused =
    context.options.finalize && !openingWrites(found.closing).some(({ change }) => change.op === 'finalize');
  const unused = {
    code: 'finalize-unused',
    summary: `--finalize is not used on ${label(scene.target)}: it is only for a namespace that nothing else can clear, while Kubernetes itself runs.`,
  };
  return { traces: [found], notices: isUnused ? [...notices, unused] : notices };
}

function causesOf(look: Look, context: Context, scene: Scene, given: readonly Cause[]): Cause[] {
  const [[down, ...found]] = look.all(
    () => look.each([controllerManager, ...RULES], (rule) => rule(look, context, scene)),
    // Admission will want these, and asking now saves it a round trip.
    () => scene.held.length > 0 && allHooks(look),
  );
  if (down?.length) return down;
  const gated = [...found.flat(), ...given].map((cause) => gate(context, scene.target, cause));
  const vetted = holdBack(context, scene.of, mergeCauses(admission(look, context, scene, gated)));
  return [...vetted, ...unexplained(look, context, scene, vetted)];
}

function headline(look: Look, scene: Scene): string {
  if (scene.of === 'orphans')
    return `${label(scene.target)} no longer exists, and has left ${count(scene.held.length, 'object')} behind.`;
  return `${label(scene.target)} has been Terminating for ${duration(look.now - scene.since)}.`;
}

/** The objects worth drawing: those with finalizers, and those that a cause names. */
function blockers(scene: Scene, causes: readonly Cause[]): Trace['blockers'] {
  const named = new Set(causes.flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)));
  const guarded = new Map(
    scene.held.flatMap(({ item, waitsFor }) =>
      [...waitsFor.values()].flatMap(({ items }) =>
        items.map(({ metadata }) => [metadata.uid, item.metadata.uid] as const),
      ),
    ),
  );
  return scene.held
    .filter(
      ({ item, holdsUp }) =>
        named.has(item.metadata.uid) || finalizersOf(item).length > 0 || isTarget(scene, item) || holdsUp,
    )
    .map(({ item, fate }) => {
      const inSpec =
        scene.namespace && isTarget(scene, item)
          ? specFinalizersOf(scene.namespace).filter((each) => each !== 'kubernetes')
          : [];
      const state =
        isMarked(item) || scene.of === 'orphans' ? [] : [fate === 'live' ? '(not being deleted)' : '(not marked yet)'];
      return {
        item,
        holdsUp: guarded.get(item.metadata.uid),
        note: [[...finalizersOf(item), ...inSpec].join(', '), ...state].filter(Boolean).join(' '),
      };
    });
}

/** A finding that is one cause and no more. */
export function lone(target: Address, headline: string, cause: Cause, success?: string): Findings {
  return {
    traces: [{ target, headline, success, causes: [cause], closing: [], blockers: [], remaining: 0, fingerprint: '' }],
    notices: [],
  };
}
