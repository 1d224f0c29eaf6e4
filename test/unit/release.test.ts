// Runs the release workflow's own command for the manifest, on archives that the test makes.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { load } from 'js-yaml';
import { archiveName, PLUGIN } from '../../scripts/plugin.ts';
import { expectKrewManifest, pairOf } from '../harness/krew.ts';
import { start, type Finished } from '../harness/processes.ts';
import { ROOT } from '../harness/user.ts';
import { folderOf } from './dump-world.ts';

const { jobs }: any = load(readFileSync(path.join(ROOT, '.github/workflows/release.yaml'), 'utf8'));
const ALL = PLUGIN.platforms.map(({ os, arch }) => `${os}/${arch}`);
const OPTIONAL: string[] = jobs.build.strategy.matrix.include
  .filter(({ optional }: any) => optional)
  .map(({ os, arch }: any) => `${os}/${arch}`);

async function publishWithout(missing: string[]): Promise<Finished & { out: string }> {
  const built = PLUGIN.platforms.filter(({ os, arch }) => !missing.includes(`${os}/${arch}`));
  const out = folderOf(Object.fromEntries(built.map((platform) => [archiveName(platform), platform.os])));
  const { run } = jobs.publish.steps.find((step: any) => step.run?.startsWith('node scripts/package.ts'));
  const command = [process.execPath, ...run.split(' ').slice(1), '--out', out];
  return { out, ...(await start(command, { cwd: ROOT }).finished) };
}

test('only the build for Intel Macs is optional', () => expect(OPTIONAL).toEqual(['darwin/amd64']));

test.each([[[]], [OPTIONAL]])('without %j, the manifest and the checksums name all other archives', async (missing) => {
  const { code, out } = await publishWithout(missing);
  const read = (name: string): string => readFileSync(path.join(out, name), 'utf8');
  const manifest: any = load(read('unstick.yaml'));
  expectKrewManifest(manifest);
  expect([code, manifest.spec.platforms.map(pairOf)]).toEqual([0, ALL.filter((pair) => !missing.includes(pair))]);
  expect(read('checksums.txt').match(/kubectl-\S+/g)).toEqual(
    manifest.spec.platforms.map(({ uri }: any) => path.posix.basename(uri)),
  );
});

test.each(ALL.filter((pair) => !OPTIONAL.includes(pair)))('without %s, there is no manifest', async (pair) => {
  const { code, stderr, out } = await publishWithout([pair]);
  expect([code, existsSync(path.join(out, 'unstick.yaml'))]).toEqual([1, false]);
  expect(stderr).toMatch(new RegExp(`lacks \\S+_${pair.replace('/', '_')}`));
});
