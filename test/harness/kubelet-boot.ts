// Runs inside the node's private mount and PID namespaces.
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gateFlags } from './later-gates.ts';
import { must, until } from './processes.ts';

const [root, kubelet, kubeconfig, name] = process.argv.slice(2) as [string, string, string, string];

// The kubelet rewrites these kernel settings. Private copies keep the machine's own unchanged.
for (const setting of [
  'kernel/panic',
  'kernel/panic_on_oops',
  'vm/overcommit_memory',
  'vm/panic_on_oom',
  'kernel/keys/root_maxkeys',
  'kernel/keys/root_maxbytes',
]) {
  const copy = path.join(root, path.basename(setting));
  writeFileSync(copy, readFileSync(`/proc/sys/${setting}`));
  await must(['mount', '--bind', copy, `/proc/sys/${setting}`]);
}
// Containers stay in the caller's cgroups, and make none of their own.
for (const mount of (await must(['findmnt', '-n', '-l', '-o', 'TARGET', '-t', 'cgroup,cgroup2']))
  .split('\n')
  .filter(Boolean))
  await must(['mount', '-o', 'remount,bind,ro', mount]);
for (const folder of ['/run', '/var/log', '/var/lib']) await must(['mount', '-t', 'tmpfs', 'test', folder]);
await must(['mount', '-t', 'tmpfs', '-o', 'size=256m', 'disk', `${root}/disk`]);

spawn('containerd', ['--config', `${root}/containerd.toml`], { stdio: 'inherit' });
await until('containerd takes the image', () =>
  must(['ctr', '-n', 'k8s.io', 'images', 'import', `${root}/image.tar`]).then(() => true),
);
const flags = {
  config: `${root}/kubelet.json`,
  kubeconfig,
  'root-dir': `${root}/disk/kubelet`,
  'cert-dir': `${root}/pki`,
  'hostname-override': name,
  'node-ip': '10.77.0.1',
  ...gateFlags(),
};
spawn(
  kubelet,
  Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
  { stdio: 'inherit' },
);
