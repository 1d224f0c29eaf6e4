import { quote } from '../../findings/commands.ts';
import type { Advice } from '../../findings/finding.ts';
import { controllerOf } from '../../k8s/objects.ts';
import { podLabel, type Pod } from '../../k8s/pods.ts';
import { listOf, unique } from '../../text/words.ts';
import { nodeOf, type PodContext } from '../../workloads/context.ts';
import { editSpec, quoted, suggest, suggestForPod } from '../../workloads/messages.ts';
import { nodeFault, type PodRule, type UnreadyPod } from '../../workloads/problem.ts';
import { imageChangeOf } from '../../workloads/revision.ts';
import { pullFailureOf, type PullFailure } from './pull-failure.ts';
import { missingPullSecrets, pullSecretsOf, secretsAddedToAccount, whyPullShouldWork } from './pull-recovery.ts';

function registryOf(image: string): string {
  const [first = '', ...rest] = image.split('/');
  return rest.length > 0 && (/[.:]/.test(first) || first === 'localhost') ? first : 'docker.io';
}

const CODES = {
  name: 'image-not-found',
  'short-name': 'image-pull-failed',
  ambiguous: 'image-pull-denied',
  credentials: 'image-pull-denied',
  'rate-limit': 'registry-rate-limit',
  network: 'registry-unreachable',
  architecture: 'image-architecture',
  disk: 'image-pull-failed',
  node: 'image-pull-failed',
  unknown: 'image-pull-failed',
} as const;

export const imagePull: PodRule = (ctx, unready) => {
  const { pod } = unready;
  const found = pullFailureOf(unready);
  if (!found) return undefined;
  // If a pull secret is missing, an ambiguous error is taken to be about credentials.
  const kind = found.kind === 'ambiguous' && missingPullSecrets(ctx, pod).length > 0 ? 'credentials' : found.kind;
  const failure = { ...found, kind };
  const { image, message } = failure;
  const isRegistry = ['rate-limit', 'network', 'credentials'].includes(kind);
  const name = isRegistry ? registryOf(image) : image;
  const base = { code: CODES[kind], subject: { apiVersion: '', kind: isRegistry ? 'Registry' : 'Image', name } };
  const imageChange = imageChangeOf(unready, image);
  const recovery = imageChange ?? whyPullShouldWork(ctx, unready, failure);
  if (recovery)
    return {
      ...base,
      groupKey: `${image} ${imageChange ? 'replaced' : 'past'}`,
      action: 'recreate',
      summary: `Pulling ${image} failed, but ${imageChange ? 'that image is no longer needed' : 'should succeed now'}. These pods are still in ImagePullBackOff.`,
      evidence: [recovery, quoted('The earlier error', message)],
    };
  // The root error comes last, after several repeats of the image's name.
  const error = quoted('The kubelet reports', message.length > 300 ? `...${message.slice(-280)}` : message);
  return {
    ...base,
    // Pull secrets belong to a namespace, so wrong credentials are a separate cause in each namespace.
    groupKey: `${name} ${kind === 'credentials' ? (pod.metadata.namespace ?? '') : ''}`,
    ...(kind === 'node' && nodeFault(ctx, base.code, [pod.spec?.nodeName ?? ''])),
    mayBeNodeFault: kind === 'network' || kind === 'unknown',
    explain({ pods, nodes }) {
      const images = unique(pods.flatMap((each) => pullFailureOf(each)?.image ?? []));
      const [summary, advice, details = []] = describeFailure(ctx, unready, failure, nodes);
      const evidence = [error, ...(images.length > 1 ? [`The images are ${listOf(images)}.`] : []), ...details];
      return { summary, evidence, advice };
    },
  };
};

type Description = [summary: string, advice: Advice[], evidence?: string[]];

function describeFailure(ctx: PodContext, unready: UnreadyPod, failure: PullFailure, nodes: string): Description {
  const { pod, workload } = unready;
  const { kind, image, message } = failure;
  const registry = registryOf(image);
  const fixName = /pull policy/i.test(message)
    ? editSpec(ctx, workload, 'Load the image on the node, or change imagePullPolicy')
    : editSpec(ctx, workload, 'Push the image, or correct its name and tag');
  switch (kind) {
    case 'name': {
      const isInvalid = /invalid reference|couldn't parse/.test(message);
      return [`The image ${image} ${isInvalid ? 'has an invalid name' : 'was not found'}.`, [fixName]];
    }
    case 'short-name': {
      const fix = editSpec(ctx, workload, 'Name the image with its registry');
      return [
        `The container runtime refuses the image name ${image}, because it does not say which registry to use.`,
        [fix],
      ];
    }
    case 'ambiguous': {
      const summary = `The image ${image} does not exist, or needs credentials. ${registry} gives the same error for both.`;
      return describeRefusal(ctx, pod, registry, summary, [fixName]);
    }
    case 'credentials': {
      const summary = `The registry ${registry} refuses the credentials of pods in ${pod.metadata.namespace ?? ''}.`;
      return describeRefusal(ctx, pod, registry, summary, []);
    }
    case 'node': {
      const text = "To read the runtime's log, run this on the node: journalctl -u containerd -u crio";
      return [`The container runtime on ${nodes} cannot download or unpack images.`, [{ text }]];
    }
    case 'rate-limit': {
      const [limiter, fix] = message.includes('pull QPS')
        ? [`The kubelet is rate-limiting pulls from ${registry}.`, "Wait, or raise the kubelet's registryPullQPS."]
        : [`The registry ${registry} is rate-limiting pulls.`, 'Wait, pull with credentials, or use a mirror.'];
      return [limiter, [{ text: `${fix} Do not delete the pods, because new pods cause more pulls.` }]];
    }
    case 'network': {
      const text = `Check that the registry's name is correct and that the registry is up. To test DNS, proxy, firewall and certificates, run this on node/${pod.spec?.nodeName ?? ''}: crictl pull ${quote(image)}`;
      return [`The registry ${registry} cannot be reached.`, [{ text }]];
    }
    case 'architecture': {
      const architecture = nodeOf(ctx, pod)?.status?.nodeInfo?.architecture;
      const summary = `The image ${image} is not built for the node's architecture${architecture ? ` (${architecture})` : ''}.`;
      return [
        summary,
        [editSpec(ctx, workload, 'Use a multi-architecture image, or select nodes by kubernetes.io/arch')],
      ];
    }
    case 'disk':
    case 'unknown': {
      const text = 'The kubelet retries within 5 minutes, and then reports the reason in an event. To see the events';
      return [`The image ${image} cannot be pulled.`, [suggestForPod(ctx, text, 'describe', pod)]];
    }
  }
}

function describeRefusal(ctx: PodContext, pod: Pod, registry: string, summary: string, more: Advice[]): Description {
  const [secrets, missing] = [pullSecretsOf(pod), missingPullSecrets(ctx, pod)];
  const added = secretsAddedToAccount(ctx, pod)[0]?.metadata.name;
  const text = `The pod's service account now has the pull secret ${added}, but only new pods get that Secret. If it is the right Secret, re-create the pod`;
  const recreate = controllerOf(pod) ? suggestForPod(ctx, text, 'delete', pod) : { text: `${text}.` };
  const words = ['create', 'secret', 'docker-registry', missing[0] ?? 'NAME', '-n', pod.metadata.namespace ?? ''];
  const login = [`--docker-server=${registry}`, '--docker-username=USER', '--docker-password=TOKEN'];
  const create = suggest(
    ctx,
    "Create a valid pull secret, and add it to the pod's imagePullSecrets",
    ...words,
    ...login,
  );
  const evidence = missing[0]
    ? `The pull secret ${listOf(missing)} does not exist.`
    : `${podLabel(pod)} has ${secrets[0] ? `the pull secret ${listOf(secrets)}` : 'no imagePullSecrets'}.`;
  return [summary, [...(added ? [recreate] : []), ...more, create], [evidence]];
}
