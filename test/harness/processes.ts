import { spawn, type ChildProcess } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
  cwd?: string;
}

export interface Running {
  child: ChildProcess;
  /** What it has printed so far. */
  output: () => string;
  finished: Promise<Finished>;
}

/** What global-setup.js sets for Go programs, to pass on to a kubectl that inherits no environment. */
export const GO_ENV = process.env.GOGC ? { GOGC: process.env.GOGC } : {};

export function start([command, ...args]: string[], { env, input, cwd }: RunOptions = {}): Running {
  const child = spawn(command!, args, { env, cwd });
  let [stdout, stderr] = ['', ''];
  child.stdout.setEncoding('utf8').on('data', (text) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  child.stdin.on('error', () => undefined).end(input);
  const finished = new Promise<Finished>((resolve, reject) =>
    child.on('error', reject).on('close', (code) => resolve({ code, stdout, stderr })),
  );
  return { child, output: () => stdout + stderr, finished };
}

/** Runs a command that must succeed. */
export async function must(command: string[], options?: RunOptions): Promise<string> {
  const { code, stdout, stderr } = await start(command, options).finished;
  if (code !== 0) throw new Error(`${command.join(' ')} failed (${code}): ${stderr}${stdout}`);
  return stdout;
}

/** Retries until the check gives something truthy without throwing. */
export async function until<T>(what: string, check: () => T | Promise<T>, seconds = 120): Promise<NonNullable<T>> {
  let last: unknown;
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(400)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      last = error;
    }
  }
  throw new Error(`never happened: ${what}${last ? ` (${last})` : ''}`);
}

export function onPath(name: string): string | undefined {
  const candidates = (process.env.PATH ?? '').split(path.delimiter).map((folder) => path.join(folder, name));
  return candidates.find((file) => {
    try {
      accessSync(file, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}
