import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { BUNDLE, LAUNCHER, ROOT } from './bundle.ts';

type Sea = (entry: string, options: object) => Promise<void>;

const PKG_PLATFORMS: Readonly<Record<string, string>> = { darwin: 'macos', win32: 'win' };

/** V8 sizes its young generation by the machine's memory, which costs about 100 MB on a large machine. */
const V8_FLAGS = ['--max-semi-space-size=8'];

/** Diagnoses a sample dump, and saves the code that V8 has compiled for that. It needs the flags of the executable. */
function fillCodeCache(file: string): void {
  const words = ['scan', '--stuck-after=0s', '--from', path.join(ROOT, 'test', 'formats', 'dump-v1.json')];
  spawnSync(process.execPath, [...V8_FLAGS, LAUNCHER, BUNDLE, file, ...words], { env: {}, stdio: 'ignore' });
}

/** Joins the bundle and a Node executable into one file. Without `foreign`, uses the Node that runs this script. */
export async function writeExecutable(
  output: string,
  foreign?: { platform: string; arch: string; node: string },
): Promise<void> {
  // pkg's public entry point downloads a Node. This internal module works offline, so pkg's version is pinned.
  const { default: sea } = createRequire(import.meta.url)('@yao-pkg/pkg/lib-es5/sea.js') as { default: Sea };
  const { platform, arch } = foreign ?? process;
  rmSync(output, { force: true });
  const cache = `${output}.cache`;
  writeFileSync(cache, '');
  // A code cache works only on the platform that created it.
  if (!foreign) fillCodeCache(cache);
  await sea(LAUNCHER, {
    targets: [
      { nodeRange: `node${process.versions.node}`, platform: PKG_PLATFORMS[platform] ?? platform, arch, output },
    ],
    useLocalNode: true,
    nodePath: foreign?.node,
    signature: true,
    seaConfig: {
      disableExperimentalSEAWarning: true,
      // Ignore NODE_OPTIONS, which is meant for the user's own Node programs.
      execArgvExtension: 'none',
      execArgv: V8_FLAGS,
      assets: { bundle: BUNDLE, cache },
      // A start-up snapshot cannot hold Node's modules for TLS and HTTP/2.
      useSnapshot: false,
      useCodeCache: false,
    },
  });
  rmSync(cache);
}
