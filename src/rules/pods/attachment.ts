import type { V1CSINode, V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import { CLAIMS, VOLUME_ATTACHMENTS, VOLUMES } from '../../model/builtin-types.ts';
import type { Stored } from '../../model/objects.ts';
import type { ResourceType } from '../../model/resource.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { directory, type Pod } from './census.ts';
import type { Claim } from './claim.ts';
import { quoted, type Ward } from './diagnosis.ts';

type Attachment = Stored<V1VolumeAttachment>;

const CSI_NODES: ResourceType = { ...VOLUME_ATTACHMENTS, plural: 'csinodes', kind: 'CSINode' };

/** What keeps one volume from a pod. */
export interface VolumeTrouble {
  readonly kind: 'driver' | 'multi-attach' | 'attach' | 'mount';
  /** The driver for `driver`, and else the volume. */
  readonly name?: string;
  readonly evidence: string;
}

const attachmentsOf = ({ look }: Ward, volume: string): readonly Attachment[] =>
  look
    .once('attachments by volume', () =>
      Map.groupBy(look.glance<Attachment>(VOLUME_ATTACHMENTS), ({ spec }) => spec.source.persistentVolumeName),
    )
    .get(volume) ?? [];

/** Another node to which a volume is attached. */
export const holderOf = (ward: Ward, volume: string, node: string): string | undefined =>
  attachmentsOf(ward, volume).find(({ spec, status }) => spec.nodeName !== node && status?.attached)?.spec.nodeName;

/** What the storage objects show of a pod's bound claims. Unlike events, they do not expire. */
export function troubleInObjects(ward: Ward, pod: Pod, node: string): VolumeTrouble | undefined {
  const { look, census } = ward;
  const found = look.each(claimsOf(pod), (claim): VolumeTrouble | undefined => {
    const name = directory<Claim>(look, census, CLAIMS)?.(claim, pod.metadata.namespace)?.spec?.volumeName;
    if (!name) return undefined;
    const [spec, registered, attachments] = look.all(
      () => directory<Stored<V1PersistentVolume>>(look, census, VOLUMES)?.(name)?.spec,
      () => directory<Stored<V1CSINode>>(look, census, CSI_NODES)?.(node),
      () => attachmentsOf(ward, name),
    );
    const driver = spec?.csi?.driver;
    // With no driver at all, the server sends null.
    const drivers = registered?.spec.drivers as V1CSINode['spec']['drivers'] | null | undefined;
    if (driver && registered && !drivers?.some((each) => each.name === driver))
      return {
        kind: 'driver',
        name: driver,
        evidence: `Volume ${name} needs it, and csinode/${node} does not list it.`,
      };
    const own = attachments.find((each) => each.spec.nodeName === node);
    if (own?.status?.attached) return undefined;
    const isExclusive = spec?.accessModes?.every((mode) => mode.startsWith('ReadWriteOnce'));
    if (isExclusive && holderOf(ward, name, node))
      return { kind: 'multi-attach', name, evidence: `Volume ${name} can be attached to one node at a time.` };
    const error = own?.status?.attachError;
    return error && { kind: 'attach', name, evidence: quoted(`volumeattachment/${own.metadata.name}`, error.message) };
  });
  return found.find(Boolean);
}
