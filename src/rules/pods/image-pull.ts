import { kubectl, quote } from '../../model/commands.ts';
import { listOf, unique } from '../../model/words.ts';
import { controllerOf, nodesOf } from './census.ts';
import {
  atNode,
  inManifest,
  nodeList,
  nodesBlamed,
  onPod,
  patientsOf,
  quoted,
  type Account,
  type Case,
  type Diagnosis,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { pullFailureOf, type PullFailure } from './pull-failure.ts';
import { absentSecrets, missedSecrets, pullSecretsOf, reliefOf } from './pull-relief.ts';
import { withdrawnImage } from './revision.ts';

function registryOf(image: string): string {
  const [first = '', ...rest] = image.split('/');
  return rest.length > 0 && (/[.:]/.test(first) || first === 'localhost') ? first : 'docker.io';
}

const CODES = {
  name: 'image-not-found',
  ambiguous: 'image-pull-denied',
  credentials: 'image-pull-denied',
  'rate-limit': 'registry-rate-limit',
  network: 'registry-unreachable',
  architecture: 'image-architecture',
  disk: 'image-pull-failed',
  node: 'image-pull-failed',
  unknown: 'image-pull-failed',
} as const;

export const imagePull: PodRule = (ward, patient) => {
  const failure = pullFailureOf(patient);
  if (!failure) return undefined;
  const { kind } = failure;
  // A pull secret that does not exist settles what an ambiguous refusal means.
  if (kind === 'ambiguous' && absentSecrets(ward, patient.pod).length > 0)
    return pullDiagnosis(ward, patient, { ...failure, kind: 'credentials' });
  return pullDiagnosis(ward, patient, failure);
};

function pullDiagnosis(ward: Ward, patient: Patient, failure: PullFailure): Diagnosis {
  const { kind, image, message } = failure;
  const isRegistry = ['rate-limit', 'network', 'credentials'].includes(kind);
  const name = isRegistry ? registryOf(image) : image;
  const withdrawn = withdrawnImage(patient, image);
  const relief = withdrawn ?? reliefOf(ward, patient, failure);
  const past = (): Account => ({
    summary: `Pulling ${image} failed, and ${withdrawn ? 'is no longer needed' : 'should now succeed'}. These pods still sit in their back-off.`,
    evidence: [relief ?? '', quoted('History', message)],
    advice: [],
  });
  return {
    code: CODES[kind],
    // Pull secrets belong to a namespace, so each namespace has its own to mend.
    identity: relief
      ? `${image} ${withdrawn ? 'withdrawn' : 'past'}`
      : `${name} ${kind === 'credentials' ? (patient.pod.metadata.namespace ?? '') : ''}`,
    subject: { apiVersion: '', kind: isRegistry ? 'Registry' : 'Image', name },
    ...(kind === 'node' && !relief && { ...atNode(ward, patient.pod.spec?.nodeName ?? ''), identity: 'nodes' }),
    cure: relief ? 'recreate' : undefined,
    isVague: !relief && (kind === 'network' || kind === 'unknown'),
    explain: relief ? past : (cases) => explain(ward, patient, failure, cases),
  };
}

function explain(
  ward: Ward,
  { pod, workload }: Patient,
  { kind, image, message }: PullFailure,
  cases: readonly Case[],
): Account {
  const registry = registryOf(image);
  const { namespace = '' } = pod.metadata;
  const images = unique(patientsOf(cases).flatMap((each) => pullFailureOf(each)?.image ?? []));
  // The innermost error comes last, after several repeats of the image's name.
  const reason = message.length > 300 ? `...${message.slice(-280)}` : message;
  const evidence = [quoted('The kubelet', reason), ...(images.length > 1 ? [`The images: ${listOf(images)}.`] : [])];
  const rename = inManifest(
    ward,
    workload,
    /pull policy/i.test(message)
      ? 'Load the image on the node, or change imagePullPolicy'
      : 'Push the image, or correct its name and tag',
  );
  switch (kind) {
    case 'name':
      return {
        summary: `The image ${image} ${/invalid reference|couldn't parse/.test(message) ? 'has no valid name' : 'cannot be found'}.`,
        evidence,
        advice: [rename],
      };
    case 'ambiguous':
    case 'credentials': {
      const secrets = pullSecretsOf(pod);
      const absent = absentSecrets(ward, pod);
      const create = ['create', 'secret', 'docker-registry', absent[0] ?? 'NAME', '-n', namespace];
      return {
        summary:
          kind === 'ambiguous'
            ? `The image ${image} does not exist, or needs credentials: ${registry} does not say which.`
            : `The registry ${registry} refuses the credentials of pods in ${namespace}.`,
        evidence: [
          ...evidence,
          absent.length > 0
            ? `The pull secret ${listOf(absent)} does not exist.`
            : `pod/${pod.metadata.name} has ${secrets.length > 0 ? `the pull secret ${listOf(secrets)}` : 'no imagePullSecrets'}.`,
        ],
        advice: [
          ...missedSecrets(ward, pod)
            .slice(0, 1)
            .map(({ metadata }) => ({
              text: `Its service account now names the pull secret ${metadata.name}, which only new pods get. If that is the right one, have this pod made again`,
              command: controllerOf(pod) ? onPod(ward, 'delete', pod) : undefined,
            })),
          ...(kind === 'ambiguous' ? [rename] : []),
          {
            text: "Make a pull secret that works, and name it in the pod's imagePullSecrets",
            command: kubectl(
              ward.context,
              ...create,
              `--docker-server=${registry}`,
              '--docker-username=USER',
              '--docker-password=TOKEN',
            ),
          },
        ],
      };
    }
    case 'node':
      return {
        summary: `The container runtime on ${nodeList(nodesBlamed(cases))} fails to fetch or unpack images.`,
        evidence,
        advice: [{ text: 'On the node: journalctl -u containerd -u crio' }],
      };
    case 'rate-limit':
      if (message.includes('pull QPS'))
        return {
          summary: `The kubelet holds back pulls from ${registry}, since too many were asked for at once.`,
          evidence,
          advice: [{ text: "Wait, or raise the kubelet's registryPullQPS. Re-creating pods makes it worse." }],
        };
      return {
        summary: `Pulls from the registry ${registry} are being rate-limited.`,
        evidence,
        advice: [{ text: 'Wait, pull with credentials, or use a mirror. Re-creating pods makes it worse.' }],
      };
    case 'network':
      return {
        summary: `The registry ${registry} cannot be reached.`,
        evidence,
        advice: [
          {
            text: `Check its name, and that it is up. On node/${pod.spec?.nodeName ?? ''}, check DNS, proxy, firewall and certificates with: crictl pull ${quote(image)}`,
          },
        ],
      };
    case 'architecture': {
      const architecture = nodesOf(ward.look)?.get(pod.spec?.nodeName ?? '')?.status?.nodeInfo?.architecture;
      return {
        summary: `The image ${image} is not built for the node's architecture${architecture ? `, ${architecture}` : ''}.`,
        evidence,
        advice: [inManifest(ward, workload, 'Use a multi-architecture image, or select nodes by kubernetes.io/arch')],
      };
    }
    case 'disk':
    case 'unknown':
      return {
        summary: `The image ${image} cannot be pulled.`,
        evidence,
        advice: [
          {
            text: 'The kubelet tries again within 5 minutes, and an event then gives its reason',
            command: onPod(ward, 'describe', pod),
          },
        ],
      };
  }
}
