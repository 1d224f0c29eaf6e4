import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { COMMANDS } from '../../src/cli/commands/index.ts';
import { MINOR } from '../harness/binaries.ts';
import { clusterRole, configMap, HOLD, pod, SECRET_VALUE } from '../harness/objects.ts';
import { reservePort } from '../harness/ports.ts';
import { must } from '../harness/processes.ts';
import { addNamespace, stuckRookCeph, remove, stuckNamespace } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { BINARY, User } from '../harness/user.ts';

const cluster = useCluster();
let user: User;

beforeAll(async () => {
  user = new User(cluster);
  const content = [
    configMap('shop', 'held', [HOLD]),
    configMap('shop', 'healthy', [HOLD]),
    pod('shop', 'pending'),
    pod('shop', 'done'),
  ];
  await Promise.all([
    stuckRookCeph(cluster),
    stuckNamespace(cluster, 'lost'),
    addNamespace(cluster, 'shop', ...content),
  ]);
  await cluster.patch(['pod', 'done', '-n', 'shop', '--subresource=status'], { status: { phase: 'Succeeded' } });
  await cluster.raw('replace', '/api/v1/namespaces/lost/finalize', {
    ...(await cluster.get('namespace', 'lost')),
    spec: {},
  });
  const roles = ['held', 'held-$(id)'].map((name) => ({
    ...clusterRole(name, [''], ['pods']),
    metadata: { name, finalizers: [HOLD] },
  }));
  await cluster.create(...roles);
  await remove(cluster, 'clusterrole', 'held', 'held-$(id)');
  await remove(cluster, 'configmap', 'held', '-n', 'shop');
});

// kubectl can complete a plugin's arguments since 1.26.
(MINOR >= 26 ? describe : describe.skip)('completion', () => {
  beforeAll(async () => {
    mkdirSync(cluster.path('shim'));
    cluster.write('shim/kubectl_complete-unstick', (await user.run('completion')).stdout, 0o700);
  });

  /** Returns kubectl's completions for the line. A space at the end of the line starts a new word. */
  async function offered(line: string, env = {}, shim = cluster.path('shim')) {
    const PATH = [user.env.PATH, shim].join(path.delimiter);
    const command = [path.join(cluster.bin, 'kubectl'), '__complete', 'unstick', ...line.split(' ')];
    return (await must(command, { env: { ...user.env, PATH, ...env } })).trim().split('\n').join(' ');
  }

  test.concurrent.each([
    ['orp', 'orphans :4'],
    ['diff hist', ':4'],
    ['cephc', 'cephclusters.ceph.rook.io :4'],
    ['pv', 'pvc pv :4'],
    ['ns ', 'rook-ceph :4'],
    ['diff --context sandbox namespace r', 'rook-ceph :4'],
    ['ns rook-ceph ', ':4'],
    ['ns --yes ', 'rook-ceph :4'],
    ['ns --fi', '--finalize :4'],
    ['scan --fi', ':4'],
    ['scan --prox', '--proxy-url :4'],
    ['ns --cleanup ', 'run skip :4'],
    ['--context ', 'sandbox :4'],
    ['--context=s', 'sandbox :4'],
    ['scan -n sh', 'shop :4'],
    ['scan -o j', 'json :4'],
    ['cm -n shop ', 'held :4'],
    ['-n shop cm/h', 'cm/held :4'],
    ['-n shop cm/held configm', 'configmaps/ :6'],
    ['cm ', 'kube-root-ca.crt :4'],
    ['-n shop cm/hea', 'cm/healthy :4'],
    ['deploy/web --fix re', 'resume recreate rebind remove :4'],
    ['scan --only n', 'network nodes :4'],
    ['clusterrole ', 'held :4'],
    ['orphans ', 'lost :4'],
    ['apply ', ':0'],
    ['delete -f ', ':0'],
    ['--kubeconfig ', ':0'],
    ['completion z', 'zsh :4'],
    ['ns --context nowhere ', ':4'],
    ['ns --yes=perhaps ', ':4'],
  ])('%j gives %s', async (line, expected) => expect(await offered(line)).toBe(expected));

  test('every command is offered, and nothing is written', async () => {
    const names = COMMANDS.map(({ name }) => name).filter((name) => name !== '$0');
    expect((await offered('')).split(' ')).toEqual([...names, 'diff', 'options', 'help', ':4']);
    expect(user.writes()).toEqual([]);
  });

  test('commands are completed without a cluster, also through a symlink to the binary', async () => {
    const unreachable = cluster.config(user.name, `https://127.0.0.1:${await reservePort()}`);
    mkdirSync(cluster.path('link'));
    symlinkSync(BINARY, cluster.path('link/kubectl_complete-unstick'));
    const KUBECONFIG = cluster.write('unreachable', JSON.stringify(unreachable));
    expect(await offered('hist', { KUBECONFIG }, cluster.path('link'))).toBe('history :4');
  });

  test("bash's script completes at a real terminal", async () => {
    const profile = cluster.write('bashrc', `${(await user.run('completion bash')).stdout}PS1='ready> '`);
    const screen = await terminal(user, `/bin/bash --rcfile ${profile}`);
    try {
      await screen.shows(/ready>/);
      await screen.keys('kubectl-unstick ns --context=sa', 'Tab', 'ro', 'Tab');
      expect(await screen.shows(/rook-ceph/)).toContain('kubectl-unstick ns --context=sandbox rook-ceph');
    } finally {
      await screen.close();
    }
  });
});

describe('KUBECTL_EXTERNAL_DIFF', () => {
  const diff = (KUBECTL_EXTERNAL_DIFF: string, more = '') =>
    user.run(`diff ns rook-ceph --stuck-after=0s ${more}`, { env: { KUBECTL_EXTERNAL_DIFF } });

  test('prints its diff after the requests, in place of the built-in diff', async () => {
    const { code, stdout } = await diff('/usr/bin/diff -u -N');
    expect(code).toBe(1);
    expect(stdout).toMatch(/^PATCH [^]*^--- \S+\/LIVE\/\d_ceph\.rook\.io\.v1\.CephCluster\.rook-ceph\.rook-ceph\s/m);
    expect(stdout).toContain('-  - cephcluster.ceph.rook.io');
    expect(stdout).not.toContain('--- live/');
  });

  test('gets two temporary folders without secret values, and then its own arguments without shell expansion', async () => {
    const spy = cluster.write('spy', `#!/bin/sh\necho "$@" >&2\n/bin/cat "$1"/* "$2"/*`, 0o700);
    const { stdout, stderr } = await diff(`${spy} --a=b $HOME`);
    const [live, , ...rest] = stderr.trim().split(' ');
    expect([rest, existsSync(live!)]).toEqual([['--a=b', '$HOME'], false]);
    expect(stdout).toContain('mon-secret:');
    for (const hidden of [SECRET_VALUE, Buffer.from(SECRET_VALUE).toString('base64'), 'managedFields'])
      expect(stdout).not.toContain(hidden);
  });

  test.each(['/nonexistent', '/usr/bin/diff --nonsense'])('%s fails the command', async (program) => {
    expect(await diff(program)).toMatchObject({ code: 2, stderr: expect.stringContaining('error: the diff program') });
  });

  test('does not run with -o json', async () => {
    const { code, stdout } = await diff('/nonexistent', '-o json');
    expect([code, JSON.parse(stdout).outcome]).toEqual([1, 'stuck']);
  });
});
