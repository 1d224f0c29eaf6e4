// Where client-node differs from kubectl, and src/kube/ therefore has its own code. The connection tests show what
// kubectl does in each case. If a test here fails after an upgrade, client-node may now be able to replace that code.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';

const folder = mkdtempSync(path.join(tmpdir(), 'unstick-client-node-'));
afterAll(() => rmSync(folder, { recursive: true }));

const configText = (user: object = {}) =>
  JSON.stringify({
    'current-context': 'one',
    clusters: [{ name: 'one', cluster: { server: 'https://cluster.test' } }],
    users: [{ name: 'one', user }],
    contexts: [{ name: 'one', context: { cluster: 'one', user: 'one' } }],
  });

function write(name: string, content: string | Buffer) {
  writeFileSync(path.join(folder, name), content);
  return path.join(folder, name);
}

function load(content: string | Buffer) {
  const config = new KubeConfig();
  config.loadFromFile(write('config', content));
  return config;
}

async function headersOf(config: KubeConfig) {
  const options = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers;
}

test('it refuses two files that define the same name, where kubectl uses the first', () => {
  expect(() => load(configText()).mergeConfig(load(configText()))).toThrow(/Duplicate/);
});

test('it refuses a kubeconfig in UTF-16', () => {
  expect(() => load(Buffer.from(`\ufeff${configText()}`, 'utf16le'))).toThrow();
});

test('it prefers token to tokenFile, where kubectl prefers tokenFile', async () => {
  const config = load(configText({ token: 'inline', tokenFile: write('token', 'file') }));
  expect(await headersOf(config)).toEqual({ Authorization: 'Bearer inline' });
});

test('it does not impersonate the groups or the UID', async () => {
  const config = load(configText({ as: 'dev', 'as-uid': '7', 'as-groups': ['a'] }));
  expect(await headersOf(config)).toEqual({ 'Impersonate-User': 'dev' });
});

test('it runs a credential plugin once for each parallel request, and without KUBERNETES_EXEC_INFO', async () => {
  const runs = write('runs', '');
  const script = `fs.appendFileSync(process.argv[1], 'info=' + (process.env.KUBERNETES_EXEC_INFO ?? '') + '\\n');
    console.log('{"status":{"token":"a"}}');`;
  const config = load(configText({ exec: { command: process.execPath, args: ['--eval', script, runs] } }));
  await Promise.all([headersOf(config), headersOf(config)]);
  expect(readFileSync(runs, 'utf8')).toBe('info=\ninfo=\n');
});
