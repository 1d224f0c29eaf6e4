import { lookPath } from '@kubernetes/client-node/dist/exec_credential_policy.js';
import spawn from 'cross-spawn';
import type { Manifest } from '../findings/context.ts';
import { CommandError } from '../k8s/failure.ts';
import { fieldAt } from '../k8s/objects.ts';
import { findKubectl } from '../kube/kubectl.ts';
import { decodeText } from '../text/files.ts';
import { InputError, MAX_BYTES, tooLarge } from './limits.ts';
import { manifestsIn } from './objects.ts';

/** Builds a kustomization. `log` gets the name of the program that is used, and each line of its stderr. */
export function kustomize(folder: string, flags: readonly string[], log: (line: string) => void): Manifest[] {
  // Prefer the standalone program, because the copy of kustomize inside kubectl is older.
  const standalone = lookPath('kustomize');
  const [program, verb] = standalone ? ['kustomize', 'build'] : ['kubectl', 'kustomize'];
  const [executable, name] = [standalone ?? findKubectl(), `${program} ${verb}`];
  if (!executable) throw new CommandError('-k needs kustomize or kubectl on your PATH');
  log(`Building ${folder} with ${name}.`);
  const { stdout, stderr, status, signal, error } = spawn.sync(executable, [verb, ...flags, '--', folder], {
    maxBuffer: MAX_BYTES,
  });
  for (const line of decodeText(stderr ?? Buffer.of()).split(/\r?\n/)) if (line) log(line);
  if (fieldAt(error, 'code') === 'ENOBUFS') throw tooLarge(`the output of ${name}`);
  if (error || status !== 0)
    throw new InputError(`${name} failed for ${folder} (${error?.message ?? signal ?? `exit code ${status}`})`);
  return manifestsIn(decodeText(stdout), `the output of ${name}`);
}
