import type { Change } from './change.ts';
import type { Cluster, StepStatus } from './report.ts';
import type { Address } from './resource.ts';
import type { Risk } from './step.ts';

/** All that a later run needs to put a detour back. */
export interface WayBack {
  readonly address: Address;
  readonly change: Change;
  readonly action: string;
  readonly onlyHolding?: readonly string[];
}

/** One write of a past run. */
export interface Entry {
  readonly n: number;
  readonly summary: string;
  readonly risk: Risk;
  readonly address: Address;
  readonly change: Change;
  /** The files that hold the objects as they were. */
  readonly copies: readonly string[];
  /** `unknown` when the run ended between saving the object and hearing the reply. */
  readonly status: Exclude<StepStatus, 'planned'> | 'unknown';
  readonly detail?: string;
  readonly wayBack?: WayBack;
  readonly restored?: boolean;
  /** Whether this write was itself the way back of a detour. */
  readonly isRestore?: boolean;
}

export interface PastRun {
  readonly run: string;
  readonly started: string;
  readonly command: string;
  readonly cluster: Cluster;
  /** `fixed` or `stuck` as in the report, or how it ended otherwise. */
  readonly outcome: string;
  readonly entries: readonly Entry[];
  readonly damagedLines: number;
}

export const isOpenDetour = ({ wayBack, restored, status }: Entry): boolean =>
  wayBack !== undefined && !restored && (status === 'done' || status === 'unknown');

export const mayHideDetour = ({ outcome, damagedLines }: PastRun): boolean => outcome === 'killed' && damagedLines > 0;
