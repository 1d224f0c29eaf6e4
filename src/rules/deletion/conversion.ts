import { CRDS } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isConversionFailure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf } from '../../model/objects.ts';
import { label, referenceTo, sameType, typeName, type Item } from '../../model/resource.ts';
import { excerpt, listOf } from '../../model/words.ts';
import { backendOf } from './backend.ts';
import { hasOtherOwner } from './collector.ts';
import type { Crd, Gap } from './inventory.ts';
import type { Rule } from './scene.ts';
import { deletion } from './steps.ts';

/** Kubernetes deletes through a type's preferred version. Past a dead webhook, we use the one that needs no conversion. */
export const conversion: Rule = (look, context, scene) => {
  const rerouted = look.each(scene.rerouted, (gap): Cause[] => {
    const held = scene.held.filter(({ item, fate }) => sameType(item.type, gap.type) && fate !== 'live');
    const version = held[0]?.item.type.version;
    if (version === undefined) return [];
    const consequence = 'Kubernetes would delete it too, if it could. The CRD is not touched.';
    const doomed = scene.of === 'orphans' ? [] : held.filter(({ fate }) => fate === 'doomed');
    const shared = look.each(doomed, (each) => (hasOtherOwner(look, scene, each) ? [each.item] : [])).flat();
    const remedy = doomed.map(({ item }) => ({
      ...deletion(context, scene, item, 'lossy', consequence),
      stage: 'prod' as const,
      action: `Delete {} through ${version}`,
    }));
    const cause = conversionDown(
      look,
      context,
      gap,
      held.map(({ item }) => item),
    );
    // An object with a finalizer is written back, and that goes through the storage version.
    const storage = look
      .peek<Crd>({ type: CRDS, name: typeName(gap.type) })
      ?.spec.versions.find((each) => each.storage)?.name;
    if (storage !== undefined && storage !== version && held.some(({ item }) => finalizersOf(item).length > 0)) {
      const why = `They are stored as ${version}, and every write must convert them to ${storage}. Only the webhook can do that.`;
      return [{ ...cause, evidence: [...cause.evidence, why] }];
    }
    const kept = `${listOf(shared.map((item) => label(item)))} has another owner, so Kubernetes would only take this one off it.`;
    return [
      {
        ...cause,
        evidence: [
          ...cause.evidence,
          `Version ${version} needs no conversion, and still works.`,
          ...(shared.length > 0 ? [kept] : []),
        ],
        stance: shared.length > 0 ? 'stop' : 'fix',
        remedy: shared.length > 0 ? [] : remedy,
      },
    ];
  });
  const unreadable = scene.gaps.filter(({ failure }) => isConversionFailure(failure));
  return [
    ...rerouted.flat(),
    ...look.each(unreadable, (gap) =>
      conversionDown(
        look,
        context,
        gap,
        scene.held.slice(0, 1).map(({ item }) => item),
      ),
    ),
  ];
};

export function conversionDown(look: Look, context: Context, { type, failure }: Gap, affected: readonly Item[]): Cause {
  const address = { type: CRDS, name: typeName(type) };
  const crd = look.peek<Crd>(address);
  const service = crd?.spec.conversion?.webhook?.clientConfig?.service;
  return {
    code: 'conversion-webhook-down',
    identity: address.name,
    summary: `The conversion webhook of ${address.name} is down, so its objects can be neither listed nor deleted in the usual way.`,
    subject: referenceTo({ ...address, uid: crd?.metadata.uid }),
    evidence: [excerpt(failure.message), ...(service ? [backendOf(look, service).evidence] : [])],
    affected,
    advice: [
      {
        text: 'Restore the webhook. Never set the conversion strategy to None: any write then drops fields for good',
        command: kubectl(
          context,
          'get',
          'crd',
          address.name,
          '-o',
          'jsonpath={.spec.conversion.webhook.clientConfig.service}',
        ),
      },
    ],
    stance: 'stop',
    remedy: [],
  };
}
