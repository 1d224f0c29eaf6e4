import { causeKey, type Assessment, type Cause } from '../model/cause.ts';
import { fold, homeOf, type Step } from '../model/step.ts';
import { count } from '../model/words.ts';
import { writeContext, writeFindings, writeNotices, writeUnseen } from '../render/findings.ts';
import type { Page } from '../render/page.ts';
import { writePlan } from '../render/plan.ts';
import type { Screen } from '../run/screen.ts';
import type { Session } from '../run/session.ts';
import type { Terminal } from './terminal.ts';

export class TerminalScreen implements Screen {
  readonly consent: Screen['consent'];
  /** The causes and notices that are on the screen. */
  readonly told = new Set<string>();
  private readonly terminal: Terminal;
  private readonly session: Session;
  private readonly stream: NodeJS.WriteStream;

  /** `stream`: stdout for text, and stderr when stdout is kept for a report. */
  constructor(terminal: Terminal, session: Session, stream: NodeJS.WriteStream, yes: boolean) {
    this.terminal = terminal;
    this.session = session;
    this.stream = stream;
    this.consent = yes ? 'agree' : terminal.canAsk ? 'ask' : 'nobody';
  }

  present({ traces, causes, notices, unseen }: Assessment, steps: readonly Step[], isFirst: boolean): void {
    const isNews = causes.some((cause) => !this.told.has(causeKey(cause)));
    const write = (page: Page): void => {
      if (isFirst) writeContext(page, { context: this.session.contextName, server: this.session.client.server });
      if (isNews) writeFindings(page, traces, causes);
      if (isFirst) writeUnseen(page, unseen);
      writeNotices(
        page,
        notices.filter(({ code, summary }) => code === 'volumes-at-risk' || !this.told.has(summary)),
      );
      writePlan(page, steps, homeOf(traces.map(({ target }) => target)));
    };
    // Nobody may be asked to agree to a plan that went into a file.
    for (const stream of this.consent === 'ask' && !this.stream.isTTY ? [this.stream, process.stderr] : [this.stream]) {
      if (!isFirst) stream.write('\n');
      this.terminal.print(stream, write, '\n');
    }
    for (const key of [...causes.map(causeKey), ...notices.map(({ summary }) => summary)]) this.told.add(key);
  }

  async confirm(steps: readonly Step[]): Promise<boolean> {
    return (
      (await this.terminal.ask(
        `Apply ${count(fold(steps).length, 'step')} to ${this.session.contextName}? Type yes:`,
        this.session.signal,
      )) === 'yes'
    );
  }

  async chooseCleanup(causes: readonly Cause[]): Promise<'run' | 'skip' | undefined> {
    const canRun = causes.some(({ choices }) => choices?.includes('run'));
    const question = canRun
      ? 'Its clean-up: type run, skip, or nothing to leave it be:'
      : 'Its clean-up: type skip to go without, or nothing to leave it be:';
    const answer = await this.terminal.ask(question, this.session.signal);
    return answer === 'skip' || (answer === 'run' && canRun) ? answer : undefined;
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
