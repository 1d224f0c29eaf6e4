import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { BUNDLE } from './bundle.ts';

type Sea = (entry: string, options: object) => Promise<void>;

const PKG_PLATFORMS: Readonly<Record<string, string>> = { darwin: 'macos', win32: 'win' };

/** Joins the bundle and a Node executable into one file. Without `foreign`, that is the Node that runs this script. */
export async function writeExecutable(
  output: string,
  foreign?: { platform: string; arch: string; node: string },
): Promise<void> {
  // pkg's public entry point downloads a Node. This internal one works offline, hence pkg's exact pin.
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
    // NODE_OPTIONS is meant for the user's own Node programs. A code cache fits only the platform that made it.
    seaConfig: {
      disableExperimentalSEAWarning: true,
      execArgvExtension: 'none',
      // V8 sizes its young generation by the machine's memory, which costs some 100 MB on a large one.
      execArgv: ['--max-semi-space-size=8'],
      useSnapshot: false,
      useCodeCache: !foreign,
    },
  });
}
