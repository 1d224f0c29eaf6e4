import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import {
  apiService,
  binding,
  boundClaim,
  configMap,
  deployment,
  object,
  policy,
  service,
  webhook,
} from '../harness/objects.ts';
import { Operator } from '../harness/operator.ts';
import { start, until } from '../harness/processes.ts';
import { addNamespace, remove, untilRefused } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { ROOT, User } from '../harness/user.ts';

withKubelet('delete ns', (cluster) => {
  async function withBuckets(name: string) {
    const operator = await new Operator(cluster, name, name).install(2);
    await cluster.create(operator.bucket(name, 'logs'));
    await operator.adopted(name, 'logs');
    return operator;
  }

  test.concurrent('a reader sees what would hang, and the saved plan leaks nothing', async () => {
    const operator = await withBuckets('shop');
    await cluster.create(...boundClaim('shop', 'data', 'Delete'), object('v1', 'Secret', 'shop', 'key'));
    await until('the claim is bound', async () => (await cluster.get('pv', 'shop-data')).spec.claimRef?.uid);
    await cluster.kubectl('apply', '-f', path.join(ROOT, 'docs/rbac/reader.yaml'));
    await cluster.create(binding('reads', 'unstick-reader', 'reader'));
    const [reader, user, file] = [new User(cluster), new User(cluster), cluster.path('shop.json')];
    const { all } = await reader.run('diff delete ns shop --as reader');
    expect(all).toMatch(
      /destroys the data of persistentvolume\/shop-data.*would hang: bucket\/logs waits .*deployment\/shop-operator/,
    );
    writeFileSync(file, (await reader.json('diff delete ns shop --as reader --keep-volumes --stuck-after 30s')).stdout);
    expect([
      (await user.run(`apply ${file} --yes`)).code,
      operator.resources(),
      await cluster.get('namespace', 'shop'),
    ]).toEqual([0, [], undefined]);
    expect([user.writes().slice(0, 3), user.writes().at(-1)]).toEqual([
      ['patch persistentvolumes shop-data', 'delete buckets shop/logs', 'delete deployments shop/shop-operator'],
      'delete namespaces shop',
    ]);
  });

  test.concurrent(
    'an operator that serves a neighbour stays with its namespace, unless --include-foreign',
    async () => {
      const operator = await withBuckets('shared');
      await operator.serve('neighbour');
      const user = new User(cluster);
      expect([
        await user.json('delete ns shared --yes --stuck-after 30s'),
        user.writes(),
        operator.resources(),
      ]).toMatchObject([
        { code: 1, codes: ['target-kept', 'teardown'] },
        ['delete buckets shared/logs'],
        ['neighbour.logs'],
      ]);
      expect(await user.run('delete ns shared --yes --include-foreign')).toMatchObject({
        code: 0,
        all: expect.stringContaining('no controller is left for bucket/logs in neighbour'),
      });
    },
  );

  test.concurrent('the commands of undo bring the namespace and its content back', async () => {
    await addNamespace(cluster, 'again', configMap('again', 'settings'), deployment('again', 'web', 0));
    await addNamespace(cluster, 'fixed', configMap('fixed', 'held', ['example.com/hold']));
    await remove(cluster, 'namespace', 'fixed');
    for (const [command, ...restored] of [
      ['delete ns again', 'again', 'settings'],
      ['ns fixed', 'fixed', 'held'],
    ]) {
      const user = new User(cluster);
      expect((await user.json(`${command} --yes`)).code).toBe(0);
      const variables = Object.entries(user.env).map((each) => each.join('='));
      const script = (await user.run('undo')).stdout.match(/^ +kubectl .*/gm)!.join(' &&\n');
      const { code, stderr } = await start([...cluster.enter, 'env', ...variables, '/bin/sh', '-c', script]).finished;
      expect([code, stderr]).toEqual([0, '']);
      expect(await cluster.get('-n', restored[0], 'configmap', restored[1])).toMatchObject({ data: { a: 'b' } });
    }
  });

  test.concurrent('a namespace that a policy protects is not emptied', async () => {
    await addNamespace(cluster, 'guarded', configMap('guarded', 'precious'));
    await cluster.create(...policy('guarded', 'guarded', 'namespaces', 'false'));
    await untilRefused(cluster, 'delete', 'namespace', 'guarded');
    const user = new User(cluster);
    expect([await user.json('delete ns guarded --yes'), user.writes()]).toMatchObject([
      { code: 1, codes: ['admission-denied'] },
      [],
    ]);
  });

  test('webhooks and APIServices go before their backend', async () => {
    await addNamespace(cluster, 'add-on', deployment('add-on', 'api'), service('add-on', 'api'));
    await cluster.create(
      webhook('add-on', { service: { namespace: 'add-on', name: 'api' } }, 'configmaps', ['nowhere']),
      apiService('add-on.example', 'add-on', 'api'),
    );
    const user = new User(cluster);
    const { code, all } = await user.run('delete ns add-on --yes');
    const { report } = await user.json('history');
    expect([code, user.writes().slice(0, 2).sort(), all]).toEqual([
      0,
      ['delete apiservices v1beta1.add-on.example', 'delete validatingwebhookconfigurations add-on'],
      expect.stringContaining('Its backend runs in the namespace'),
    ]);
    expect(report.runs[0].entries.map(({ copies }: any) => JSON.parse(readFileSync(copies[0], 'utf8')).kind)).toContain(
      'Service',
    );
  });
});
