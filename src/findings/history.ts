import type { Address } from '../k8s/resource.ts';
import type { Change } from '../steps/change.ts';
import type { Risk } from '../steps/step.ts';
import type { Cluster, StepStatus } from './report.ts';

/** What a later run needs to revert a temporary change. */
export interface Revert {
  readonly address: Address;
  readonly change: Change;
  readonly action: string;
  readonly onlyHolding?: readonly string[];
}

/** One write of a past run. */
export interface JournalEntry {
  readonly n: number;
  readonly summary: string;
  readonly risk: Risk;
  readonly address: Address;
  readonly change: Change;
  /** The code of the cause that the write was for. A revert has none. */
  readonly cause?: string;
  /** The backup files of the objects. */
  readonly copies: readonly string[];
  /** `unknown` if the run ended after the backup and before the server's reply. */
  readonly status: Exclude<StepStatus, 'planned'> | 'unknown';
  readonly detail?: string;
  /** How to revert this write, if it is temporary. The name is part of the journal format. */
  readonly wayBack?: Revert;
  readonly restored?: boolean;
  /** Whether this write was the revert of a temporary change. */
  readonly isRestore?: boolean;
}

/** Who ran a command. v0.1.0 recorded only the host. */
export interface Author {
  /** The login name on that host. */
  readonly user?: string;
  readonly host?: string;
  /** The user in the kubeconfig, and the one that it impersonated. */
  readonly kubeUser?: string;
  readonly as?: string;
  /** The whole command with its flags, without credentials. */
  readonly commandLine?: string;
}

export interface RecordedCause {
  readonly code: string;
  readonly summary: string;
}

export interface PastRun extends Author {
  readonly run: string;
  readonly started: string;
  readonly command: string;
  /** The keys of its targets. v0.1.0 did not record them. */
  readonly targets?: readonly string[];
  readonly cluster: Cluster;
  /** `fixed` or `stuck` as in the report, or how it ended otherwise. */
  readonly outcome: string;
  /** The causes that its writes were for. */
  readonly causes?: readonly RecordedCause[];
  readonly entries: readonly JournalEntry[];
  readonly damagedLines: number;
}

export const isOpenChange = ({ wayBack, restored, status }: JournalEntry): boolean =>
  wayBack !== undefined && !restored && (status === 'done' || status === 'unknown');

export const mayHideChange = ({ outcome, damagedLines }: PastRun): boolean => outcome === 'killed' && damagedLines > 0;
