// Releases that real Helm 3 and 4 have left behind.
import { describe, expect, test } from '@jest/globals';
import { HELM_VERSIONS } from '../harness/binaries.ts';
import { Helm } from '../harness/helm.ts';
import { SECRET_VALUE } from '../harness/objects.ts';
import { withKubelet } from '../harness/suite.ts';
import { User } from '../harness/user.ts';
import { untilReported } from '../harness/workloads.ts';

const BAD_IMAGE = '127.0.0.1:1/web:2';
const HIDDEN = [SECRET_VALUE, btoa(SECRET_VALUE), 'H4sI', 'SDRzSU'];

const leaks = (...outputs: { all: string }[]) => HIDDEN.filter((each) => outputs.some(({ all }) => all.includes(each)));

const adviceIn = ({ causes, notices }: any, part: string): string =>
  [...causes, ...notices].flatMap(({ advice }: any) => advice).find((each: string) => each.includes(part));

withKubelet('Helm releases', (cluster) => {
  describe.each(HELM_VERSIONS)('Helm %s', (version) => {
    function release(name: string, driver?: string) {
      const within = `${name}-${version[0]}`;
      const hookRuns = async () =>
        (await cluster.get('pods', '-n', within))?.items.some(
          ({ metadata, status }: any) => metadata.name.startsWith('shop-hook') && status.phase === 'Running',
        );
      const helm = new Helm(cluster, version, within, driver);
      /** Kills an upgrade in its hook, and removes the hook. */
      const killUpgrade = async (hook: string) => {
        await (await helm.begin('upgrade', [`--set=hook=${hook}`], hookRuns)).kill();
        await cluster.kubectl('-n', within, 'delete', 'job', 'shop-hook');
      };
      return { within, helm, hookRuns, killUpgrade, user: new User(cluster), shop: `helm shop -n ${within}` };
    }

    test.concurrent.each([
      ['secret', 'secrets'],
      ['configmap', 'configmaps'],
    ])('a killed upgrade in %s storage is unlocked by a saved plan, and undo locks it again', async (driver, type) => {
      const { within, helm, killUpgrade, user, shop } = release(driver, driver);
      await helm.upgrade('--wait');
      await killUpgrade('pre-upgrade');
      await expect(helm.upgrade()).rejects.toThrow('another operation');
      const before = await helm.run('get', 'all', 'shop');

      const young = await user.run(`scan -n ${within} --only helm`);
      expect([young.code, young.all]).toEqual([
        0,
        expect.stringMatching(/Revision 2 of release\/shop .* pending-upgrade/),
      ]);
      expect(young.all).not.toContain('Nothing is stuck');
      expect((await user.json(`scan -n ${within} --only helm`)).codes).toEqual(['helm-pending']);
      expect(user.requests().filter(({ verb, objectRef }) => verb === 'get' && objectRef?.resource === type)).toEqual(
        [],
      );
      expect([(await user.json(`${shop} --yes`)).code, (await user.run(`${shop} --fix unlock --yes`)).code]).toEqual([
        1, 1,
      ]);

      const [plan, diff] = [
        await user.json(`diff ${shop} --fix unlock`),
        await user.run(`diff ${shop} --fix unlock --stuck-after=0s`),
      ];
      expect([plan.requests, user.writes()]).toMatchObject([[{ risk: 'safe', dryRun: 'server' }], []]);
      expect(diff.stdout).toContain('   info:\n-    status: pending-upgrade\n+    status: failed\n');
      const file = cluster.write(`${within}.json`, plan.stdout);
      const fixed = await user.json(`apply ${file} --yes`);
      expect([fixed.report.outcome, user.writes()]).toEqual([
        'fixed',
        [`patch ${type} ${within}/sh.helm.release.v1.shop.v2`],
      ]);
      expect(await helm.run('get', 'all', 'shop')).toBe(before.replace('STATUS: pending-upgrade', 'STATUS: failed'));
      expect(leaks(plan, diff, fixed, await user.json('history'))).toEqual([]);

      expect([(await user.json('undo --yes')).code, await helm.statuses()]).toEqual([
        0,
        ['deployed', 'pending-upgrade'],
      ]);
      expect((await user.run(`apply ${file} --yes`)).code).toBe(2);
      const again = await user.json(`${shop} --fix unlock --yes`);
      await helm.follow(adviceIn(again.report, 'upgrade --install'));
      const late = await user.json('undo --yes');
      expect([late.report.notices[0].summary, await helm.statuses()]).toEqual([
        expect.stringContaining('Helm has written revision 3'),
        ['superseded', 'failed', 'deployed'],
      ]);
    });

    test.concurrent('a killed first install is unlocked, although none of its objects exists', async () => {
      const { helm, killUpgrade, user, shop } = release('install');
      await killUpgrade('pre-install');
      const { code, report } = await user.json(`${shop} --fix unlock --yes`);
      expect([code, report.notices.map(({ code }: any) => code)]).toEqual([0, ['helm-next']]);
      await helm.upgrade('--wait');
      expect((await helm.statuses()).at(-1)).toBe('deployed');
    });

    test.concurrent('the printed rollback ends the lock, and an older pending revision is no problem', async () => {
      const { helm, killUpgrade, user, shop } = release('rollback');
      await helm.upgrade();
      await killUpgrade('pre-upgrade');
      await helm.follow(adviceIn((await user.json(shop)).report, 'helm rollback shop 1'));
      expect((await user.json(shop)).code).toBe(0);
      await helm.upgrade();
    });

    test.concurrent('an upgrade that is really running is not unlocked, and then succeeds', async () => {
      const { within, helm, hookRuns, user, shop } = release('running');
      await helm.upgrade('--wait');
      const script = '--set=script=until [ -e /go ]; do echo migrating; sleep 1; done';
      const running = await helm.begin('upgrade', ['--set=hook=pre-upgrade', script], hookRuns);
      const refused = await user.json(`${shop} --fix unlock --yes --logs`);
      expect(refused.report.causes[0]).toMatchObject({
        code: 'helm-hook-running',
        subject: { name: 'shop-hook' },
        fixes: [{ risk: 'forced' }],
      });
      expect([refused.code, (await user.json(`delete ${shop} --yes`)).code, user.writes()]).toEqual([1, 1, []]);
      await cluster.kubectl('-n', within, 'exec', 'job/shop-hook', '--', 'touch', '/go');
      expect([(await running.finished).code, await helm.statuses()]).toEqual([0, ['superseded', 'deployed']]);
    });

    test.concurrent(
      'an upgrade that waits for a bad image is not unlocked, and its cause is repeated after it was',
      async () => {
        const { within, helm, user, shop } = release('waiting');
        await helm.upgrade('--wait');
        const hasNewPod = async () => (await cluster.get('pods', '-n', within)).items.length > 1;
        const running = await helm.begin('upgrade', [`--set=image=${BAD_IMAGE}`, '--wait'], hasNewPod);
        const found = await untilReported(cluster, `${shop} --stuck-after=10m`, /registry-unreachable/);
        expect(found.codes).toEqual(['helm-pending', 'registry-unreachable']);
        expect([(await user.run(`${shop} --fix unlock --yes`)).code, user.writes()]).toEqual([1, []]);
        await running.kill();
        const { code, report } = await user.json(`${shop} --fix unlock --yes`);
        expect([code, report.notices.map(({ code }: any) => code)]).toEqual([0, ['helm-cause-remains', 'helm-next']]);
        await helm.upgrade('--wait');
      },
    );

    test.concurrent('a failed release has the cause of its workload, or of its hook with the log', async () => {
      const { within, helm, user, shop } = release('failed');
      await expect(helm.upgrade(`--set=image=${BAD_IMAGE}`, '--wait', '--timeout=3s')).rejects.toThrow();
      const { report } = await untilReported(cluster, shop, /registry-unreachable/);
      expect(report.causes.map(({ chain }: any) => chain.map(({ kind }: any) => kind))).toEqual([
        ['Release', 'Deployment', 'Pod', 'Registry'],
      ]);
      const scan = await user.json(`scan -n ${within} --only pods,helm`);
      expect([scan.codes, scan.text]).toEqual([
        ['registry-unreachable'],
        expect.stringContaining('Revision 1 of release/shop'),
      ]);
      await helm.follow(adviceIn(report, 'upgrade --install'));

      await expect(
        helm.upgrade('--set=hook=pre-upgrade', '--set=script=echo error: no such table; exit 3'),
      ).rejects.toThrow();
      const hook = await untilReported(cluster, `${shop} --logs`, /job-failed/);
      expect(hook.report.causes.find(({ code }: any) => code === 'job-failed').logs).toEqual(['error: no such table']);
    });

    test.concurrent(
      "a rejected upgrade whose objects are well is a notice, without the value that Helm's error quotes",
      async () => {
        const { helm, user, shop } = release('rejected');
        await helm.upgrade('--wait');
        await expect(helm.upgrade('--set=port=987654')).rejects.toThrow('987654');
        const { code, all } = await user.run(shop);
        expect([code, all]).toEqual([
          0,
          expect.stringMatching(/marked as failed.*containerPort: Invalid value: \*\*\*/),
        ]);
        expect(all).not.toContain('987654');
      },
    );

    test.concurrent('an uninstall that a finalizer holds is finished, and the records are deleted last', async () => {
      const { within, helm, user, shop } = release('finalizer');
      await helm.upgrade('--set=hold=true');
      const isHeld = async () => (await cluster.get('-n', within, 'secret', 'login')).metadata.deletionTimestamp;
      await (await helm.begin('uninstall', ['--wait'], isHeld)).kill();
      expect((await user.json(shop)).codes).toEqual(['helm-uninstalling', 'controller-gone']);
      const diff = await user.json(`diff secret/login -n ${within}`);
      expect(adviceIn(diff.report, 'To finish the uninstall')).toContain(`kubectl unstick delete ${shop}`);
      const plan = await user.json(`diff delete ${shop}`);
      const done = await user.json(`apply ${cluster.write(`${within}.json`, plan.stdout)} --yes`);
      expect([done.code, user.writes().slice(-2)]).toEqual([
        0,
        [`patch secrets ${within}/login`, `delete secrets ${within}/sh.helm.release.v1.shop.v1`],
      ]);
      expect(leaks(plan, done)).toEqual([]);
      await helm.upgrade();
      expect(await helm.statuses()).toEqual(['deployed']);
    });

    test.concurrent('a delete hook that hangs is quoted, and is skipped only with --force', async () => {
      const { within, helm, hookRuns, user, shop } = release('hook');
      await helm.upgrade('--set=hook=pre-delete');
      expect((await user.json(`delete ${shop} --yes`)).codes).toEqual(['helm-hook-skipped']);
      await (await helm.begin('uninstall', [], hookRuns)).kill();
      const { report } = await untilReported(cluster, `${shop} --logs`, /waiting for the database/);
      expect([report.causes[0].code, adviceIn(report, '--no-hooks')]).toEqual([
        'helm-hook-running',
        expect.stringContaining('job/shop-hook is left behind'),
      ]);
      expect([(await user.json(`delete ${shop} --yes`)).code, user.writes()]).toEqual([1, []]);
      const forced = await user.json(`delete ${shop} --yes --force`);
      expect([forced.code, forced.requests.at(-1).risk, await helm.run('list', '-q', '--uninstalling')]).toEqual([
        0,
        'forced',
        '',
      ]);
      expect(await cluster.get('-n', within, 'job', 'shop-hook')).toBeDefined();
      await helm.upgrade();
    });

    test.concurrent('delete helm also deletes what a failed upgrade dropped, and keeps what Helm keeps', async () => {
      const { within, helm, user, shop } = release('delete', 'configmap');
      await helm.upgrade('--set=extra=true,keep=true');
      await expect(helm.upgrade('--set=keep=true,hook=pre-upgrade,script=false')).rejects.toThrow();
      const [diff, done] = [await user.run(`diff delete ${shop}`), await user.json(`delete ${shop} --yes`)];
      expect([done.code, leaks(diff, done), user.writes()]).toEqual([
        0,
        [],
        [
          'deployments web',
          'configmaps extra',
          'configmaps sh.helm.release.v1.shop.v1',
          'configmaps sh.helm.release.v1.shop.v2',
        ].map((each) => `delete ${each.replace(' ', ` ${within}/`)}`),
      ]);
      await expect(helm.statuses()).rejects.toThrow('not found');
      expect((await user.json(`delete ${shop} --yes`)).report.notices).toMatchObject([{ code: 'not-found' }]);
    });

    test.concurrent('a saved teardown is refused after an upgrade', async () => {
      const { within, helm, user, shop } = release('outdated');
      await helm.upgrade();
      const plan = await user.json(`diff delete ${shop}`);
      await helm.upgrade();
      const { code, all } = await user.run(`apply ${cluster.write(`${within}.json`, plan.stdout)} --yes`);
      expect([code, all, user.writes()]).toEqual([2, expect.stringContaining('sh.helm.release.v1.shop.v2'), []]);
    });

    test.concurrent("delete -f says that Helm's record remains", async () => {
      const { within, helm, user, shop } = release('manifest');
      await helm.upgrade();
      const input = await helm.run('get', 'manifest', 'shop');
      const { report } = await user.json(`delete -f - -n ${within} --yes`, { input });
      expect(adviceIn(report, 'To delete the whole release')).toContain(`kubectl unstick delete ${shop}`);
      expect((await user.json(`delete ${shop} --yes`)).code).toBe(0);
      expect(await helm.run('list', '-q')).toBe('');
    });
  });
});
