import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { crd, namespace, object } from '../harness/objects.ts';
import { Operator } from '../harness/operator.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, remove, storedUnder } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { BINARY, User } from '../harness/user.ts';

withKubelet('an overlay that installs an operator and its Buckets', (cluster) => {
  async function overlay(name: string, secondsPerCleanup = 3) {
    const operator = new Operator(cluster, name, name);
    const [base, prod] = ['base', 'prod'].map((folder) => cluster.path(`${name}/${folder}`));
    for (const folder of [base, prod]) mkdirSync(folder, { recursive: true });
    const all = [
      namespace(name),
      crd('Bucket', operator.group),
      ...operator.manifests(secondsPerCleanup),
      operator.bucket(name, 'logs'),
      operator.bucket(name, 'media'),
    ];
    writeFileSync(
      `${base}/all.yaml`,
      all
        .map((each) => `---\n${JSON.stringify(each, (key, value) => (key === 'finalizers' ? undefined : value))}\n`)
        .join(''),
    );
    writeFileSync(`${base}/kustomization.yaml`, 'resources: [all.yaml]\n');
    for (const level of [1, 2]) {
      writeFileSync(
        `${prod}/kustomization.yaml`,
        `namespace: ${name}\nnamePrefix: prod-\nresources: [../base]\nconfigMapGenerator: [{name: settings, literals: [level=${level}]}]\n`,
      );
      await until('the overlay applies', () => cluster.kubectl('apply', '-k', prod));
    }
    await Promise.all(['prod-logs', 'prod-media'].map((bucket) => operator.adopted(name, bucket)));
    return { operator, prod, user: new User(cluster) };
  }

  test.concurrent("Buckets go first and leak nothing; someone else's Secret keeps the namespace", async () => {
    const { operator, prod, user } = await overlay('shop');
    await cluster.create(object('v1', 'Secret', 'shop', 'payments-key'));
    expect((await user.run(`diff delete -k ${prod}`)).all).toMatch(
      /would have hung on bucket\/prod-logs.* destroyed secret\/payments-key/,
    );
    const { code, all } = await user.run(`delete -k ${prod} --yes`);
    expect([code, operator.resources(), user.writes().filter((write) => !write.startsWith('delete'))]).toEqual([
      0,
      [],
      [],
    ]);
    expect(all).toContain(
      existsSync(path.join(cluster.bin, 'kustomize')) ? 'with kustomize build' : 'with kubectl kustomize',
    );
    expect(all).toMatch(/Keeping namespace\/shop: .* secret\/payments-key/);
    expect(await storedUnder(cluster, 'shop')).toEqual([
      'configmap/kube-root-ca.crt',
      'secret/payments-key',
      'serviceaccount/default',
    ]);
  });

  test.concurrent('without that Secret the namespace goes too, with kubectl as the only kustomize', async () => {
    const { operator, prod, user } = await overlay('alone');
    mkdirSync(cluster.path('only-kubectl'));
    symlinkSync(path.join(cluster.bin, 'kubectl'), cluster.path('only-kubectl/kubectl'));
    const { code, all } = await user.run(`delete -k ${prod} --yes`, {
      env: { PATH: `${path.dirname(BINARY)}:${cluster.path('only-kubectl')}` },
    });
    expect([
      code,
      all.includes('with kubectl kustomize'),
      operator.resources(),
      await cluster.get('namespace', 'alone'),
    ]).toEqual([0, true, [], undefined]);
  });

  test.concurrent('the kubectl in KUBECTL_PATH builds a kustomization, if the PATH has none', async () => {
    const { prod, user } = await overlay('own-path');
    const env = { PATH: path.dirname(BINARY), KUBECTL_PATH: path.join(cluster.bin, 'kubectl') };
    const { all } = await user.run(`diff delete -k ${prod}`, { env });
    expect(all).toContain('with kubectl kustomize');
    expect(all).toContain('10 objects will be deleted');
  });

  test.concurrent("an operator that serves a neighbour's Bucket is kept, and goes on working", async () => {
    const { operator, prod, user } = await overlay('serving');
    await addNamespace(cluster, 'next-door', operator.bucket('next-door', 'theirs'));
    await operator.adopted('next-door', 'theirs');
    expect([(await user.run(`delete -k ${prod} --yes`)).code, operator.resources()]).toEqual([0, ['next-door.theirs']]);
    expect(new Set(user.writes().map((write) => write.split(' ')[1]))).toEqual(new Set(['buckets', 'configmaps']));
    await remove(cluster, '-n', 'next-door', operator.type, 'theirs');
    await until('it cleans up', () => operator.resources().length === 0);
  });

  test.concurrent(
    'a stopped operator is never removed under its Buckets, and --cleanup run lets it finish',
    async () => {
      const { operator, prod, user } = await overlay('asleep', 0);
      await cluster.kubectl('-n', 'asleep', 'scale', 'deployment', '--all', '--replicas=0');
      await until('its pod is gone', async () => !(await cluster.kubectl('-n', 'asleep', 'get', 'pods', '-o', 'name')));
      expect(await user.json(`delete -k ${prod} --yes`)).toMatchObject({
        code: 1,
        codes: expect.arrayContaining(['controller-stopped']),
        text: expect.stringContaining(`delete -k ${prod} --cleanup=run`),
      });
      expect(user.writes().sort()).toEqual(['delete buckets asleep/prod-logs', 'delete buckets asleep/prod-media']);
      expect([(await user.json(`delete -k ${prod} --yes --cleanup run`)).code, operator.resources()]).toEqual([0, []]);
    },
  );

  test.concurrent('a kubectl delete -k that hangs is rescued, and the leak is named', async () => {
    const { operator, prod, user } = await overlay('hung', 600);
    const hanging = cluster.kubectl('delete', '-k', prod, '--timeout=200s');
    await until(
      'the operator is gone',
      async () => !(await cluster.kubectl('-n', 'hung', 'get', 'pods,deployments', '-o', 'name')),
    );
    const { code, text } = await user.json(`delete -k ${prod} --yes`);
    expect([code, text.includes('may remain'), operator.resources().length]).toEqual([0, true, 2]);
    expect(
      user
        .writes()
        .filter((write) => write.includes('buckets '))
        .sort(),
    ).toEqual(['patch buckets hung/prod-logs', 'patch buckets hung/prod-media']);
    await hanging;
    expect(await cluster.get('namespace', 'hung')).toBeUndefined();
  });
});
