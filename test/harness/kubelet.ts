import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { DEFAULT_VERSION, kubeletFolder, VERSION } from './binaries.ts';
import type { Cluster } from './cluster.ts';
import { must, onPath, until } from './processes.ts';

export const IMAGE = 'localhost/busybox:test';
export const NODE = 'worker-1';

/** Why the tests that need running pods cannot run here. In CI that is an error. */
export function whyNoKubelet(): string | undefined {
  if (VERSION !== DEFAULT_VERSION) return `the node is set up for Kubernetes ${DEFAULT_VERSION} only`;
  const missing = ['containerd', 'ctr', 'runc', 'busybox', 'ip', 'unshare', 'nsenter'].filter((name) => !onPath(name));
  const reason =
    process.platform !== 'linux' || process.getuid?.() !== 0
      ? 'they need Linux and root'
      : missing.length > 0 || !existsSync('/usr/lib/cni/bridge')
        ? "they need Debian's containerd, runc, containernetworking-plugins, busybox-static and iproute2"
        : undefined;
  if (reason && process.env.CI) throw new Error(`The kubelet tests may not be skipped in CI, and ${reason}.`);
  return reason;
}

/** A real node: kubelet, containerd and runc, with a small disk that is easy to fill. */
export class Kubelet {
  private readonly cluster: Cluster;
  private readonly root: string;
  private pid = 0;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.root = cluster.path('node');
  }

  async start(): Promise<this> {
    const { cluster, root } = this;
    if (cluster.enter.length === 0) throw new Error('a kubelet needs a cluster with a network namespace of its own');
    for (const folder of ['cni', 'disk', 'image/rootfs/bin', 'image/rootfs/lib64'])
      mkdirSync(path.join(root, folder), { recursive: true });
    await this.writeImage();
    this.writeConfiguration();
    for (const command of ['link add node0 type bridge', 'addr add 10.77.0.1/24 dev node0', 'link set node0 up'])
      await cluster.run(['ip', ...command.split(' ')]);
    // The shell is process 1 of its own namespaces: it collects orphans, and ending it ends every container.
    const boot = [
      process.execPath,
      path.join(import.meta.dirname, 'kubelet-boot.ts'),
      root,
      path.join(await kubeletFolder(), 'kubelet'),
      cluster.path('setup.kubeconfig'),
      NODE,
    ];
    this.pid = cluster.launch('node', [
      'unshare',
      '--mount',
      '--pid',
      '--fork',
      '--kill-child',
      '--mount-proc',
      'sh',
      '-c',
      '"$@" & wait',
      'sh',
      ...boot,
    ]).pid!;
    await until('the node is Ready', () =>
      cluster.kubectl('wait', '--for=condition=Ready', `node/${NODE}`, '--timeout=5s'),
    );
    return this;
  }

  /** The Node object stays, and turns NotReady. */
  async pullThePlug() {
    await this.cluster.halt('node');
  }

  fillDisk() {
    writeFileSync(this.ballast(), Buffer.alloc(220 * 2 ** 20));
  }

  freeDisk() {
    rmSync(this.ballast());
  }

  private ballast() {
    return `/proc/${this.pid}/root${this.root}/disk/ballast`;
  }

  private async writeImage() {
    const image = path.join(this.root, 'image');
    const rootfs = path.join(image, 'rootfs');
    copyFileSync(onPath('busybox')!, path.join(rootfs, 'bin/busybox'));
    // The loader lets a pod run the machine's kubectl.
    if (existsSync('/lib64/ld-linux-x86-64.so.2'))
      copyFileSync('/lib64/ld-linux-x86-64.so.2', path.join(rootfs, 'lib64/ld-linux-x86-64.so.2'));
    for (const tool of (await must(['busybox', '--list'])).split('\n'))
      if (tool && tool !== 'busybox') symlinkSync('busybox', path.join(rootfs, 'bin', tool));
    await must(['tar', '-C', rootfs, '-cf', path.join(image, 'layer.tar'), '.']);
    const layer = `sha256:${createHash('sha256')
      .update(readFileSync(path.join(image, 'layer.tar')))
      .digest('hex')}`;
    const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
    this.json('image/config.json', {
      architecture,
      os: 'linux',
      config: { Env: ['PATH=/bin'], Cmd: ['sleep', '86400'] },
      rootfs: { type: 'layers', diff_ids: [layer] },
    });
    this.json('image/manifest.json', [{ Config: 'config.json', RepoTags: [IMAGE], Layers: ['layer.tar'] }]);
    await must([
      'tar',
      '-C',
      image,
      '-cf',
      path.join(this.root, 'image.tar'),
      'config.json',
      'manifest.json',
      'layer.tar',
    ]);
  }

  private writeConfiguration() {
    const { root } = this;
    this.json('cni/10-test.conflist', {
      cniVersion: '0.4.0',
      name: 'test',
      plugins: [
        {
          type: 'bridge',
          bridge: 'pods0',
          isGateway: true,
          ipam: { type: 'host-local', subnet: '10.77.1.0/24', dataDir: `${root}/ipam` },
        },
      ],
    });
    writeFileSync(`${root}/runc`, '#!/bin/sh\nexec runc --rootless=true "$@"\n', { mode: 0o755 });
    const cri = 'plugins."io.containerd.grpc.v1.cri"';
    const containerd = [
      `version = 2\nroot = "${root}/containerd"`,
      `[${cri}]\nsandbox_image = "${IMAGE}"\nrestrict_oom_score_adj = true\ndisable_apparmor = true\ndisable_cgroup = true`,
      `[${cri}.containerd.runtimes.runc]\nruntime_type = "io.containerd.runc.v2"\noptions = {BinaryName = "${root}/runc"}`,
      `[${cri}.cni]\nbin_dir = "/usr/lib/cni"\nconf_dir = "${root}/cni"\n`,
    ];
    writeFileSync(`${root}/containerd.toml`, containerd.join('\n'));
    this.json('kubelet.json', {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupsPerQOS: false,
      enforceNodeAllocatable: [],
      failSwapOn: false,
      makeIPTablesUtilChains: false,
      resolvConf: '',
      clusterDNS: ['127.10.0.10'],
      healthzPort: 0,
      nodeStatusUpdateFrequency: '2s',
      evictionHard: { 'nodefs.available': '20%' },
      evictionPressureTransitionPeriod: '10s',
      containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
      authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
      authorization: { mode: 'AlwaysAllow' },
    });
  }

  private json(name: string, value: object) {
    writeFileSync(path.join(this.root, name), JSON.stringify(value));
  }
}
