import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { download } from '../harness/binaries.ts';
import { testExceptOnWindows } from '../harness/platform.ts';
import { must } from '../harness/processes.ts';

const folder = mkdtempSync(path.join(tmpdir(), 'unstick-download-'));
const sum = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');
const arch = process.arch === 'x64' ? 'amd64' : process.arch;
const files: Record<string, string | Buffer> = {};
const server = createServer(({ url }, response) => response.writeHead(url! in files ? 200 : 404).end(files[url!]));
let from: any;

beforeAll(async () => {
  const name = `etcd-v3.5.21-linux-${arch}`;
  mkdirSync(path.join(folder, name));
  writeFileSync(path.join(folder, name, 'etcd'), '#!/bin/sh\necho etcd\n', { mode: 0o755 });
  await must(['tar', '-czf', 'etcd.tar.gz', name], { cwd: folder });
  const archive = readFileSync(path.join(folder, 'etcd.tar.gz'));
  const [base, script] = [`/k8s/v1.34.3/bin/linux/${arch}`, '#!/bin/sh\necho kubectl\n'];
  Object.assign(files, {
    [`/etcd/v3.5.21/${name}.tar.gz`]: archive,
    '/etcd/v3.5.21/SHA256SUMS': `${sum('x')}  other.zip\n${sum(archive)}  ${name}.tar.gz\n`,
    [`${base}/kubectl`]: script,
    [`${base}/kubectl.sha256`]: sum(script),
    [`${base}/kubelet`]: 'tampered',
    [`${base}/kubelet.sha256`]: sum(script),
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as any).port}`;
  from = { kubernetes: `${origin}/k8s`, etcd: `${origin}/etcd` };
});

afterAll(() => {
  server.close();
  rmSync(folder, { recursive: true });
});

testExceptOnWindows('official releases are downloaded, checked and made executable', async () => {
  await download(path.join(folder, 'bin'), ['etcd', 'kubectl'], '1.34.3', from, 'linux');
  expect([await must([`${folder}/bin/etcd`]), await must([`${folder}/bin/kubectl`])]).toEqual(['etcd\n', 'kubectl\n']);
});

test.each([
  ['kubelet', /published checksum/],
  ['kube-scheduler', /404/],
])('a failed download of %s leaves no file', async (program, why) => {
  await expect(download(path.join(folder, 'bin'), [program], '1.34.3', from, 'linux')).rejects.toThrow(why);
  expect(existsSync(path.join(folder, 'bin', program))).toBe(false);
});
