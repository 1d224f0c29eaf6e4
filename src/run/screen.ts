import type { Assessment, Cause } from '../model/cause.ts';
import type { Step } from '../model/step.ts';

/** What the loop needs of the person who runs it. */
export interface Screen {
  /** `agree`: --yes. `nobody`: no terminal and no --yes, so nothing may change. */
  readonly consent: 'agree' | 'ask' | 'nobody';
  readonly present: (assessment: Assessment, steps: readonly Step[], isFirst: boolean) => void;
  readonly confirm: (steps: readonly Step[]) => Promise<boolean>;
  readonly chooseCleanup: (causes: readonly Cause[]) => Promise<'run' | 'skip' | undefined>;
  /** A line that the next one replaces. */
  readonly progress: (text: string, key: string) => void;
  readonly done: (mark: 'done' | 'skipped' | 'failed', text: string) => void;
}
