import type { FixAction } from '../findings/context.ts';
import { homeOfResults, type Assessment } from '../findings/diagnosis.ts';
import { causeKey, type Cause } from '../findings/finding.ts';
import { writeContext, writeFindings, writeNotices, writeUnseen } from '../render/findings.ts';
import type { Page } from '../render/page.ts';
import { writePlan } from '../render/plan.ts';
import { needsConsent } from '../render/selection.ts';
import type { Screen } from '../run/screen.ts';
import type { Session } from '../run/session.ts';
import { fold, type Step } from '../steps/step.ts';
import { count } from '../text/words.ts';
import type { Terminal } from './terminal.ts';

export class TerminalScreen implements Screen {
  readonly consent: Screen['consent'];
  /** The keys of the causes and notices that were already printed. */
  readonly shown = new Set<string>();
  /** The keys of the causes that were only counted. Each is printed before the user agrees to a step for it. */
  private leftOut = new Set<string>();
  private readonly terminal: Terminal;
  private readonly session: Session;
  private readonly stream: NodeJS.WriteStream;

  /** `stream` is stdout, or stderr when stdout is reserved for a report. */
  constructor(terminal: Terminal, session: Session, stream: NodeJS.WriteStream, yes: boolean) {
    this.terminal = terminal;
    this.session = session;
    this.stream = stream;
    this.consent = yes ? 'agree' : terminal.canAsk ? 'ask' : 'nobody';
  }

  present({ results, causes, notices, unseen }: Assessment, steps: readonly Step[], isFirst: boolean): void {
    const isRequired = needsConsent(results);
    const hasNewCause = causes.some(
      (cause) => !this.shown.has(causeKey(cause)) || (this.leftOut.has(causeKey(cause)) && isRequired(cause)),
    );
    const newNotices = notices.filter(({ level, summary }) => level === 'data-loss' || !this.shown.has(summary));
    const write = (page: Page): void => {
      if (isFirst) writeContext(page, { context: this.session.contextName, server: this.session.client.server });
      if (hasNewCause) this.leftOut = new Set(writeFindings(page, results, causes).map(causeKey));
      if (isFirst) writeUnseen(page, unseen);
      writeNotices(page, newNotices);
      writePlan(page, steps, homeOfResults(results));
    };
    // If stdout goes to a file, also print the plan to stderr. The user must see the plan before confirming it.
    for (const stream of this.consent === 'ask' && !this.stream.isTTY ? [this.stream, process.stderr] : [this.stream]) {
      if (!isFirst) stream.write('\n');
      this.terminal.print(stream, write, '\n');
    }
    for (const key of [...causes.map(causeKey), ...notices.map(({ summary }) => summary)]) this.shown.add(key);
  }

  async confirm(steps: readonly Step[]): Promise<boolean> {
    const question = `Apply ${count(fold(steps).length, 'step')} to ${this.session.contextName}? Type yes:`;
    return (await this.terminal.ask(question, this.session.signal)) === 'yes';
  }

  async chooseCleanup(causes: readonly Cause[]): Promise<'run' | 'skip' | undefined> {
    const canRun = causes.some(({ choices }) => choices?.includes('run'));
    const question = canRun
      ? 'Start the controller so that it can clean up?'
      : "Continue without the controller's cleanup?";
    this.terminal.print(process.stderr, (page) => page.say(question));
    const answer = await this.terminal.ask(
      `Type ${canRun ? 'run or ' : ''}skip, or press Enter to cancel:`,
      this.session.signal,
    );
    return answer === 'skip' || (answer === 'run' && canRun) ? answer : undefined;
  }

  async chooseFix(actions: readonly FixAction[]): Promise<FixAction | undefined> {
    const question = `To see the plan of a fix, type ${actions.join(' or ')}. Or press Enter to cancel:`;
    const answer = await this.terminal.ask(question, this.session.signal);
    return actions.find((action) => action === answer);
  }

  progress(text: string, key: string): void {
    this.terminal.progress(text, key);
  }

  done(mark: 'done' | 'skipped' | 'failed', text: string): void {
    this.terminal.print(process.stderr, (page) => {
      const { green, dim, red } = page.paint;
      page.say(text, `  ${{ done: green('✓'), skipped: dim('-'), failed: red('✗') }[mark]} `);
    });
  }
}
