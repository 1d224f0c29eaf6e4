import { timeOf, type Event } from '../../controllers/signs.ts';
import { CONFIG_MAPS, SECRETS } from '../../model/builtin-types.ts';
import type { Advice } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { fieldAt } from '../../model/objects.ts';
import { kubectlArguments, label, referenceTo, type Address, type ResourceType } from '../../model/resource.ts';
import { listOf, unique } from '../../model/words.ts';
import { bornAt, containersOf, directory, type Pod } from './census.ts';
import { ago, quoted, type Diagnosis, type Patient, type PodRule, type Ward } from './diagnosis.ts';
import { onItsWay } from './not-ready.ts';
import { accountMissing, hasAccount } from './refused.ts';
import { waitingFor } from './symptoms.ts';
import { lacksSandbox } from './timeline.ts';

/** The kubelet tries a failed mount again after at most two minutes, and a container sooner. */
const RETRY = 180_000;
const LONG_FAILED = 15_000;
/** Keys take one read an object, and requests must not grow with pods. */
const MOST_READS = 10;

interface Need {
  readonly type: ResourceType;
  readonly name: string;
  readonly key?: string;
  readonly evidence: string;
}

const typeCalled = (word: string): ResourceType => (word.toLowerCase() === 'secret' ? SECRETS : CONFIG_MAPS);

/** The Secrets and ConfigMaps without which a pod's volumes do not mount. */
function mounted({ spec }: Pod): (Omit<Need, 'evidence'> & { volume: string; keys: string[] })[] {
  return (spec?.volumes ?? []).flatMap(({ name: volume, secret, configMap, projected }) =>
    [{ secret: secret && { ...secret, name: secret.secretName }, configMap }, ...(projected?.sources ?? [])].flatMap(
      (source) => {
        const { name, optional, items = [] } = source.secret ?? source.configMap ?? {};
        const type = source.secret ? SECRETS : CONFIG_MAPS;
        return name && !optional ? [{ type, name, volume, keys: items.map(({ key }) => key) }] : [];
      },
    ),
  );
}

function needIn(pod: Pod, message: string): Need[] {
  const base = { evidence: quoted('The kubelet', message) };
  const [, kind, name] = /\b(secret|configmap)s? "([^"]+)" not found/i.exec(message) ?? [];
  if (kind && name) return [{ ...base, type: typeCalled(kind), name }];
  const [, key, holder, holderName] = /couldn't find key (\S+) in (Secret|ConfigMap) [^/]+\/(\S+)/.exec(message) ?? [];
  if (holder && holderName) return [{ ...base, type: typeCalled(holder), name: holderName, key }];
  const [, volume, item = ''] =
    /volume "([^"]+)".*references non-existent (?:secret|config) key: (\S+)/.exec(message) ?? [];
  return mounted(pod)
    .filter((each) => each.volume === volume && each.keys.includes(item))
    .map((each) => ({ ...base, type: each.type, name: each.name, key: item }));
}

/** The Secrets and ConfigMaps without which its containers get no environment. */
const inEnvironment = (pod: Pod): Pick<Need, 'type' | 'name'>[] =>
  containersOf(pod)
    .flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => [valueFrom?.secretKeyRef, valueFrom?.configMapKeyRef]),
      ...envFrom.map(({ secretRef, configMapRef }) => [secretRef, configMapRef]),
    ])
    .flatMap(([secret, configMap]) => {
      const { name, optional } = secret ?? configMap ?? {};
      return name && !optional ? [{ type: secret ? SECRETS : CONFIG_MAPS, name }] : [];
    });

const addressIn = ({ metadata }: Pod, { type, name }: Pick<Need, 'type' | 'name'>): Address => ({
  type,
  namespace: metadata.namespace,
  name,
});

/** False too when that cannot be told. Kubernetes puts its own CA into every namespace. */
function isAbsent({ look, census }: Ward, { type, name, namespace }: Address): boolean {
  const find = name === 'kube-root-ca.crt' ? undefined : directory(look, census, type, 'metadata');
  return find !== undefined && !find(name, namespace);
}

/** The names of an object's keys, if it can be read. The observer masks a Secret's values. */
function keysOf({ look }: Ward, address: Address): string[] | undefined {
  const read = look.once('objects read for their keys', () => new Set<string>());
  if (address.name === 'kube-root-ca.crt' || (read.size >= MOST_READS && !read.has(label(address)))) return undefined;
  read.add(label(address));
  const object = look.peek(address);
  return object && ['data', 'binaryData'].flatMap((field) => Object.keys(fieldAt(object, field) ?? {}));
}

/** Whether a failed mount names an object that has been created since. */
export function isSupplied({ look, census }: Ward, pod: Pod, warning: Event): boolean {
  return needIn(pod, warning.message ?? '').some(({ type, name, key }) => {
    const object = directory(look, census, type, 'metadata')?.(name, pod.metadata.namespace);
    return key === undefined && object !== undefined && bornAt(object) >= timeOf(warning);
  });
}

function needsOf(ward: Ward, { pod, warnings, events }: Patient): Need[] {
  const waiting = waitingFor(pod, /^CreateContainerConfigError$/)?.state?.waiting?.message;
  if (waiting) return needIn(pod, waiting);
  const told = warnings
    .filter(({ reason }) => reason === 'FailedMount')
    .flatMap((each) => needIn(pod, each.message ?? ''));
  // Without events, the spec still says what must exist.
  const untold = ward.look.each(
    lacksSandbox(pod, events) ? mounted(pod) : [],
    ({ type, name, volume, keys }): Need[] => {
      const address = addressIn(pod, { type, name });
      const need = { type, name, evidence: `pod/${pod.metadata.name} mounts it as volume ${volume}.` };
      if (isAbsent(ward, address)) return [need];
      const present = keys.length > 0 ? keysOf(ward, address) : undefined;
      return keys.filter((key) => present && !present.includes(key)).map((key) => ({ ...need, key }));
    },
  );
  return [...told, ...untold.flat()];
}

export const missingConfig: PodRule = (ward, patient) => {
  const found = ward.look.each(needsOf(ward, patient), (need) => diagnose(ward, patient.pod, need));
  return found.find((each) => each && !each.cure) ?? found.find(Boolean);
};

/** The kubelet stops at the first thing that is missing. Naming the others saves a round for each. */
function alsoAbsent(ward: Ward, pod: Pod, known: Address): string[] {
  const needed = [...mounted(pod), ...inEnvironment(pod)].map((need) => addressIn(pod, need));
  const absent = ward.look.each(needed, (address) => (isAbsent(ward, address) ? [label(address)] : []));
  const others = unique(absent.flat()).filter((name) => name !== label(known));
  return others.length > 0 ? [`Also needed by pod/${pod.metadata.name}, and absent: ${listOf(others)}.`] : [];
}

function diagnose(ward: Ward, pod: Pod, need: Need): Diagnosis | undefined {
  const { look, census, context } = ward;
  const { type, name, evidence } = need;
  const { namespace = '' } = pod.metadata;
  const object = directory(look, census, type, 'metadata')?.(name, namespace);
  const address = { type, namespace, name, uid: object?.metadata.uid };
  const key = isAbsent(ward, address) ? undefined : need.key;
  const base = {
    code: key !== undefined ? 'key-missing' : type === SECRETS ? 'secret-missing' : 'configmap-missing',
    identity: `${label(address)} ${key ?? ''}`,
    subject: referenceTo(address),
  } as const;
  const passed = (news: string, cure: Diagnosis['cure'] = 'wait'): Diagnosis => ({
    ...base,
    identity: `${base.identity} past`,
    cure,
    explain: () => ({
      summary: `${label(address)} ${news}. The kubelet tries again by itself, within 2 minutes.`,
      evidence: [`History: ${evidence}`],
      advice: [],
    }),
  });
  const lasting = (news: string, more: string[], ...advice: Advice[]): Diagnosis => ({
    ...base,
    explain: () => ({
      summary: `${label(address)} ${news}.`,
      evidence: [evidence, ...more, ...alsoAbsent(ward, pod, address)],
      advice,
    }),
  });
  if (key !== undefined) {
    const keys = keysOf(ward, address);
    if (keys?.includes(key)) return passed(`lacked the key ${key}, and has it now`);
    return lasting(`has no key ${key}`, keys?.length ? [`Its keys: ${listOf(keys, 8)}.`] : [], {
      text: 'Add the key, or correct its name in the pod. The pods then start by themselves',
      command: kubectl(context, 'edit', ...kubectlArguments(address)),
    });
  }
  if (object) {
    // Only a mount backs off, and the further the longer it has failed. A replacement is younger than the object.
    const isBackedOff = !waitingFor(pod, /^CreateContainerConfigError$/) && bornAt(object) - bornAt(pod) > LONG_FAILED;
    const news = `was missing, and was created ${ago(ward, bornAt(object))}`;
    return look.now - bornAt(object) > RETRY ? undefined : passed(news, isBackedOff ? 'recreate' : 'wait');
  }
  const create = type === SECRETS ? ['secret', 'generic'] : ['configmap'];
  return lasting(
    'does not exist',
    [],
    {
      text: 'Create it; the pods then start by themselves',
      command: kubectl(context, 'create', ...create, name, '-n', namespace, '--from-file=KEY=FILE'),
    },
    { text: 'If an operator should make it, such as cert-manager, check that one instead.' },
  );
}

/** A pod gets its token through a volume, so it cannot start once its account has been deleted. */
export const missingAccount: PodRule = (ward, { pod, workload, events, warnings }) => {
  const { serviceAccountName: name, volumes = [] } = pod.spec ?? {};
  const { namespace = '' } = pod.metadata;
  const needsToken = volumes.some(({ projected }) => projected?.sources?.some((each) => each.serviceAccountToken));
  if (!name || !needsToken || !lacksSandbox(pod, events)) return undefined;
  const told = warnings.find(({ message }) => message?.includes(`serviceaccounts "${name}" not found`));
  if (hasAccount(ward, namespace, name) ?? !told)
    return (
      told &&
      onItsWay(workload, `serviceaccount/${name} was missing, and exists now. The kubelet tries again by itself.`)
    );
  const evidence = told ? quoted('The kubelet', told.message) : `pod/${pod.metadata.name} mounts its token.`;
  return accountMissing(ward, namespace, name, evidence);
};
