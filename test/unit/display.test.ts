import { expect, test } from '@jest/globals';
import { maskBody, maskForDisplay } from '../../src/snapshot/display.ts';
import { SECRET_VALUE as S } from '../harness/objects.ts';

const annotated = (key: string, value: string) => ({ metadata: { annotations: { [key]: value } } });

test.each<[string, object]>([
  ['a short JSON copy under any key', annotated('tool.example/x', `{"spec":{"a":"${S}"}}`)],
  ['a YAML copy', annotated('tool.example/x', `spec:\n  a: ${S}`)],
  ['a YAML copy on one line', annotated('tool.example/x', `kind: Login, a: ${S}`)],
  ['an annotation of a pod template', { spec: { template: annotated('x', `{"a":"${S}"}`) } }],
  ['a field', { spec: { db: { adminPassword: S } } }],
  ['all fields below credentials', { spec: { credentials: { user: 'a', value: S } } }],
  ['a variable', { env: [{ name: 'DB_PASSWORD', value: S }] }],
  ['a variable for a key', { env: [{ name: 'STRIPE_KEY', value: S }] }],
  ['a URL', { env: [{ name: 'DATABASE', value: `postgres://app:${S}@db:5432/shop` }] }],
  ['a flag with its value', { args: [`--api-token=${S}`] }],
  ['a flag before its value', { args: ['--password', S] }],
  ['a line of a configuration file', { data: { 'app.yaml': `port: 80\nclient:\n  token: ${S}\n` } }],
  ['a variable in a file', { data: { a: `- name: DB_PASSWORD\n  value: ${S}\n` } }],
  ['a block in a file', { data: { a: `password: |\n  ${S}\n` } }],
  ['a setting without a colon', { data: { a: `requirepass ${S}` } }],
  ...['API_TOKEN_PROD', 'JWT_SECRET_2', 'DB_PASS_RO', 'PASSWORD1', 'masterKey', 'sshKey'].map(
    (name): [string, object] => [name, { spec: { [name]: S } }],
  ),
  ['a private key', { data: { pem: `-----BEGIN RSA PRIVATE KEY-----\n${S}\n-----END RSA PRIVATE KEY-----` } }],
])('%s is masked', (_, value) => {
  expect(JSON.stringify(maskForDisplay(value))).toMatch(new RegExp(`^(?!.*${S}).*\\*\\*\\*`));
});

test('an encoded copy is masked', () => {
  const encoded = Buffer.from(`{"spec":{"password":"${S}"}}`).toString('base64');
  expect(maskForDisplay(annotated('tool.example/x', encoded))).toEqual(annotated('tool.example/x', '***'));
});

test('names, references and ordinary settings stay readable', () => {
  const value = {
    metadata: {
      name: 'token',
      labels: { auth: 'on' },
      annotations: { team: 'shop' },
      finalizers: ['a.example/secret'],
    },
    spec: {
      automountServiceAccountToken: false,
      volumes: [{ name: 'tls', secret: { secretName: 'serving' } }],
      env: [
        { name: 'DB_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } },
        { name: 'PORT', value: '80' },
      ],
      args: ['--leader-elect', '--port', '80'],
    },
  };
  expect(maskForDisplay(value)).toEqual(value);
});

test('in the body of a request, only the metadata is masked', () => {
  const spec = { finalizers: ['kubernetes'] };
  expect(maskBody({ ...annotated('x', `{"a":"${S}"}`), spec })).toEqual({ ...annotated('x', '***'), spec });
});
