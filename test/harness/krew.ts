import { expect } from '@jest/globals';

/** The pairs that Krew's index checks selectors against. */
const PAIRS = [
  ...['386', 'amd64', 'arm64'].flatMap((arch) => [`windows/${arch}`, `darwin/${arch}`]),
  ...['386', 'amd64', 'arm', 'arm64', 'ppc64le'].map((arch) => `linux/${arch}`),
];

export const pairOf = ({ selector: { matchLabels } }: any): string => `${matchLabels.os}/${matchLabels.arch}`;

/** What Krew checks whenever it loads a manifest, and what validate-krew-manifest adds short of installing. */
export function expectKrewManifest(manifest: any) {
  const line = expect.stringMatching(/^[^\r\n]{1,50}$/);
  const words = expect.stringMatching(/\w/);
  // Krew passes over unknown fields, so the whole shape is compared.
  expect({ ...manifest, spec: { ...manifest.spec, homepage: undefined } }).toEqual({
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name: expect.stringMatching(/^(?!(con|prn|aux|nul|com\d|lpt\d)$)[\w-]+$/i) },
    spec: {
      version: expect.stringMatching(/^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[\w.-]+)?(\+[\w.-]+)?$/),
      shortDescription: line,
      description: words,
      caveats: words,
      platforms: expect.arrayContaining([expect.anything()]),
    },
  });
  const pairs = manifest.spec.platforms.map(pairOf);
  expect(pairs).toEqual([...new Set(pairs)]);
  expect(PAIRS).toEqual(expect.arrayContaining(pairs));
  for (const platform of manifest.spec.platforms) {
    expect(platform).toEqual({
      selector: { matchLabels: { os: words, arch: words } },
      uri: expect.stringMatching(/^https:\/\/\S+\.(tar\.gz|zip)$/),
      sha256: expect.stringMatching(/^[0-9a-f]{64}$/),
      bin: pairOf(platform).startsWith('windows') ? 'kubectl-unstick.exe' : 'kubectl-unstick',
    });
  }
}
