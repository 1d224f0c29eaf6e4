import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { BUNDLE } from './bundle.ts';

type Sea = (entry: string, options: object) => Promise<void>;

const PKG_PLATFORMS: Readonly<Record<string, string>> = { darwin: 'macos', win32: 'win' };

/** Joins the bundle and a Node executable into one file. Without `foreign`, uses the Node that runs this script. */
export async function writeExecutable(
  output: string,
  foreign?: { platform: string; arch: string; node: string },
): Promise<void> {
  // pkg's public entry point downloads a Node. This internal module works offline, so pkg's version is pinned.
  const { default: sea } = createRequire(import.meta.url)('@yao-pkg/pkg/lib-es5/sea.js') as { default: Sea };
  const { platform, arch } = foreign ?? process;
  rmSync(output, { force: true });
  await sea(BUNDLE, {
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
      // V8 sizes its young generation by the machine's memory, which costs about 100 MB on a large machine.
      execArgv: ['--max-semi-space-size=8'],
      useSnapshot: false,
      // A code cache works only on the platform that created it.
      useCodeCache: !foreign,
    },
  });
}
