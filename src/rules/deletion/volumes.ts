import type { V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, VOLUMES } from '../../model/builtin-types.ts';
import type { Notice } from '../../model/cause.ts';
import { rerun } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import type { Stored } from '../../model/objects.ts';
import { addressOf, itemOf, label, referenceTo, sameType } from '../../model/resource.ts';
import type { Write } from '../../model/step.ts';
import { listOf } from '../../model/words.ts';
import type { Rule, Scene } from './scene.ts';

type Volume = Stored<V1PersistentVolume>;

/** The volumes whose data goes once this deletion moves, or undefined if that cannot be seen. */
function volumesAtRisk(look: Look, scene: Scene): Volume[] | undefined {
  const going = scene.held.filter(({ fate }) => fate !== 'live').map(({ item }) => item);
  const uids = new Set(going.map(({ metadata }) => metadata.uid));
  const { namespace } = scene.target;
  // The garbage collector takes the claims that a departing object owns.
  const owned = namespace
    ? look
        .glance(CLAIMS, { namespace, form: 'metadata' })
        .filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uids.has(uid)))
    : [];
  const unlisted = scene.of !== 'object' && scene.gaps.some(({ type }) => sameType(type, CLAIMS));
  if (owned.length === 0 && !unlisted && !going.some(({ type }) => sameType(type, CLAIMS))) return [];
  for (const { metadata } of owned) uids.add(metadata.uid);
  const volumes = look.list<Volume>(VOLUMES);
  if (!volumes.ok) return undefined;
  const isGoing = (claim: { uid?: string; namespace?: string } = {}): boolean =>
    uids.has(claim.uid ?? '') || (unlisted && claim.namespace === scene.target.name);
  return volumes.value.filter(
    ({ spec }) => spec?.persistentVolumeReclaimPolicy !== 'Retain' && isGoing(spec?.claimRef),
  );
}

const describe = ({ metadata, spec }: Volume): string =>
  `persistentvolume/${metadata.name} (${[spec?.capacity?.storage, `claim ${spec?.claimRef?.name ?? ''}`].filter(Boolean).join(', ')})`;

export function volumeNotices(look: Look, context: Context, scene: Scene): Notice[] {
  const volumes = context.options.keepVolumes ? [] : volumesAtRisk(look, scene);
  if (volumes?.length === 0) return [];
  if (!volumes)
    return [
      {
        code: 'volumes-at-risk',
        summary: `Claims go with ${label(scene.target)}. Whether their data goes too could not be read.`,
      },
    ];
  return [
    {
      code: 'volumes-at-risk',
      summary: `Once ${label(scene.target)} moves, the data of ${listOf(volumes.map(describe), 10)} is destroyed.`,
      affected: volumes.map((volume) => referenceTo(itemOf(VOLUMES, volume))),
      advice: [{ text: 'To keep it', command: rerun(context, scene.target, { keepVolumes: true }) }],
    },
  ];
}

/** --keep-volumes. If a volume cannot be kept, nothing else is done. */
export const keepVolumes: Rule = (look, context, scene) => {
  const volumes = context.options.keepVolumes ? volumesAtRisk(look, scene) : [];
  if (volumes?.length === 0) return [];
  const retain = (volume: Volume): Write => ({
    kind: 'write',
    stage: 'protect',
    risk: 'safe',
    address: addressOf(itemOf(VOLUMES, volume)),
    change: {
      op: 'set',
      field: ['spec', 'persistentVolumeReclaimPolicy'],
      from: volume.spec?.persistentVolumeReclaimPolicy ?? '',
      to: 'Retain',
    },
    action: 'Set {} to Retain',
    consequence: 'The volume and its data outlive the claim.',
    seen: volume,
  });
  return [
    {
      code: 'volumes-at-risk',
      identity: label(scene.target),
      summary: volumes
        ? `Deleting ${label(scene.target)} would destroy the data of its volumes.`
        : 'The volumes cannot be read, so they cannot be kept. Nothing is changed.',
      subject: referenceTo(scene.target),
      evidence: volumes ? [`Not set to Retain: ${listOf(volumes.map(describe), 10)}.`] : [],
      affected: (volumes ?? []).map((volume) => itemOf(VOLUMES, volume)),
      advice: [],
      stance: volumes ? 'fix' : 'stop',
      remedy: (volumes ?? []).map(retain),
    },
  ];
};
