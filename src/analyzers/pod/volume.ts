import type { V1CSINode, V1VolumeAttachment } from '@kubernetes/client-node';
import type { Advice } from '../../findings/finding.ts';
import type { Volume } from '../../impact/volumes.ts';
import { CLAIMS, DEPLOYMENTS, VOLUME_ATTACHMENTS, VOLUMES } from '../../k8s/builtin-types.ts';
import { nodeProblemOf } from '../../k8s/nodes.ts';
import type { Stored } from '../../k8s/objects.ts';
import { claimsOf, type Claim, type Pod } from '../../k8s/pods.ts';
import { itemOf, type ResourceType } from '../../k8s/resource.ts';
import type { Event } from '../../snapshot/events.ts';
import { nodesOf } from '../../snapshot/lookups.ts';
import { findIfReadable, type PodContext } from '../../workloads/context.ts';
import { editSpec, quoted, suggest, suggestForPod } from '../../workloads/messages.ts';
import {
  nodeFault,
  objectFault,
  workloadFault,
  type PodGroup,
  type PodRule,
  type Problem,
  type UnreadyPod,
} from '../../workloads/problem.ts';
import { lacksSandbox } from '../../workloads/timeline.ts';
import { wasCreatedSince } from './missing-config.ts';
import { downNodes } from './node-down.ts';

type Attachment = Stored<V1VolumeAttachment>;

const CSI_NODES: ResourceType = { ...VOLUME_ATTACHMENTS, plural: 'csinodes', kind: 'CSINode' };
/** This timeout follows every other failure to attach or mount, and gives no reason of its own. */
const TIMEOUT = /^Unable to (attach or )?mount volumes/;
/** This error is common while a pod starts, and the kubelet retries at once. */
const TRANSIENT = /failed to sync (secret|configmap) cache/;

const CODES = {
  'multi-attach': 'volume-multi-attach',
  attach: 'volume-attach-failed',
  mount: 'volume-mount-failed',
} as const;

interface VolumeError {
  readonly kind: 'driver' | 'multi-attach' | 'attach' | 'mount';
  /** The name of the driver if `kind` is `driver`. Otherwise, the name of the volume. */
  readonly name?: string;
  readonly evidence: string;
}

function attachmentsOf({ read }: PodContext, volume: string): readonly Attachment[] {
  const listed = read.list<Attachment>(VOLUME_ATTACHMENTS);
  if (!listed.ok) return [];
  const volumeOf = ({ spec }: Attachment): string | undefined => spec.source.persistentVolumeName;
  return read.once('attachments by volume', () => Map.groupBy(listed.value, volumeOf)).get(volume) ?? [];
}

const otherNodeWith = (ctx: PodContext, volume: string, node: string): string | undefined =>
  attachmentsOf(ctx, volume).find(({ spec, status }) => spec.nodeName !== node && status?.attached)?.spec.nodeName;

/** Checks the PersistentVolume, CSINode and VolumeAttachments of a bound claim. Unlike events, these do not expire. */
function errorInObjects(ctx: PodContext, claim: Claim, node: string): VolumeError | undefined {
  const name = claim.spec?.volumeName;
  if (!name) return undefined;
  const [volume, csiNode, attachments] = ctx.read.all(
    () => findIfReadable<Volume>(ctx, VOLUMES, name),
    () => findIfReadable<Stored<V1CSINode>>(ctx, CSI_NODES, node),
    () => attachmentsOf(ctx, name),
  );
  const driver = volume?.spec?.csi?.driver;
  // The server sends null if the node has no drivers.
  const drivers = csiNode?.spec.drivers as V1CSINode['spec']['drivers'] | null | undefined;
  if (driver && csiNode && !drivers?.some((each) => each.name === driver))
    return { kind: 'driver', name: driver, evidence: `Volume ${name} needs a driver that csinode/${node} lacks.` };
  const own = attachments.find((each) => each.spec.nodeName === node);
  if (own?.status?.attached) return undefined;
  const isExclusive = volume?.spec?.accessModes?.every((mode) => mode.startsWith('ReadWriteOnce'));
  if (isExclusive && otherNodeWith(ctx, name, node))
    return { kind: 'multi-attach', name, evidence: `Volume ${name} can be attached to only one node at a time.` };
  const error = own?.status?.attachError;
  return error && { kind: 'attach', name, evidence: quoted(`volumeattachment/${own.metadata.name}`, error.message) };
}

function errorInEvent({ reason = '', message = '' }: Event): VolumeError {
  const evidence = quoted(reason, message);
  const driver = /driver name (\S+) not found in the list|does not contain driver (\S+)/.exec(message);
  if (driver) return { kind: 'driver', name: driver[1] ?? driver[2], evidence };
  const kind = /Multi-Attach|Waiting for detach/.test(message)
    ? 'multi-attach'
    : reason === 'FailedAttachVolume'
      ? 'attach'
      : 'mount';
  return { kind, name: /volume "([^"]+)"/.exec(message)?.[1], evidence };
}

const readableClaims = (ctx: PodContext, pod: Pod): Claim[] =>
  claimsOf(pod).flatMap((name) => findIfReadable<Claim>(ctx, CLAIMS, name, pod.metadata.namespace) ?? []);

function volumeErrorOf(ctx: PodContext, { pod, events, warnings }: UnreadyPod, node: string): VolumeError | undefined {
  const failures = warnings.filter(
    ({ reason = '', message = '', count = 1 }) =>
      /^Failed(AttachVolume|Mount|MapVolume)$/.test(reason) && !(TRANSIENT.test(message) && count < 3),
  );
  const specific = failures.find((each) => !TIMEOUT.test(each.message ?? '') && !wasCreatedSince(ctx, pod, each));
  if (specific) return errorInEvent(specific);
  const claims = lacksSandbox(pod, events) ? readableClaims(ctx, pod) : [];
  const inObjects = ctx.read.each(claims, (claim) => errorInObjects(ctx, claim, node)).find(Boolean);
  const [latest] = failures;
  return inObjects ?? (latest && TIMEOUT.test(latest.message ?? '') ? errorInEvent(latest) : undefined);
}

export const volumeFailure: PodRule = (ctx, unready) => {
  const { pod, workload } = unready;
  const node = pod.spec?.nodeName;
  const error = node && volumeErrorOf(ctx, unready, node);
  if (!error) return undefined;
  const { kind, name = '' } = error;
  const evidence = [error.evidence];
  if (kind === 'driver') {
    const text = `Check that the driver's pod runs on the node, and mounts the kubelet's directory. To see the drivers of node/${node}`;
    return {
      ...nodeFault(ctx, 'csi-driver-missing', [node], name),
      summary: ({ nodes }) => `The CSI driver ${name} is not registered on ${nodes}.`,
      evidence,
      advice: [suggest(ctx, text, 'get', 'csinode', node, '-o', 'yaml')],
    };
  }
  const claim = readableClaims(ctx, pod).find(({ spec }) => spec?.volumeName === name);
  const code = CODES[kind];
  const base = claim
    ? objectFault(code, itemOf(CLAIMS, claim))
    : workloadFault(code, workload, name.replace(/^(kube-api-access)-.*/, '$1'));
  const volume = claim ? `The volume of claim ${claim.metadata.name}` : name ? `Volume ${name}` : 'A volume';
  const listAttachments = (text: string): Advice =>
    suggest(ctx, `${text}. To see the attachments`, 'get', 'volumeattachments');
  if (kind !== 'multi-attach') {
    const advice =
      kind === 'attach'
        ? listAttachments("Read the logs of the CSI driver's controller")
        : suggestForPod(ctx, `Fix the error on node/${node} or in the pod spec. To see the volumes`, 'describe', pod);
    const summary = ({ workloads }: PodGroup): string => `${volume} cannot be ${kind}ed for ${workloads}.`;
    return { ...base, mayBeNodeFault: true, summary, evidence, advice: [advice] };
  }
  const other = otherNodeWith(ctx, name, node);
  const otherNode = nodesOf(ctx.read)?.get(other ?? '');
  const isLost = otherNode !== undefined && nodeProblemOf(otherNode) === 'node-lost';
  const rollout =
    'In a rolling update, the old pod never releases the volume. The strategy Recreate stops the old pod first, so the application is down during each rollout. If you accept that, set strategy.type to Recreate';
  const problem: Problem = {
    ...base,
    contested: {
      what: 'the volume',
      isHeldBy: (each) => claimsOf(each).includes(claim?.metadata.name ?? ''),
      needsAllStopped: true,
    },
    summary: ({ workloads }) =>
      `${volume} is attached to ${other ? `node/${other}` : 'another node'}, so it cannot be attached for ${workloads}.`,
    evidence,
    advice: [
      ...(workload.item.type === DEPLOYMENTS && !isLost ? [editSpec(ctx, workload, rollout)] : []),
      listAttachments('Do not detach the volume yourself while the other node may still write to it'),
    ],
  };
  return isLost ? { ...downNodes(ctx, 'node-lost', [otherNode.metadata.name]), related: problem } : problem;
};
