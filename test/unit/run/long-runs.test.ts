import { expect, test } from '@jest/globals';
import { configMap, crd, namespace, object } from '../../harness/objects.ts';
import { MemoryApi } from './memory-api.ts';
import { runFix, useJournalFolder } from './runner.ts';
import { BUCKET, heldBucket, installOperator, named } from './scenarios.ts';

useJournalFolder();

const NAMES = Array.from({ length: 400 }, (_, index) => `b${index}`);

function manyBuckets() {
  const buckets = NAMES.map((name) => object('acme.example/v1', 'Bucket', 'shop', name, ['acme.example/cleanup']));
  const api = new MemoryApi(namespace('shop'), crd('Bucket', 'acme.example'), ...buckets);
  for (const bucket of buckets) api.delete(bucket);
  return api;
}

test.each([
  ['a watch reports it', true],
  ['no watch can be opened', false],
])('a batch of removals stops when its operator is installed again and %s', async (_, canWatch) => {
  const api = manyBuckets();
  // A slow server, on which the batch would take half a minute.
  const call = api.call.bind(api);
  api.call = async (request, signal) => {
    if (request.method === 'PATCH' && !request.path.includes('dryRun')) await api.clock.sleep(2000);
    return call(request, signal);
  };
  if (!canWatch) api.stream = async () => undefined;
  api.onChange(() => api.writes.length === 40 && !api.get(namespace('acme-system')) && installOperator(api, 0, 0));
  const { outcome, codes } = await runFix(api, named('bucket', ...NAMES));
  expect([outcome, codes]).toEqual(['stuck', ['controller-stopped']]);
  expect(api.writes.length).toBeLessThanOrEqual(canWatch ? 96 : 160);
});

test('a new dependent that appears at the prompt is shown before the step is sent, unless it is ordinary', async () => {
  async function prompts(child: any) {
    const api = heldBucket();
    const ownerReferences = [
      { apiVersion: BUCKET.apiVersion, kind: 'Bucket', name: 'logs', uid: api.get(BUCKET).metadata.uid },
    ];
    let asked = 0;
    const confirm = () => (
      asked++ === 0 && api.create({ ...child, metadata: { ...child.metadata, ownerReferences } }),
      true
    );
    expect(await runFix(api, named('bucket', 'logs'), { confirm })).toMatchObject({
      outcome: 'fixed',
      ending: 'finished',
    });
    return asked;
  }
  expect([await prompts(object('v1', 'Secret', 'shop', 'key')), await prompts(configMap('shop', 'a'))]).toEqual([2, 1]);
});
