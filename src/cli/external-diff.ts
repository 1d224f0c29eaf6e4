import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import spawn from 'cross-spawn';
import { CommandError } from '../model/failure.ts';
import type { Rehearsed, Step } from '../model/step.ts';
import { sidesOf } from '../render/diff.ts';
import { printableLines } from '../render/page.ts';

/** The words of KUBECTL_EXTERNAL_DIFF. As in kubectl, no shell reads them. */
export const externalDiff = (): string[] => (process.env.KUBECTL_EXTERNAL_DIFF ?? '').split(' ').filter(Boolean);

/** Runs the user's diff program on two folders, with a file on each side for each write. */
export async function runExternalDiff(steps: readonly Step[]): Promise<void> {
  const [program, ...args] = externalDiff();
  const writes = steps.filter((step) => step.kind === 'write');
  if (program === undefined || writes.length === 0) return;
  // The program shares our stdout, where a pipe may not have taken the plan yet.
  await new Promise((resolve) => process.stdout.write('', resolve));
  const scratch = mkdtempSync(path.join(tmpdir(), 'kubectl-unstick-'));
  try {
    const folders = ['LIVE', 'MERGED'].map((side) => path.join(scratch, side));
    for (const folder of folders) mkdirSync(folder);
    for (const [index, write] of writes.entries()) {
      const name = fileName(write, String(index + 1).padStart(String(writes.length).length, '0'));
      const sides = sidesOf(write);
      for (const [side, folder] of folders.entries())
        writeFileSync(path.join(folder, name), printableLines(sides[side] ?? ''), { mode: 0o600 });
    }
    // kubectl too puts the folders before the variable's own arguments, and dyff relies on that.
    const { error, status, signal } = spawn.sync(program, [...folders, ...args], { stdio: 'inherit' });
    if (error || (status !== 0 && status !== 1))
      throw new CommandError(
        `the diff program ${program} ${error ? `did not start: ${error.message}` : `failed with ${signal ?? `exit code ${status}`}`}`,
        'Nothing was changed. Mend or unset KUBECTL_EXTERNAL_DIFF.',
      );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** kubectl's name for the file, after a number, since one object can be written twice. */
const fileName = ({ address: { type, namespace, name } }: Rehearsed, number: string): string =>
  `${number}_${[type.group, type.version, type.kind, namespace, name].filter(Boolean).join('.')}`
    .replace(/[^\w.-]/g, '-')
    .slice(0, 200);
