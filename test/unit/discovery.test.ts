import { expect, test } from '@jest/globals';
import { discover } from '../../src/kube/discovery.ts';

const UNSERVED = { code: 404, message: 'the server could not find the requested resource' };

/** A server without aggregated discovery, which lists a failing group so many times. */
function listing(times: number, failure: object) {
  const server = {
    listed: 0,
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
  ['whose last CRD has just gone is no failure', 2, UNSERVED, 3, 0],
  ['that stays listed and unserved is a failure', Infinity, UNSERVED, 3, 1],
  ['whose backend is down is a failure at once', Infinity, { code: 503, message: 'service unavailable' }, 1, 1],
])('a group %s', async (_, times, failure, looks, failures) => {
  const server = listing(times, failure);
  const result = await discover(server as any);
  expect([server.listed, result.ok && result.value.failed.length]).toEqual([looks, failures]);
});
