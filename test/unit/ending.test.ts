import { NAMESPACES } from '../../src/k8s/builtin-types.ts';
import { writeEnding } from '../../src/render/ending.ts';
import { Page } from '../../src/render/page.ts';

const namespace = (name: string, code: string) => ({
  target: { type: NAMESPACES, name },
  findings: [{ code, affected: [] }],
});

function lastLine(results: object[], rest: object = {}) {
  const page = new Page({ width: 200, colour: false });
  const empty = { finished: [], steps: [], causes: [], notices: [], unseen: [], resolved: [] };
  writeEnding(page, { ...empty, ending: 'blocked', results, ...rest } as any, new Set());
  return page.toString().trim().split('\n')[0];
}

const stuck = namespace('depot', 'controller-stopped');
const leftOver = namespace('temporary', 'detour-left-behind');

test.each([
  [[stuck], '✗ Still stuck: namespace/depot. Nothing was changed.'],
  [[leftOver], '✗ Not reverted: namespace/temporary. Nothing was changed.'],
  [[namespace('shop', 'undo')], '✗ Not reverted: namespace/shop. Nothing was changed.'],
  [[stuck, leftOver], '✗ Still stuck: namespace/depot. Not reverted: namespace/temporary. Nothing was changed.'],
])('a change of an earlier run is not called stuck (%#)', (results, line) => {
  expect(lastLine(results)).toBe(line);
});

test('an interrupted run says that no temporary change is left only if that is true', () => {
  const interrupted = { ending: 'interrupted', run: '20260101-000000' };
  expect([lastLine([stuck], interrupted), lastLine([stuck, leftOver], interrupted)]).toEqual([
    '✗ Not finished: namespace/depot. Interrupted. No temporary change is left in place.',
    '✗ Not finished: namespace/depot. Not reverted: namespace/temporary. Interrupted.',
  ]);
});
