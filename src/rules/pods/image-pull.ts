import { timeOf, type Event } from '../../controllers/signs.ts';
import { EVENTS, SECRETS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { listOf, unique } from '../../model/words.ts';
import { bornAt, containersOf, directory, nodesOf } from './census.ts';
import {
  ago,
  inManifest,
  onPod,
  patientsOf,
  quoted,
  type Account,
  type Case,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { waitingFor } from './symptoms.ts';
import { containerOf } from './timeline.ts';

/** The order matters: a wrong platform also says "not found", and a refusal can too. */
const SIGNS = [
  ['disk', /no space left on device|disk quota exceeded/i],
  ['architecture', /no match for platform|no matching manifest for|no image found in (manifest list|image index)/i],
  ['rate-limit', /toomanyrequests|too many requests|rate limit|pull QPS exceeded/i],
  ['ambiguous', /repository does not exist/i],
  ['credentials', /unauthorized|forbidden|denied|authentication required|no basic auth|authorization failed/i],
  [
    'network',
    /dial tcp|no such host|timeout|deadline exceeded|connection re(fused|set)|x509|tls:|HTTP response to HTTPS|unreachable|\bEOF\b|Service Unavailable|Bad Gateway|Internal Server Error/i,
  ],
  ['name', /not ?found|(manifest|name) unknown|invalid reference|couldn't parse image|not present with pull policy/i],
] as const;

interface PullFailure {
  readonly kind: (typeof SIGNS)[number][0] | 'unknown';
  readonly image: string;
  readonly message: string;
  /** When it last failed, or 0 if no event says. */
  readonly at: number;
}

export function pullFailureOf({ pod, events }: Patient): PullFailure | undefined {
  const status = waitingFor(
    pod,
    /^(ErrImage|ImagePullBackOff|InvalidImageName|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)/,
  );
  if (!status) return undefined;
  const image = containersOf(pod).find(({ name }) => name === status.name)?.image ?? status.image;
  const event = events.findLast(
    (each) =>
      each.message?.includes('Failed to pull image') &&
      (containerOf(each) ?? status.name) === status.name &&
      each.message.includes(image),
  );
  // Older kubelets say only "Back-off pulling image" in the status. An image's own name must not pass for a reason.
  const [repository = image] = image.split(/[:@](?![^/]*\/)/);
  const kindOf = (text: string): PullFailure['kind'] =>
    SIGNS.find(([, sign]) =>
      sign.test(text.replaceAll(image, '').replaceAll(`/${repository.split('/').at(-1) ?? ''}/`, '/')),
    )?.[0] ?? 'unknown';
  const own = status.state?.waiting?.message ?? status.state?.waiting?.reason ?? '';
  const message = kindOf(own) === 'unknown' ? (event?.message ?? own) : own;
  return { kind: kindOf(message), image, message, at: event ? timeOf(event) : 0 };
}

function registryOf(image: string): string {
  const [first = '', ...rest] = image.split('/');
  return rest.length > 0 && (/[.:]/.test(first) || first === 'localhost') ? first : 'docker.io';
}

/** A dated sign, later than both the pod and its last failure, that the pull would now succeed. */
function reliefOf(ward: Ward, { pod, workload }: Patient, { kind, image, at }: PullFailure): string | undefined {
  const { look, census } = ward;
  if (at === 0 || kind === 'architecture' || kind === 'rate-limit') return undefined;
  const after = Math.max(at, bornAt(pod));
  const pulls = look.once('pulls by image', () =>
    Map.groupBy(
      look.glance<Event>(EVENTS, { namespace: census.namespace }).filter(({ reason }) => reason === 'Pulled'),
      ({ message = '' }) => /^Successfully pulled image "([^"]+)"/.exec(message)?.[1],
    ),
  );
  const isRefusal = kind === 'credentials' || kind === 'ambiguous';
  // Another pod's success proves little if it has other credentials, or its node another route to the registry.
  const pull = pulls
    .get(image)
    ?.find(
      (event) =>
        timeOf(event) > after &&
        (kind === 'name' || isRefusal || event.source?.host === pod.spec?.nodeName) &&
        (!isRefusal || workload.pods.some(({ metadata }) => metadata.uid === event.involvedObject.uid)),
    );
  if (pull)
    return `pod/${pull.involvedObject.name ?? ''} pulled it ${ago(ward, timeOf(pull))}, after the last failure.`;
  const secret = (isRefusal ? (pod.spec?.imagePullSecrets ?? []) : [])
    .map(({ name = '' }) => directory(look, census, SECRETS, 'metadata')?.(name, pod.metadata.namespace))
    .find((each) => each && bornAt(each) > after);
  return (
    secret &&
    `The pull secret ${secret.metadata.name} was created ${ago(ward, bornAt(secret))}, after the last failure.`
  );
}

const CODES = {
  name: 'image-not-found',
  ambiguous: 'image-pull-denied',
  credentials: 'image-pull-denied',
  'rate-limit': 'registry-rate-limit',
  network: 'registry-unreachable',
  architecture: 'image-architecture',
  disk: 'image-pull-failed',
  unknown: 'image-pull-failed',
} as const;

export const imagePull: PodRule = (ward, patient) => {
  const failure = pullFailureOf(patient);
  if (!failure) return undefined;
  const { kind, image, message } = failure;
  const isRegistry = ['rate-limit', 'network', 'credentials'].includes(kind);
  const name = isRegistry ? registryOf(image) : image;
  const relief = reliefOf(ward, patient, failure);
  const past = (): Account => ({
    summary: `Pulling ${image} failed, and should now succeed. These pods still sit in their back-off.`,
    evidence: [relief ?? '', quoted('History', message)],
    advice: [],
  });
  return {
    code: CODES[kind],
    // Pull secrets belong to a namespace, so each namespace has its own to mend.
    identity: relief
      ? `${image} past`
      : `${name} ${kind === 'credentials' ? (patient.pod.metadata.namespace ?? '') : ''}`,
    subject: { apiVersion: '', kind: isRegistry ? 'Registry' : 'Image', name },
    cure: relief ? 'recreate' : undefined,
    isVague: !relief && (kind === 'network' || kind === 'unknown'),
    explain: relief ? past : (cases) => explain(ward, patient, failure, cases),
  };
};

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
  const rename = inManifest(ward, workload, 'Push the image, or correct its name and tag');
  switch (kind) {
    case 'name':
      return { summary: `The image ${image} cannot be found.`, evidence, advice: [rename] };
    case 'ambiguous':
    case 'credentials': {
      const secrets = (pod.spec?.imagePullSecrets ?? []).map(({ name = '' }) => name);
      const find = secrets.length > 0 ? directory(ward.look, ward.census, SECRETS, 'metadata') : undefined;
      const absent = secrets.filter((name) => find && !find(name, namespace));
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
    case 'rate-limit':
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
            text: `Check its name, and that it is up. On node/${pod.spec?.nodeName ?? ''}, check DNS, proxy, firewall and certificates with: crictl pull IMAGE`,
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
