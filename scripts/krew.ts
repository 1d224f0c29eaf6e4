import { dump } from 'js-yaml';
import { archiveName, binaryName, PLUGIN, VERSION, type Platform } from './plugin.ts';

/** Krew requires an address. This one is a safe placeholder, because no name under .invalid can ever exist. */
const NO_ADDRESS = 'https://not-published.invalid';
const NO_CHECKSUM = '0'.repeat(64);

export interface Download {
  readonly platform: Platform;
  readonly sha256: string;
}

/** An archive's address is BASE/VERSION/NAME. */
export function krewManifest(downloads: readonly Download[], baseUrl: string | undefined): string {
  const { name, homepage, shortDescription, description, caveats } = PLUGIN;
  const platforms = downloads.map(({ platform, sha256 }) => ({
    selector: { matchLabels: { ...platform } },
    uri: `${(baseUrl || NO_ADDRESS).replace(/\/+$/, '')}/${VERSION}/${archiveName(platform)}`,
    sha256,
    bin: binaryName(platform),
  }));
  const spec = { version: VERSION, ...(homepage && { homepage }), shortDescription, description, caveats, platforms };
  const manifest = {
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name },
    spec,
  };
  const note = baseUrl ? '' : '# Not published: each uri is a placeholder, so install with --archive.\n';
  return note + dump(manifest, { lineWidth: -1 });
}

/** The content of krew-manifest.yaml. It has no real checksums, because each build has different ones. */
export function manifestTemplate(): string {
  const downloads = PLUGIN.platforms.map((platform) => ({ platform, sha256: NO_CHECKSUM }));
  return [
    '# Generated from plugin.yaml by `npm run manifest`. Do not edit.',
    '# Each sha256 is a placeholder. `npm run package` writes the manifest that',
    '# can be installed, with real checksums, to build/release/unstick.yaml.',
    krewManifest(downloads, undefined),
  ].join('\n');
}
