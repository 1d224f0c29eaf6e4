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

/** Loading string-width's Unicode tables takes some 30 ms, and ASCII text needs none of them. */
const deferStringWidth: Plugin = {
  name: 'defer-string-width',
  setup(bundler) {
    bundler.onResolve({ filter: /^string-width$/, namespace: 'file' }, ({ resolveDir }) => ({
      path: path.basename(resolveDir),
      namespace: 'deferred',
      pluginData: resolveDir,
    }));
    bundler.onLoad({ filter: /./, namespace: 'deferred' }, ({ pluginData }) => ({
      contents: `export default (text, options) =>
        /^[ -~]*$/.test(text) ? text.length : require('string-width').default(text, options);`,
      resolveDir: pluginData as string,
    }));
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
    plugins: [leaveOutRefresh, deferStringWidth],
    // yargs reads import.meta.url, which CommonJS lacks.
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: "'use strict';const importMetaUrl = require('node:url').pathToFileURL(__filename).href;" },
    logLevel: 'error',
  });
  return metafile;
}
