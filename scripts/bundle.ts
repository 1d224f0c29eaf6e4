import path from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';

export const ROOT = path.resolve(import.meta.dirname, '..');
export const BUNDLE = path.join(ROOT, 'build', 'kubectl-unstick.cjs');

/** client-node's OIDC reader imports these to refresh a token, which we leave to kubectl. They are most of its weight. */
const leaveOutRefresh: Plugin = {
  name: 'leave-out-refresh',
  setup(bundler) {
    bundler.onResolve({ filter: /^(openid-client|\.\/config\.js)$/ }, ({ importer }) =>
      importer.endsWith('oidc_auth.js') ? { path: 'unused', namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {}' }));
  },
};

/** Writes the whole program as one CommonJS file, which is what a single executable embeds. */
export async function bundle(): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/cli/main.ts'],
    outfile: BUNDLE,
    bundle: true,
    metafile: true,
    platform: 'node',
    target: 'node24',
    format: 'cjs',
    plugins: [leaveOutRefresh],
    // yargs reads import.meta.url, which CommonJS lacks.
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: "'use strict';const importMetaUrl = require('node:url').pathToFileURL(__filename).href;" },
    logLevel: 'error',
  });
  return metafile;
}
