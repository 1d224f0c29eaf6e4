import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { beforeAll, expect, test } from '@jest/globals';
import { configMap, HOLD } from '../harness/objects.ts';
import { schemaProblems } from '../harness/report-schema.ts';
import { addNamespace, stuckNamespace } from '../harness/setup.ts';
import { useFaultProxies, useSharedCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useSharedCluster();
const behindProxy = useFaultProxies(cluster);

beforeAll(async () => {
  await addNamespace(cluster, 'fleet-well');
  await stuckNamespace(cluster, 'fleet-stuck', configMap('fleet-stuck', 'held', [HOLD]));
});

/** A user whose kubeconfig has these contexts. */
function withContexts(contexts: Record<string, { server?: string; namespace?: string; exec?: string }>) {
  const user = new User(cluster);
  const all = Object.entries(contexts);
  const credential = JSON.stringify({
    apiVersion: 'client.authentication.k8s.io/v1beta1',
    kind: 'ExecCredential',
    status: { token: cluster.token(user.name) },
  });
  const config = {
    clusters: all.map(([name, { server }]) => ({ ...cluster.config(user.name, server).clusters[0], name })),
    users: all.map(([name, { exec }]) => ({
      name,
      user: exec
        ? {
            exec: {
              apiVersion: 'client.authentication.k8s.io/v1beta1',
              command: '/bin/sh',
              args: ['-c', `${exec}; echo '${credential}'`],
            },
          }
        : { token: cluster.token(user.name) },
    })),
    contexts: all.map(([name, { namespace }]) => ({ name, context: { cluster: name, user: name, namespace } })),
  };
  cluster.write(`${user.name}.kubeconfig`, JSON.stringify(config));
  return user;
}

async function reportsOf(user: User, line: string) {
  const { code, stdout } = await user.run(`${line} --stuck-after=0s -o json`);
  const { formatVersion, reports } = JSON.parse(stdout);
  expect([formatVersion, reports.flatMap(schemaProblems)]).toEqual([1, []]);
  return { code, reports, outcomes: reports.map(({ cluster, outcome }: any) => `${cluster.context} ${outcome}`) };
}

test.concurrent('each context has a report and a last line, and its commands name it', async () => {
  const user = withContexts({ eu: { namespace: 'fleet-well' }, us: { namespace: 'fleet-stuck' } });
  expect(await reportsOf(user, 'diff cm held --contexts us,eu')).toMatchObject({
    code: 1,
    outcomes: ['us stuck', 'eu clear'],
  });
  expect(await reportsOf(user, 'diff pods --all-contexts')).toMatchObject({
    code: 0,
    outcomes: ['eu clear', 'us clear'],
  });
  const { stdout } = await user.run('-n fleet-stuck --only deletions --all-contexts --stuck-after=0s');
  expect(stdout).toMatch(
    /ns fleet-stuck --context eu.*ns fleet-stuck --context us.*\neu +1 cause .*\nus +1 cause [^\n]*\n$/s,
  );
  expect(user.writes()).toEqual([]);
});

test.concurrent('a cluster that fails or hangs costs only its own line', async () => {
  const { url } = await behindProxy(({ path }) => (path.includes('limit=') ? 'hang' : undefined));
  const user = withContexts({
    hangs: { server: url },
    refuses: { server: 'https://127.0.0.1:1' },
    'no-login': { exec: 'exit 3' },
    works: {},
  });
  const { code, reports, outcomes } = await reportsOf(
    user,
    'diff ns fleet-stuck --contexts hangs,refuses,no-login,typo,works --timeout=20s',
  );
  expect([code, outcomes.at(-1), reports.at(-1).causes[0].code]).toEqual([2, 'works stuck', 'controller-gone']);
  expect(reports.slice(0, -1).map(({ outcome, error }: any) => `${outcome}: ${error}`)).toEqual([
    'unknown: no result within 20s',
    expect.stringMatching(/^unknown: cannot reach/),
    expect.stringMatching(/^unknown: the credential plugin .* exit code 3/),
    'unknown: context "typo" is not in the kubeconfig',
  ]);
});

test.concurrent('credential plugins run one at a time, and one that hangs does not fail the others', async () => {
  const log = cluster.write('logins', '');
  const exec = `echo start >> ${log}; /bin/sleep 0.3; echo end >> ${log}`;
  const user = withContexts({ a: { exec: 'exec /bin/sleep 600' }, b: { exec }, c: { exec }, d: { exec } });
  const { outcomes } = await reportsOf(user, 'diff ns fleet-well --all-contexts --timeout=15s');
  expect([outcomes, readFileSync(log, 'utf8')]).toEqual([
    ['a unknown', 'b clear', 'c clear', 'd clear'],
    'start\nend\n'.repeat(3),
  ]);
});

test.concurrent.each([
  ['ns fleet-stuck --yes --all-contexts', 'cannot be used with a fix'],
  ['pods -A --contexts a', 'kubectl unstick diff pods -A --contexts a'],
  ['diff deploy/web --fix rollback --contexts a', 'cannot be used with a fix'],
  ['undo --all-contexts', 'cannot be used with undo'],
  ['dump a.json.gz --all-contexts', 'cannot be used with dump'],
  ['--all-contexts --token abc', '--token is for one cluster'],
  ['--all-contexts --from a.yaml', 'cannot be used with --all-contexts'],
])('%s is refused before any request', async (line, message) => {
  const user = withContexts({ a: {} });
  expect([await user.run(line), user.requests()]).toEqual([
    expect.objectContaining({ code: 2, stderr: expect.stringContaining(message) }),
    [],
  ]);
});

test.concurrent('history says who ran what, and for which cause, without the token', async () => {
  await stuckNamespace(cluster, 'fleet-fixed', configMap('fleet-fixed', 'held', [HOLD]));
  const user = new User(cluster);
  const token = cluster.token(user.name);
  const { report } = await user.json(`ns fleet-fixed --yes --timeout 2m --token ${token}`);
  const line = `ns fleet-fixed --yes --timeout 2m --token '***' --stuck-after=0s -o json`;
  const [past] = (await user.json('history')).report.runs;
  expect(past).toMatchObject({
    user: userInfo().username,
    kubeUser: user.name,
    commandLine: `kubectl unstick ${line}`,
  });
  expect(past.entries.find(({ change }: any) => change.op === 'remove-finalizer').cause).toBe('controller-gone');
  expect((await user.run('history')).stdout).toMatch(
    new RegExp(`${userInfo().username} .* controller-gone\\S* +${RegExp.escape(line)}`),
  );
  const { all } = await user.run(`history ${report.run}`);
  expect(all).toContain(`with the kubeconfig user ${user.name}. Cause controller-gone: ${report.causes[0].summary}`);
  expect(readFileSync(`${user.env.XDG_STATE_HOME}/kubectl-unstick/${report.run}/journal.jsonl`, 'utf8')).not.toContain(
    token,
  );
});
