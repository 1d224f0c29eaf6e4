import type { Cause, Notice, Trace } from './cause.ts';
import type { CommandError } from './failure.ts';
import type { Cluster, Outcome, Report } from './report.ts';
import type { Unseen } from './snapshot.ts';
import type { Sent, Step } from './step.ts';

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
  readonly outcome: Outcome;
  readonly ending: Ending;
  /** What is still stuck. */
  readonly traces: readonly Trace[];
  readonly causes: readonly Cause[];
  /** Causes that were shown, and no longer hold. */
  readonly resolved: readonly Cause[];
  /** The targets that a read has shown to be done with. */
  readonly finished: readonly Trace[];
  readonly steps: readonly { readonly step: Step; readonly sent?: Sent }[];
  readonly notices: readonly Notice[];
  readonly unseen: readonly Unseen[];
  readonly invocation?: Report['invocation'];
  readonly run?: string;
  readonly error?: CommandError;
}
