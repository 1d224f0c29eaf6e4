import path from 'node:path';
import { bundle, ROOT } from './bundle.ts';
import { writeExecutable } from './executable.ts';

const output = path.join(ROOT, 'build', process.platform === 'win32' ? 'kubectl-unstick.exe' : 'kubectl-unstick');
await bundle();
await writeExecutable(output);
console.log(`Built ${path.relative(ROOT, output)}`);
