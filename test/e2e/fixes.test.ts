// Each value of --fix that needs running pods, from the diagnosis to the result and its undo.
import { expect, test } from '@jest/globals';
import { object, podSpec, SECRET_VALUE } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { addNamespace } from '../harness/setup.ts';
import { withKubelet } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { User } from '../harness/user.ts';
import { addRunning, podsIn, shell, untilReported, workload } from '../harness/workloads.ts';

const BAD_IMAGE = '127.0.0.1:1/web:2';
const FIX = '--yes --timeout=120s --stuck-after=30s';

withKubelet('fixes for live workloads', (cluster) => {
  const imagesIn = async (within: string) =>
    (await podsIn(cluster, within)).map(({ spec }) => spec.containers[0].image);

  async function badRollout(kind: string, within: string, container = {}) {
    await addRunning(cluster, within, workload(kind, within, {}, container));
    const good = await imagesIn(within);
    await cluster.kubectl('-n', within, 'set', 'image', `${kind}/web`, `main=${BAD_IMAGE}`);
    return { good, found: await untilReported(cluster, `${kind} web -n ${within}`, /registry-unreachable/) };
  }

  test.concurrent('a Deployment is rolled back by a saved plan, and undo restores the newer template', async () => {
    const { good, found } = await badRollout('Deployment', 'saved', { env: [{ name: 'SALT', value: SECRET_VALUE }] });
    expect(found.report.causes[0].fixes).toMatchObject([{ action: 'rollback', risk: 'safe' }]);
    const user = new User(cluster);
    expect((await user.json('deploy/web -n saved --yes')).code).toBe(1);
    const [plan, diff] = [
      await user.json('diff deploy/web -n saved --fix rollback'),
      await user.run('diff deploy/web -n saved --fix rollback'),
    ];
    expect([plan.requests.map(({ dryRun }) => dryRun), user.writes()]).toEqual([['server'], []]);

    const fixed = await user.json(`apply ${cluster.write('rollback.json', plan.stdout)} --yes --timeout=120s`);
    expect([fixed.report.outcome, user.writes(), await imagesIn('saved')]).toEqual([
      'fixed',
      ['patch deployments saved/web'],
      good,
    ]);
    const history = await user.json('history');
    expect([plan.stdout, diff.all, fixed.stdout, history.stdout].filter((each) => each.includes(SECRET_VALUE))).toEqual(
      [],
    );
    expect(await user.json('deploy/web -n saved --fix rollback --yes')).toMatchObject({ code: 0, requests: [] });

    expect((await user.json('undo --yes')).code).toBe(0);
    const { spec } = await cluster.get('-n', 'saved', 'deployment', 'web');
    expect(spec.template.spec.containers[0]).toMatchObject({ image: BAD_IMAGE, env: [{ value: SECRET_VALUE }] });
  });

  test.concurrent('a saved rollback is refused after another change', async () => {
    await badRollout('Deployment', 'outdated');
    const user = new User(cluster);
    const plan = await user.json('diff deploy/web -n outdated --fix rollback');
    await cluster.kubectl('-n', 'outdated', 'set', 'env', 'deploy/web', 'LEVEL=2');
    await untilReported(cluster, 'deploy/web -n outdated', /revision 3 has changed/);
    const { code, all } = await user.run(`apply ${cluster.write('outdated.json', plan.stdout)} --yes`);
    expect([code, all, user.writes()]).toEqual([2, expect.stringContaining('has changed since the plan was made'), []]);
  });

  test.concurrent.each([
    ['DaemonSet', ['patch daemonsets daemonset/web']],
    ['StatefulSet', ['patch statefulsets statefulset/web', 'delete pods statefulset/web-0']],
  ])('a %s is rolled back until its pod runs again', async (kind, writes) => {
    const within = kind.toLowerCase();
    const { good } = await badRollout(kind, within);
    const user = new User(cluster);
    const { report } = await user.json(`${kind} web -n ${within} --fix rollback ${FIX}`);
    expect([report.outcome, user.writes(), await imagesIn(within)]).toEqual(['fixed', writes, good]);
  });

  test.concurrent(
    'the pod that a StatefulSet keeps after rollout undo is deleted only with --fix recreate',
    async () => {
      const { good } = await badRollout('StatefulSet', 'undone');
      await cluster.kubectl('-n', 'undone', 'rollout', 'undo', 'sts/web');
      const { report } = await untilReported(cluster, 'sts/web -n undone', /no longer needed.*"action":"recreate"/);
      expect(report.causes[0].fixes).toHaveLength(1);
      const user = new User(cluster);
      expect([(await user.json('sts/web -n undone --yes')).code, user.writes()]).toEqual([1, []]);
      expect((await user.json(`sts/web -n undone --fix recreate ${FIX}`)).report.outcome).toBe('fixed');
      expect([user.writes(), await imagesIn('undone')]).toEqual([['delete pods undone/web-0'], good]);
    },
  );

  test.concurrent('a terminal offers to resume a paused Deployment, and names who paused it', async () => {
    await addRunning(cluster, 'paused', workload('Deployment', 'paused'));
    await cluster.kubectl('-n', 'paused', 'rollout', 'pause', 'deploy/web');
    await cluster.kubectl('-n', 'paused', 'set', 'env', 'deploy/web', 'LEVEL=2');
    const user = new User(cluster);
    const { shows, keys, close } = await terminal(user, 'kubectl unstick deploy/web -n paused');
    try {
      await shows(/"kubectl-rollout"[^]*type resume/);
      await keys('resume', 'Enter');
      await shows(/Resume deployment\/web\n[^]*Type yes/);
      expect(user.writes()).toEqual([]);
      await keys('yes', 'Enter');
      await shows(/is ready[^]*exit 0/);
    } finally {
      await close();
    }
    expect((await podsIn(cluster, 'paused')).map(({ spec }) => spec.containers[0].env)).toEqual([
      [{ name: 'LEVEL', value: '2' }],
    ]);
  });

  const template = (script: string) => ({ spec: podSpec({ restartPolicy: 'Never' }, shell(script)) });

  test.concurrent.each([
    ['passes', 'true', 'fixed', undefined],
    [
      'fails',
      'echo starting; echo "ERROR: password=hunter2 is wrong"; exit 1',
      'stuck',
      ['ERROR: password=*** is wrong'],
    ],
  ])('a suspended Job that %s is resumed, and its result is seen', async (within, script, outcome, logs) => {
    await addNamespace(
      cluster,
      within,
      object('batch/v1', 'Job', within, 'run', [], {
        spec: { suspend: true, backoffLimit: 0, template: template(script) },
      }),
    );
    const user = new User(cluster);
    expect([await user.json(`job/run -n ${within} --yes`), await user.json(`-n ${within}`)]).toMatchObject([
      { code: 0 },
      { code: 0 },
    ]);
    const { report } = await user.json(`job/run -n ${within} --fix resume --logs ${FIX}`);
    expect([report.outcome, report.causes[0].logs, user.writes()]).toEqual([
      outcome,
      logs,
      [`patch jobs ${within}/run`],
    ]);
  });

  test.concurrent('the run that blocks a CronJob is deleted, and the next one starts', async () => {
    const spec = {
      schedule: '@every 20s',
      concurrencyPolicy: 'Forbid',
      jobTemplate: { spec: { template: template('sleep 3600') } },
    };
    await addNamespace(cluster, 'cron', object('batch/v1', 'CronJob', 'cron', 'report', [], { spec }));
    const { report } = await untilReported(cluster, 'cronjob/report -n cron', /cronjob-blocked/);
    const blocker = report.causes[0].affected[1].name;
    // The next run must finish, or it would block the CronJob again.
    await cluster.patch(['cronjob', 'report', '-n', 'cron'], {
      spec: { jobTemplate: { spec: { template: template('true') } } },
    });
    const user = new User(cluster);
    expect((await user.json(`cronjob/report -n cron --fix delete-job ${FIX}`)).report.outcome).toBe('fixed');
    expect(user.writes()).toEqual([`delete jobs cron/${blocker}`]);
    await until(
      'a run succeeds',
      async () => (await cluster.get('-n', 'cron', 'cronjob', 'report')).status.lastSuccessfulTime,
    );
  });
});
