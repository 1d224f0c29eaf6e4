import { CONFIG_MAPS, SECRETS } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { kubectlArguments, label, referenceTo, type ResourceType } from '../../model/resource.ts';
import { bornAt, directory, type Pod } from './census.ts';
import { ago, quoted, type Diagnosis, type Patient, type PodRule, type Ward } from './diagnosis.ts';
import { waitingFor } from './symptoms.ts';

/** The kubelet tries a failed mount again after at most two minutes, and a container sooner. */
const RETRY = 180_000;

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

function needsOf(ward: Ward, { pod, warnings, events }: Patient): Need[] {
  const waiting = waitingFor(pod, /^CreateContainerConfigError$/)?.state?.waiting?.message;
  if (waiting) return needIn(pod, waiting);
  const told = warnings
    .filter(({ reason }) => reason === 'FailedMount')
    .flatMap((each) => needIn(pod, each.message ?? ''));
  const isMute = events.every(({ reason }) => reason === 'Scheduled' || reason === 'FailedMount');
  if (told.length > 0 || !isMute || !waitingFor(pod, /^(ContainerCreating|PodInitializing)$/) || pod.status?.podIP)
    return told;
  // Without events, the spec still says what must exist.
  return mounted(pod)
    .filter(({ type, name }) => {
      const find = name === 'kube-root-ca.crt' ? undefined : directory(ward.look, ward.census, type, 'metadata');
      return find !== undefined && !find(name, pod.metadata.namespace);
    })
    .map(({ type, name, volume }) => ({
      type,
      name,
      evidence: `pod/${pod.metadata.name} mounts it as volume ${volume}.`,
    }));
}

/** Only names are read. No Secret's value is ever fetched. */
export const missingConfig: PodRule = (ward, patient) => {
  const found = ward.look.each(needsOf(ward, patient), (need) => diagnose(ward, patient.pod, need));
  return found.find((each) => each && !each.cure) ?? found.find(Boolean);
};

function diagnose(ward: Ward, pod: Pod, { type, name, key, evidence }: Need): Diagnosis | undefined {
  const { look, census, context } = ward;
  const { namespace = '' } = pod.metadata;
  const object = directory(look, census, type, 'metadata')?.(name, namespace);
  const address = { type, namespace, name, uid: object?.metadata.uid };
  const base = { identity: `${label(address)} ${key ?? ''}`, subject: referenceTo(address) };
  const code = type === SECRETS ? 'secret-missing' : 'configmap-missing';
  if (key !== undefined) {
    const advice = [
      {
        text: 'Add the key, or correct its name in the pod. The pods then start by themselves. To see the keys',
        command: kubectl(context, 'describe', ...kubectlArguments(address)),
      },
    ];
    return {
      ...base,
      code: 'key-missing',
      explain: () => ({ summary: `${label(address)} has no key ${key}.`, evidence: [evidence], advice }),
    };
  }
  if (object) {
    if (look.now - bornAt(object) > RETRY) return undefined;
    const summary = `${label(address)} was missing, and was created ${ago(ward, bornAt(object))}. The kubelet tries again by itself.`;
    return {
      ...base,
      code,
      identity: `${base.identity} past`,
      cure: 'wait',
      explain: () => ({ summary, evidence: [`History: ${evidence}`], advice: [] }),
    };
  }
  const create = type === SECRETS ? ['secret', 'generic'] : ['configmap'];
  return {
    ...base,
    code,
    explain: () => ({
      summary: `${label(address)} does not exist.`,
      evidence: [evidence],
      advice: [
        {
          text: 'Create it; the pods then start by themselves',
          command: kubectl(context, 'create', ...create, name, '-n', namespace, '--from-file=KEY=FILE'),
        },
        { text: 'If an operator should make it, such as cert-manager, check that one instead.' },
      ],
    }),
  };
}
