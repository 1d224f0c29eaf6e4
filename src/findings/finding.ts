import type { Address, Item, Reference } from '../k8s/resource.ts';
import type { Unseen } from '../snapshot/query.ts';
import type { DetailReader } from '../snapshot/reader.ts';
import type { Proposal, Risk } from '../steps/step.ts';
import type { CauseCode } from './codes.ts';
import type { FixAction } from './context.ts';

export type Verdict = 'working' | 'stopped' | 'gone' | 'unknown';

/** `fixable`: the plan fixes it. `waiting`: it should pass by itself. `blocked`: it needs a flag or a person. */
export type CauseState = 'fixable' | 'waiting' | 'blocked';

export interface Advice {
  readonly text: string;
  readonly command?: string;
}

/** A change to a live object. It is planned only if the user names `target` and chooses `action`. */
export interface Fix {
  readonly action: FixAction;
  readonly target: Address;
  readonly summary: string;
  readonly risk: Risk;
  readonly steps: readonly Proposal[];
  readonly command: string;
  /** This run plans it, so it need not be offered. */
  readonly isChosen?: boolean;
}

export interface Explanation {
  readonly summary: string;
  readonly evidence?: readonly string[];
  /** Masked log lines. A report has them only with --logs, so they must not be copied into any other field. */
  readonly logs?: readonly string[];
  readonly advice?: readonly Advice[];
  /** How to avoid it next time. It is shown after a successful fix. */
  readonly prevention?: string;
  /** Set if the whole group points to another object than its first finding does. */
  readonly subject?: Reference;
  /** For pods that do not run: one line for each workload, and the numbers by which such causes are sorted. */
  readonly spread?: { readonly workloads: readonly string[]; readonly weight: number; readonly size: number };
}

/** What a rule decides about some objects. */
export interface Decision {
  readonly code: CauseCode;
  /** Findings with the same code and the same key are reported as one cause. */
  readonly groupKey: string;
  /** The object at fault. */
  readonly subject: Reference;
  readonly affected: readonly Item[];
  readonly state: CauseState;
  readonly verdict?: Verdict;
  readonly finalizers?: readonly string[];
  /** The values of --cleanup that would unblock it. */
  readonly choices?: readonly ('run' | 'skip')[];
  readonly fixes?: readonly Fix[];
  /** When the problem began, by the server's clock, if that is known. */
  readonly since?: number;
  /** A scan found it on an object that is not being deleted. Such causes come after those of deletions and pods. */
  readonly isLive?: boolean;
}

/** What a rule returns. It has a `summary`, or an `explain` that writes one for its whole group. */
export interface Finding extends Decision, Partial<Explanation> {
  readonly subject: Reference;
  readonly steps?: readonly Proposal[];
  /** What --force plans in place of `steps`, and the sentence that offers it. */
  readonly forcedSteps?: { readonly offer: string; readonly steps: readonly Proposal[] };
  /** The objects to look at for a deeper cause. Nothing is written to them. */
  readonly because?: readonly Item[];
  /** It is no cause of its own, and takes the code and the subject of what is found on `because`. */
  readonly isSymptom?: boolean;
  /** It is a symptom of each different cause on `because`. This says what it becomes if there is none. */
  readonly withoutRoot?: 'cause' | 'notice' | 'nothing';
  /** The objects between the first affected object and the subject, for the chain. */
  readonly via?: readonly ChainLink[];
  /**
   * It becomes a notice: someone wants this state, it has not lasted for long enough, or we cannot tell. A `harmless`
   * or `in-progress` finding keeps its code, also in a scan. While something is in progress, no all-clear is printed.
   */
  readonly notStuck?: 'deliberate' | 'too-young' | 'unknown' | 'harmless' | 'in-progress';
  /** Only another attempt by the namespace controller can show whether this is still true. */
  readonly needsRetry?: boolean;
  readonly explain?: (detail: DetailReader, group: readonly Finding[]) => Explanation;
}

/** A finding that changes nothing. */
export type Observation = Finding & { readonly steps?: undefined; readonly forcedSteps?: undefined };

/** An object on the way from a stuck target to a cause, with its status in a few words. */
export interface ChainLink {
  readonly object: Reference;
  readonly note?: string;
}

/** Only these can be planned. `runRule` makes them, and it withholds the steps that depend on a failed read. */
export interface CheckedFinding extends Finding {
  readonly steps: readonly Proposal[];
  readonly evidence: readonly string[];
  readonly advice: readonly Advice[];
  readonly unseen: readonly Unseen[];
  readonly chain: readonly ChainLink[];
  /** The findings as their rules returned them. There are several after a merge. */
  readonly parts: readonly Finding[];
  /** For a symptom, what was found on `because`. */
  readonly roots?: readonly Finding[];
}

/** A group of findings, explained once. */
export interface Cause extends Decision, Omit<Explanation, 'subject'> {
  readonly evidence: readonly string[];
  readonly advice: readonly Advice[];
  readonly chain: readonly ChainLink[];
  /** It was found only by following another cause. No step of this run depends on it. */
  readonly isDeeper?: boolean;
}

export const causeKey = ({ code, groupKey }: Decision): string => `${code} ${groupKey}`;
