import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from './bundle.ts';
import { manifestTemplate } from './krew.ts';

writeFileSync(path.join(ROOT, 'krew-manifest.yaml'), manifestTemplate());
console.log('Wrote krew-manifest.yaml');
