import { readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { homeWith, type Setup } from '../../harness/differential.ts';
import { SOURCES } from '../../harness/routes.ts';
import { stuckNamespace } from '../../harness/setup.ts';
import { useCluster } from '../../harness/suite.ts';
import { terminal } from '../../harness/tmux.ts';
import { User } from '../../harness/user.ts';
import { choiceCases, encodingCases } from './file-cases.ts';
import { routeCases } from './route-cases.ts';
import { answer, canSimulatePod, credentialCases, exec, pluginCases, podCases, printing } from './user-cases.ts';
import { compare, Fixture } from './fixture.ts';

const cluster = useCluster();
const fixture = new Fixture(cluster);
const { config, using, token } = fixture;
beforeAll(() => fixture.start());
afterAll(() => fixture.routes.stop());

describe('kubectl and the plugin connect by the same route as the same user, or both fail', () => {
  describe('choice of context, cluster and user', () => compare(fixture, choiceCases(fixture)));
  describe('kubeconfig encodings and syntax', () => compare(fixture, encodingCases(fixture)));
  describe('credentials', () => compare(fixture, credentialCases(fixture)));
  describe('credential plugins', () => compare(fixture, pluginCases(fixture)));
  describe('routes', () => compare(fixture, routeCases(fixture)));
  (canSimulatePod() ? describe : describe.skip)('in a pod', () => compare(fixture, podCases(fixture)));
});

describe('a credential plugin', () => {
  /** A plugin that records the KUBERNETES_EXEC_INFO of each run. It prints the answers in turn, and repeats the last. */
  function plugin(answers: string[], entry = {}, more: Setup = {}, clusterEntry = {}) {
    const login = `#!/bin/sh
echo "$KUBERNETES_EXEC_INFO" | grep . >> runs
sed -n "$(wc -l < runs){p;q};\\$p" answers`;
    const files = { runs: '', answers: `${answers.join('\n')}\n`, ...more.files };
    const setup = using(config(exec(entry), clusterEntry), { ...more, files, scripts: { 'bin/login': login } });
    const { home, kubectl } = homeWith(cluster, setup);
    const runs = () => readFileSync(path.join(home, 'runs'), 'utf8').split('\n').filter(Boolean);
    return { kubectl, runs };
  }

  test('runs once for the dozens of parallel requests of a scan', async () => {
    const { kubectl, runs } = plugin([answer(token('admin-7'))]);
    expect(await kubectl('unstick')).toMatchObject({ code: 0 });
    expect(new User(cluster, 'admin-7').requests().length).toBeGreaterThan(30);
    expect(runs()).toHaveLength(1);
  });

  test('gets the same KUBERNETES_EXEC_INFO as from kubectl', async () => {
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }];
    const entry = { extensions, 'tls-server-name': 'localhost', 'proxy-url': fixture.proxy('proxy') };
    const { kubectl, runs } = plugin([answer(token())], { provideClusterInfo: true }, {}, entry);
    await kubectl('get', '--raw', '/version');
    await kubectl('unstick', 'ns', 'none');
    const [theirs, ours] = runs().map((line) => JSON.parse(line));
    expect(ours).toEqual(theirs);
    expect(ours.spec.cluster.config).toEqual({ audience: 'x' });
  });

  test('runs once more after a 401', async () => {
    const { kubectl, runs } = plugin([answer({ token: 'revoked' }), answer(token())]);
    expect(await kubectl('unstick')).toMatchObject({ code: 0 });
    expect(runs()).toHaveLength(2);
  });

  test('runs again when its certificate has expired, and the new credential is used', async () => {
    const { cert, key } = fixture.trusted;
    const old = { clientCertificateData: cert, clientKeyData: key, expirationTimestamp: '2001-01-01T00:00:00Z' };
    const { kubectl, runs } = plugin([answer(old), answer(token('admin-8'))]);
    expect(await kubectl('unstick')).toMatchObject({ code: 0 });
    expect(runs()).toHaveLength(2);
    expect(new User(cluster, 'admin-8').requests().length).toBeGreaterThan(30);
  });

  test.each([
    ['DenyAll', '', 2],
    ['Allowlist', 'credentialPluginAllowlist: [{name: sh}]', 2],
    ['Allowlist', 'credentialPluginAllowlist: [{name: login}]', 0],
    ['AllowAll', '', 0],
  ])("obeys kuberc's %s %s", async (policy, list, code) => {
    const kuberc = `apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\ncredentialPluginPolicy: ${policy}\n${list}`;
    const { kubectl, runs } = plugin([answer(token())], {}, { files: { '.kube/kuberc': kuberc } });
    expect(await kubectl('unstick', 'ns', 'none')).toMatchObject({ code });
    expect(runs()).toHaveLength(code === 0 ? 1 : 0);
  });

  test('can prompt the user at a terminal', async () => {
    const script = printing(answer(token())).replace(
      'cat',
      'printf "One-time code: " >&2\nread code\n[ "$code" = 42 ] && cat',
    );
    const { variables } = homeWith(cluster, using(config(exec()), { scripts: { 'bin/login': script } }));
    const screen = await terminal(new User(cluster), 'kubectl unstick', { ...variables, KUBECONFIG: '' });
    try {
      await screen.shows(/One-time code:/);
      await screen.keys('42', 'Enter');
      expect(await screen.shows(/exit \d/)).toMatch(/Nothing is stuck[^]*exit 0/);
    } finally {
      await screen.close();
    }
  });
});

test('an expired OIDC token is renewed, and kubectl keeps the next refresh token', async () => {
  const fresh = (await cluster.kubectl('create', 'token', 'default')).trim();
  const provider = http.createServer((request, response) => {
    const tokens = { access_token: 'unused', id_token: fresh, refresh_token: 'second' };
    const reply = request.method === 'POST' ? tokens : { token_endpoint: `${issuer}/token` };
    response.setHeader('content-type', 'application/json').end(JSON.stringify(reply));
  });
  const issuer: string = `http://127.0.0.1:${await fixture.routes.listen(provider)}`;
  const expired = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.x`;
  const settings = { 'idp-issuer-url': issuer, 'client-id': 'c', 'id-token': expired, 'refresh-token': 'first' };
  const { home, kubectl } = homeWith(cluster, using(config({ 'auth-provider': { name: 'oidc', config: settings } })));
  expect((await kubectl('unstick', 'ns', 'a')).stderr).toContain('User "system:serviceaccount:default:default"');
  expect(readFileSync(path.join(home, '.kube/config'), 'utf8')).toContain('refresh-token: second');
});

// kubectl has this flag from 1.37, so there is no comparison with it.
test("--proxy-url overrides the kubeconfig's proxy, and a suggested command repeats it without the password", async () => {
  const elsewhere = { 'proxy-url': fixture.proxy('socks', 'socks5') };
  const setup = using(config(token('admin-9'), elsewhere), { env: { NO_PROXY: '*' } });
  await stuckNamespace(cluster, 'proxied');
  const words = ['scan', '-n', 'proxied', '--stuck-after=0s', '--proxy-url', fixture.proxy('proxy')];
  const { code, stdout } = await homeWith(cluster, setup).kubectl('unstick', ...words);
  await cluster.patch(['-n', 'proxied', 'configmap', 'held'], { metadata: { finalizers: [] } });
  const events = cluster.audit().filter(({ user }) => user.username === 'admin-9');
  expect([code, new Set(events.map(({ sourceIPs }) => sourceIPs.at(-1)))]).toEqual([1, new Set([SOURCES.proxy])]);
  expect(stdout).toContain(`--proxy-url ${fixture.url('proxy', '127.0.0.1', 'http')}`);
  expect(stdout).not.toMatch(/p(%40|@)ss/);
});

test('-v 6 logs each request, and no credential', async () => {
  const { kubectl } = homeWith(cluster, using(config(token(), { 'proxy-url': fixture.proxy('proxy') })));
  const { stderr } = await kubectl('unstick', 'ns', 'none', '-v', '6');
  expect(stderr).toContain(`GET ${cluster.server}/api/v1/namespaces/none 404`);
  expect(stderr).not.toMatch(new RegExp(`${token().token}|p(%40|@)ss`));
});

describe.each([['scan'], ['ns a'], ['ns --all --yes'], ['diff pvc a'], ['orphans']])('%s', (line) => {
  test.concurrent.each<[string, () => Setup, RegExp]>([
    ['no kubeconfig', () => ({}), /found no kubeconfig/],
    ['a bad context', () => using(config(), { flags: ['--context=prod'] }), /context "prod"/],
    ['no server', () => using(config(token(), { server: `https://${fixture.closed}` })), /cannot reach/],
    ['401', () => using(config({ token: 'wrong' })), /401 Unauthorized/],
    ['403', () => using(config(token('tenant'))), /forbidden/],
  ])('exits 2 with one line and a hint for %s', async (_title, setup, why) => {
    const { code, stdout, stderr } = await homeWith(cluster, setup()).kubectl('unstick', ...line.split(' '));
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(why) });
    expect(stderr).toMatch(/^error: .+\n.+\n$/);
  });
});
