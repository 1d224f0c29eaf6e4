import { expect, test } from '@jest/globals';
import { bulk, range } from '../bench/bulk.ts';
import { configMap, HOLD, mounting, object, pod } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, stuckNamespace } from '../harness/setup.ts';
import { useCluster, useFaultProxies } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const through = useFaultProxies(cluster);

test('ns --all needs no more requests than a diff of the cluster, and plans the same', async () => {
  await Promise.all(range(20).map((index) => stuckNamespace(cluster, `many-${index}`)));
  const [first, second] = [new User(cluster), new User(cluster)];
  const [whole, all] = [await first.json('diff'), await second.json('diff ns --all')];
  expect([all.requests.length, all.requests]).toEqual([20, whole.requests]);
  expect(second.requests().length).toBeLessThanOrEqual(first.requests().length);
  expect((await second.json('ns --all --yes')).report.outcome).toBe('fixed');
});

test('many named namespaces are listed one by one, so a proxy that filters lists cannot hide their content', async () => {
  const names = range(17).map((index) => `filtered-${index}`);
  await Promise.all(names.map((name) => stuckNamespace(cluster, name, object('v1', 'Secret', name, 'held', [HOLD]))));
  const { user } = await through(({ path }) => {
    if (path.startsWith('/api/v1/secrets?')) return { status: 200, body: '{"kind":"List","metadata":{},"items":[]}' };
    const body = JSON.stringify({ kind: 'Status', code: 403, message: 'secrets is forbidden' });
    return path.includes('/secrets?') ? { status: 403, body } : undefined;
  });
  const { code, report } = await user.json(`ns ${names.join(' ')} --finalize --yes`);
  expect([code, report.unseen.length, user.writes()]).toEqual([1, 17, []]);
});

test('a long list of causes is cut, and the suggested command and JSON have all of them', async () => {
  await addNamespace(cluster, 'long', ...range(60).map((index) => pod('long', `p${index}`, mounting(`c${index}`))));
  const user = new User(cluster);
  await until('every pod has a cause', async () => (await user.json('pods -n long')).codes.length === 60);
  const causesIn = (text: string) => text.match(/^\S.*does not exist/gm)?.length ?? 0;
  const cut = await user.run('pods -n long --stuck-after=0s --yes');
  const [, left, command] = /(\d+) more causes are left out[^]*kubectl unstick (.*)/.exec(cut.stdout)!;
  expect([cut.code, causesIn(cut.stdout) + Number(left), command]).toEqual([
    1,
    60,
    'pods -n long --stuck-after=0s --full',
  ]);
  expect(cut.stdout.split('\n').length).toBeLessThanOrEqual(300);
  const full = await user.run(command);
  expect([full.code, causesIn(full.stdout), full.all.includes('left out')]).toEqual([1, 60, false]);
});

test('a terminal shows the progress of a long list, and a pipe does not', async () => {
  await addNamespace(cluster, 'paged');
  const url = '/api/v1/namespaces/paged/configmaps';
  await bulk(
    cluster,
    range(1100).map((index) => ['POST', url, configMap('paged', `c${index}`)]),
  );
  const released = Promise.withResolvers<void>();
  const { user } = await through(({ path }) => (path.includes('continue=') ? released.promise : undefined));
  const window = await terminal(user, 'kubectl unstick -n paged');
  try {
    await window.shows(/… Listing configmaps: 90% of 1,101 objects/);
    released.resolve();
    expect(await window.shows(/exit 0/)).not.toContain('Listing');
  } finally {
    await window.close();
  }
  expect(await user.run('-n paged')).toMatchObject({ code: 0, stderr: '' });
});
