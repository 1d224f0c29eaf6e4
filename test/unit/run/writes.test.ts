import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { configMap, HOLD, namespace } from '../../harness/objects.ts';
import { MemoryApi, NO_REPLY } from './memory-api.ts';
import { journalOf, runDiff, runFix, savedCopies, startFix, useJournalFolder } from './runner.ts';
import { HELD, heldConfigMap, isWrite, manifests, named, onFirst, release } from './scenarios.ts';

useJournalFolder();

const TARGET = named('configmap', 'held');
const PATCH = 'patch configmaps shop/held';
const FIXED = { outcome: 'fixed', ending: 'finished', codes: [], statuses: ['done'], hasError: false };

/** Only --force removes these two. */
const [GKE, TIGERA] = ['networking.gke.io/neg-finalizer', 'tigera.io/cni-protector'];

const PLAIN = configMap('shop', 'plain');
const DELETE = 'delete configmaps shop/plain';
const plainConfigMap = () => new MemoryApi(namespace('shop'), PLAIN);

describe('consent', () => {
  test('a diff sends only dry runs, of a patch and of a delete', async () => {
    const api = heldConfigMap();
    api.create(PLAIN);
    const before = api.list(() => true);
    const dryRuns = new Set<string>();
    api.intercept(({ isDryRun, verb }) => void (isDryRun && dryRuns.add(verb)));
    for (const selection of [TARGET, manifests(PLAIN)])
      expect(await runDiff(api, selection)).toMatchObject({ outcome: 'stuck', statuses: ['planned'] });
    expect([[...dryRuns].sort(), api.writes, api.list(() => true)]).toEqual([['delete', 'patch'], [], before]);
  });

  test.each([
    ['nobody-to-ask', { consent: 'nobody' }],
    ['declined', { confirm: () => false }],
  ] as const)('a run that ends as %s writes nothing, and makes no journal', async (ending, settings) => {
    const api = heldConfigMap();
    expect([await runFix(api, TARGET, settings), api.writes]).toEqual([
      {
        outcome: 'stuck',
        ending,
        codes: ['controller-gone'],
        statuses: ['planned'],
        notices: [],
        hasError: false,
        run: undefined,
      },
      [],
    ]);
  });
});

describe('the journal', () => {
  test('has the object before the write is sent, and then the result', async () => {
    const api = heldConfigMap();
    let saved: object[] = [];
    onFirst(api, 1, isWrite, () => void (saved = savedCopies()));
    const result = await runFix(api, TARGET);
    expect([result, api.writes, api.get(HELD), saved]).toMatchObject([FIXED, [PATCH], undefined, [HELD]]);
    expect(journalOf(result.run)).toMatchObject([
      { type: 'start' },
      { type: 'intent', change: { op: 'remove-finalizer', finalizer: HOLD } },
      { type: 'result', status: 'done' },
      { type: 'end', outcome: 'fixed' },
    ]);
  });

  test('if it cannot be written, nothing is sent', async () => {
    const api = heldConfigMap();
    process.env.XDG_STATE_HOME = path.join(process.env.XDG_STATE_HOME!, 'not-a-folder');
    writeFileSync(process.env.XDG_STATE_HOME, '');
    expect([await runFix(api, TARGET), api.writes]).toMatchObject([
      { outcome: 'stuck', ending: 'failed', codes: ['controller-gone'], statuses: ['skipped'], hasError: true },
      [],
    ]);
  });
});

describe('a conflict', () => {
  test('is followed by a second try, and the object is saved once', async () => {
    const api = heldConfigMap();
    onFirst(api, 1, isWrite, () => ({ code: 409, message: 'the object has been modified' }));
    expect([await runFix(api, TARGET), api.writes, savedCopies()]).toMatchObject([
      FIXED,
      [`${PATCH}: 409`, PATCH],
      [HELD],
    ]);
  });

  test('over the position of a finalizer removes no other finalizer', async () => {
    const api = heldConfigMap([GKE, HOLD, TIGERA]);
    onFirst(api, 1, isWrite, () => api.update(HELD, ({ metadata }) => metadata.finalizers.shift()));
    expect([await runFix(api, TARGET), api.writes, api.get(HELD).metadata.finalizers]).toMatchObject([
      { outcome: 'stuck', ending: 'blocked', codes: ['controller-gone'], statuses: ['done'] },
      [`${PATCH}: 422`, PATCH],
      [TIGERA],
    ]);
  });
});

describe('a write without a reply', () => {
  test('is not sent again if it has landed', async () => {
    const api = heldConfigMap([HOLD, TIGERA]);
    onFirst(api, 1, isWrite, () => 'lose-reply');
    expect([await runFix(api, TARGET), api.writes, api.get(HELD).metadata.finalizers]).toMatchObject([
      { outcome: 'stuck', ending: 'blocked', statuses: ['done'], hasError: false },
      [PATCH],
      [TIGERA],
    ]);
  });

  test('is not sent again if it was a delete that has landed', async () => {
    const api = plainConfigMap();
    onFirst(api, 1, isWrite, () => 'lose-reply');
    expect([await runFix(api, manifests(PLAIN)), api.writes]).toMatchObject([FIXED, [DELETE]]);
  });

  test('is sent again if it has not landed', async () => {
    const api = heldConfigMap();
    onFirst(api, 1, isWrite, () => NO_REPLY);
    expect([await runFix(api, TARGET), api.writes]).toMatchObject([FIXED, [`${PATCH}: 0`, PATCH]]);
  });

  test('is journalled as unknown if the object cannot be read afterwards', async () => {
    const api = heldConfigMap();
    onFirst(api, 1, isWrite, () => {
      onFirst(
        api,
        1,
        ({ verb }) => verb === 'get',
        () => NO_REPLY,
      );
      return 'lose-reply';
    });
    const result = await runFix(api, TARGET);
    expect([result, api.writes]).toMatchObject([{ ...FIXED, statuses: ['failed'] }, [PATCH]]);
    expect(journalOf(result.run).filter(({ type }) => type === 'result')).toMatchObject([{ status: 'unknown' }]);
  });
});

describe('an object that is replaced under the same name', () => {
  /** The new one is deleted too, so that only its UID tells it from the old one. */
  function replaceHeld(api: MemoryApi) {
    release(api, HELD);
    api.create(HELD);
    api.delete(HELD);
  }

  const REPORTED = { outcome: 'stuck', codes: ['recreated'], statuses: ['skipped'] };

  test('just before the patch keeps its finalizer', async () => {
    const api = heldConfigMap();
    onFirst(api, 1, isWrite, () => replaceHeld(api));
    expect([await runFix(api, TARGET), api.writes, api.get(HELD)?.metadata.finalizers]).toMatchObject([
      REPORTED,
      [`${PATCH}: 422`],
      [HOLD],
    ]);
  });

  test('at the prompt gets no request', async () => {
    const api = heldConfigMap();
    const result = await runFix(api, TARGET, { confirm: () => (replaceHeld(api), true) });
    expect([result, api.writes, api.get(HELD)?.metadata.finalizers]).toMatchObject([REPORTED, [], [HOLD]]);
  });

  test('just before the delete is not deleted', async () => {
    const api = plainConfigMap();
    onFirst(api, 1, isWrite, () => (api.delete(PLAIN), api.create(PLAIN)));
    expect([await runFix(api, manifests(PLAIN)), api.writes, api.get(PLAIN)?.metadata.name]).toMatchObject([
      { outcome: 'stuck', ending: 'blocked', codes: ['recreated'], statuses: ['skipped'] },
      [`${DELETE}: 409`],
      'plain',
    ]);
  });
});

describe('the same plan is not tried twice', () => {
  const NO_PROGRESS = { outcome: 'stuck', ending: 'no-progress', codes: ['controller-gone'], hasError: false };

  test('when its write is refused', async () => {
    const api = heldConfigMap();
    onFirst(api, Infinity, isWrite, () => ({ code: 400, message: 'bad request' }));
    expect([await runFix(api, TARGET), api.writes]).toMatchObject([
      { ...NO_PROGRESS, statuses: ['failed'] },
      [`${PATCH}: 400`],
    ]);
  });

  test('when its write conflicts every time', async () => {
    const api = heldConfigMap();
    onFirst(api, Infinity, isWrite, () => ({ code: 409, message: 'the object has been modified' }));
    expect([await runFix(api, TARGET), api.writes]).toMatchObject([
      { ...NO_PROGRESS, statuses: ['failed'] },
      Array(6).fill(`${PATCH}: 409`),
    ]);
  });

  test('when someone creates the deleted object again', async () => {
    const api = plainConfigMap();
    api.onChange(() => api.get(PLAIN) ?? api.clock.after(500, () => api.create(PLAIN)));
    expect([await runFix(api, manifests(PLAIN)), api.writes]).toMatchObject([
      { outcome: 'stuck', ending: 'blocked', codes: ['recreated'], statuses: ['done'] },
      [DELETE],
    ]);
  });
});

test('after a signal, the write on its way is finished and recorded, and the next is not sent', async () => {
  const api = heldConfigMap(['a.example/first', 'b.example/second']);
  onFirst(api, 1, isWrite, () => running.interrupt());
  const running = startFix(api, TARGET);
  const result = await running.finished;
  expect([result, api.writes, api.get(HELD).metadata.finalizers.length]).toMatchObject([
    { outcome: 'stuck', ending: 'interrupted', statuses: ['done', 'skipped'], hasError: false },
    [PATCH],
    1,
  ]);
  expect(journalOf(result.run).at(-1)).toEqual({ type: 'end', outcome: 'interrupted', openChanges: 0 });
});
