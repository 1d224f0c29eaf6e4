import type { Change, Request } from './change.ts';
import type { Webhook } from './exemption.ts';
import type { Failure } from './failure.ts';
import type { KubeObject } from './objects.ts';
import { label, objectPath, type Address } from './resource.ts';
import { count, digest } from './words.ts';

export type Risk = 'safe' | 'lossy' | 'forced';

/** The order of work. A rule names the stage of each step, and the planner sorts by it. */
export const STAGES = [
  'protect', // Retain volumes, before anything can move.
  'ripen', // Wait out --stuck-after.
  'remove', // Writes to what is already marked for deletion, and deletes.
  'drain', // Wait for pods, which a namespace deletes first.
  'prod', // Nudge the namespace into marking the rest.
  'mark', // Wait until the rest is marked and has had its time.
  'release', // Writes to that second wave.
  'cleanup', // Wait for controllers.
  'own', // The namespace's own finalizers.
  'last-prod',
  'gone',
  'finalize',
  'finalized',
] as const;

export type Stage = (typeof STAGES)[number];

export interface Write {
  readonly kind: 'write';
  readonly stage: Stage;
  readonly risk: Risk;
  readonly address: Address;
  readonly change: Change;
  /** What it does, with `{}` where the object, or the count of several, goes. */
  readonly action: string;
  /** What is left behind or destroyed. */
  readonly consequence?: string;
  /** The object as the rule saw it, from which the request is computed. */
  readonly seen?: KubeObject;
  /** Server time before which the write would be hasty. */
  readonly notBefore?: number;
  /** That time is the end of a grace period, or a node's next report, and has nothing to do with --stuck-after. */
  readonly awaitsKubelet?: boolean;
  /** Objects that this write strands, which are saved first. */
  readonly strands?: readonly Address[];
  /** For deleting a namespace that we made: the UIDs that it may hold. Anything else stops the delete. */
  readonly onlyHolding?: readonly string[];
  /** How the step was checked, in the user's words. */
  readonly check?: Check;
}

export type Check =
  | { readonly by: 'server'; readonly result: KubeObject }
  | { readonly by: 'client'; readonly why: string; readonly forbidden?: string };

export type Until =
  | { readonly state: 'time'; readonly at: number }
  | { readonly state: 'settled'; readonly after: number }
  | { readonly state: 'gone' }
  | { readonly state: 'ready' }
  | { readonly state: 'marked'; readonly forAtLeast: number }
  | { readonly state: 'released'; readonly finalizers: readonly string[] };

export interface Wait {
  readonly kind: 'wait';
  readonly stage: Stage;
  readonly objects: readonly Address[];
  readonly until: Until;
  readonly action: string;
}

/** A temporary change and its way back, spanning the stages from `apply.stage` to `restore.stage`. */
export interface DetourSpec {
  readonly kind: 'detour';
  readonly apply: Write;
  readonly restore: Write;
  /** A dry run to repeat until this webhook no longer fails it. */
  readonly probe?: { readonly request: Request; readonly webhook: Webhook };
}

export interface Detour extends DetourSpec {
  readonly inner: readonly Action[];
}

export type Proposal = Write | Wait | DetourSpec;
export type Action = Write | Wait | Detour;

/** A write with its exact request, and its object before and after. */
export interface Rehearsed extends Write {
  readonly request: Request;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

export type Step = Rehearsed | Wait;

/** How a step went. */
export interface Sent {
  readonly status: 'done' | 'skipped' | 'failed';
  readonly detail?: string;
  readonly request?: Request;
  readonly failure?: Failure;
  /** Its number in the journal. */
  readonly entry?: number;
  /** A request went out and no clear answer came back. */
  readonly mayHaveLanded?: boolean;
}

/** What the user agrees to. An index is not part of it, and the stage only tells the two nudges apart. */
export function consentKey({ address, change, risk, strands, stage }: Write): string {
  const extra =
    change.op === 'nudge'
      ? (stage ?? '')
      : digest(
          (strands ?? [])
            .map(({ uid }) => uid)
            .sort()
            .join(),
        );
  return `${address.uid ?? objectPath(address)} ${JSON.stringify(change)} ${risk} ${extra}`;
}

/** The steps of a plan in the order in which they run. */
export function flatten(actions: readonly Action[]): (Write | Wait)[] {
  return actions.flatMap((action) =>
    action.kind === 'detour' ? [action.apply, ...flatten(action.inner), action.restore] : [action],
  );
}

export const writesIn = (actions: readonly Action[]): Write[] =>
  flatten(actions).filter((step) => step.kind === 'write');

/** The writes that a proposal starts with. A restore follows from its detour. */
export function openingWrites(proposals: readonly Proposal[]): Write[] {
  return proposals.flatMap((each) => (each.kind === 'wait' ? [] : [each.kind === 'write' ? each : each.apply]));
}

/** Neighbouring writes with one key are shown as one line and sent in parallel. */
export const foldKey = ({ stage, risk, action, consequence }: Write): string =>
  [stage, risk, action, consequence].join('\n');

/** Splits steps into runs that are shown as one line. */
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

/** One line for a step, or for a fold of them. */
export function summarize(steps: readonly (Write | Wait)[], within?: string): string {
  const objects = steps.flatMap(objectsOf);
  const [first] = objects;
  const noun = objects.every(({ type }) => type.kind === 'Pod') ? 'pod' : 'object';
  const whom = first && objects.length === 1 ? label(first, within) : count(objects.length, noun);
  return steps[0]?.action.replace('{}', () => whom) ?? '';
}

/** The one namespace that all targets are, or are in. Names in it need no qualifying. */
export function homeOf(targets: readonly Address[]): string | undefined {
  const homes = new Set(targets.map(({ type, name, namespace }) => (type.kind === 'Namespace' ? name : namespace)));
  return homes.size === 1 ? [...homes][0] : undefined;
}
