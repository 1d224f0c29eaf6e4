// Writes release archives, their checksums and their Krew manifest. See docs/releasing.md.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { archive } from './archive.ts';
import { bundle, ROOT } from './bundle.ts';
import { writeExecutable } from './executable.ts';
import { fetchNode } from './foreign-node.ts';
import { krewManifest } from './krew.ts';
import { notices, NOTICES } from './notices.ts';
import { archiveName, binaryName, isThisMachine, nodeNames, PLUGIN, type Platform } from './plugin.ts';

const { values: flags } = parseArgs({
  options: {
    all: { type: 'boolean' },
    'manifest-only': { type: 'boolean' },
    optional: { type: 'string', multiple: true, default: [] },
    out: { type: 'string', default: path.join(ROOT, 'build', 'release') },
  },
});

function write(name: string, content: string | Uint8Array): void {
  mkdirSync(flags.out, { recursive: true });
  writeFileSync(path.join(flags.out, name), content);
  console.log(`Wrote ${path.join(flags.out, name)}`);
}

async function writeArchive(platform: Platform, noticeText: string): Promise<void> {
  const scratch = mkdtempSync(path.join(tmpdir(), 'unstick-package-'));
  try {
    const binary = path.join(scratch, binaryName(platform));
    const foreign = isThisMachine(platform)
      ? undefined
      : { ...nodeNames(platform), node: fetchNode(platform, scratch) };
    await writeExecutable(binary, foreign);
    const members = [
      { name: binaryName(platform), content: readFileSync(binary), mode: 0o755 },
      { name: 'LICENSE', content: readFileSync(path.join(ROOT, 'LICENSE')), mode: 0o644 },
      { name: NOTICES, content: Buffer.from(noticeText), mode: 0o644 },
    ];
    write(archiveName(platform), await archive(archiveName(platform), members));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const platforms = flags.all ? PLUGIN.platforms : PLUGIN.platforms.filter(isThisMachine);
if (platforms.length === 0) throw new Error(`plugin.yaml has no platform for ${process.platform}/${process.arch}`);
if (!flags['manifest-only']) {
  const noticeText = notices(await bundle());
  for (const platform of platforms) await writeArchive(platform, noticeText);
}
const missing = platforms.filter((platform) => !existsSync(path.join(flags.out, archiveName(platform))));
const required = missing.filter(({ os, arch }) => !flags.optional.includes(`${os}/${arch}`));
if (required.length > 0) throw new Error(`${flags.out} lacks ${required.map(archiveName).join(', ')}`);
for (const platform of missing) console.warn(`There is no ${archiveName(platform)}, so the manifest leaves it out.`);
const present = platforms.filter((platform) => !missing.includes(platform));
const downloads = present.map((platform) => {
  const bytes = readFileSync(path.join(flags.out, archiveName(platform)));
  return { platform, sha256: createHash('sha256').update(bytes).digest('hex') };
});
write('checksums.txt', downloads.map(({ platform, sha256 }) => `${sha256}  ${archiveName(platform)}\n`).join(''));
write(`${PLUGIN.name}.yaml`, krewManifest(downloads, process.env.UNSTICK_DOWNLOAD_BASE_URL));
