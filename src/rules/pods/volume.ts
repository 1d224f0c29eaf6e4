import { CLAIMS, DEPLOYMENTS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { referenceTo } from '../../model/resource.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { directory } from './census.ts';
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
  type PodRule,
} from './diagnosis.ts';

/** Follows every other failure to attach or mount, and says nothing of its own. */
const FOLLOW_ON = /^Unable to (attach or )?mount volumes/;
/** Routine while a pod starts, and tried again at once. */
const HICCUP = /failed to sync (secret|configmap) cache/;

export const volume: PodRule = (ward, { pod, workload, warnings }) => {
  const { look, census, context } = ward;
  const failures = warnings.filter(
    ({ reason = '', message = '', count = 1 }) =>
      /^Failed(AttachVolume|Mount|MapVolume)$/.test(reason) && !(HICCUP.test(message) && count < 3),
  );
  const warning = failures.find(({ message = '' }) => !FOLLOW_ON.test(message)) ?? failures[0];
  const node = pod.spec?.nodeName;
  if (!warning || !node) return undefined;
  const message = warning.message ?? '';
  const evidence = [quoted(warning.reason ?? '', message)];
  const driver = /driver name (\S+) not found in the list|does not contain driver (\S+)/
    .exec(message)
    ?.slice(1)
    .find(Boolean);
  if (driver) {
    return {
      ...atNode(ward, node),
      code: 'csi-driver-missing',
      identity: driver,
      explain: (cases) => ({
        summary: `The storage driver ${driver} is not registered on ${nodeList(nodesBlamed(cases))}.`,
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
  const name = /volume "([^"]+)"/.exec(message)?.[1];
  const claims = claimsOf(pod)
    .map((each) => directory<Claim>(look, census, CLAIMS)?.(each, pod.metadata.namespace))
    .filter((each) => each?.spec?.volumeName === name);
  const [claim] = claims;
  const place = claim
    ? { identity: claim.metadata.uid, subject: referenceTo({ type: CLAIMS, metadata: claim.metadata }) }
    : atWorkload(workload, name);
  const what = claim ? `The volume of claim ${claim.metadata.name}` : name ? `Volume ${name}` : 'A volume';
  const attachments = kubectl(context, 'get', 'volumeattachments');
  if (message.includes('Multi-Attach')) {
    const rollout = 'If the holder is the old pod of a rollout, it will never let go: set strategy.type to Recreate';
    return {
      ...place,
      code: 'volume-multi-attach',
      explain: (cases) => ({
        summary: `${what} is attached to another node, and cannot also be attached for ${workloadList(cases)}.`,
        evidence,
        advice: [
          ...(workload.item.type === DEPLOYMENTS ? [inManifest(ward, workload, rollout)] : []),
          {
            text: 'Do not detach it by hand while the holder may still write. To see which node has it',
            command: attachments,
          },
        ],
      }),
    };
  }
  const isAttach = warning.reason === 'FailedAttachVolume';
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
