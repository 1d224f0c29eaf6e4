import type { V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, isPod, VOLUME_ATTACHMENTS, VOLUMES } from '../../model/builtin-types.ts';
import type { Notice } from '../../model/cause.ts';
import { rerun } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf, textAt, type Stored } from '../../model/objects.ts';
import { addressOf, itemOf, label, referenceTo, sameType, type Item } from '../../model/resource.ts';
import type { Write } from '../../model/step.ts';
import { listOf, unique } from '../../model/words.ts';
import { namespacesBelow, uidsAbove } from './owners.ts';
import type { Rule, Scene } from './scene.ts';

type Volume = Stored<V1PersistentVolume>;

/** The volumes whose data goes once this deletion moves, or undefined if that cannot be seen. */
function volumesAtRisk(look: Look, scene: Scene, isKeeping: boolean): Volume[] | undefined {
  const going = scene.held.filter(({ fate }) => fate !== 'live').map(({ item }) => item);
  const uids = new Set(going.map(({ metadata }) => metadata.uid));
  // The garbage collector takes the claims below a departing object. A cluster-scoped one can own them anywhere.
  // A live pod in the way may be deleted too.
  const pods = scene.held.filter(({ item, fate }) => fate === 'live' && isPod(item)).map(({ item }) => item);
  const owners = (scene.of === 'object' ? [...going, ...pods] : []).filter(
    (item) => ![CLAIMS.kind, VOLUMES.kind].includes(item.type.kind) && !finalizersOf(item).includes('orphan'),
  );
  const ownerUids = new Set([
    ...owners.map(({ metadata }) => metadata.uid),
    ...going.filter((item) => sameType(item.type, CLAIMS)).map(({ metadata }) => metadata.uid),
  ]);
  const homes = unique(owners.map(({ metadata }) => metadata.namespace));
  const lineages = look.each(homes.includes(undefined) ? [undefined] : homes, (namespace) =>
    ownedClaims(look, namespace),
  );
  const below = namespacesBelow(look, owners);
  if (isKeeping && (lineages.includes(undefined) || !below)) return undefined;
  const owned = lineages
    .flatMap((claims) => claims ?? [])
    .filter(({ above }) => above.some((uid) => ownerUids.has(uid)))
    .map(({ claim }) => claim);
  const isUnlisted = scene.of !== 'object' && scene.gaps.some(({ type }) => sameType(type, CLAIMS));
  const emptied = [...(isUnlisted ? [scene.target.name] : []), ...(below ?? []).map(({ metadata }) => metadata.name)];
  // A provisioner deletes a released volume only once it is detached.
  const detached = look.each(
    going.filter(({ type }) => sameType(type, VOLUME_ATTACHMENTS)),
    (item) => textAt(look.peek(addressOf(item)), 'spec', 'source', 'persistentVolumeName'),
  );
  if (owned.length + detached.length + emptied.length === 0 && !going.some(({ type }) => sameType(type, CLAIMS)))
    return [];
  for (const { metadata } of owned) uids.add(metadata.uid);
  const volumes = look.list<Volume>(VOLUMES);
  if (!volumes.ok) return undefined;
  const isGoing = (claim: { uid?: string; namespace?: string } = {}): boolean =>
    uids.has(claim.uid ?? '') || emptied.includes(claim.namespace ?? '');
  return volumes.value.filter(
    ({ metadata, spec, status }) =>
      spec?.persistentVolumeReclaimPolicy !== 'Retain' &&
      (isGoing(spec?.claimRef) || (status?.phase === 'Released' && detached.includes(metadata.name))),
  );
}

function ownedClaims(look: Look, namespace: string | undefined): { claim: Item; above: string[] }[] | undefined {
  return look.once(`owned claims ${namespace ?? ''}`, () => {
    const fact = look.list(CLAIMS, { namespace, form: 'metadata', optional: true });
    if (!fact.ok) return undefined;
    return look.each(
      fact.value.filter(({ metadata }) => metadata.ownerReferences),
      (object) => {
        const claim = itemOf(CLAIMS, object);
        return { claim, above: uidsAbove(look, claim) };
      },
    );
  });
}

const describe = ({ metadata, spec }: Volume): string =>
  `persistentvolume/${metadata.name} (${[spec?.capacity?.storage, `claim ${spec?.claimRef?.name ?? ''}`].filter(Boolean).join(', ')})`;

export function volumeNotices(look: Look, context: Context, scene: Scene): Notice[] {
  const volumes = context.options.keepVolumes ? [] : volumesAtRisk(look, scene, false);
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
  const volumes = context.options.keepVolumes ? volumesAtRisk(look, scene, true) : [];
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
