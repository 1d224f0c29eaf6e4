import { transformSync } from 'esbuild';
import { load } from 'js-yaml-4';

export default {
  process: (source, sourcefile) =>
    sourcefile.endsWith('.yaml')
      ? { code: `export default ${JSON.stringify(load(source))};` }
      : transformSync(source, { loader: 'ts', format: 'esm', target: 'node24', sourcemap: 'inline', sourcefile }),
};
