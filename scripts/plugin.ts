import { readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import * as z from 'zod';
import packageJson from '../package.json' with { type: 'json' };
import { ROOT } from './bundle.ts';

const platformSchema = z.strictObject({ os: z.enum(['linux', 'darwin', 'windows']), arch: z.enum(['amd64', 'arm64']) });

/** The schema is strict, because Krew silently ignores a mistyped field. */
const pluginSchema = z.strictObject({
  name: z.string(),
  shortDescription: z.string(),
  description: z.string(),
  caveats: z.string(),
  homepage: z.url().optional(),
  platforms: z.array(platformSchema),
});

export type Platform = z.infer<typeof platformSchema>;

export const PLUGIN = pluginSchema.parse(load(readFileSync(path.join(ROOT, 'plugin.yaml'), 'utf8')));
export const VERSION = `v${packageJson.version}`;

/** Converts Go's names for a platform to Node's names. */
export const nodeNames = ({ os, arch }: Platform): { platform: string; arch: string } => ({
  platform: os === 'windows' ? 'win32' : os,
  arch: arch === 'amd64' ? 'x64' : arch,
});

export const isThisMachine = (platform: Platform): boolean =>
  nodeNames(platform).platform === process.platform && nodeNames(platform).arch === process.arch;

export const binaryName = ({ os }: Platform): string => `kubectl-${PLUGIN.name}${os === 'windows' ? '.exe' : ''}`;

export const archiveName = ({ os, arch }: Platform): string =>
  `kubectl-${PLUGIN.name}_${VERSION}_${os}_${arch}.${os === 'windows' ? 'zip' : 'tar.gz'}`;
