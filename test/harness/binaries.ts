import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { must, onPath } from './processes.ts';

export const DEFAULT_VERSION = '1.34.3';
export const VERSION = process.env.UNSTICK_TEST_K8S_VERSION || DEFAULT_VERSION;
export const MINOR = Number(VERSION.split('.')[1]);
const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'];

const ETCD_VERSION = 'v3.5.21';
const OFFICIAL = { kubernetes: 'https://dl.k8s.io/release', etcd: 'https://github.com/etcd-io/etcd/releases/download' };

const cacheFolder = (name: string) =>
  path.join(process.env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'kubectl-unstick-tests', name);

export const controlPlaneFolder = () =>
  obtain(VERSION, CONTROL_PLANE, [`kubernetes-server=${VERSION}`, `kubernetes-client=${VERSION}`, 'etcd', 'kustomize']);

export const kubeletFolder = () => obtain(`${VERSION}-node`, ['kubelet'], [`kubernetes-node=${VERSION}`]);

export const HELM_VERSIONS = ['3.15.1', '4.2.0'];

/** The path of that release of Helm, from conda-forge. */
export async function helmProgram(version: string): Promise<string> {
  const program = path.join(cacheFolder(`helm-${version}`), 'bin', 'helm');
  if (!existsSync(program) && !(await fromCondaForge(`helm-${version}`, [`kubernetes-helm=${version}`])))
    throw new Error('The Helm tests need micromamba, mamba or conda, to install Helm.');
  return program;
}

/** The folder named in the environment, else conda-forge's builds, else the projects' own releases. */
async function obtain(name: string, programs: string[], packages: string[]): Promise<string> {
  const lacking = (folder: string) => programs.filter((program) => !existsSync(path.join(folder, program)));
  const given = process.env.UNSTICK_TEST_BIN;
  if (given) {
    if (lacking(given).length > 0) throw new Error(`UNSTICK_TEST_BIN (${given}) lacks ${lacking(given).join(', ')}`);
    return path.resolve(given);
  }
  const folder = path.join(cacheFolder(name), 'bin');
  if (lacking(folder).length === 0) return folder;
  console.error(`Installing ${programs.join(', ')} ${VERSION} into ${folder}, once.`);
  if (!(await fromCondaForge(name, packages))) await download(folder, programs, VERSION, OFFICIAL);
  return folder;
}

const findConda = () => ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);

/** For a program that only some tests need: a function that gives its folder, unless there is no way to get it. */
export function optionalTool(program: string, packages = [program]): (() => Promise<string>) | undefined {
  const own = path.join(cacheFolder(program), 'bin');
  const found = existsSync(path.join(own, program)) ? path.join(own, program) : onPath(program);
  if (found) return async () => path.dirname(found);
  return findConda() ? () => fromCondaForge(program, packages).then(() => own) : undefined;
}

async function fromCondaForge(name: string, packages: string[]): Promise<boolean> {
  const conda = findConda();
  if (!conda) return false;
  rmSync(cacheFolder(name), { recursive: true, force: true });
  await must([
    conda,
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    cacheFolder(name),
    '--override-channels',
    '--channel',
    'conda-forge',
    ...packages,
  ]);
  return true;
}

export async function download(
  folder: string,
  programs: string[],
  version: string,
  from: typeof OFFICIAL,
  platform: string = process.platform,
): Promise<void> {
  if (platform !== 'linux')
    throw new Error(
      'Kubernetes publishes its servers for Linux only. Install micromamba, or name a folder with them in UNSTICK_TEST_BIN.',
    );
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  mkdirSync(folder, { recursive: true });
  for (const program of programs) {
    const partial = path.join(folder, `${program}.partial`);
    if (program === 'etcd') {
      const name = `etcd-${ETCD_VERSION}-linux-${arch}`;
      const sums = (await fetched(`${from.etcd}/${ETCD_VERSION}/SHA256SUMS`)).toString().split('\n');
      writeFileSync(
        partial,
        await checked(
          `${from.etcd}/${ETCD_VERSION}/${name}.tar.gz`,
          sums.find((line) => line.endsWith(`${name}.tar.gz`)) ?? '',
        ),
      );
      await must(['tar', '-xzf', partial, '-C', folder, '--strip-components=1', `${name}/etcd`]);
      rmSync(partial);
    } else {
      const url = `${from.kubernetes}/v${version}/bin/linux/${arch}/${program}`;
      writeFileSync(partial, await checked(url, (await fetched(`${url}.sha256`)).toString()), { mode: 0o755 });
      renameSync(partial, path.join(folder, program));
    }
  }
}

async function fetched(url: string): Promise<Buffer> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

async function checked(url: string, published: string): Promise<Buffer> {
  const bytes = await fetched(url);
  if (createHash('sha256').update(bytes).digest('hex') !== published.trim().split(/\s/)[0])
    throw new Error(`${url} does not match its published checksum`);
  return bytes;
}
