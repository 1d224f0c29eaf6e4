import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import process from 'node:process';

/** Installs the servers once, before the test files start side by side, and offers them the shared cluster. */
export default async function setUp() {
  execFileSync(process.execPath, [`${import.meta.dirname}/install.ts`], { stdio: 'inherit' });
  // With less garbage collection, kubectl and the servers take more memory and less CPU.
  process.env.GOGC ??= '400';
  const socket = path.join(mkdtempSync(path.join(tmpdir(), 'unstick-shared-')), 'socket');
  const owner = spawn(process.execPath, [`${import.meta.dirname}/shared-cluster.ts`, socket], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(owner, 'exit');
  await Promise.race([once(owner.stdout, 'data'), exited]);
  if (owner.exitCode !== null) throw new Error('the process for the shared cluster did not start');
  process.env.UNSTICK_TEST_SHARED_CLUSTER = socket;
  globalThis.stopSharedCluster = () => {
    owner.stdin.end();
    return exited;
  };
}
