import type { FixAction } from '../findings/context.ts';
import type { Assessment } from '../findings/diagnosis.ts';
import type { Cause } from '../findings/finding.ts';
import type { Step } from '../steps/step.ts';

/** How a fix talks to the user. */
export interface Screen {
  /** `agree`: --yes. `nobody`: no terminal and no --yes, so nothing may change. */
  readonly consent: 'agree' | 'ask' | 'nobody';
  readonly present: (assessment: Assessment, steps: readonly Step[], isFirst: boolean) => void;
  readonly confirm: (steps: readonly Step[]) => Promise<boolean>;
  readonly chooseCleanup: (causes: readonly Cause[]) => Promise<'run' | 'skip' | undefined>;
  readonly chooseFix: (actions: readonly FixAction[]) => Promise<FixAction | undefined>;
  /** Shows a line that the next call replaces. */
  readonly progress: (text: string, key: string) => void;
  readonly done: (mark: 'done' | 'skipped' | 'failed', text: string) => void;
}
