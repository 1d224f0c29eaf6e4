import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { krewManifest, manifestTemplate } from '../../scripts/krew.ts';
import { PLUGIN, VERSION } from '../../scripts/plugin.ts';
import { expectKrewManifest, pairOf } from '../harness/krew.ts';
import { ROOT } from '../harness/user.ts';

const read = (file: string) => readFileSync(`${ROOT}/${file}`, 'utf8');
const committed: any = load(read('krew-manifest.yaml'));

test('krew-manifest.yaml is what `npm run manifest` writes from plugin.yaml', () => {
  expect(read('krew-manifest.yaml')).toBe(manifestTemplate());
});

test("krew-manifest.yaml follows Krew's rules, and has placeholders for addresses and checksums", () => {
  expectKrewManifest(committed);
  for (const { uri, sha256 } of committed.spec.platforms)
    expect([new URL(uri).hostname, sha256]).toEqual(['not-published.invalid', '0'.repeat(64)]);
});

test('the base URL sets the address of every archive', () => {
  const downloads = PLUGIN.platforms.map((platform) => ({ platform, sha256: '1'.repeat(64) }));
  const manifest: any = load(krewManifest(downloads, 'https://files.example/unstick/'));
  expectKrewManifest(manifest);
  const names = [
    'linux_amd64.tar.gz',
    'linux_arm64.tar.gz',
    'darwin_amd64.tar.gz',
    'darwin_arm64.tar.gz',
    'windows_amd64.zip',
  ];
  expect(manifest.spec.platforms.map(({ uri }: any) => uri)).toEqual(
    names.map((name) => `https://files.example/unstick/${VERSION}/kubectl-unstick_${VERSION}_${name}`),
  );
});

test('the release workflow builds each platform, with the Node version that the tests use', () => {
  const { jobs }: any = load(read('.github/workflows/release.yaml'));
  expect(jobs.build.strategy.matrix.include.map(({ os, arch }: any) => `${os}/${arch}`)).toEqual(
    committed.spec.platforms.map(pairOf),
  );
  expect(jobs.build.steps.flatMap((step: any) => step.with?.['node-version'] ?? [])).toEqual([process.versions.node]);
});
