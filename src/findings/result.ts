import type { CommandError } from '../k8s/failure.ts';
import type { Unseen } from '../snapshot/query.ts';
import type { Sent, Step } from '../steps/step.ts';
import type { Area } from './context.ts';
import type { Notice, TargetResult } from './diagnosis.ts';
import type { Cause } from './finding.ts';
import type { Cluster, DumpOrigin, Outcome, Report } from './report.ts';

export type Ending =
  | 'looked'
  | 'finished'
  | 'blocked'
  | 'declined'
  | 'nobody-to-ask'
  | 'timeout'
  | 'interrupted'
  | 'no-progress'
  | 'failed';

/** All that a run found and did. Text and JSON are both made from this. */
export interface RunResult {
  readonly cluster: Cluster;
  readonly dump?: DumpOrigin;
  readonly outcome: Outcome;
  readonly ending: Ending;
  /** What is still stuck. */
  readonly results: readonly TargetResult[];
  readonly causes: readonly Cause[];
  /** The causes that were shown earlier and are fixed now. */
  readonly resolved: readonly Cause[];
  /** The targets that a read has confirmed as fixed. */
  readonly finished: readonly TargetResult[];
  readonly steps: readonly { readonly step: Step; readonly sent?: Sent }[];
  readonly notices: readonly Notice[];
  readonly unseen: readonly Unseen[];
  readonly invocation?: Report['invocation'];
  /** The server's time at the end of the run. */
  readonly endedAt?: number;
  readonly checked?: readonly Area[];
  /** What to say if nothing is stuck. */
  readonly allClear?: string;
  readonly run?: string;
  readonly error?: CommandError;
}

/** The result for one context of --contexts. It has either a result or an error. */
export type FleetResult =
  | { readonly cluster: Cluster; readonly result: RunResult; readonly error?: undefined }
  | { readonly cluster: Cluster; readonly result?: undefined; readonly error: CommandError };
