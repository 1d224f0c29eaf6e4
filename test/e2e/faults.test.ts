import { mkdirSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from '@jest/globals';
import type { Fault, Seen } from '../harness/fault-proxy.ts';
import { boundClaim, configMap, HOLD, webhook } from '../harness/objects.ts';
import { must, start, until } from '../harness/processes.ts';
import { addNamespace, deleteNamespace, finalize, remove, stuckNamespace, untilRefused } from '../harness/setup.ts';
import { useCluster, useFaultProxies } from '../harness/suite.ts';
import { BINARY, User } from '../harness/user.ts';

const cluster = useCluster();
const through = useFaultProxies(cluster);
beforeAll(() => stuckNamespace(cluster, 'read'));

/** Fails a given number of the requests that match. */
function first(times: number, matches: (request: Seen) => unknown, fault: Fault) {
  return (request: Seen) => (matches(request) && times-- > 0 ? fault : undefined);
}

async function heldObject(name: string, finalizers = [HOLD]) {
  await addNamespace(cluster, name, configMap(name, 'held', finalizers));
  await remove(cluster, '-n', name, 'configmap', 'held');
  return `configmap held -n ${name} --yes`;
}

const status = (code: number, message: string, details?: object) => ({
  status: code,
  body: JSON.stringify({ kind: 'Status', code, message, details }),
});
const lists =
  (plural: string) =>
  ({ path }: Seen) =>
    path.includes(`/${plural}?`);

const FAULTS: [string, Fault][] = [
  ['429', { status: 429, body: 'Too many requests, please try again later.', headers: { 'retry-after': '1' } }],
  ['500', status(500, 'etcdserver: leader changed')],
  ['503 in plain text', { status: 503, body: 'service unavailable' }],
  ['502 in HTML', { status: 502, body: '<html><h1>Bad Gateway</h1></html>' }],
  ['200 in HTML', { status: 200, body: '<html>Please log in</html>' }],
  ['a reset', 'reset'],
  ['a dropped connection', 'hang-up'],
  ['a truncated reply', 'truncate'],
];

describe('reads', () => {
  test.concurrent.each([...FAULTS, ['GOAWAY', 'goaway'] as [string, Fault]])(
    '%s, twice, is retried',
    async (_title, fault) => {
      const { user } = await through(first(2, lists('configmaps'), fault));
      expect(await user.json('diff ns read')).toMatchObject({ codes: ['controller-gone'], report: { unseen: [] } });
    },
  );

  test.concurrent.each([
    ...FAULTS.filter(([title]) => title !== 'a dropped connection'),
    ["a proxy's 404", { status: 404, body: 'no route' }],
    ['a 401 for that type alone', status(401, 'Unauthorized')],
    ['an object that is no list', { status: 200, body: '{"metadata":{}}' }],
    ['a list of nothings', { status: 200, body: '{"kind":"List","metadata":{},"items":[{}]}' }],
    ['no answer', 'hang'],
  ] as [string, Fault][])(
    '%s, every time, is reported as unseen, and the verdict is not gone',
    async (_title, fault) => {
      const { user, log } = await through(first(Infinity, lists('deployments'), fault));
      const { code, codes, report } = await user.json('ns read --yes --request-timeout 8s');
      expect([code, codes.includes('controller-unknown'), user.writes()]).toEqual([1, true, []]);
      expect(report.unseen.map(({ what }: any) => what)).toContain('deployments.apps');
      // Each list gets 10 tries. The whole cluster is listed twice: for the verdict, and as metadata for the impact.
      const tries = (list: RegExp) => log.filter(lists('deployments')).filter(({ path }) => list.test(path)).length;
      expect(tries(/\/namespaces\//)).toBeLessThanOrEqual(10);
      expect(tries(/labelSelector/)).toBeLessThanOrEqual(10);
      expect(tries(/^(?!.*(\/namespaces\/|labelSelector))/)).toBeLessThanOrEqual(20);
    },
  );

  test.concurrent('a server that says to come back in an hour is not asked again', async () => {
    const { user, log } = await through(
      first(Infinity, lists('secrets'), { status: 429, headers: { 'retry-after': '3600' } }),
    );
    expect([(await user.json('scan -n default')).codes, log.filter(lists('secrets')).length]).toEqual([
      ['not-fully-seen'],
      1,
    ]);
  });

  test.concurrent('nothing is called clear, or gone, on a failed read', async () => {
    const { user } = await through((request) =>
      lists('secrets')(request)
        ? status(500, 'no')
        : request.path.endsWith('/namespaces/read')
          ? { status: 404, body: '<html>' }
          : undefined,
    );
    expect(await user.json('scan -n default')).toMatchObject({ code: 1, codes: ['not-fully-seen'] });
    expect(await user.run('ns read --yes')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot read namespace/read'),
    });
  });

  test.concurrent.each([
    ['for an unknown path', status(404, 'the server could not find the requested resource', {})],
    ['that names no object', status(404, 'not found')],
    ['in JSON', { status: 404, body: '{"message":"Not Found"}' }],
    [
      'about something else',
      status(404, 'clusters.management.cattle.io "c-1" not found', { kind: 'clusters', name: 'c-1' }),
    ],
  ])("a gateway's 404 %s does not show that the target is gone", async (_title, fault) => {
    const { user } = await through(({ path }) => (path.endsWith('/namespaces/read') ? fault : undefined));
    expect(await user.run('ns read --yes')).toMatchObject({ code: 2, stderr: expect.stringContaining('cannot read') });
  });

  test.concurrent("the date on a gateway's error page changes no age", async () => {
    const headers = { date: new Date(Date.now() + 86_400_000).toUTCString() };
    const { user } = await through(first(1, lists('configmaps'), { status: 502, body: '<html>', headers }));
    expect(await user.json('scan -n read --stuck-after 1h')).toMatchObject({ code: 0, codes: [] });
  });

  test.concurrent("a sign-in page in place of one group's discovery is unseen", async () => {
    const { user } = await through(({ path }) => {
      const groups = [{ name: 'acme.example', versions: [{ version: 'v1' }] }];
      if (path === '/apis') return { status: 200, body: JSON.stringify({ kind: 'APIGroupList', groups }) };
      return path === '/apis/acme.example/v1' ? { status: 200, body: '{"message":"please sign in"}' } : undefined;
    });
    expect(await user.json('scan -n default')).toMatchObject({
      code: 1,
      text: expect.stringContaining('acme.example'),
    });
  });

  test.concurrent('every list is paged, an expired token starts it again, and few requests are in flight', async () => {
    await addNamespace(
      cluster,
      'paged',
      ...Array.from({ length: 1100 }, (_, index) => configMap('paged', `c${index}`, [HOLD])),
    );
    await cluster.kubectl('delete', '--raw', '/api/v1/namespaces/paged/configmaps');
    const { user, log, load } = await through(
      first(1, ({ path }) => path.includes('continue='), status(410, 'The provided continue parameter is too old')),
    );
    await deleteNamespace(cluster, 'paged');
    const { report } = await user.json('diff ns paged');
    expect([report.causes[0].affected.length, report.unseen]).toEqual([1100, []]);
    expect(
      log.filter(
        ({ method, path }) =>
          method === 'GET' &&
          /\/(configmaps|secrets|pods|deployments|roles)(\?|$)/.test(path) &&
          !path.includes('limit='),
      ),
    ).toEqual([]);
    const { code, stdout, stderr } = await user.run('ns paged --yes --stuck-after 0s');
    expect([code, (stdout + stderr).split('\n').length < 150, load.peak <= 64]).toEqual([0, true, true]);
  });

  test.concurrent.each(['reset', 'hang'] as const)(
    'with every watch ending in a %s, polling sees the namespace go',
    async (fault) => {
      await stuckNamespace(cluster, `watch-${fault}`);
      const { user } = await through(first(Infinity, ({ path }) => path.includes('watch=true'), fault));
      expect((await user.json(`ns watch-${fault} --yes`)).report.outcome).toBe('fixed');
    },
  );

  test.concurrent('a token that expires is renewed, once for all the requests that it failed', async () => {
    const target = await heldObject('expiry');
    let isExpired = false;
    const { user, url } = await through(({ headers, isWrite }) => {
      isExpired ||= isWrite;
      return isExpired && headers.authorization === `Bearer ${cluster.token(user.name)}`
        ? status(401, 'Unauthorized')
        : undefined;
    });
    const [apiVersion, runs, next] = [
      'client.authentication.k8s.io/v1',
      cluster.path('plugin-runs'),
      new User(cluster),
    ];
    const answer = (name: string) =>
      `echo '${JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: cluster.token(name) } })}'`;
    const exec = {
      apiVersion,
      interactiveMode: 'Never',
      command: '/bin/sh',
      args: ['-c', `if [ -e ${runs} ]; then ${answer(next.name)}; else ${answer(user.name)}; fi; echo >>${runs}`],
    };
    cluster.write(
      `${user.name}.kubeconfig`,
      JSON.stringify({ ...cluster.config(user.name, url), users: [{ name: user.name, user: { exec } }] }),
    );
    expect([(await user.json(target)).code, next.writes(), await must(['cat', runs])]).toEqual([
      0,
      ['patch configmaps expiry/held'],
      '\n\n',
    ]);
  });
});

describe('writes', () => {
  const isWrite = (request: Seen) => request.isWrite;

  test.concurrent('one that lands while its reply is lost is not sent again', async () => {
    const target = await heldObject('lost', [HOLD, 'tigera.io/cni-protector']);
    const { user } = await through(first(1, isWrite, 'lose'));
    expect((await user.json(target)).requests).toMatchObject([{ status: 'done' }]);
    expect([user.writes().length, (await cluster.get('-n', 'lost', 'configmap', 'held')).metadata.finalizers]).toEqual([
      1,
      ['tigera.io/cni-protector'],
    ]);
  });

  test.concurrent('one that never arrived is sent again', async () => {
    const target = await heldObject('unsent');
    const { user } = await through(first(2, isWrite, 'reset'));
    expect([(await user.json(target)).code, user.writes().length]).toEqual([0, 1]);
  });

  test.concurrent('if finalizers change their position just before it, no other finalizer is removed', async () => {
    const target = await heldObject('moved', ['networking.gke.io/neg-finalizer', HOLD, 'tigera.io/cni-protector']);
    let once = 1;
    const { user } = await through(async (request) => {
      if (request.isWrite && once-- > 0)
        await cluster.patch(['-n', 'moved', 'configmap', 'held'], [{ op: 'remove', path: '/metadata/finalizers/0' }]);
    });
    await user.json(target);
    expect((await cluster.get('-n', 'moved', 'configmap', 'held')).metadata.finalizers).toEqual([
      'tigera.io/cni-protector',
    ]);
  });

  test.concurrent('an object that is replaced just before it is not harmed', async () => {
    const target = await heldObject('swapped');
    const { user } = await through(async (request) => {
      if (!request.isWrite) return;
      await cluster.patch(['-n', 'swapped', 'configmap', 'held'], { metadata: { finalizers: null } });
      await cluster.create(configMap('swapped', 'held', [HOLD]));
    });
    expect((await user.json(target)).requests).toMatchObject([{ status: 'skipped' }]);
    expect((await cluster.get('-n', 'swapped', 'configmap', 'held')).metadata.finalizers).toEqual([HOLD]);
  });

  test.concurrent('one that was throttled is not sent again after Ctrl-C', async () => {
    const target = await heldObject('second-thoughts');
    const { user, log } = await through(({ isWrite }) => {
      if (!isWrite) return undefined;
      running.child.kill('SIGINT');
      return { status: 429, headers: { 'retry-after': '20' } };
    });
    const running = user.start(`${target} --stuck-after 0s`);
    expect([(await running.finished).stdout, log.filter(isWrite).length]).toEqual([
      expect.stringContaining('Interrupted'),
      1,
    ]);
  });

  async function behindWebhook(name: string) {
    await addNamespace(
      cluster,
      name,
      configMap(name, 'held', [HOLD]),
      webhook(name, { service: { namespace: 'nowhere', name: 'x' } }, 'configmaps', [name]),
    );
    await untilRefused(cluster, '-n', name, 'label', 'configmap', 'held', 'a=b');
    await deleteNamespace(cluster, name);
    return async () =>
      JSON.stringify(await cluster.get('validatingwebhookconfiguration', name)).includes('unstick.bypass');
  }

  test.concurrent('a bypass is made once and reverted although every reply about it is lost', async () => {
    const isBypassed = await behindWebhook('silent');
    const { user } = await through(first(Infinity, ({ isWrite, path }) => isWrite && path.includes('webhook'), 'lose'));
    expect([
      (await user.json('ns silent --yes')).code,
      await isBypassed(),
      user.writes().filter((write) => write.includes('webhook')).length,
    ]).toEqual([0, false, 2]);
  });

  test.concurrent('a bypass whose reply is lost is reverted although the next read is refused', async () => {
    const isBypassed = await behindWebhook('refused');
    let refusals: number | undefined;
    const { user } = await through(({ isWrite, path }) => {
      if (isWrite && path.includes('webhook') && refusals === undefined) return ((refusals = 3), 'lose');
      return refusals && refusals-- > 0 ? status(401, 'Unauthorized') : undefined;
    });
    await user.run('ns refused --yes --stuck-after 0s');
    expect([user.writes().filter((write) => write.includes('webhook')).length >= 2, await isBypassed()]).toEqual([
      true,
      false,
    ]);
  });

  test.concurrent('a bypass that got no answer stays in the journal, in case the server applies it later', async () => {
    await behindWebhook('late');
    const { user } = await through(
      first(Infinity, ({ isWrite, path }) => isWrite && path.includes('webhook'), { status: 504 }),
    );
    expect(await user.json('ns late --yes')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('may still be applied'),
    });
    expect((await user.run('history')).stdout).toContain('not reverted');
  });

  test.concurrent(
    "a killed run's temporary change is not reverted while the cluster cannot be identified",
    async () => {
      const isBypassed = await behindWebhook('whose');
      let isHidden = false;
      const { user } = await through(({ isWrite, path }) => {
        if (isWrite && !path.includes('webhook')) return (running.child.kill('SIGKILL'), 'reset');
        return isHidden && path.endsWith('/namespaces/kube-system') ? status(503, 'down') : undefined;
      });
      const running = user.start('ns whose --yes --stuck-after 0s');
      await running.finished;
      isHidden = true;
      expect([
        (await user.json('ns no-such --yes')).codes,
        (await user.run('undo --yes')).stderr,
        await isBypassed(),
      ]).toEqual([['detour-left-behind'], expect.stringContaining('cannot tell whether'), true]);
      isHidden = false;
      expect([(await user.json('ns no-such --yes')).code, await isBypassed()]).toEqual([0, false]);
    },
  );

  test.concurrent('a restore that cannot get through is an error, and the next run makes it', async () => {
    const isBypassed = await behindWebhook('outage');
    let [writes, isOver] = [0, false];
    const { user } = await through(({ isWrite, path }) =>
      isWrite && path.includes('webhook') && writes++ > 0 && !isOver ? status(503, 'down') : undefined,
    );
    expect(await user.json('ns outage --yes')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('could not be reverted'),
    });
    isOver = true;
    expect([await isBypassed(), (await user.run('undo --yes')).code, await isBypassed()]).toEqual([true, 0, false]);
  });

  test.concurrent.each(['SIGTERM', 'SIGKILL'] as const)(
    '%s under a temporary namespace leaves none behind',
    async (signal) => {
      const name = signal.toLowerCase();
      await stuckNamespace(cluster, name);
      await finalize(cluster, name);
      const { user } = await through(async ({ isWrite, method }) => {
        if (isWrite && method === 'PATCH') running.child.kill(signal);
      });
      const running = user.start(`orphans ${name} --yes --stuck-after 0s`);
      await running.finished;
      if (signal === 'SIGKILL') {
        expect((await user.json('ns no-such --yes')).codes).toEqual(['detour-left-behind']);
        await user.run('undo --yes');
      }
      await until('it goes', async () => !(await cluster.get('namespace', name)));
      expect(user.writes().filter((write) => write.includes('namespaces'))).toEqual([
        `create namespaces ${name}`,
        `delete namespaces ${name}`,
      ]);
    },
  );
});

describe('this machine', () => {
  // A private mount takes Linux and root.
  (process.platform === 'linux' && process.getuid?.() === 0 ? test.concurrent : test.skip).each([
    [
      'full',
      'mount -t tmpfs -o size=4k none "$XDG_STATE_HOME"; head -c 4096 /dev/zero >"$XDG_STATE_HOME/filler"',
      /ENOSPC/,
    ],
    ['read-only', 'mount -t tmpfs -o ro none "$XDG_STATE_HOME"', /EROFS/],
  ])('with a %s journal folder, nothing is written', async (_title, setup, why) => {
    const user = new User(cluster);
    mkdirSync(user.env.XDG_STATE_HOME!, { recursive: true });
    const { code, stderr } = await start(
      ['unshare', '--mount', 'sh', '-ec', `${setup}; ${BINARY} ns read --yes --stuck-after 0s`],
      { env: { ...user.env, PATH: process.env.PATH } },
    ).finished;
    expect([code, stderr, user.writes()]).toEqual([2, expect.stringMatching(why), []]);
  });

  test.concurrent('a journal that cannot be read is named, because it may record a temporary change', async () => {
    const user = new User(cluster);
    const folder = `${user.env.XDG_STATE_HOME}/kubectl-unstick/20260101-000000`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(`${folder}/journal.jsonl`, '{"type":"sta');
    expect((await user.json('scan -n default')).report.notices).toMatchObject([{ code: 'journal-unreadable' }]);
  });

  test.concurrent('a credential plugin that hangs does not outlast SIGTERM', async () => {
    const user = new User(cluster);
    // It lives for as long as its parent does.
    const args = ['-c', 'echo asking >&2; exec 2>&-; while kill -0 $PPID; do /bin/sleep 0.2; done'];
    const exec = { apiVersion: 'client.authentication.k8s.io/v1', interactiveMode: 'Never', command: '/bin/sh', args };
    cluster.write(
      `${user.name}.kubeconfig`,
      JSON.stringify({ ...cluster.config(user.name), users: [{ name: user.name, user: { exec } }] }),
    );
    const running = user.start('scan');
    await until('it asks', () => running.output().includes('asking'));
    running.child.kill('SIGTERM');
    expect(await running.finished).toMatchObject({ code: 2, stderr: expect.stringContaining('interrupted') });
  });

  test.concurrent.each([-5, 5])('a clock that is %i hours off changes no age', async (hours) => {
    const user = new User(cluster);
    const skew = cluster.write(
      `skew${hours}.cjs`,
      `const Real = Date, off = ${hours} * 3600000;
      globalThis.Date = class extends Real { constructor(...given) { super(...(given.length ? given : [Real.now() + off])); } static now() { return Real.now() + off; } };
      Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + off });`,
    );
    // The binary takes no Node options, so this runs the bundle that it embeds.
    const scan = async (stuckAfter: string) =>
      (
        await start(
          [process.execPath, '--require', skew, `${BINARY}.cjs`, 'scan', '-n', 'read', '--stuck-after', stuckAfter],
          { env: user.env },
        ).finished
      ).code;
    expect([await scan('1s'), await scan('1h')]).toEqual([1, 0]);
  });
});

describe('a deletion that overtakes --keep-volumes', () => {
  async function heldClaim(name: string) {
    await addNamespace(cluster, name, ...boundClaim(name, 'data', 'Delete'));
    await until('the claim is bound', async () => (await cluster.get('pv', `${name}-data`)).status.phase === 'Bound');
    await cluster.patch(['-n', name, 'pvc', 'data'], [{ op: 'add', path: '/metadata/finalizers/-', value: HOLD }]);
    await deleteNamespace(cluster, name);
    return () => cluster.patch(['-n', name, 'pvc', 'data'], { metadata: { finalizers: null } });
  }

  test.concurrent('is an error if the volume has gone', async () => {
    const release = await heldClaim('outrun');
    const { user } = await through(async ({ isWrite, path }) => {
      if (!isWrite || !path.includes('/persistentvolumes/')) return;
      await release();
      await cluster.kubectl('delete', 'pv', 'outrun-data', '--ignore-not-found');
    });
    expect(await user.run('ns outrun --yes --keep-volumes --stuck-after 0s')).toMatchObject({
      code: 2,
      all: expect.stringContaining('continued before persistentvolume/outrun-data could be set to Retain'),
    });
  });

  test.concurrent('is an error if the volume cannot be read', async () => {
    const release = await heldClaim('unsure');
    let hasMoved = false;
    const { user } = await through(async ({ isWrite, path }) => {
      if (!path.includes('/persistentvolumes/') || !(isWrite || hasMoved)) return;
      if (!hasMoved) await release();
      hasMoved = true;
      await until('the namespace is gone', async () => !(await cluster.get('namespace', 'unsure')));
      return status(503, 'storage is unavailable');
    });
    expect(await user.run('ns unsure --yes --keep-volumes --stuck-after 0s')).toMatchObject({
      code: 2,
      all: expect.stringMatching(/persistentvolume\/unsure-data .*could not be read.*storage is unavailable/),
    });
  });
});
