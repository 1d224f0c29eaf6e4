import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from '@jest/globals';
import type { Api, Call } from '../../../src/kube/api.ts';
import { namespace } from '../../harness/objects.ts';
import type { MemoryApi, Request } from './memory-api.ts';
import { journalOf, runDiff, runFix, runUndo, startFix, useJournalFolder } from './runner.ts';
import {
  addDeadWebhook,
  BUCKET,
  HELD,
  heldBucket,
  heldConfigMap,
  installOperator,
  named,
  onFirst,
  OPERATOR,
  WEBHOOK,
} from './scenarios.ts';

useJournalFolder();

const UNRELATED = named('configmap', 'no-such');
const UNAVAILABLE = { code: 503, message: 'the server is shutting down' };

function stoppedOperator(cleanupTime = 5000) {
  const api = heldBucket();
  installOperator(api, 0, cleanupTime);
  return api;
}

const SCALE = 'patch deployments acme-system/acme-operator';
const replicas = (api: MemoryApi) => api.get(OPERATOR).spec.replicas;

/** `change` is both the temporary change and its restore. `inner` is what the run writes between them. */
const KINDS = [
  {
    title: 'a webhook bypass',
    setUp() {
      const api = heldConfigMap();
      addDeadWebhook(api);
      return api;
    },
    target: named('configmap', 'held'),
    settings: {},
    blocked: HELD,
    plural: 'validatingwebhookconfigurations',
    change: 'patch validatingwebhookconfigurations guard',
    inner: ['patch configmaps shop/held'],
    recover: (api: MemoryApi) => runFix(api, UNRELATED),
    isOpen: (api: MemoryApi) => api.get(WEBHOOK).webhooks[0].matchConditions?.length > 0,
  },
  {
    title: 'an operator that is scaled up',
    setUp: () => stoppedOperator(),
    target: named('bucket', 'logs'),
    settings: { cleanup: 'run' } as const,
    blocked: BUCKET,
    plural: 'deployments',
    change: SCALE,
    inner: [],
    recover: runUndo,
    isOpen: (api: MemoryApi) => replicas(api) > 0,
  },
];

describe.each(KINDS)('$title', ({ setUp, target, settings, blocked, plural, change, inner, recover, isOpen }) => {
  const isChange = ({ isWrite, type }: Request) => isWrite && type.plural === plural;
  const isRestore = (api: MemoryApi) => (request: Request) => isChange(request) && isOpen(api);
  const FIXED = { outcome: 'fixed', ending: 'finished', codes: [], hasError: false };

  /** The run is killed while the server handles the change, so it never learns that the change was made. */
  async function afterKill() {
    const api = setUp();
    onFirst(api, 1, isChange, () => running.kill());
    const running = startFix(api, target, settings);
    await running.stopped;
    expect([api.writes.splice(0), isOpen(api)]).toEqual([[change], true]);
    return api;
  }

  test('is restored after success, and the next run has nothing to restore', async () => {
    const api = setUp();
    expect([await runFix(api, target, settings), isOpen(api)]).toMatchObject([FIXED, false]);
    expect((await runDiff(api, UNRELATED)).outcome).toBe('clear');
    expect(api.writes).toEqual([change, ...inner, change]);
  });

  test('is made once and restored once, although both replies are lost', async () => {
    const api = setUp();
    onFirst(api, Infinity, isChange, () => 'lose-reply');
    expect([await runFix(api, target, settings), api.writes, isOpen(api)]).toMatchObject([
      FIXED,
      [change, ...inner, change],
      false,
    ]);
  });

  test('is restored after a signal, and nothing else is sent', async () => {
    const api = setUp();
    onFirst(api, 1, isChange, () => running.interrupt());
    const running = startFix(api, target, settings);
    const result = await running.finished;
    expect([result, api.writes, isOpen(api), api.get(blocked)]).toMatchObject([
      { outcome: 'stuck', ending: 'interrupted', hasError: false },
      [change, change],
      false,
      blocked,
    ]);
    expect(journalOf(result.run).slice(-2)).toEqual([
      { type: 'restored', n: 1 },
      { type: 'end', outcome: 'interrupted', openChanges: 0 },
    ]);
  });

  test('is reported after a kill, and is restored once', async () => {
    const api = await afterKill();
    const LEFT = { outcome: 'stuck', codes: ['detour-left-behind'] };
    expect([
      await runDiff(api, UNRELATED),
      await runFix(api, UNRELATED, { consent: 'nobody' }),
      api.writes,
    ]).toMatchObject([LEFT, LEFT, []]);
    expect([await recover(api), await runDiff(api, UNRELATED), api.writes, isOpen(api)]).toMatchObject([
      { codes: [], hasError: false },
      { outcome: 'clear' },
      [change],
      false,
    ]);
  });

  test('is restored after a kill by the same fix', async () => {
    const api = await afterKill();
    expect([await runFix(api, target, settings), api.writes, isOpen(api)]).toMatchObject([
      FIXED,
      inner.length > 0 ? [change, change, ...inner, change] : [change],
      false,
    ]);
  });

  test('is not restored after a kill on another cluster with the same address', async () => {
    const api = await afterKill();
    api.update(namespace('kube-system'), ({ metadata }) => (metadata.uid = 'another'));
    expect([await runFix(api, UNRELATED), api.writes]).toMatchObject([{ outcome: 'clear' }, []]);
  });

  test('is restored after an outage that is longer than the retries of one write', async () => {
    const api = setUp();
    onFirst(api, 8, isRestore(api), () => UNAVAILABLE);
    expect([await runFix(api, target, settings), api.writes, isOpen(api)]).toMatchObject([
      FIXED,
      [change, ...inner, ...Array(8).fill(`${change}: 503`), change],
      false,
    ]);
  });

  test('is an error if it cannot be restored, and is reported until a later attempt succeeds', async () => {
    const api = setUp();
    const endOutage = onFirst(api, Infinity, isRestore(api), () => UNAVAILABLE);
    const tries = Array(18).fill(`${change}: 503`);
    const first = await runFix(api, target, settings);
    expect([first.hasError, first.statuses.at(-1), api.writes.splice(0)]).toEqual([
      true,
      'failed',
      [change, ...inner, ...tries],
    ]);
    expect([await recover(api), new Set(api.writes.splice(0))]).toMatchObject([
      { outcome: 'stuck', codes: ['detour-left-behind'] },
      new Set(tries),
    ]);
    endOutage();
    expect([await recover(api), api.writes, isOpen(api)]).toMatchObject([{ codes: [] }, [change], false]);
  });

  test('is restored although the journal can no longer be written', async () => {
    const api = setUp();
    onFirst(api, 1, isChange, () => {
      const folder = path.join(process.env.XDG_STATE_HOME!, 'kubectl-unstick');
      rmSync(folder, { recursive: true });
      writeFileSync(folder, '');
    });
    const { hasError } = await runFix(api, target, settings);
    expect([hasError, api.writes, isOpen(api)]).toEqual([inner.length > 0, [change, change], false]);
  });
});

test.each([
  ['only new connections reach', true],
  ['only the shared connection reaches', false],
])('a bypass is not used until an API server that %s has noticed it', async (_, isBehindNew) => {
  const api = heldConfigMap();
  addDeadWebhook(api);
  const message = 'Internal error occurred: failed calling webhook "guard.example.com": down';
  let refusalsLeft = 5;
  const balanced: Api = {
    server: api.server,
    clock: api.clock,
    stream: (...args) => api.stream(...args),
    async call<T>(call: Call, signal?: AbortSignal) {
      const isProbe = api.writes.length === 1 && call.path.includes('configmaps/held?dryRun');
      const isBehind = isProbe && Boolean(call.onNewConnection) === isBehindNew && refusalsLeft > 0;
      if (!isBehind) return api.call<T>(call, signal);
      refusalsLeft--;
      return { ok: false, failure: { code: 500, message } };
    },
  };
  const { outcome } = await runFix(balanced, named('configmap', 'held'));
  expect([outcome, refusalsLeft, api.writes[1]]).toEqual(['fixed', 0, 'patch configmaps shop/held']);
});

describe('while a scaled-up operator is waited for', () => {
  const HOUR = 3_600_000;
  const start = (api: MemoryApi) => startFix(api, named('bucket', 'logs'), { cleanup: 'run', timeout: 20_000 });
  const scaleLater = (api: MemoryApi, count: number) =>
    api.clock.after(2000, () => api.update(OPERATOR, ({ spec }) => (spec.replicas = count)));

  test('a timeout scales it back', async () => {
    const api = stoppedOperator(HOUR);
    expect([await start(api).finished, api.writes, replicas(api)]).toMatchObject([
      { outcome: 'stuck', ending: 'timeout', codes: ['controller-stopped'], statuses: ['done', 'done'] },
      [SCALE, SCALE],
      0,
    ]);
  });

  test('a signal scales it back', async () => {
    const api = stoppedOperator(HOUR);
    const running = start(api);
    api.clock.after(10_000, running.interrupt);
    expect([await running.finished, api.writes, replicas(api)]).toMatchObject([
      { outcome: 'stuck', ending: 'interrupted', statuses: ['done', 'done'] },
      [SCALE, SCALE],
      0,
    ]);
  });

  test('someone who scales it to 0 stops the run', async () => {
    const api = stoppedOperator(HOUR);
    scaleLater(api, 0);
    expect([await start(api).finished, api.writes]).toMatchObject([
      { outcome: 'stuck', ending: 'blocked', codes: ['detour-reverted', 'controller-stopped'] },
      [SCALE, SCALE],
    ]);
  });

  test('someone who scales it to 3 keeps those replicas', async () => {
    const api = stoppedOperator();
    scaleLater(api, 3);
    expect([await start(api).finished, api.writes, replicas(api)]).toMatchObject([
      { outcome: 'fixed', ending: 'finished', statuses: ['done', 'skipped'], hasError: false },
      [SCALE, SCALE],
      3,
    ]);
    expect(api.get(OPERATOR).metadata.labels).toEqual({});
  });
});
