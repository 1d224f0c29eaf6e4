import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { BINARY, type User } from '../harness/user.ts';

export interface Measured {
  seconds: number;
  cpu: number;
  megabytes: number;
  lines: number;
  requests: number;
}

export interface Command {
  words: string[];
  user: User;
  exitCode?: number;
}

export const ours = (user: User, line: string, exitCode = 1): Command => ({
  words: [BINARY, ...line.split(' ')],
  user,
  exitCode,
});

export const kubectl = (user: User, line: string): Command => ({
  words: [path.join(user.cluster.bin, 'kubectl'), ...line.split(' ')],
  user,
});

export const shell = (user: User, line: string): Command => ({
  words: ['/bin/sh', '-c', `PATH="$PATH:${process.env.PATH}"; ${line}`],
  user,
});

/** The seconds of CPU that the finished children of this process have used. Linux counts them in hundredths. */
function cpuOfChildren(): number {
  const fields = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]!.split(' ');
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

async function runOnce({ words, user, exitCode = 0 }: Command): Promise<Measured> {
  const [requests, cpu, started] = [user.requests().length, cpuOfChildren(), performance.now()];
  const child = spawn(words[0]!, words.slice(1), { env: user.env, stdio: ['ignore', 'pipe', 'pipe'] });
  let [lines, megabytes, tail] = [0, 0, ''];
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk: Buffer) => {
      for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
      tail = chunk.subarray(-500).toString();
    });
  }
  const poll = setInterval(() => {
    try {
      const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1];
      megabytes = Math.max(megabytes, Number(peak ?? 0) / 1024);
    } catch {
      // It has just ended.
    }
  }, 20);
  const [code] = await once(child, 'close');
  const seconds = (performance.now() - started) / 1000;
  clearInterval(poll);
  if (code !== exitCode) throw new Error(`${words.join(' ').slice(0, 200)} ended with ${code}: ${tail}`);
  return { seconds, cpu: cpuOfChildren() - cpu, megabytes, lines, requests: user.requests().length - requests };
}

/** Runs the commands in turn, so that a change in the machine's load affects all of them. Returns the median of each figure. */
export async function measure(runs: number, ...commands: Command[]): Promise<Measured[]> {
  const all = commands.map((): Measured[] => []);
  for (let run = 0; run < runs; run++)
    for (const [index, command] of commands.entries()) all[index]!.push(await runOnce(command));
  return all.map((some) => {
    const median = (key: keyof Measured) => some.map((each) => each[key]).sort((a, b) => a - b)[runs >> 1]!;
    return Object.fromEntries(Object.keys(some[0]!).map((key) => [key, median(key as keyof Measured)])) as any;
  });
}

export function row(title: string, { seconds, cpu, megabytes, requests, lines }: Measured, ...notes: string[]) {
  const column = (value: number, digits: number, unit: string) => `${value.toFixed(digits).padStart(7)} ${unit}`;
  const figures = [column(seconds, 3, 's'), column(cpu, 2, 's CPU'), column(megabytes, 0, 'MB')];
  const counts = [column(requests, 0, 'requests'), column(lines, 0, 'lines')];
  console.log([title.padEnd(48), ...figures, ...counts, ` ${notes.join(', ')}`].join(' ').trimEnd());
}

export const ratio = (a: Measured, b: Measured, key: keyof Measured = 'seconds') => `${(a[key] / b[key]).toFixed(2)}x`;
