import { POD_CODES } from './pod-codes.ts';
import type { Address, Item, Reference } from './resource.ts';
import type { Unseen } from './snapshot.ts';
import type { Action, Proposal } from './step.ts';

/** Codes are a contract with scripts: add to this list, never rename. docs/causes.md describes each. */
export const CAUSE_CODES = [
  ...POD_CODES,
  'controller-gone',
  'controller-stopped',
  'controller-no-rights',
  'controller-working',
  'controller-failing',
  'controller-unknown',
  'api-service-gone',
  'api-service-down',
  'webhook-unreachable',
  'admission-denied',
  'webhook-spoils-patch',
  'conversion-webhook-down',
  'object-invalid',
  'object-unreadable',
  'write-refused',
  'claim-in-use',
  'blocker-not-deleted',
  'job-tracking',
  'builtin-finalizer',
  'node-lost',
  'pod-stopping',
  'pod-not-stopping',
  'controller-manager-down',
  'namespace-abandoned',
  'orphaned-objects',
  'namespace-reused',
  'deletion-in-progress',
  'unexplained',
  'not-fully-seen',
  'detour-left-behind',
  'detour-reverted',
  'volumes-at-risk',
  'teardown',
  'recreated',
  'undo',
] as const;

export type CauseCode = (typeof CAUSE_CODES)[number];

export type Verdict = 'working' | 'stopped' | 'gone' | 'unknown';

export interface Advice {
  readonly text: string;
  readonly command?: string;
}

/** `fix`: the plan deals with it. `wait`: time should. `stop`: only a flag or a person can help. */
export type Stance = 'fix' | 'wait' | 'stop';

export interface Cause {
  readonly code: CauseCode;
  /** Causes with one code and one identity are the same cause, whichever target they were found from. */
  readonly identity: string;
  readonly summary: string;
  readonly subject: Reference;
  readonly evidence: readonly string[];
  readonly affected: readonly Item[];
  readonly advice: readonly Advice[];
  readonly stance: Stance;
  readonly remedy: readonly Proposal[];
  /** What --force would do instead, and how to put it to the user. */
  readonly override?: { readonly offer: string; readonly remedy: readonly Proposal[] };
  readonly verdict?: Verdict;
  readonly finalizers?: readonly string[];
  /** The values of --cleanup that would settle it. */
  readonly choices?: readonly ('run' | 'skip')[];
  /** Only another try by the namespace controller can tell whether this still holds. */
  readonly needsRetry?: boolean;
  /** Advice for next time, shown once the target is gone. */
  readonly lesson?: string;
  /** For pods that will not run: its place among such causes, a line for each workload, and the nodes at fault. */
  readonly spread?: { readonly rank: number; readonly workloads: readonly string[]; readonly nodes: readonly string[] };
}

export const causeKey = ({ code, identity }: Cause): string => `${code} ${identity}`;

/** Something worth knowing that is not stuck. */
export interface Notice {
  readonly code: string;
  readonly summary: string;
  readonly affected?: readonly Reference[];
  readonly details?: readonly string[];
  readonly advice?: readonly Advice[];
}

/** One thing that is stuck, and why. */
export interface Trace {
  /** A workload is shown under its causes, and has no tree of its own. */
  readonly of?: 'workload';
  readonly target: Address;
  readonly headline: string;
  /** What to call it, where its target is no object of the cluster. */
  readonly name?: string;
  /** What to say once it is done with, unless that is "it is gone". */
  readonly success?: string;
  readonly causes: readonly Cause[];
  /** The steps that no single cause owns: nudges, and waiting for the target. */
  readonly closing: readonly Proposal[];
  /** For a teardown, the waves after the current one. They follow every other step, in this order. */
  readonly later?: readonly Action[];
  /** The objects in the way, each with the UID of the one that it holds up. */
  readonly blockers: readonly { readonly item: Item; readonly holdsUp?: string; readonly note: string }[];
  readonly remaining: number;
  /** Changes whenever the deletion makes progress. */
  readonly fingerprint: string;
}

export interface Findings {
  readonly traces: readonly Trace[];
  readonly notices: readonly Notice[];
}

export const gather = (parts: readonly Findings[]): Findings => ({
  traces: parts.flatMap(({ traces }) => traces),
  notices: parts.flatMap(({ notices }) => notices),
});

/** Findings with their plan. */
export interface Assessment extends Findings {
  readonly causes: readonly Cause[];
  readonly plan: readonly Action[];
  readonly unseen: readonly Unseen[];
}
