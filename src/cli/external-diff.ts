import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import spawn from 'cross-spawn';
import { CommandError } from '../k8s/failure.ts';
import { sidesOf } from '../render/diff.ts';
import { printableLines } from '../render/page.ts';
import type { SimulatedWrite, Step } from '../steps/step.ts';

/** As in kubectl, the variable is split at spaces and is not passed to a shell. */
export const externalDiff = (): string[] => (process.env.KUBECTL_EXTERNAL_DIFF ?? '').split(' ').filter(Boolean);

/** Runs the user's diff program on two folders, which hold each object before and after its write. */
export async function runExternalDiff(steps: readonly Step[]): Promise<void> {
  const [program, ...args] = externalDiff();
  const writes = steps.filter((step) => step.kind === 'write');
  if (program === undefined || writes.length === 0) return;
  // The program writes to the same stdout, so wait until the plan has been flushed.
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
    // kubectl also puts the folders before the other arguments, and dyff relies on that order.
    const { error, status, signal } = spawn.sync(program, [...folders, ...args], { stdio: 'inherit' });
    if (error || (status !== 0 && status !== 1))
      throw new CommandError(
        `the diff program ${program} ${error ? `did not start: ${error.message}` : `failed with ${signal ?? `exit code ${status}`}`}`,
        'Nothing was changed. Fix or unset KUBECTL_EXTERNAL_DIFF.',
      );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The file name that kubectl uses. A number comes first, because a plan can write one object twice. */
const fileName = ({ address: { type, namespace, name } }: SimulatedWrite, number: string): string =>
  `${number}_${[type.group, type.version, type.kind, namespace, name].filter(Boolean).join('.')}`
    .replace(/[^\w.-]/g, '-')
    .slice(0, 200);
