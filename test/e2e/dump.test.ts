import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, expect, test } from '@jest/globals';
import { optionalTool } from '../harness/binaries.ts';
import { configMap, deployment, HOLD, namespace, object, SECRET_VALUE } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace, deleteNamespace, storedUnder, stuckRookCeph } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
const oc = optionalTool('oc', ['openshift-cli=4.20']);
/** Someone with no access to the cluster. */
const OFFLINE = { env: { KUBECONFIG: '/nonexistent' } };
const subjects = ({ causes }: any) => causes.map(({ code, subject }: any) => `${code} ${subject.name}`).sort();

let saved: string;
let saving: { code: number | null; all: string };
let owner: User;

beforeAll(async () => {
  await stuckRookCeph(cluster);
  await addNamespace(
    cluster,
    'shop',
    deployment('shop', 'web', 1, {}, { env: [{ name: 'GREETING', value: SECRET_VALUE }], args: [SECRET_VALUE] }),
    configMap('shop', 'settings', [], { data: { greeting: SECRET_VALUE } }),
    object('v1', 'PersistentVolumeClaim', 'shop', 'data', [], {
      spec: { storageClassName: 'gold', accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    }),
  );
  await cluster.kubectl('-n', 'shop', 'wait', '--for=condition=PodScheduled=False', 'pods', '--all');
  [saved, owner] = [cluster.path('cluster.json.gz'), new User(cluster)];
  saving = await owner.run(`dump ${saved}`);
});

test('a dump is private, has a version, holds no values, and says what it holds', async () => {
  const text = gunzipSync(readFileSync(saved)).toString();
  expect([saving.code, statSync(saved).mode & 0o777, JSON.parse(text).formatVersion, owner.writes()]).toEqual([
    0,
    0o600,
    1,
    [],
  ]);
  expect(saving.all).toMatch(/It holds \d+ objects of \d+ types.* It holds no logs/);
  expect(
    [SECRET_VALUE, btoa(SECRET_VALUE), 'last-applied-configuration":"'].filter((each) => text.includes(each)),
  ).toEqual([]);
});

test.each([
  'scan',
  'diff',
  'diff ns rook-ceph',
  'diff pvc data -n shop',
  'diff pods -A',
  'diff delete ns shop',
  'helm',
])('%s gives the same causes and requests from the dump, with no request to the cluster', async (line) => {
  const helper = new User(cluster);
  const [live, offline] = [await owner.json(line), await helper.json(`${line} --from ${saved}`)];
  const requestsOf = ({ requests }: any) => requests.map(({ request }: any) => request);
  expect([offline.code, subjects(offline.report), requestsOf(offline)]).toEqual([
    live.code,
    subjects(live.report),
    requestsOf(live),
  ]);
  expect([
    offline.report.unseen,
    helper.requests(),
    offline.requests.filter(({ dryRun }) => dryRun !== 'client'),
  ]).toEqual([[], [], []]);
});

test('a dump of one namespace shows the fix for it, and asks for nothing', async () => {
  const file = cluster.path('rook.json.gz');
  expect((await owner.run(`dump ${file} -n rook-ceph`)).code).toBe(0);
  const { code, all } = await owner.run(`ns rook-ceph --from ${file} --stuck-after=0s`, OFFLINE);
  expect(code).toBe(1);
  expect(all).toMatch(
    /The Rook operator is gone.*not checked by the server: this is a dump. PATCH .*Nothing was changed/,
  );
  const { report } = await owner.json('--from -', { ...OFFLINE, input: readFileSync(file) });
  expect([subjects(report), report.generatedAt]).toEqual([
    [expect.stringMatching(/^controller-gone/)],
    JSON.parse(gunzipSync(readFileSync(file)).toString()).takenAt.replace(/\.\d+/, ''),
  ]);
});

test('an empty Terminating namespace can be saved', async () => {
  const file = cluster.path('empty.json.gz');
  await cluster.create(namespace('empty', [HOLD]));
  await deleteNamespace(cluster, 'empty');
  await until('it is empty', async () => (await storedUnder(cluster, 'empty')).length === 0);
  expect((await owner.run(`dump ${file} -n empty`)).code).toBe(0);
  expect((await owner.json(`ns empty --from ${file}`, OFFLINE)).codes).toEqual(
    (await owner.json('diff ns empty')).codes,
  );
  await cluster.patch(['namespace', 'empty'], { metadata: { finalizers: null } });
});

test('nothing can be changed from a dump', async () => {
  const plan = cluster.write('plan.json', (await owner.json(`diff ns rook-ceph --from ${saved}`)).stdout);
  for (const line of [
    `ns rook-ceph --yes --from ${saved}`,
    `apply ${plan} --from ${saved}`,
    `undo --from ${saved}`,
    `apply ${plan} --yes`,
  ])
    expect(await owner.run(line)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('a dump') });
  expect(owner.writes()).toEqual([]);
});

test('dump replaces only a dump, and saves nothing for a namespace that does not exist', async () => {
  const [notes, missing] = [cluster.write('notes.txt', 'mine'), cluster.path('missing.json.gz')];
  expect([(await owner.run(`dump ${notes}`)).code, readFileSync(notes, 'utf8')]).toEqual([2, 'mine']);
  expect([(await owner.run(`dump ${missing} -n typo`)).code, existsSync(missing)]).toEqual([2, false]);
  const again = cluster.write('again.json.gz', readFileSync(saved), 0o644);
  expect([(await owner.run(`dump ${again} -n shop`)).code, statSync(again).mode & 0o777]).toEqual([0, 0o600]);
});

test('from kubectl get, no controller is gone and no class is missing until they are collected', async () => {
  const get = (...words: string[]) => cluster.kubectl('get', ...words, '-o', 'yaml');
  const input = (await get('ns,cephclusters,pvc', '-A')) + (await get('cm', '-n', 'rook-ceph'));
  const { code, codes, report, requests } = await owner.json('--from -', { ...OFFLINE, input });
  expect([code, [...new Set(codes)].sort(), requests]).toEqual([
    1,
    ['claim-unbound', 'controller-unknown', 'not-fully-seen'],
    [],
  ]);
  expect(report.notices.find((each: any) => each.code === 'not-collected').advice.join()).toMatch(
    /kubectl get \S*deploy,\S* -A -o yaml/,
  );
});

test.each(['json', 'yaml'])('cluster-info dump -o %s is read from stdout and from a folder', async (format) => {
  const folder = cluster.path(`info-${format}`);
  const input = await cluster.kubectl('cluster-info', 'dump', '-A', '-o', format);
  await cluster.kubectl('cluster-info', 'dump', '-A', '-o', format, '--output-directory', folder);
  const wanted = subjects((await owner.json('diff pods -A')).report);
  expect(wanted).toHaveLength(1);
  for (const { report } of [
    await owner.json('--from -', { ...OFFLINE, input }),
    await owner.json(`--from ${folder}`, OFFLINE),
  ])
    expect([subjects(report), report.dump.layouts]).toEqual([wanted, ['cluster-info']]);
});

(oc ? test : test.skip)(
  'the output of oc adm inspect is read as a folder and as an archive (needs oc or micromamba)',
  async () => {
    const folder = cluster.path('inspect');
    const inspect = [
      path.join(await oc!(), 'oc'),
      '--kubeconfig',
      owner.env.KUBECONFIG!,
      'adm',
      'inspect',
      `--dest-dir=${folder}`,
    ];
    // It exits with 1 on plain Kubernetes, because some of OpenShift's types are missing.
    await cluster.run(['sh', '-c', '"$@" || true', 'sh', ...inspect, 'ns/shop']);
    await cluster.run(['tar', '-czf', `${folder}.tar.gz`, '-C', cluster.folder, 'inspect']);
    for (const file of [folder, `${folder}.tar.gz`]) {
      const { report, codes } = await owner.json(`--from ${file}`, OFFLINE);
      expect([report.dump, codes.length, codes.at(-1)]).toEqual([
        { file, layouts: ['must-gather'], timeSource: 'recorded' },
        2,
        'claim-unbound',
      ]);
    }
  },
);

test('-o markdown has the cause, its chain and its command', async () => {
  const { code, stdout } = await owner.run('scan -n rook-ceph --stuck-after=0s -o markdown');
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^# Report.*Cluster: `sandbox`.*## 1\. The Rook operator is gone.*└─ .*```sh\n {2}kubectl unstick ns rook-ceph\n/s,
  );
});
