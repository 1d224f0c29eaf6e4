import type { Event } from '../../controllers/signs.ts';
import { NODES } from '../../model/builtin-types.ts';
import type { Advice, CauseCode } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { kubectlArguments, label, referenceTo, type Reference } from '../../model/resource.ts';
import { duration, excerpt, listOf, unique } from '../../model/words.ts';
import { controllerOf, nodesOf, type Census, type Pod, type Workload } from './census.ts';

/** What every pod rule works with. */
export interface Ward {
  readonly look: Look;
  readonly context: Context;
  readonly census: Census;
}

/** A pod that is not doing its work. */
export interface Patient {
  readonly pod: Pod;
  readonly workload: Workload;
  /** Oldest first. */
  readonly events: readonly Event[];
  /** The warnings that no later progress has overtaken, newest first. */
  readonly warnings: readonly Event[];
}

export interface Account {
  readonly summary: string;
  readonly evidence: readonly string[];
  readonly advice: readonly Advice[];
  readonly lesson?: string;
  /** Of the nodes that its cases blame, those that are still at fault. */
  readonly culprits?: readonly string[];
}

export interface Diagnosis {
  readonly code: CauseCode;
  /** Diagnoses with one code and one identity are one cause. */
  readonly identity: string;
  readonly subject: Reference;
  /** The nodes at fault, when it is theirs. */
  readonly nodes?: readonly string[];
  /** Set once the cause has passed, or needs only time. Without it, only a person can help. */
  readonly cure?: 'clear' | 'recreate' | 'wait';
  readonly notBefore?: number;
  /** A sick node could cause this too. */
  readonly isVague?: boolean;
  /** The pod has no sandbox, and nothing says why. */
  readonly isMute?: boolean;
  /** The pod's own fault, when that is one link in this cause. It is told with it. */
  readonly link?: Diagnosis;
  /** Called once for a cause, with all of its cases. */
  readonly explain: (cases: readonly Case[]) => Account;
}

/** A diagnosis of one pod, or of a workload that lacks pods. */
export interface Case {
  readonly workload: Workload;
  readonly patient?: Patient;
  readonly diagnosis: Diagnosis;
}

export type PodRule = (ward: Ward, patient: Patient) => Diagnosis | undefined;

export const patientsOf = (cases: readonly Case[]): Patient[] => cases.flatMap(({ patient }) => patient ?? []);

export const nodeOf = ({ patient }: Case): string | undefined => patient?.pod.spec?.nodeName;

export const nodesBlamed = (cases: readonly Case[]): string[] =>
  unique(cases.flatMap(({ diagnosis }) => diagnosis.nodes ?? [])).sort();

export const nodeList = (names: readonly string[]): string =>
  names.length > 0 ? listOf(names.map((name) => `node/${name}`)) : 'a node';

export const nodeReference = ({ look }: Ward, name: string): Reference =>
  referenceTo({ type: NODES, name, uid: nodesOf(look)?.get(name)?.metadata.uid });

/** The part of a diagnosis that lays it at one node's door. */
export const atNode = (ward: Ward, name: string): Pick<Diagnosis, 'subject' | 'nodes'> => ({
  subject: nodeReference(ward, name),
  nodes: [name],
});

/** Where a workload's spec comes from. A CronJob's Jobs share theirs, and so do the pods of an operator's object. */
function originOf({ item, object }: Workload): Reference {
  const owner = controllerOf(object);
  const isStamped = item.type.kind === 'Pod' ? owner?.kind !== 'Node' : owner?.kind === 'CronJob';
  if (!owner || !isStamped) return referenceTo(item);
  const { apiVersion, kind, name, uid } = owner;
  return { apiVersion, kind, namespace: item.metadata.namespace, name, uid };
}

export const ownerLabel = (workload: Workload): string => label(originOf(workload));

/** The part of a diagnosis that lays it at the workload's own. */
export function atWorkload(workload: Workload, detail: string = ''): Pick<Diagnosis, 'subject' | 'identity'> {
  const subject = originOf(workload);
  return { subject, identity: `${subject.uid ?? ''} ${detail}` };
}

export const ago = ({ look }: Ward, time: number): string =>
  time ? `${duration(look.now - time)} ago` : 'some time ago';

export const quoted = (who: string, message: string | undefined): string =>
  `${who}: ${excerpt((message ?? '').replace(/\s+/g, ' ').trim(), 400)}`;

export const workloadList = (cases: readonly Case[]): string =>
  listOf(unique(cases.map(({ workload }) => workload)).map(({ item }) => label(item)));

export const onPod = ({ context }: Ward, verb: string, { metadata }: Pod, ...more: string[]): string =>
  kubectl(context, verb, `pod/${metadata.name}`, '-n', metadata.namespace ?? '', ...more);

/** Where to change a pod's spec. Little of it can be changed on a pod or a Job that exists. */
export function inManifest({ context }: Ward, workload: Workload, text: string): Advice {
  const { item, object } = workload;
  const owner = controllerOf(object);
  if (owner?.kind === 'Node')
    return { text: `${text}, in its static manifest on node/${owner.name}, usually under /etc/kubernetes/manifests.` };
  if (!['Pod', 'Job'].includes(item.type.kind))
    return { text, command: kubectl(context, 'edit', ...kubectlArguments(item)) };
  return originOf(workload).uid === item.metadata.uid
    ? { text: `${text}, in the manifest of ${label(item)}, and create it again.` }
    : { text: `${text}, in ${ownerLabel(workload)}. Only what it makes after that gets the change.` };
}

export const describeNode = ({ context }: Ward, [name]: readonly string[], text: string): Advice => ({
  text,
  command: kubectl(context, 'describe', ...(name ? ['node', name] : ['nodes'])),
});
