import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterEach, beforeEach, expect } from '@jest/globals';
import type { PlanOptions, Selection } from '../../../src/findings/context.ts';
import type { RunResult } from '../../../src/findings/result.ts';
import { TIMINGS } from '../../../src/findings/timings.ts';
import { readHistory } from '../../../src/journal/history.ts';
import type { Api } from '../../../src/kube/api.ts';
import { reportOf } from '../../../src/render/report.ts';
import { diagnoserFor } from '../../../src/run/diagnosers.ts';
import { fix } from '../../../src/run/fix.ts';
import { inspect } from '../../../src/run/inspect.ts';
import type { Diagnoser } from '../../../src/run/planner.ts';
import type { Screen } from '../../../src/run/screen.ts';
import { openSession } from '../../../src/run/session.ts';
import { schemaProblems } from '../../harness/report-schema.ts';

export interface RunSettings extends Partial<PlanOptions> {
  readonly timeout?: number;
  /** Answers each prompt. Without it, the run is as with --yes. */
  readonly confirm?: () => boolean | Promise<boolean>;
  readonly consent?: Screen['consent'];
}

const OPTIONS: PlanOptions = { force: false, finalize: false, keepVolumes: false, stuckAfter: 0 };

/** Gives each test of the file an empty journal folder. */
export function useJournalFolder() {
  let folder: string;
  beforeEach(() => void (process.env.XDG_STATE_HOME = folder = mkdtempSync(path.join(tmpdir(), 'unstick-state-'))));
  afterEach(() => rmSync(folder, { recursive: true, force: true }));
}

export const useOtherMachine = () =>
  void (process.env.XDG_STATE_HOME = path.join(process.env.XDG_STATE_HOME!, 'other'));

const journalFolder = () => path.join(process.env.XDG_STATE_HOME!, 'kubectl-unstick');

/** The lines of a run's journal, as they are on disk. */
export const journalOf = (run: string | undefined): any[] =>
  readFileSync(path.join(journalFolder(), run!, 'journal.jsonl'), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Every copy of an object that any run has saved so far. */
export const savedCopies = (): any[] =>
  readdirSync(process.env.XDG_STATE_HOME!, { recursive: true, withFileTypes: true })
    .filter(({ name }) => name.endsWith('.json'))
    .map(({ parentPath, name }) => JSON.parse(readFileSync(path.join(parentPath, name), 'utf8')));

const sessionOn = (api: Api, signal: AbortSignal) =>
  openSession(api, { contextName: 'sandbox', connectionFlags: [], signal, timings: TIMINGS }, 'kubectl unstick');

/** What a script can rely on. It has no sentences. */
function summaryOf(result: RunResult) {
  const report = reportOf(result);
  expect(schemaProblems(JSON.parse(JSON.stringify(report)))).toEqual([]);
  return {
    outcome: report.outcome,
    ending: result.ending,
    /** The causes that still hold. */
    codes: report.causes.filter(({ status }) => status !== 'resolved').map(({ code }) => code),
    /** The status of each write. */
    statuses: report.steps.filter(({ dryRun }) => dryRun).map(({ status }) => status),
    notices: report.notices.map(({ code }) => code),
    hasError: report.error !== undefined,
    run: report.run,
  };
}

export function startFix(api: Api, target: Selection | Diagnoser, settings: RunSettings = {}) {
  const { timeout = 300_000, confirm, consent = confirm ? 'ask' : 'agree', ...options } = settings;
  const screen: Screen = {
    consent,
    confirm: async () => confirm!(),
    chooseCleanup: async () => undefined,
    present() {},
    progress() {},
    done() {},
  };
  const signal = new AbortController();
  const killed = Promise.withResolvers<void>();
  let isKilled = false;
  // A killed run sends nothing and hears nothing, so none of its clean-up code is reached.
  // Its journal has no end and has this process's id, which the next run takes for a killed run.
  const whileAlive = async <T>(request: () => Promise<T>): Promise<T> => {
    const reply = isKilled ? undefined : await request();
    if (!isKilled) return reply!;
    killed.resolve();
    return new Promise(() => undefined);
  };
  const connection: Api = {
    server: api.server,
    clock: api.clock,
    call: (call, abort) => whileAlive(() => api.call(call, abort)),
    stream: (...args) => whileAlive(() => api.stream(...args)),
  };
  const finished = fix(sessionOn(connection, signal.signal), screen, 'of' in target ? diagnoserFor(target) : target, {
    options: { ...OPTIONS, ...options },
    timeout,
  }).then(summaryOf);
  return {
    finished,
    /** As SIGINT or SIGTERM. */
    interrupt: () => signal.abort(),
    /** As SIGKILL. A request that the server has is still carried out. */
    kill: () => void (isKilled = true),
    /** Settles once the run is killed, or has ended by itself. */
    stopped: Promise.race([killed.promise, finished.catch(() => undefined)]),
  };
}

export const runFix = (...args: Parameters<typeof startFix>) => startFix(...args).finished;

/** Reverts the temporary changes of the first run in the journal. */
export function runUndo(api: Api, settings?: RunSettings) {
  const nothing = () => ({ results: [], notices: [] });
  return runFix(api, { first: nothing, again: nothing, undoes: readHistory().runs[0].run }, settings);
}

export const runDiff = (api: Api, selection: Selection, options: Partial<PlanOptions> = {}) =>
  inspect(sessionOn(api, new AbortController().signal), diagnoserFor(selection), 'diff', {
    ...OPTIONS,
    ...options,
  }).then(summaryOf);
