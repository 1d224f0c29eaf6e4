import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import { load } from 'js-yaml-4';

export const ROOT = path.resolve(import.meta.dirname, '..');
export const BUNDLE = path.join(ROOT, 'build', 'kubectl-unstick.cjs');
export const LAUNCHER = path.join(ROOT, 'build', 'launcher.cjs');

/** For each package, the imports that the plugin never uses. Loading them would slow down every command. */
const UNUSED: Readonly<Record<string, RegExp>> = {
  // The API classes, the transport and the token refresh.
  'client-node': /^(\.\/gen\/.*|undici|socks|socks-proxy-agent|hpagent|openid-client|jsonpath-plus)$/,
  // fetch, WebSocket, mocks, caches and interceptors.
  undici: /\/(web|mock|cache|interceptor)\//,
};

const leaveOutUnused: Plugin = {
  name: 'leave-out-unused',
  setup(bundler) {
    for (const [name, filter] of Object.entries(UNUSED))
      bundler.onResolve({ filter }, ({ importer }) =>
        importer.includes(path.sep + name + path.sep) ? { path: 'unused', namespace: 'unused' } : undefined,
      );
    // undici creates a CacheStorage when it loads.
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'exports.CacheStorage = class {}' }));
  },
};

/** Loading string-width's Unicode tables takes about 30 ms, and ASCII text needs none of them. */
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

/** Creating a segmenter takes about 10 ms, and wrap-ansi needs one only for text that is not ASCII. */
const deferSegmenter: Plugin = {
  name: 'defer-segmenter',
  setup(bundler) {
    bundler.onLoad({ filter: /wrap-ansi.index\.js$/ }, async (file) => ({
      contents: `let created;\n${await readFile(file.path, 'utf8')}`.replace(
        'new Intl.Segmenter()',
        '{ segment: (text) => (created ??= new Intl.Segmenter()).segment(text) }',
      ),
    }));
  },
};

/** yargs would read translations from a folder near the executable. The plugin has none, and must not read that folder. */
const noTranslations: Plugin = {
  name: 'no-translations',
  setup(bundler) {
    bundler.onLoad({ filter: /y18n.*platform-shims.node\.js$/ }, () => ({
      contents: `import { format } from 'node:util';
        export default { fs: {}, format, resolve: () => '', exists: () => false };`,
    }));
  },
};

/** The catalogue is parsed here, so that no command spends time on it. */
const yamlAsJson: Plugin = {
  name: 'yaml-as-json',
  setup(bundler) {
    bundler.onLoad({ filter: /\.yaml$/ }, async (file) => ({
      contents: JSON.stringify(load(await readFile(file.path, 'utf8'))),
      loader: 'json',
    }));
  },
};

/** Writes the whole program as one CommonJS file, and the script that starts it in the executable. */
export async function bundle(): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/cli/main.ts'],
    outfile: BUNDLE,
    bundle: true,
    metafile: true,
    // The executable copies the bundle at each start, so a smaller bundle starts faster. Stack traces need the names.
    minifyWhitespace: true,
    lineLimit: 200,
    platform: 'node',
    target: 'node24',
    format: 'cjs',
    plugins: [leaveOutUnused, deferStringWidth, deferSegmenter, noTranslations, yamlAsJson],
    // yargs reads import.meta.url, which CommonJS lacks.
    define: { 'import.meta.url': 'importMetaUrl' },
    banner: { js: "'use strict';const importMetaUrl = require('node:url').pathToFileURL(__filename).href;" },
    logLevel: 'error',
  });
  const launcher = { entryPoints: [path.join(ROOT, 'scripts', 'launcher.ts')], outfile: LAUNCHER };
  await build({ ...launcher, platform: 'node', format: 'cjs', logLevel: 'error' });
  return metafile;
}
