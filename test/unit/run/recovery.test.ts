import { describe, expect, test } from '@jest/globals';
import { API_SERVICES, NAMESPACES } from '../../../src/k8s/builtin-types.ts';
import { revertState } from '../../../src/run/revert.ts';
import { recordOf } from '../../../src/steps/marks.ts';
import { apiService, configMap, namespace, object, service } from '../../harness/objects.ts';
import { evaluate } from '../snapshot.ts';
import { runDiff, runFix, runUndo, startFix, useJournalFolder, useOtherMachine } from './runner.ts';
import { BUCKET, heldBucket, installOperator, isWrite, named, onFirst, OPERATOR, release } from './scenarios.ts';

useJournalFolder();

const [TARGET, UNRELATED] = [named('bucket', 'logs'), named('configmap', 'no-such')];
const SCALE = 'patch deployments acme-system/acme-operator';
const LEFT = { outcome: 'stuck', codes: ['detour-left-behind'] };

describe('an operator that a killed run scaled up', () => {
  async function afterKill() {
    const api = heldBucket();
    installOperator(api, 0, 5000);
    onFirst(api, 1, isWrite, () => running.kill());
    const running = startFix(api, TARGET, { cleanup: 'run' });
    await running.stopped;
    api.writes.splice(0);
    const state = () => [
      api.get(OPERATOR).spec.replicas,
      api.get(OPERATOR).metadata.labels?.['kubectl-unstick/temporary'],
    ];
    expect(state()).toEqual([1, 'scaled-up']);
    return { api, state };
  }

  test('is only reported by an unrelated run, and undo scales it back once', async () => {
    const { api, state } = await afterKill();
    expect([await runDiff(api, UNRELATED), await runFix(api, UNRELATED), api.writes]).toMatchObject([LEFT, LEFT, []]);
    expect([await runUndo(api), await runFix(api, UNRELATED), api.writes, state()]).toMatchObject([
      { outcome: 'fixed' },
      { outcome: 'clear', notices: ['not-found'] },
      [SCALE],
      [0, undefined],
    ]);
  });

  test('finishes its cleanup in a run on the same target, and is then scaled back', async () => {
    const { api, state } = await afterKill();
    expect([await runFix(api, TARGET), api.get(BUCKET), api.writes, state()]).toMatchObject([
      { outcome: 'fixed' },
      undefined,
      [SCALE],
      [0, undefined],
    ]);
  });

  test('is scaled back only with consent, also if the target is gone by now', async () => {
    const { api } = await afterKill();
    release(api, BUCKET);
    expect([await runFix(api, TARGET, { confirm: () => false }), api.writes]).toMatchObject([
      { ending: 'declined' },
      [],
    ]);
    expect([await runFix(api, TARGET), api.writes]).toMatchObject([{ outcome: 'fixed' }, [SCALE]]);
  });

  test('keeps the replicas that someone has set since, and loses only its label', async () => {
    const { api, state } = await afterKill();
    api.update(OPERATOR, ({ spec }) => (spec.replicas = 2));
    expect([await runUndo(api), state()]).toMatchObject([{ outcome: 'fixed' }, [2, undefined]]);
  });

  test('keeps running if someone has removed the label', async () => {
    const { api } = await afterKill();
    api.update(OPERATOR, ({ metadata }) => (metadata.labels = {}));
    expect([await runUndo(api), api.writes]).toMatchObject([{ outcome: 'clear' }, []]);
  });

  test('is stopped only with --force once it serves a new object', async () => {
    const { api, state } = await afterKill();
    api.create(object('acme.example/v1', 'Bucket', 'shop', 'new', ['acme.example/cleanup']));
    expect([await runUndo(api), api.writes]).toMatchObject([LEFT, []]);
    expect([await runUndo(api, { force: true }), state()]).toMatchObject([{ outcome: 'fixed' }, [0, undefined]]);
  });

  test('is reported on another machine, which does not change it', async () => {
    const { api } = await afterKill();
    useOtherMachine();
    release(api, BUCKET);
    expect([
      await runFix(api, TARGET),
      await runDiff(api, { of: 'cluster', fallback: 'shop' }),
      api.writes,
    ]).toMatchObject([{ outcome: 'clear', notices: ['not-found', 'detour-left-behind'] }, LEFT, []]);
  });
});

describe('what is due today', () => {
  const stateIn = (objects: any[], revert: any) =>
    evaluate({ objects }, (read) => revertState(read, { action: '', ...revert })).is;

  test('an APIService is created again only while its Service exists, and only once', () => {
    const api = apiService('metrics.k8s.io', 'ops', 'metrics');
    const revert = { address: { type: API_SERVICES, name: api.metadata.name }, change: { op: 'create', object: api } };
    const worlds = [[service('ops', 'metrics')], [], [service('ops', 'metrics'), api]];
    expect(worlds.map((objects) => stateIn(objects, revert))).toEqual(['due', 'obsolete', 'over']);
  });

  test('the record of an APIService holds no copy of a manifest', () => {
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': '{"a":"copy"}',
      'tool.example/x': '{"a":"copy"}',
      'tool.example/token': 'copy',
    };
    const api: any = apiService('metrics.k8s.io', 'ops', 'metrics');
    expect(JSON.stringify(recordOf({ ...api, metadata: { ...api.metadata, uid: 'a', annotations } }))).not.toContain(
      'copy',
    );
  });

  const labels = { 'kubectl-unstick/temporary': 'true' };
  const ownerReferences = [{ apiVersion: 'tenancy.example/v1', kind: 'Tenant', name: 'a', uid: 'a' }];
  test.each<[string, string, object, any[]]>([
    ['only its orphans', 'due', { labels }, []],
    [
      'a new object that something else owns',
      'blocked',
      { labels },
      [configMap('team', 'new', [], { metadata: { ownerReferences } })],
    ],
    ['a manifest applied to it', 'blocked', { labels, managedFields: [{ manager: 'kubectl-client-side-apply' }] }, []],
    ['no label', 'over', {}, []],
  ])('the deletion of a temporary namespace with %s is %s', (_, expected, metadata, content) => {
    const revert = {
      address: { type: NAMESPACES, name: 'team' },
      change: { op: 'delete' },
      onlyHolding: ['ConfigMap:team:old'],
    };
    expect(stateIn([namespace('team', [], { metadata }), configMap('team', 'old'), ...content], revert)).toBe(expected);
  });
});
