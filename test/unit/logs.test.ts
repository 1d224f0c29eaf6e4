import { expect, test } from '@jest/globals';
import { linesAbout } from '../../src/controllers/log.ts';
import { readLog } from '../../src/kube/log.ts';
import { maskCredentials } from '../../src/snapshot/credentials.ts';
import { parseLog } from '../../src/snapshot/log-lines.ts';
import { ago } from './snapshot.ts';

const ITEM: any = {
  type: { kind: 'Bucket' },
  metadata: { namespace: 'team', name: 'main', uid: 'u-1', deletionTimestamp: ago(60) },
};
const about = (line: string) =>
  linesAbout({ lines: parseLog(`${ago(1)} ${line}\n`).map((each) => ({ ...each, pod: 'p' })) }, ITEM);

test.each([
  [
    '{"level":"error","msg":"Reconciler error","controllerKind":"Bucket","Bucket":{"name":"main","namespace":"team"},"error":"not empty"}',
    'Reconciler error: not empty',
  ],
  [
    '{"severity":"ERROR","message":"Reconcile error","knative.dev/key":"team/main","error":"not empty"}',
    'Reconcile error: not empty',
  ],
  ['{"level":50,"msg":"not empty","uid":"u-1"}', 'not empty'],
  [
    '2026-01-01T12:00:00Z\tERROR\tReconciler error\t{"namespace": "team", "name": "main", "error": "not empty"}',
    'ERROR Reconciler error: not empty',
  ],
  [
    'time="2026-01-01T12:00:00Z" level=error msg="cannot delete" err="say \\"no\\"" namespace=team bucket=main',
    'cannot delete: say "no"',
  ],
  ['level=warning msg=retrying error="not empty" key=team/main', 'retrying: not empty'],
  [
    'E0101 12:00:00.000000       1 controller.go:329] "Reconciler error" err="not empty" Bucket="team/main"',
    'Reconciler error: not empty',
  ],
  [
    "E0101 12:00:00.000000       1 sync.go:12] error syncing 'team/main': not empty",
    "error syncing 'team/main': not empty",
  ],
  [
    '[2026-01-01 12:00:00,000] kopf.objects [ERROR   ] [team/main] Handler failed',
    'kopf.objects [ERROR ] [team/main] Handler failed',
  ],
  ['\u001b[31mERROR\u001b[0m cannot delete Bucket "main"', 'ERROR cannot delete Bucket "main"'],
])('an error about the object: %s', (line, text) => {
  expect(about(line)).toMatchObject([{ isError: true, text }]);
});

test.each([
  '{"level":"error","namespace":"other","name":"main","error":"x"}',
  '{"level":"error","namespace":"team","name":"main-2","error":"x"}',
  '{"level":"error","controllerKind":"Backup","namespace":"team","name":"main","error":"x"}',
  'E0101 12:00:00.000000 1 a.go:1] error syncing team/main-2',
  'E0101 12:00:00.000000 1 a.go:1] error syncing my-team/main',
  'ERROR the main loop of team has failed',
])('not about the object: %s', (line) => {
  expect(about(line)).toEqual([]);
});

test.each([
  'I0101 12:00:00.000000 1 a.go:1] no error for team/main',
  '{"level":"info","msg":"failed 0","key":"team/main"}',
])('not an error: %s', (line) => {
  expect(about(line)).toMatchObject([{ isError: false }]);
});

test('a line that the byte limit has cut is dropped', () => {
  expect(parseLog(`${ago(2)} first\n${ago(1)} postgres://admin:hunt`).map(({ text }) => text)).toEqual(['first']);
});

test('a parsed line keeps no credential in any field', () => {
  const line = JSON.stringify({ msg: 'x', password: 'hunter2', db: { token: 'hunter2' }, url: 'amqp://u:hunter2@mq' });
  expect(JSON.stringify(parseLog(`${ago(1)} ${line}\n`))).not.toContain('hunter2');
});

test.each([
  'postgres://admin:hunter2@db/x',
  'redis://:hunter2@cache',
  'https://u:a@b/hunter2@host',
  'root:hunter2@tcp(db:3306)/x',
  'password=hunter2 host=db',
  'Server=db;Pwd=hunter2;',
  'password: hunter2',
  'DB_PASSWORD="a hunter2 b"',
  '{"apiKey": "hunter2"}',
  '{\\"client_secret\\":\\"hunter2\\"}',
  "{'token': 'hunter2'}",
  '{User:admin Password:hunter2}',
  'https://host/x?X-Amz-Signature=hunter2&a=b',
  'AccountKey=hunter2==;',
  'Authorization: Bearer hunter2',
  'map[Authorization:[Basic hunter2]]',
  'sent Bearer hunter2xy',
  'mysql --password hunter2',
  "CREATE USER x IDENTIFIED BY 'hunter2'",
  'token: hunter2abc',
  'invalid token hunter2hunter2hunter2',
  'Post "https://chat.test/services/T01/B02/hunter2": timeout',
  'Get "https://chat.test/bot123:hunter2/send"',
  'https://host/v1?key=hunter2',
  '{"auth":"hunter2"}',
  'dial admin:hunter2@db.test:5432/x',
  '<password>hunter2</password>',
  'SECRET_KEY_BASE=hunter2 DB_PASSWORD_ADMIN=hunter2 secret_id=hunter2',
  '{"name":"DB_PASSWORD","value":"hunter2"}',
  'EnvVar{Name:API_TOKEN,Value:hunter2,}',
  'curl -u admin:hunter2 host',
  'mysqldump -h db -phunter2',
  'Password=a&hunter2',
  'rbd --key=AQhunter2==',
  'wJalr/K7MDENG/bPxRfiCYhunter2KEYabcdEFGH',
  `${'eyJ'}hbGciOiJIUzI1.hunter2hunter2.abc`,
  `-----BEGIN RSA PRIVATE ${'KEY'}-----\nhunter2`,
  'key hunter2AbCdEfGhIjKlMnOpQrStUvWxYz0123',
])('is masked: %s', (text) => {
  expect(maskCredentials(text)).not.toContain('hunter2');
});

test.each([
  'secrets "login" not found',
  'failed to get secret: not found',
  '/subscriptions/1/resourceGroups/MyGroup/providers/MicrosoftNetwork/loadBalancers/LB1 is in use',
  'failed to refresh token: context deadline exceeded',
  'User "system:serviceaccount:ops:vold" cannot delete resource "secrets"',
  'Post "https://hook.ops.svc:443/validate?timeout=10s": refused',
  'volume pvc-0b6f3f0e-5d52-4f0c-9d3c-1f2f3a4b5c6d is in use',
])('is kept: %s', (text) => {
  expect(maskCredentials(text)).toBe(text);
});

test('a log is bounded, and is read again with fewer lines if the byte limit cuts off its end', async () => {
  const paths: string[] = [];
  const client: any = {
    call: async ({ path }: any) => ({
      ok: true,
      value: paths.push(path) > 1 ? 'end\n' : `${'x'.repeat(16_383)}\n`.repeat(64),
    }),
  };
  const log = await readLog(client, { namespace: 'ops', pod: 'p', container: 'c' }, new AbortController().signal);
  expect([log, paths.map((path) => path.replace(/.*true&/, ''))]).toEqual([
    { ok: true, value: 'end\n' },
    ['tailLines=2000&limitBytes=1048576', 'tailLines=33&limitBytes=1048576'],
  ]);
});
