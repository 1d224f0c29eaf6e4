import { rerun } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Notice } from '../../findings/diagnosis.ts';
import type { Finding } from '../../findings/finding.ts';
import { itemsOf, type Graph } from '../../graph/graph.ts';
import { cascadeIn } from '../../impact/cascade.ts';
import { readsHiding } from '../../impact/owners.ts';
import { describeVolume, volumesDestroyedBy, type Volume } from '../../impact/volumes.ts';
import { CLAIMS, isCustomGroup, isKind, isPod, NAMESPACES, VOLUMES } from '../../k8s/builtin-types.ts';
import { addressOf, itemOf, label, referenceTo, sameType } from '../../k8s/resource.ts';
import { couldNotRead } from '../../snapshot/query.ts';
import type { Reader, Tracked } from '../../snapshot/reader.ts';
import type { Write } from '../../steps/step.ts';
import { listOf, unique } from '../../text/words.ts';

function volumesAtRisk(read: Reader, context: Context, graph: Graph): Tracked<Volume[]> {
  // A live pod that blocks the deletion may be deleted too.
  const items = itemsOf(graph.nodes.filter(({ item, deletionState }) => deletionState !== 'live' || isPod(item)));
  const isUnlisted = graph.of !== 'object' && graph.gaps.some(({ type }) => sameType(type, CLAIMS));
  const owners = graph.of === 'object' ? items.filter((item) => !isKind(item, CLAIMS.kind, VOLUMES.kind)) : [];
  const homes = unique(owners.map(({ metadata }) => metadata.namespace));
  return read.track(() => {
    const [{ value: reached }, hiding] = read.all(
      () => cascadeIn(read, context).after(items),
      // A cluster-scoped object can own claims in any namespace.
      () => read.flatMap(homes.includes(undefined) ? [undefined] : homes, (home) => readsHiding(read, CLAIMS, home)),
    );
    const mayOwnNamespaces = owners.some(({ type }) => !type.namespaced && isCustomGroup(type.group));
    read.dependsOn([...hiding, ...(mayOwnNamespaces ? readsHiding(read, NAMESPACES) : [])]);
    const emptied = reached.filter(({ type }) => sameType(type, NAMESPACES)).map(({ metadata }) => metadata.name);
    const namespaces = [...(isUnlisted ? [graph.target.name] : []), ...emptied];
    return volumesDestroyedBy(read, { items: [...items, ...reached], namespaces });
  });
}

const deletionOf = ({ words }: Context, { target }: Graph): string =>
  words ? 'This teardown' : `Deleting ${label(target)}`;

export function volumeNotices(read: Reader, context: Context, graph: Graph): Notice[] {
  if (context.options.keepVolumes) return [];
  const { value: volumes, unseen } = volumesAtRisk(read, context, graph);
  if (volumes.length + unseen.length === 0) return [];
  const warning = { code: 'volumes-at-risk', level: 'data-loss', isRepeated: true } as const;
  const deleting = deletionOf(context, graph);
  if (volumes.length === 0)
    return [{ ...warning, summary: `${deleting} may also delete volumes and their data. ${couldNotRead(unseen)}` }];
  const summary = `${deleting} destroys the data of ${listOf(volumes.map(describeVolume), 10)}.`;
  const advice = [{ text: 'To keep the data', command: rerun(context, graph.target, { keepVolumes: true }) }];
  return [{ ...warning, summary, affected: volumes.map((volume) => referenceTo(itemOf(VOLUMES, volume))), advice }];
}

/** The steps for --keep-volumes. If one volume cannot be kept, no other step runs. */
export function keepVolumes(read: Reader, context: Context, graph: Graph): Finding[] {
  if (!context.options.keepVolumes) return [];
  const { value, unseen } = volumesAtRisk(read, context, graph);
  const volumes = unseen.length > 0 ? undefined : value;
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
    consequence: 'The volume and its data are kept after the claim is deleted.',
    seen: volume,
  });
  return [
    {
      code: 'volumes-at-risk',
      groupKey: label(graph.target),
      summary: volumes
        ? `${deletionOf(context, graph)} would destroy the data of volumes.`
        : 'The volumes cannot be read, so they cannot be kept. Nothing is changed.',
      subject: referenceTo(graph.target),
      evidence: volumes ? [`Not set to Retain: ${listOf(volumes.map(describeVolume), 10)}.`] : [],
      affected: (volumes ?? []).map((volume) => itemOf(VOLUMES, volume)),
      state: volumes ? 'fixable' : 'blocked',
      steps: (volumes ?? []).map(retain),
    },
  ];
}
