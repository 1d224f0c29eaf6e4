import type { Event } from '../../controllers/signs.ts';
import { CLAIMS, DEPLOYMENTS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { referenceTo } from '../../model/resource.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { holderOf, troubleInObjects, type VolumeTrouble } from './attachment.ts';
import { directory, nodesOf } from './census.ts';
import type { Claim } from './claim.ts';
import {
  atNode,
  atWorkload,
  inManifest,
  nodeList,
  nodesBlamed,
  onPod,
  quoted,
  workloadList,
  type Diagnosis,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { isSupplied } from './missing-config.ts';
import { ailmentOf, downNodes } from './node-down.ts';
import { lacksSandbox } from './timeline.ts';

/** Follows every other failure to attach or mount, and says nothing of its own. */
const FOLLOW_ON = /^Unable to (attach or )?mount volumes/;
/** Routine while a pod starts, and tried again at once. */
const HICCUP = /failed to sync (secret|configmap) cache/;

function troubleIn({ reason = '', message = '' }: Event): VolumeTrouble {
  const evidence = quoted(reason, message);
  const driver = /driver name (\S+) not found in the list|does not contain driver (\S+)/
    .exec(message)
    ?.slice(1)
    .find(Boolean);
  if (driver) return { kind: 'driver', name: driver, evidence };
  const kind = message.includes('Multi-Attach') ? 'multi-attach' : reason === 'FailedAttachVolume' ? 'attach' : 'mount';
  return { kind, name: /volume "([^"]+)"/.exec(message)?.[1], evidence };
}

function troubleOf(ward: Ward, { pod, events, warnings }: Patient, node: string): VolumeTrouble | undefined {
  const failures = warnings.filter(
    ({ reason = '', message = '', count = 1 }) =>
      /^Failed(AttachVolume|Mount|MapVolume)$/.test(reason) && !(HICCUP.test(message) && count < 3),
  );
  const telling = failures.find((each) => !FOLLOW_ON.test(each.message ?? '') && !isSupplied(ward, pod, each));
  if (telling) return troubleIn(telling);
  const shown = lacksSandbox(pod, events) ? troubleInObjects(ward, pod, node) : undefined;
  const [latest] = failures;
  return shown ?? (latest && FOLLOW_ON.test(latest.message ?? '') ? troubleIn(latest) : undefined);
}

export const volume: PodRule = (ward, patient) => {
  const { look, census, context } = ward;
  const { pod, workload } = patient;
  const node = pod.spec?.nodeName;
  const trouble = node ? troubleOf(ward, patient, node) : undefined;
  if (!trouble || !node) return undefined;
  const { kind, name = '' } = trouble;
  const evidence = [trouble.evidence];
  if (kind === 'driver') {
    return {
      ...atNode(ward, node),
      code: 'csi-driver-missing',
      identity: name,
      explain: (cases) => ({
        summary: `The storage driver ${name} is not registered on ${nodeList(nodesBlamed(cases))}.`,
        evidence,
        advice: [
          {
            text: "Check that the driver's node pod runs there, and mounts the directory that this kubelet uses. To see what is registered",
            command: kubectl(context, 'get', 'csinode', node, '-o', 'yaml'),
          },
        ],
      }),
    };
  }
  const claims = claimsOf(pod)
    .map((each) => directory<Claim>(look, census, CLAIMS)?.(each, pod.metadata.namespace))
    .filter((each) => each?.spec?.volumeName === name);
  const [claim] = claims;
  const place = claim
    ? { identity: claim.metadata.uid, subject: referenceTo({ type: CLAIMS, metadata: claim.metadata }) }
    : atWorkload(workload, name.replace(/^(kube-api-access)-.*/, '$1'));
  const what = claim ? `The volume of claim ${claim.metadata.name}` : name ? `Volume ${name}` : 'A volume';
  const attachments = kubectl(context, 'get', 'volumeattachments');
  if (kind === 'multi-attach') {
    const holder = holderOf(ward, name, node);
    const holding = nodesOf(look)?.get(holder ?? '');
    const isLost = holder !== undefined && holding !== undefined && ailmentOf(holding) === 'node-lost';
    const rollout = 'If the holder is the old pod of a rollout, it will never let go: set strategy.type to Recreate';
    const own: Diagnosis = {
      ...place,
      code: 'volume-multi-attach',
      explain: (cases) => ({
        summary: `${what} is attached to ${holder ? `node/${holder}` : 'another node'}, and cannot also be attached for ${workloadList(cases)}.`,
        evidence,
        advice: [
          ...(workload.item.type === DEPLOYMENTS && !isLost ? [inManifest(ward, workload, rollout)] : []),
          {
            text: 'Do not detach it by hand while the holder may still write. To see which node has it',
            command: attachments,
          },
        ],
      }),
    };
    return isLost ? { ...downNodes(ward, 'node-lost', [holder]), link: own } : own;
  }
  const isAttach = kind === 'attach';
  return {
    ...place,
    code: isAttach ? 'volume-attach-failed' : 'volume-mount-failed',
    isVague: true,
    explain: (cases) => ({
      summary: `${what} cannot be ${isAttach ? 'attached' : 'mounted'} for ${workloadList(cases)}.`,
      evidence,
      advice: [
        isAttach
          ? { text: "Read the logs of the storage driver's controller. To see the attachment", command: attachments }
          : {
              text: `Mend what the message names, on node/${node} or in the pod. To see its volumes`,
              command: onPod(ward, 'describe', pod),
            },
      ],
    }),
  };
};
