import { randomBytes } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import { withStatus } from '../../src/helm/payload.ts';
import { contentOfRecord } from '../../src/manifests/helm-release.ts';
import { configMap, SECRET_VALUE } from '../harness/objects.ts';
import { encoded, manifestOf, record } from './helm-world.ts';

const holding = (release?: string): any => record(1, 'pending-install', { data: { release } });
const unpacked = (value: string) => gunzipSync(Buffer.from(atob(value), 'base64'));

test.each([
  [
    'large numbers and escapes',
    '{"info":{"status":"STATUS"},"config":{"id":12345678901234567890,"f":1.0,"a":"\\u003c é"}}',
  ],
  [
    'the same text in a description and in the values',
    '{"info":{"description":"\\"status\\":\\"pending-install\\"","status":"STATUS"},"config":{"status":"pending-install"}}',
  ],
  ['sorted keys and spaces', '{"config": {"status": "pending-install"}, "info": {"status": "STATUS"}}'],
])('only the bytes of the status change in a payload with %s', (_, json) => {
  const changed = withStatus(holding(encoded(json.replace('STATUS', 'pending-install'))), 'failed');
  expect(unpacked(changed).toString()).toBe(json.replace('STATUS', 'failed'));
});

test('a payload that Kubernetes could no longer store is refused', () => {
  const json = JSON.stringify({ info: { status: 'pending-install' }, chart: randomBytes(800_000).toString('base64') });
  expect(() => withStatus(holding(encoded(json)), 'failed')).toThrow('larger than 1 MiB');
});

test.each([
  ['is missing', undefined],
  ['cannot be decompressed', btoa(atob(encoded('{"info":{"status":"deployed"}}')).slice(0, 28))],
  ['is not a Helm release', encoded(SECRET_VALUE)],
  ['is not a Helm release', btoa('%%%')],
  ['unpacks to more than 64 MiB', encoded(Buffer.alloc(65 * 2 ** 20))],
])('a payload that %s is reported, and is not quoted', (damage, release) => {
  const content = contentOfRecord(holding(release));
  expect([content.damage, content.payload]).toEqual([expect.stringContaining(damage), undefined]);
  expect(JSON.stringify(content)).not.toContain(SECRET_VALUE);
});

test('a payload that is not compressed is read, as by Helm', () => {
  expect(contentOfRecord(holding(btoa(btoa('{"info":{"status":"deployed"}}')))).payload?.status).toBe('deployed');
});

test('only names are kept of a manifest, and an invalid document hides no other', () => {
  const secret = configMap('other', 'a', [], {
    data: { password: SECRET_VALUE },
    metadata: { labels: { version: 1 } },
  });
  const list = { apiVersion: 'v1', kind: 'List', items: [configMap('', 'b')] };
  const manifest = `${manifestOf(secret)}---\n# empty\n---\nkind: [${SECRET_VALUE}\n${manifestOf(list)}`;
  const content = contentOfRecord(record(1, 'failed', { manifest, config: { password: SECRET_VALUE } }) as any);
  expect(content.payload).toMatchObject({
    isIncomplete: true,
    objects: [
      { namespace: 'other', name: 'a' },
      { namespace: 'team', name: 'b' },
    ],
  });
  expect(JSON.stringify(content)).not.toContain(SECRET_VALUE);
});

test.each([
  ['Upgrade "shop" failed: context deadline exceeded', 'Upgrade "shop" failed: context deadline exceeded'],
  [
    'cannot patch "a": patch: Invalid value: "{\\"data\\":{\\"k\\":\\"c2VjcmV0\\"}}": bad',
    'cannot patch "a": patch: Invalid value: ***: bad',
  ],
  [
    'selector: Invalid value: {"matchLabels":{"a":"hidden"}}: field is immutable',
    'selector: Invalid value: ...: field is immutable',
  ],
  [
    'selector: Invalid value: v1.Selector{Labels:map[string]string{"a":"b"}}: field is immutable',
    'selector: Invalid value: ***: field is immutable',
  ],
  ['cannot read {"cut off', 'cannot read ...'],
  ['port: Invalid value: 70000: must be lower', 'port: Invalid value: ***: must be lower'],
  ["can't use 'from-the-chart' or \"this\"", "can't use *** or ***"],
  ['too weak: s3cr3t-pw, czNjcjN0LXB3 and default-pw', 'too weak: ***, *** and ***'],
  ['Release "shop" failed: 2 errors occurred:\n\t* first\n\t* second\n\n', 'Release "shop" failed: first; second'],
  ['bad document\npassword: hidden', 'bad document ...'],
  [
    'admission webhook "a.example.com" denied the request: derived-pw',
    'admission webhook "a.example.com" denied the request: ...',
  ],
  [
    "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: derived-pw",
    "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: ...",
  ],
])('the description %j is quoted without values', (description, expected) => {
  const values = {
    config: { db: [{ pw: 's3cr3t-pw' }], words: ['fail', 'dead'] },
    chart: { values: { pw: 'default-pw' } },
  };
  const payload = { info: { description }, manifest: manifestOf(configMap('team', 'a')), ...values };
  expect(contentOfRecord(record(1, 'failed', payload) as any).payload?.description).toBe(expected);
});
