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
import { addCrd, addNamespace, deleteNamespace, remove, stuckNamespace, untilRefused } from '../harness/scenes.ts';
import { useCluster } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';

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

  test.concurrent('carries out a detour, from YAML, and refuses one without its way back', async () => {
    await addNamespace(
      cluster,
      'detour',
      configMap('detour', 'held', [HOLD]),
      webhook('detour', { service: { namespace: 'nowhere', name: 'x' } }, 'configmaps', ['detour']),
    );
    await untilRefused(cluster, '-n', 'detour', 'label', 'configmap', 'held', 'a=b');
    await deleteNamespace(cluster, 'detour');
    const user = new User(cluster);
    const { report } = await user.json('diff ns detour');
    expect(
      await user.run('apply - --yes', { input: JSON.stringify({ ...report, steps: report.steps.slice(0, -1) }) }),
    ).toMatchObject({ code: 2, stderr: expect.stringContaining('way back') });
    const { stdout: input } = await user.run('diff ns detour --stuck-after 0s -o yaml');
    expect([(await user.run('apply - --yes --dry-run', { input })).code, user.writes()]).toEqual([1, []]);
    expect((await user.run('apply - --yes', { input })).code).toBe(0);
    expect(JSON.stringify(await cluster.get('validatingwebhookconfiguration', 'detour'))).not.toContain(
      'unstick.bypass',
    );
  });

  test.concurrent('refuses a forced delete when the node has come back', async () => {
    await cluster.create(object('v1', 'Node', undefined, 'returned'));
    await addNamespace(cluster, 'returned', pod('returned', 'db', { nodeName: 'returned' }));
    await remove(cluster, '-n', 'returned', 'pod', 'db', '--grace-period=1');
    const user = new User(cluster);
    let input = '';
    await until('a forced delete is planned', async () => {
      const { requests, stdout } = await user.json('diff pod db -n returned --force');
      input = stdout;
      return requests.length > 0;
    });
    const conditions = [{ type: 'Ready', status: 'True', lastHeartbeatTime: new Date().toISOString() }];
    await cluster.kubectl(
      'patch',
      'node',
      'returned',
      '--subresource=status',
      '-p',
      JSON.stringify({ status: { conditions } }),
    );
    expect([await user.run('apply - --yes', { input }), user.writes()]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('has come back') },
      [],
    ]);
  });

  test.concurrent('refuses when the target was replaced, although no request is for it', async () => {
    await stuckNamespace(cluster, 'reborn', configMap('reborn', 'held', [HOLD]));
    const user = new User(cluster);
    const { report, text } = await user.json('diff ns reborn');
    const input = text.replaceAll(report.steps.at(-1).target.uid, 'an-earlier-namespace');
    expect([await user.run('apply - --yes', { input }), user.writes()]).toMatchObject([
      { code: 2, stderr: expect.stringContaining('namespace/reborn has been replaced') },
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
    const { report, refuses } = await planFor('replaced');
    await cluster.patch(['-n', 'replaced', 'configmap', 'held'], { metadata: { finalizers: null } });
    await cluster.create(configMap('replaced', 'held', [HOLD]));
    await refuses(report, /has been replaced/);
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

  test.concurrent('refuses a --finalize that would now strand more than it listed', async () => {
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
