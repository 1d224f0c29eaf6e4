// When a CRD stops serving its version, any run that is listing all types at that moment gets a failed read. So these
// tests have a cluster of their own, and run one after another.
import { expect, test } from '@jest/globals';
import { crd, object } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addCrd, addNamespace, remove } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { bundle, User } from '../harness/user.ts';

const cluster = useCluster();

test('a Terminating CRD that serves no version gets the command that shows its instances again', async () => {
  await addCrd(cluster, 'Ghost', 'hidden.example');
  await addNamespace(cluster, 'hidden', object('hidden.example/v1', 'Ghost', 'hidden', 'g', ['hidden.example/hold']));
  await remove(cluster, 'crd', 'ghosts.hidden.example');
  await until('the instance is Terminating', async () =>
    Boolean((await cluster.get('ghost', 'g', '-n', 'hidden')).metadata.deletionTimestamp),
  );
  const serve = (value: boolean) => JSON.stringify([{ op: 'replace', path: '/spec/versions/0/served', value }]);
  await cluster.kubectl('patch', 'crd', 'ghosts.hidden.example', '--type=json', '-p', serve(false));
  await until('it is not served', async () => !(await cluster.kubectl('api-versions')).includes('hidden.example'));
  const user = new User(cluster);
  const { code, all } = await user.run('crd/ghosts.hidden.example --yes --force --stuck-after 0s');
  expect([code, user.writes(), all]).toEqual([1, [], expect.stringContaining(serve(true))]);
  await cluster.kubectl('patch', 'crd', 'ghosts.hidden.example', '--type=json', '-p', serve(true));
  await until('it is served', async () => (await cluster.kubectl('api-versions')).includes('hidden.example'));
  expect((await user.json('crd/ghosts.hidden.example --yes')).report.outcome).toBe('fixed');
});

test('instances of a CRD that serves no version are not taken for gone', async () => {
  const instance = object('hidden.example/v1', 'Relic', 'default', 'one');
  await addCrd(cluster, 'Relic', 'hidden.example');
  await cluster.create(instance);
  await cluster.patch(
    ['crd', 'relics.hidden.example'],
    [{ op: 'replace', path: '/spec/versions/0/served', value: false }],
  );
  await until(
    'it is not served',
    async () => !(await cluster.kubectl('get', '--raw', '/apis')).includes('hidden.example'),
  );
  const user = new User(cluster);
  expect(await user.run('delete -f - --yes', bundle(instance))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('serves no version'),
  });
  expect(await user.run('delete -f - --yes', bundle(crd('Relic', 'hidden.example')))).toMatchObject({
    code: 0,
    all: expect.stringContaining('instances that could not be listed'),
  });
  expect(user.writes()).toEqual([]);
});
