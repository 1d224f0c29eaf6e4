import type { Failure } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { Request } from '../k8s/request.ts';
import { label, objectPath, type Address } from '../k8s/resource.ts';
import { count, digest } from '../text/words.ts';
import type { Change } from './change.ts';
import type { Webhook } from './exemption.ts';
import { deletedIn, type Impact } from './impact.ts';

export type Risk = 'safe' | 'lossy' | 'forced';

/** The order of work. A rule names the stage of each step, and the planner sorts by it. */
export const STAGES = [
  'protect', // Set volumes to Retain, before the deletion can continue.
  'wait-for-age', // Wait until --stuck-after has passed.
  'remove', // Deletes, and writes to objects that are already Terminating.
  'wait-for-pods', // Wait for pods, which a namespace deletes first.
  'nudge', // Make the namespace controller retry, so that it deletes the other objects.
  'wait-for-deletion', // Wait until those are Terminating and their controllers have had time.
  'remove-later', // Writes to those objects.
  'cleanup', // Wait for controllers.
  'namespace-finalizers', // The namespace's own finalizers.
  'last-nudge',
  'gone',
  'finalize',
  'finalized',
] as const;

export type Stage = (typeof STAGES)[number];

export interface Write {
  readonly kind: 'write';
  readonly stage: Stage;
  /** Orders the steps within a stage, where each depends on the one before it. */
  readonly turn?: number;
  readonly risk: Risk;
  readonly address: Address;
  readonly change: Change;
  /** What it does, with `{}` where the object, or the count of several, goes. */
  readonly action: string;
  /** What is left behind or destroyed. */
  readonly consequence?: string;
  /** The end of `consequence`, if it comes from the catalogue. It is general, and does not know the object's dependents. */
  readonly catalogueText?: string;
  /** The object as the rule saw it, from which the request is computed. */
  readonly seen?: KubeObject;
  /** The write is not sent before this server time. */
  readonly notBefore?: number;
  /** `notBefore` is the end of a grace period or a node's next status report. It does not come from --stuck-after. */
  readonly awaitsKubelet?: boolean;
  /** For the forced delete of a pod: its node is Ready. */
  readonly isOnReadyNode?: boolean;
  /** The objects that this write leaves in etcd without a namespace. They are saved first. */
  readonly strands?: readonly Address[];
  /** For deleting our temporary namespace: the UIDs that it may contain. Any other object stops the delete. */
  readonly onlyHolding?: readonly string[];
  /** Whether the server accepted the step as a dry run, or why not. */
  readonly check?: Check;
  /** What else is deleted because of this write. The planner fills it in. */
  readonly impact?: Impact;
  /** It reverts a temporary change of an earlier run. */
  readonly isRestore?: boolean;
  /** It belongs to a later wave of a teardown, or waits for another target. */
  readonly isLater?: boolean;
}

export type Check =
  | { readonly by: 'server'; readonly result: KubeObject }
  | { readonly by: 'client'; readonly why: string; readonly forbidden?: string };

export type Until =
  | { readonly state: 'time'; readonly at: number }
  | { readonly state: 'settled'; readonly after: number }
  | { readonly state: 'gone' }
  | { readonly state: 'ready' }
  | { readonly state: 'rolled-out' }
  /** The workload's controller has seen its latest change. */
  | { readonly state: 'observed' }
  /** A workload has no more pods than it should have. */
  | { readonly state: 'scaled-down' }
  /** A disruption budget allows an eviction. */
  | { readonly state: 'allows-eviction' }
  | { readonly state: 'phase'; readonly phases: readonly string[] }
  | { readonly state: 'terminating'; readonly forAtLeast: number }
  | { readonly state: 'released'; readonly finalizers: readonly string[] };

export interface Wait {
  readonly kind: 'wait';
  readonly stage: Stage;
  readonly turn?: number;
  readonly objects: readonly Address[];
  readonly until: Until;
  readonly action: string;
  /** What Kubernetes deletes after the objects that this step waits for. */
  readonly impact?: Impact;
}

/** A temporary change and its revert. It is active from `apply.stage` to `restore.stage`. */
export interface TemporaryChangeSpec {
  readonly kind: 'temporary';
  readonly apply: Write;
  readonly restore: Write;
  /** It only records the changes inside it, so it stays if one of those cannot be reverted. */
  readonly isRecord?: boolean;
  /** A dry run to repeat until this webhook no longer fails it. */
  readonly probe?: { readonly request: Request; readonly webhook: Webhook };
}

export interface TemporaryChange extends TemporaryChangeSpec {
  readonly inner: readonly Action[];
}

export type Proposal = Write | Wait | TemporaryChangeSpec;
export type Action = Write | Wait | TemporaryChange;

/** A write with its exact request, and its object before and after. */
export interface SimulatedWrite extends Write {
  readonly request: Request;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

export type Step = SimulatedWrite | Wait;

/** The result of a step. */
export interface Sent {
  readonly status: 'done' | 'skipped' | 'failed';
  readonly detail?: string;
  readonly request?: Request;
  readonly failure?: Failure;
  /** Its number in the journal. */
  readonly entry?: number;
  /** A request was sent without a clear answer, so it may have been applied. */
  readonly mayHaveLanded?: boolean;
}

/** Identifies a write for consent. It has no list index, and uses the stage only to tell two nudges apart. */
export function consentKey({ address, change, risk, strands, stage }: Write): string {
  const orphaned = (strands ?? []).map(({ uid }) => uid).sort();
  const extra = change.op === 'nudge' ? (stage ?? '') : digest(orphaned.join());
  return `${address.uid ?? objectPath(address)} ${JSON.stringify(change)} ${risk} ${extra}`;
}

/** The steps of a plan in the order in which they run. */
export function flatten(actions: readonly Action[]): (Write | Wait)[] {
  return actions.flatMap((action) =>
    action.kind === 'temporary' ? [action.apply, ...flatten(action.inner), action.restore] : [action],
  );
}

export const writesIn = (actions: readonly Action[]): Write[] =>
  flatten(actions).filter((step) => step.kind === 'write');

/** The writes of these proposals, without the reverts of temporary changes. */
export function openingWrites(proposals: readonly Proposal[]): Write[] {
  return proposals.flatMap((each) => (each.kind === 'wait' ? [] : [each.kind === 'write' ? each : each.apply]));
}

/** Neighbouring writes with one key are shown as one line and sent in parallel. */
export const foldKey = ({ stage, risk, action, consequence }: Write): string =>
  [stage, risk, action, consequence].join('\n');

/** Groups neighbouring steps that are shown as one line. */
export function fold<T extends Write | Wait>(steps: readonly T[]): T[][] {
  const folds: T[][] = [];
  let previous: string | undefined;
  for (const step of steps) {
    const key = step.kind === 'write' ? foldKey(step) : undefined;
    if (key !== undefined && key === previous) folds.at(-1)?.push(step);
    else folds.push([step]);
    previous = key;
  }
  return folds;
}

export const objectsOf = (step: Write | Wait): readonly Address[] =>
  step.kind === 'write' ? [step.address] : step.objects;

/** One line that describes a step, or a group of similar steps. */
export function summarize(steps: readonly (Write | Wait)[], within?: string): string {
  const objects = steps.flatMap(objectsOf);
  const [first] = objects;
  const noun = objects.every(({ type }) => type.kind === 'Pod') ? 'pod' : 'object';
  const whom = first && objects.length === 1 ? label(first, within) : count(objects.length, noun);
  return steps[0]?.action.replace('{}', () => whom) ?? '';
}

/** The namespace that all targets share, if there is one. Objects in it are named without their namespace. */
export function homeOf(targets: readonly Address[]): string | undefined {
  const homes = new Set(targets.map(({ type, name, namespace }) => (type.kind === 'Namespace' ? name : namespace)));
  return homes.size === 1 ? [...homes][0] : undefined;
}

/** Whether the objects of a step are gone after it, or after the controllers that it unblocks have finished. */
export function endsInDeletion(step: Write | Wait): boolean {
  if (step.kind === 'wait') return ['gone', 'released'].includes(step.until.state);
  return ['delete', 'evict', 'remove-finalizer', 'remove-spec-finalizer', 'finalize'].includes(step.change.op);
}

export const uidsDeletedBy = (steps: readonly (Write | Wait)[]): (string | undefined)[] =>
  steps
    .filter(endsInDeletion)
    .flatMap((step) => [...objectsOf(step), ...deletedIn(step.impact).map(({ metadata }) => metadata)])
    .map(({ uid }) => uid);
