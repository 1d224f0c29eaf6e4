import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { MINOR } from '../harness/binaries.ts';
import {
  account,
  binding,
  clusterRole,
  configMap,
  deployment,
  object,
  policy,
  SECRET_VALUE,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, remove } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

withKubelet('a controller that runs and does not finish', (cluster) => {
  /** A ready controller that only runs this script, and one Terminating object that waits for it. */
  async function waitingFor(name: string, held: any, script = 'sleep 3600', workload = `${name}-operator`) {
    const role = clusterRole(name, ['*'], ['*']);
    const made = deployment(name, workload, 1, { serviceAccountName: 'controller' }, { command: ['sh', '-c', script] });
    await addNamespace(
      cluster,
      name,
      account(name, 'controller'),
      role,
      binding(name, name, `${name}:controller`),
      made,
    );
    await cluster.kubectl('-n', name, 'wait', '--for=condition=Available', 'deployment', '--all', '--timeout=120s');
    await cluster.createAs('manager', held);
    await remove(cluster, '-n', name, held.kind, 'one');
    return `${held.kind} one -n ${name}`;
  }

  test.concurrent('its log is quoted and masked, and is in a report only with --logs', async () => {
    await addCrd(cluster, 'Ledger', 'books.example');
    const line = (name: string, error: string) =>
      `echo 'level=error msg=failed namespace=books name=${name} err="${error}"'`;
    const script = `while sleep 1; do ${line('one', `drop db://admin:${SECRET_VALUE}@db: busy`)}; ${line('two', 'unrelated')}; done`;
    const target = await waitingFor(
      'books',
      object('books.example/v1', 'Ledger', 'books', 'one', ['books.example/drop']),
      script,
    );
    const user = new User(cluster);
    await until(
      'the error has lasted',
      async () => (await user.json(`diff ${target}`)).report.causes[0].status === 'blocked',
    );
    const shown = await user.run(`${target} --yes`);
    expect([shown.code, shown.all]).toEqual([1, expect.stringContaining('drop db://admin:***@db: busy')]);
    expect(shown.all).not.toMatch(new RegExp(`${SECRET_VALUE}|unrelated`));
    expect((await user.json(`diff ${target}`)).text).not.toContain('busy');
    expect((await user.json(`diff ${target} --logs`)).report.causes[0].logs).toEqual([
      expect.stringContaining('***@db: busy'),
    ]);
    expect(user.writes()).toEqual([]);

    const quiet = new User(cluster);
    expect((await quiet.json(`diff ${target} --logs=false`)).codes).toEqual(['controller-working']);
    expect(quiet.requests().filter(({ objectRef }) => objectRef?.subresource === 'log')).toEqual([]);
  });

  (MINOR >= 30 ? test.concurrent : test.skip).each([
    ['closed', 'false', 'controller-failing'],
    ['reserved', "request.userInfo.username.endsWith(':controller')", 'controller-working'],
  ])("a policy's denial is checked as the controller's account: %s", async (name, expression, code) => {
    const target = await waitingFor(name, configMap(name, 'one', [`${name}.example/hold`]));
    await cluster.create(...policy(name, name, 'configmaps', expression));
    const annotate = () => cluster.kubectl('annotate', ...target.split(' '), 'a=b', '--dry-run=server');
    await until('the policy applies', () =>
      annotate().then(
        () => false,
        () => true,
      ),
    );
    const user = new User(cluster);
    const { codes, text } = await user.json(`diff ${target}`);
    expect([codes, text.includes('protected'), user.writes()]).toEqual([[code], code === 'controller-failing', []]);
    const impersonated = (who: User) =>
      who.requests().filter(({ impersonatedUser }) => impersonatedUser?.username.endsWith(':controller'));
    expect(impersonated(user).map(({ requestURI }) => requestURI)).toEqual([expect.stringContaining('dryRun=All')]);

    const limited = new User(cluster);
    await limited.json(`diff ${target} --as someone --as-group system:masters`);
    expect(impersonated(limited)).toEqual([]);
  });

  test.concurrent("a team's catalogue names it, from a flag or from the config folder", async () => {
    const target = await waitingFor('team', configMap('team', 'one', ['store.example/hold']), undefined, 'vold');
    const entries =
      'formatVersion: 1\r\ncontrollers:\r\n- name: vold\r\n  workloads: [vold]\r\n  finalizers: [{match: [store.example/*]}]\r\n';
    const user = new User(cluster);
    const file = cluster.path('ours.yaml');
    writeFileSync(file, `\uFEFF${entries}`, 'utf16le');
    expect((await user.json(`diff ${target}`)).codes).toEqual(['controller-gone']);
    expect(await user.json(`diff ${target} --catalogue ${file}`)).toMatchObject({
      codes: ['controller-working'],
      text: expect.stringContaining(`--force --catalogue ${file}`),
    });

    const folder = path.join(user.env.HOME!, '.config', 'kubectl-unstick');
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, 'team.yaml'), entries);
    expect((await user.json(`diff ${target}`)).codes).toEqual(['controller-working']);
    writeFileSync(path.join(folder, 'team.yaml'), entries.replace('workloads', 'workload'));
    expect(await user.run(`${target} --yes --stuck-after 0s`)).toMatchObject({
      code: 2,
      all: expect.stringContaining('team.yaml is not valid: line 4: controllers[0].workload is not a known field'),
    });
    expect(user.writes()).toEqual([]);
  });
});
