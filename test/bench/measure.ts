import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

export interface Measured {
  seconds: number;
  megabytes: number;
  lines: number;
}

/** The median of some runs, with the highest resident memory of the process itself (Linux only). */
export async function measure(
  command: string[],
  env: NodeJS.ProcessEnv,
  runs: number,
  exitCodes = [0],
): Promise<Measured> {
  const all: Measured[] = [];
  for (let run = 0; run < runs; run++) {
    const started = performance.now();
    const child = spawn(command[0]!, command.slice(1), { env, stdio: ['ignore', 'pipe', 'pipe'] });
    let [lines, megabytes, tail] = [0, 0, ''];
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk: Buffer) => {
        for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
        tail = chunk.subarray(-500).toString();
      });
    }
    const poll = setInterval(() => {
      try {
        megabytes = Math.max(
          megabytes,
          Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1] ?? 0) / 1024,
        );
      } catch {
        // It has just ended.
      }
    }, 20);
    const [code] = await once(child, 'close');
    clearInterval(poll);
    if (!exitCodes.includes(code)) throw new Error(`${command.join(' ').slice(0, 200)} ended with ${code}: ${tail}`);
    all.push({ seconds: (performance.now() - started) / 1000, megabytes, lines });
  }
  return all.sort((a, b) => a.seconds - b.seconds)[runs >> 1]!;
}

export function row(title: string, { seconds, megabytes }: Measured, ...notes: string[]) {
  console.log(
    `${title.padEnd(52)} ${seconds.toFixed(3).padStart(8)} s ${megabytes.toFixed(0).padStart(5)} MB  ${notes.join(', ')}`,
  );
}

export const ratio = (a: Measured, b: Measured) => `${(a.seconds / b.seconds).toFixed(1)}x`;
