import { expect, test } from '@jest/globals';
import { discover } from '../../src/kube/discovery.ts';

const UNSERVED = { code: 404, message: 'the server could not find the requested resource' };

/** A server without aggregated discovery. Its first `times` replies list a group that fails. */
function listing(times: number, failure: object) {
  const server = {
    listed: 0,
    clock: { sleep: () => Promise.resolve() },
    call: ({ path }: { path: string }) => {
      if (path === '/api') return Promise.resolve({ ok: true, value: { kind: 'APIVersions', versions: [] } });
      if (path !== '/apis') return Promise.resolve({ ok: false, failure });
      const groups = server.listed++ < times ? [{ name: 'order.example', versions: [{ version: 'v1' }] }] : [];
      return Promise.resolve({ ok: true, value: { kind: 'APIGroupList', groups } });
    },
  };
  return server;
}

test.each([
  ['whose last CRD was just deleted is not reported as failed', 2, UNSERVED, 3, 0],
  ['that stays listed but is not served is reported as failed', Infinity, UNSERVED, 3, 1],
  [
    'whose backend is down is reported as failed without a retry',
    Infinity,
    { code: 503, message: 'service unavailable' },
    1,
    1,
  ],
])('a group %s', async (_, times, failure, attempts, failures) => {
  const server = listing(times, failure);
  const result = await discover(server as any);
  expect([server.listed, result.ok && result.value.failed.length]).toEqual([attempts, failures]);
});
