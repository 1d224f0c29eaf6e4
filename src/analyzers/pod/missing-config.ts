import type { Advice } from '../../findings/finding.ts';
import { CLAIMS, CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { isIncomplete } from '../../k8s/failure.ts';
import { createdAt, fieldAt } from '../../k8s/objects.ts';
import { podLabel, referencesOf, type Pod, type PodReference } from '../../k8s/pods.ts';
import { itemOf, kubectlArguments, label, type Address } from '../../k8s/resource.ts';
import { timeOf, type Event } from '../../snapshot/events.ts';
import { listOf, unique } from '../../text/words.ts';
import { exists, find, findIfReadable, type PodContext } from '../../workloads/context.ts';
import { ago, quoted, suggest, suggestChange } from '../../workloads/messages.ts';
import { waitingFor } from '../../workloads/pod-status.ts';
import {
  accountMissing,
  objectFault,
  stillStarting,
  type PodRule,
  type Problem,
  type UnreadyPod,
} from '../../workloads/problem.ts';
import { lacksSandbox } from '../../workloads/timeline.ts';

/** The kubelet retries a failed mount within two minutes, and a container sooner. This adds a margin. */
const RETRY = 180_000;
/** After a mount has failed for this long, a new pod starts sooner than the next retry. */
const LONG_BACK_OFF = 15_000;
/** Reading keys takes one request for each object, and the number of requests must not grow with the pods. */
const MOST_READS = 10;
/** Kubernetes creates this ConfigMap in every namespace. */
const ROOT_CA = 'kube-root-ca.crt';

/** A Secret, a ConfigMap or a key that a pod waits for. */
interface Dependency extends Address {
  readonly key?: string;
  readonly evidence: string;
}

/** The Secrets and ConfigMaps that a pod needs for these uses. Optional references are left out. */
const requiredFor = (pod: Pod, ...uses: PodReference['use'][]): (PodReference & Address)[] =>
  referencesOf(pod)
    .filter(({ type, use, isOptional }) => type !== CLAIMS && !isOptional && uses.includes(use))
    .map((each) => ({ ...each, namespace: pod.metadata.namespace }));

function parseError(pod: Pod, message: string = ''): Dependency[] {
  const base = { namespace: pod.metadata.namespace, evidence: quoted('The kubelet reports', message) };
  const { kind, name, key } =
    /\b(?<kind>secret|configmap)s? "(?<name>[^"]+)" not found/i.exec(message)?.groups ??
    /couldn't find key (?<key>\S+) in (?<kind>Secret|ConfigMap) [^/]+\/(?<name>\S+)/.exec(message)?.groups ??
    {};
  if (name) return [{ ...base, type: kind?.toLowerCase() === 'secret' ? SECRETS : CONFIG_MAPS, name, key }];
  const [, volume, item = ''] =
    /volume "([^"]+)".*references non-existent (?:secret|config) key: (\S+)/.exec(message) ?? [];
  return requiredFor(pod, 'volume')
    .filter((each) => each.volume === volume && each.keys?.includes(item))
    .map((each) => ({ ...each, ...base, key: item }));
}

/** False if the object's type cannot be listed. */
const isMissing = (ctx: PodContext, address: Address): boolean =>
  address.name !== ROOT_CA && exists(ctx, address) === false;

/** The names of an object's keys, if the object can be read. A Secret's values are masked before any rule sees them. */
function keysOf({ read }: PodContext, address: Address): string[] | undefined {
  if (address.name === ROOT_CA || !read.isAmongFirst('keys', MOST_READS, label(address))) return undefined;
  const found = read.get(address);
  const object = found.ok ? found.value : undefined;
  return object && ['data', 'binaryData'].flatMap((field) => Object.keys(fieldAt(object, field) ?? {}));
}

/** Whether a FailedMount warning is about a missing object that has been created since. */
export const wasCreatedSince = (ctx: PodContext, pod: Pod, warning: Event): boolean =>
  parseError(pod, warning.message).some(({ type, name, namespace, key }) => {
    const object = findIfReadable(ctx, type, name, namespace, 'metadata');
    return key === undefined && object && createdAt(object) >= timeOf(warning);
  });

function dependenciesOf(ctx: PodContext, { pod, warnings, events }: UnreadyPod): Dependency[] {
  const error = waitingFor(pod, /^CreateContainerConfigError$/)?.state?.waiting?.message;
  if (error) return parseError(pod, error);
  const fromEvents = warnings.flatMap(({ reason, message }) =>
    reason === 'FailedMount' ? parseError(pod, message) : [],
  );
  // After the events have expired, the pod spec still shows which objects must exist.
  const fromSpec = ctx.read.flatMap(lacksSandbox(pod, events) ? requiredFor(pod, 'volume') : [], (mount) => {
    const dependency = { ...mount, evidence: `${podLabel(pod)} mounts it as the volume ${mount.volume}.` };
    if (isMissing(ctx, mount)) return [dependency];
    const { keys = [] } = mount;
    const present = keys.length > 0 ? keysOf(ctx, mount) : undefined;
    return keys.filter((key) => present && !present.includes(key)).map((key) => ({ ...dependency, key }));
  });
  return [...fromEvents, ...fromSpec];
}

export const missingConfig: PodRule = (ctx, unready) => {
  const found = ctx.read.each(dependenciesOf(ctx, unready), (each) => checkDependency(ctx, unready.pod, each));
  return found.find((each) => each && !each.action) ?? found.find(Boolean);
};

/** The kubelet reports only the first missing object. Listing the others lets the user create all of them at once. */
function alsoMissing(ctx: PodContext, pod: Pod, known: Address): string[] {
  const missing = ctx.read.filter(requiredFor(pod, 'volume', 'environment'), (each) => isMissing(ctx, each));
  const others = unique(missing.map((each) => label(each))).filter((name) => name !== label(known));
  return others.length > 0 ? [`Other objects that ${podLabel(pod)} needs are missing too: ${listOf(others)}.`] : [];
}

function checkDependency(ctx: PodContext, pod: Pod, dependency: Dependency): Problem | undefined {
  const { type, namespace = '', name, evidence } = dependency;
  const found = find(ctx, type, name, namespace, 'metadata');
  // A dump that lacks the object does not show that it is missing. A later rule quotes the kubelet.
  if (isIncomplete(found)) return undefined;
  const object = found.ok ? found.value : undefined;
  const address = { type, namespace, name, uid: object?.metadata.uid };
  const key = isMissing(ctx, address) ? undefined : dependency.key;
  const code = key !== undefined ? 'key-missing' : type === SECRETS ? 'secret-missing' : 'configmap-missing';
  const alreadyFixed = (change: string, action: Problem['action']): Problem => ({
    ...objectFault(code, address, `${key ?? ''} past`),
    action,
    summary: `${label(address)} ${change}. The kubelet retries by itself within 2 minutes.`,
    evidence: [`This is from before that change. ${evidence}`],
  });
  const stillMissing = (state: string, details: string[], ...advice: Advice[]): Problem => ({
    ...objectFault(code, address, key),
    summary: `${label(address)} ${state}.`,
    advice,
    explain: () => ({ evidence: [evidence, ...details, ...alsoMissing(ctx, pod, address)] }),
  });
  if (key !== undefined) {
    const keys = keysOf(ctx, address);
    if (keys?.includes(key)) return alreadyFixed(`did not have the key ${key}, but has it now`, 'wait');
    const text = "Add the key, or correct the key's name in the pod spec. The pods then start by themselves";
    const edit = object
      ? suggestChange(ctx, itemOf(type, object), text, 'edit')
      : suggest(ctx, text, 'edit', ...kubectlArguments(address));
    return stillMissing(`has no key ${key}`, keys?.length ? [`Its keys: ${listOf(keys, 8)}.`] : [], edit);
  }
  if (object) {
    const created = createdAt(object);
    if (ctx.read.now - created > RETRY) return undefined;
    // Only mounts back off. A replacement pod is newer than the object, so the replacement is never deleted again.
    const isInBackOff = !waitingFor(pod, /^CreateContainerConfigError$/) && created - createdAt(pod) > LONG_BACK_OFF;
    return alreadyFixed(`was missing, and was created ${ago(ctx, created)}`, isInBackOff ? 'recreate' : 'wait');
  }
  // A volume may name anything, but no such object can exist.
  if (name.startsWith('-'))
    return stillMissing('does not exist', [], { text: 'That is not a valid name. Correct it in the pod template.' });
  const words = [...(type === SECRETS ? ['secret', 'generic'] : ['configmap']), name, '-n', namespace];
  const text = `Create the ${type.kind}. The pods then start by themselves`;
  const operator = { text: `If an operator such as cert-manager should create the ${type.kind}, check that operator.` };
  return stillMissing('does not exist', [], suggest(ctx, text, 'create', ...words, '--from-file=KEY=FILE'), operator);
}

/** A pod mounts its token as a volume, so the pod cannot start after its service account has been deleted. */
export const missingAccount: PodRule = (ctx, { pod, workload, events, warnings }) => {
  const { serviceAccountName: name, volumes = [] } = pod.spec ?? {};
  const needsToken = volumes.some(({ projected }) => projected?.sources?.some((each) => each.serviceAccountToken));
  if (!name || !needsToken || !lacksSandbox(pod, events)) return undefined;
  const account = { type: SERVICE_ACCOUNTS, namespace: pod.metadata.namespace, name };
  const warning = warnings.find(({ message }) => message?.includes(`serviceaccounts "${name}" not found`));
  const created = `serviceaccount/${name} was missing, and exists now. The kubelet retries by itself.`;
  if (exists(ctx, account) ?? !warning) return warning && stillStarting(workload, created);
  const evidence = warning ? quoted('The kubelet reports', warning.message) : `${podLabel(pod)} mounts its token.`;
  return accountMissing(ctx, account, evidence);
};
