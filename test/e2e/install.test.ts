// These tests build the program again, so they run one after another. They need no cluster.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, describe, expect, jest, test } from '@jest/globals';
import { load } from 'js-yaml';
import { archive } from '../../scripts/archive.ts';
import { controlPlaneFolder, optionalTool } from '../harness/binaries.ts';
import { expectKrewManifest } from '../harness/krew.ts';
import { must } from '../harness/processes.ts';
import { ROOT } from '../harness/user.ts';

jest.setTimeout(600_000);

const scratch = mkdtempSync(path.join(tmpdir(), 'unstick-install-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, 'utf8'));

function folder(name: string) {
  mkdirSync(path.join(scratch, name), { recursive: true });
  return path.join(scratch, name);
}

/** Removes what `npm test` added to the environment, so that the user's own npm and Node are used. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(local_|global_)?prefix$/.test(name)),
  ),
  PATH: process.env
    .PATH!.split(path.delimiter)
    .filter((each) => !each.includes('node_modules'))
    .join(path.delimiter),
};

/** Runs kubectl outside the checkout, with only the folder `bin` on its PATH. */
async function kubectl(bin: string, ...words: string[]) {
  const program = path.join(await controlPlaneFolder(), 'kubectl');
  return must([program, ...words], { cwd: scratch, env: { PATH: bin, HOME: scratch } });
}

async function expectWorking(bin: string) {
  expect(await kubectl(bin, 'unstick', 'version')).toContain(`kubectl-unstick v${version} (`);
  expect(await kubectl(bin, 'unstick', 'history')).toContain('No run has written');
}

async function commitAll(cwd: string) {
  const git = (...args: string[]) =>
    must(['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd,
      env: { PATH: env.PATH },
    });
  await git('init');
  await git('add', '.');
  await git('commit', '--allow-empty', '--message', 'All');
}

const name = `kubectl-unstick_v${version}_${process.platform}_${process.arch.replace('x64', 'amd64')}.tar.gz`;
const out = folder('release');

test("npm run package needs no network, and its archive follows Krew's rules", async () => {
  const offline = { ...env, npm_config_offline: 'true', npm_config_cache: folder('empty-cache') };
  await must(['npm', 'run', 'package', '--', '--out', out], { cwd: ROOT, env: offline });
  expect(readdirSync(out).sort()).toEqual(['checksums.txt', name, 'unstick.yaml']);

  const manifest: any = load(readFileSync(`${out}/unstick.yaml`, 'utf8'));
  const sha256 = createHash('sha256')
    .update(readFileSync(`${out}/${name}`))
    .digest('hex');
  expectKrewManifest(manifest);
  expect(manifest).toMatchObject({
    metadata: { name: 'unstick' },
    spec: { version: `v${version}`, platforms: [{ sha256, uri: expect.stringContaining(`/${name}`) }] },
  });
  expect(readFileSync(`${out}/checksums.txt`, 'utf8')).toBe(`${sha256}  ${name}\n`);

  // Krew refuses links, absolute names and `..`. It takes file modes from the archive, and requires a licence.
  const listing = (await must(['tar', '-tvzf', `${out}/${name}`])).trim().split('\n');
  expect(listing.map((line) => line.replace(/ .* /, ' '))).toEqual([
    '-rwxr-xr-x kubectl-unstick',
    '-rw-r--r-- LICENSE',
    '-rw-r--r-- THIRD_PARTY_NOTICES.txt',
  ]);
  const store = folder('krew/store');
  await must(['tar', '-xzf', `${out}/${name}`, '-C', store]);
  const notices = readFileSync(`${store}/THIRD_PARTY_NOTICES.txt`, 'utf8');
  for (const part of ['Node.js v', 'yargs ', 'js-yaml ', '@kubernetes/client-node '])
    expect(notices).toContain(`=\n${part}`);
  expect(notices).toContain('OpenSSL');
  symlinkSync(path.join(store, manifest.spec.platforms[0].bin), `${folder('krew/bin')}/kubectl-unstick`);
  await expectWorking(folder('krew/bin'));
});

const krewFolder = optionalTool('kubectl-krew');

(krewFolder ? describe : describe.skip)('real Krew (needs Krew or micromamba)', () => {
  /** Uses an empty local repository as Krew's default index, so that Krew needs no network. */
  async function krewAt(root: string) {
    const PATH = [await krewFolder!(), env.PATH].join(path.delimiter);
    const program = path.join(await controlPlaneFolder(), 'kubectl');
    const emptyIndex = folder(`${root}-index`);
    writeFileSync(`${folder(`${root}-index/plugins`)}/.keep`, '');
    await commitAll(emptyIndex);
    const settings = { KREW_ROOT: folder(root), KREW_NO_UPGRADE_CHECK: '1', KREW_DEFAULT_INDEX_URI: emptyIndex };
    const krew = (...words: string[]) =>
      must([program, 'krew', ...words], { env: { PATH, HOME: scratch, ...settings } });
    await krew('update');
    return { krew, bin: path.join(settings.KREW_ROOT, 'bin') };
  }

  test('installs and uninstalls the archive as the README says, and refuses the manifest with placeholders', async () => {
    const { krew, bin } = await krewAt('by-manifest');
    const install = (manifest: string) => krew('install', `--manifest=${manifest}`, `--archive=${out}/${name}`);
    await expect(install(`${ROOT}/krew-manifest.yaml`)).rejects.toThrow('checksum does not match');
    await install(`${out}/unstick.yaml`);
    await expectWorking(bin);
    await krew('uninstall', 'unstick');
    expect(readdirSync(bin)).toEqual([]);
  });

  test("downloads the archive through the project's own index, as the release guide says", async () => {
    const server = createServer(({ url }, response) =>
      url === `/download/v${version}/${name}`
        ? response.end(readFileSync(`${out}/${name}`))
        : response.writeHead(404).end(),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    try {
      const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}/download`;
      await must(['npm', 'run', 'package', '--', '--manifest-only', '--out', out], {
        cwd: ROOT,
        env: { ...env, UNSTICK_DOWNLOAD_BASE_URL: base },
      });
      cpSync(`${out}/unstick.yaml`, `${folder('own-index/plugins')}/unstick.yaml`);
      await commitAll(folder('own-index'));
      const { krew, bin } = await krewAt('by-index');
      await krew('index', 'add', 'kubectl-unstick', folder('own-index'));
      await krew('install', 'kubectl-unstick/unstick');
      await expectWorking(bin);
    } finally {
      server.close();
    }
  });
});

test('the Windows archive is a zip file that keeps the file modes', async () => {
  const file = path.join(scratch, 'a.zip');
  writeFileSync(file, await archive(file, [{ name: 'a.exe', content: Buffer.from('MZ'), mode: 0o755 }]));
  expect(await must(['unzip', '-Z', file])).toMatch(/\n-rwxr-xr-x .* a\.exe\n/);
  expect(await must(['unzip', '-p', file, 'a.exe'])).toBe('MZ');
});

async function expectNpmInstalls(name: string, ...args: string[]) {
  const prefix = folder(name);
  const quiet = ['--prefer-offline', '--no-audit', '--no-fund'];
  await must(['npm', 'install', '--global', '--prefix', prefix, ...quiet, ...args], { cwd: scratch, env });
  await expectWorking(`${prefix}/bin`);
  expect(await kubectl(`${prefix}/bin`, '__complete', 'unstick', 'hist')).toBe('history\n:4\n');
}

test('npm installs a packed tarball', async () => {
  await must(['npm', 'pack', '--pack-destination', scratch], { cwd: ROOT, env });
  await expectNpmInstalls('from-tarball', path.join(scratch, `kubectl-unstick-${version}.tgz`));
});

test('npm installs a git URL', async () => {
  const cwd = folder('repository');
  const files = await must(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const file of files.split('\0').filter((each) => each && existsSync(path.join(ROOT, each))))
    cpSync(path.join(ROOT, file), path.join(cwd, file));
  await commitAll(cwd);
  await expectNpmInstalls('from-git', `git+file://${cwd}`);
});
