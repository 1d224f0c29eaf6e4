import { renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { bundle, ROOT } from './bundle.ts';
import { writeExecutable } from './executable.ts';
import { notices, NOTICES } from './notices.ts';

const ending = process.platform === 'win32' ? '.exe' : '';
const [partial, output] = [`partial-${process.pid}`, 'kubectl-unstick'].map((name) =>
  path.join(ROOT, 'build', name + ending),
) as [string, string];
const contents = await bundle();
writeFileSync(path.join(ROOT, 'build', NOTICES), notices(contents));
// Write under another name and then rename, because tests may be running the old binary.
await writeExecutable(partial);
renameSync(partial, output);
console.log(`Built ${path.relative(ROOT, output)}`);
