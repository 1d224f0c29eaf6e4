import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import {
  account,
  binding,
  clusterRole,
  configMap,
  crd,
  deployment,
  HOLD,
  object,
  pod,
  webhook,
} from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, deleteNamespace, remove, stuckNamespace, untilRefused } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';

// A test here exempts a namespace from a webhook, and every other run on that cluster then warns about it.
const cluster = useCluster();

async function planFor(name: string, finalizers = [HOLD]) {
  await addNamespace(cluster, name, configMap(name, 'held', finalizers), configMap(name, 'bystander', [HOLD]));
  await remove(cluster, '-n', name, 'configmap', 'held');
  const user = new User(cluster);
  const { report } = await user.json(`diff configmap held -n ${name}`);
  const apply = (plan: object | string | Buffer) =>
    user.run(
      `apply ${cluster.write(`${name}.json`, typeof plan === 'string' || Buffer.isBuffer(plan) ? plan : JSON.stringify(plan))} --yes`,
    );
  const refuses = async (plan: object | string, why: RegExp) => {
    expect(await apply(plan)).toMatchObject({ code: 2, stderr: expect.stringMatching(why) });
    expect(user.writes()).toEqual([]);
  };
  return { user, report, apply, refuses };
}

describe('apply', () => {
  test.concurrent(
    'sends the saved requests, shows what they do and not what the file says, and is harmless twice',
    async () => {
      const { user, report, apply } = await planFor('plain');
      report.steps[0].summary = 'Water the plants';
      const windows = Buffer.from(`\ufeff${JSON.stringify(report, null, 2).replaceAll('\n', '\r\n')}`, 'utf16le');
      const { code, all } = await apply(windows);
      expect([code, all.includes('plants'), all.includes(`Remove ${HOLD} from configmap/held`)]).toEqual([
        0,
        false,
        true,
      ]);
      expect(user.requests().findLast(({ verb }) => verb === 'patch').requestObject).toEqual(
        report.steps[0].request.body,
      );
      expect([(await apply(report)).code, user.writes()]).toEqual([0, ['patch configmaps plain/held']]);
    },
  );

  test.concurrent('is harmless twice when the type has gone with its objects', async () => {
    await addCrd(cluster, 'Relic', 'gone.example');
    await addNamespace(cluster, 'relics', object('gone.example/v1', 'Relic', 'relics', 'one'));
    const user = new User(cluster);
    const items = [crd('Relic', 'gone.example'), object('gone.example/v1', 'Relic', 'relics', 'one')];
    const manifests = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    const input = (await user.json('diff delete -f -', { input: manifests })).stdout;
    for (const outcome of ['fixed', 'clear'])
      expect((await user.json('apply - --yes', { input })).report.outcome).toBe(outcome);
    expect(user.writes()).toHaveLength(2);
  });

  test.concurrent(
    'does not report success when the plan is finished and the scan could not read everything',
    async () => {
      await addNamespace(cluster, 'half-seen', binding('half-seen', 'view', 'half-seen', 'half-seen'));
      const user = new User(cluster);
      const { stdout: input } = await user.run('diff -n half-seen -o json');
      expect(await user.run('apply - --yes --as half-seen', { input })).toMatchObject({
        code: 1,
        all: expect.stringContaining('Could not check: namespace/half-seen.'),
      });
    },
  );

  test.concurrent('never goes beyond the plan', async () => {
    await stuckNamespace(cluster, 'beyond', configMap('beyond', 'one', [HOLD]), configMap('beyond', 'two', [HOLD]));
    const user = new User(cluster);
    const { report } = await user.json('diff ns beyond');
    const input = JSON.stringify({ ...report, steps: report.steps.filter(({ target }: any) => target.name !== 'two') });
    expect([(await user.run('apply - --yes', { input })).code, user.writes()]).toEqual([
      1,
      ['patch configmaps beyond/one'],
    ]);
  });

  test.concurrent('applies a temporary change from YAML, and refuses one without its revert', async () => {
    await addNamespace(
      cluster,
      'bypassed',
      configMap('bypassed', 'held', [HOLD]),
      webhook('bypassed', { service: { namespace: 'nowhere', name: 'x' } }, 'configmaps', ['bypassed']),
    );
    await untilRefused(cluster, '-n', 'bypassed', 'label', 'configmap', 'held', 'a=b');
    await deleteNamespace(cluster, 'bypassed');
    const user = new User(cluster);
    const { report } = await user.json('diff ns bypassed');
    expect(
      await user.run('apply - --yes', { input: JSON.stringify({ ...report, steps: report.steps.slice(0, -1) }) }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('and its revert') });
    const { stdout: input } = await user.run('diff ns bypassed --stuck-after 0s -o yaml');
    expect([(await user.run('apply - --yes --dry-run', { input })).code, user.writes()]).toEqual([1, []]);
    expect((await user.run('apply - --yes', { input })).code).toBe(0);
    expect(JSON.stringify(await cluster.get('validatingwebhookconfiguration', 'bypassed'))).not.toContain(
      'unstick.bypass',
    );
  });

  async function setReady(node: string, status: string, message = '') {
    const conditions = [{ type: 'Ready', status, message, lastHeartbeatTime: new Date().toISOString() }];
    await cluster.kubectl(
      'patch',
      'node',
      node,
      '--subresource=status',
      '-p',
      JSON.stringify({ status: { conditions } }),
    );
  }

  async function forcedDeleteOn(name: string, message: string) {
    await cluster.create(object('v1', 'Node', undefined, name));
    await setReady(name, 'False', message);
    await addNamespace(cluster, name, pod(name, 'db', { nodeName: name }));
    await remove(cluster, '-n', name, 'pod', 'db', '--grace-period=1');
    const user = new User(cluster);
    let input = '';
    await until('a forced delete is planned', async () => {
      const { requests, stdout } = await user.json(`diff pod db -n ${name} --force`);
      input = stdout;
      return requests.length > 0;
    });
    return { user, input };
  }

  test.concurrent.each([
    ['returned', 'Kubelet stopped posting node status.'],
    ['runtime-returned', 'PLEG is not healthy'],
    ['network-returned', 'NetworkPluginNotReady'],
  ])('refuses a forced delete when the node %s is Ready again', async (name, message) => {
    const { user, input } = await forcedDeleteOn(name, message);
    await setReady(name, 'True');
    expect([await user.run('apply - --yes', { input }), user.writes()]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('has come back') },
      [],
    ]);
  });

  test.concurrent('accepts a plan from v0.1.0, which called every node that is not Ready lost', async () => {
    const { user, input } = await forcedDeleteOn('unhealthy', 'PLEG is not healthy');
    expect(input).toContain('node-runtime-unhealthy');
    const { code } = await user.run('apply - --yes', { input: input.replace('node-runtime-unhealthy', 'node-lost') });
    expect([code, user.writes()]).toEqual([0, ['delete pods unhealthy/db']]);
  });

  test.concurrent('refuses when the target was replaced, although no request is for it', async () => {
    await stuckNamespace(cluster, 'reborn', configMap('reborn', 'held', [HOLD]));
    const user = new User(cluster);
    const { report, text } = await user.json('diff ns reborn');
    const input = text.replaceAll(report.steps.at(-1).target.uid, 'an-earlier-namespace');
    expect([await user.run('apply - --yes', { input }), user.writes()]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('namespace/reborn has been re-created') },
      [],
    ]);
  });

  test.concurrent('refuses a plan for another cluster, and a damaged or edited one', async () => {
    const { report, refuses } = await planFor('damaged');
    const text = JSON.stringify(report);
    const other = await cluster.get('-n', 'damaged', 'configmap', 'bystander');
    await refuses({ ...report, cluster: { ...report.cluster, id: 'another' } }, /another cluster/);
    await refuses({ ...report, cluster: { ...report.cluster, server: 'https://127.0.0.1:1' } }, /another cluster/);
    await refuses(text.slice(0, -20), /is damaged/);
    await refuses('', /is empty/);
    await refuses({ ...report, formatVersion: 2 }, /newer release/);
    await refuses({ ...report, steps: 'none' }, /damaged: steps/);
    await refuses(
      text.replace('{"op":"remove","path":"/metadata/finalizers/0"}', '{"op":"remove","path":"/data"}'),
      /edited/,
    );
    await refuses(text.replace('"risk":"lossy"', '"risk":"safe"'), /edited/);
    await refuses(text.replace('configmaps/held', 'configmaps/bystander'), /damaged/);
    await refuses(
      text.replaceAll('held', 'bystander').replaceAll(report.steps[0].target.uid, other.metadata.uid),
      /edited/,
    );
  });

  test.concurrent('refuses when the object was replaced', async () => {
    const { report, refuses } = await planFor('swapped');
    await cluster.patch(['-n', 'swapped', 'configmap', 'held'], { metadata: { finalizers: null } });
    await cluster.create(configMap('swapped', 'held', [HOLD]));
    await refuses(report, /has been re-created/);
  });

  test.concurrent('refuses when its finalizers have moved', async () => {
    const { report, refuses } = await planFor('moved', ['tigera.io/cni-protector', HOLD]);
    await cluster.patch(['-n', 'moved', 'configmap', 'held'], { metadata: { finalizers: [HOLD] } });
    await refuses(report, /has changed/);
  });

  test.concurrent('refuses when a controller has come back', async () => {
    const { report, refuses } = await planFor('back', ['phoenix.example/cleanup']);
    await cluster.create(
      account('back', 'op'),
      clusterRole('phoenix', [''], ['configmaps']),
      binding('phoenix', 'phoenix', 'back:op'),
      deployment('back', 'phoenix-operator', 1, { serviceAccountName: 'op' }),
    );
    await refuses(report, /controller may have come back/);
  });

  test.concurrent('refuses a forced plan too when a controller has come back', async () => {
    const { user, refuses } = await planFor('forced', ['tigera.io/cni-protector']);
    const { report } = await user.json('diff configmap held -n forced --force --cleanup skip');
    await cluster.create(
      deployment('forced', 'tigera-operator', 0, {}, { env: [{ name: 'WATCH_NAMESPACE', value: 'forced' }] }),
    );
    await refuses(report, /controller may have come back/);
  });

  test.concurrent('refuses a --finalize that would now orphan more objects than it listed', async () => {
    await stuckNamespace(cluster, 'strand', configMap('strand', 'held', ['networking.gke.io/neg-finalizer']));
    const user = new User(cluster);
    const { report } = await user.json('diff ns strand --finalize');
    report.steps[0].strands = [];
    expect([(await user.run('apply - --yes', { input: JSON.stringify(report) })).code, user.writes()]).toEqual([2, []]);
  });

  test.concurrent('carries out the sample of format 1', async () => {
    const { user, report, apply } = await planFor('sample');
    const sample = readFileSync(`${ROOT}/test/formats/plan-v1.json`, 'utf8');
    const recorded = JSON.parse(sample);
    const here = {
      ...JSON.parse(sample.replaceAll(recorded.steps[0].target.uid, report.steps[0].target.uid)),
      cluster: report.cluster,
    };
    expect([(await apply(here)).code, user.writes()]).toEqual([0, ['patch configmaps sample/held']]);
  });
});
