import { execFileSync } from 'node:child_process';
import process from 'node:process';

/** Installs once, before the test files start side by side. */
export default function install() {
  execFileSync(process.execPath, [`${import.meta.dirname}/install.ts`], { stdio: 'inherit' });
}
