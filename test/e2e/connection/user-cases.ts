import { spawnSync } from 'node:child_process';
import type { Setup } from '../../harness/differential.ts';
import type { Case, Fixture } from './fixture.ts';

const V1 = 'client.authentication.k8s.io/v1';

export const answer = (status: object, apiVersion = V1) =>
  JSON.stringify({ apiVersion, kind: 'ExecCredential', status });

export const printing = (text: string) => `#!/bin/sh\ncat <<'END'\n${text}\nEND\n`;

export const exec = (more: object = {}) => ({
  exec: { apiVersion: V1, command: 'login', interactiveMode: 'IfAvailable', ...more },
});

export function credentialCases(fixture: Fixture): Case[] {
  const { config, using, token, certificate } = fixture;
  const as = (user: object, ...flags: string[]) =>
    using(config(user), {
      flags,
      files: {
        '.kube/token': `${token('admin-3').token}\r\n`,
        '.kube/empty': '\n',
        '.kube/me.crt': fixture.trusted.cert,
        '.kube/me.key': fixture.trusted.key,
      },
    });
  const certificateFlags = ['--client-certificate=.kube/me.crt', '--client-key=.kube/me.key'];
  const impersonation = {
    as: 'dev',
    'as-uid': '7',
    'as-groups': ['a', 'b'],
    'as-user-extra': { 'x.io/y': ['1', '2'] },
  };
  return [
    ['--token', () => as(token(), '--token', token('admin-2').token), { user: 'admin-2' }],
    ['a wrong token', () => as({ token: 'wrong' }), /refused the credentials of context one \(401/],
    ['a token with a line break', () => as({ token: `${token().token}\n` }), /line break/],
    ['tokenFile is relative to the kubeconfig', () => as({ tokenFile: 'token' }), { user: 'admin-3' }],
    ['tokenFile overrides token', () => as({ ...token(), tokenFile: 'token' }), { user: 'admin-3' }],
    ['token is used if the tokenFile is missing', () => as({ ...token(), tokenFile: 'none' }), {}],
    ['token is used if the tokenFile is empty', () => as({ ...token(), tokenFile: 'empty' }), {}],
    ['an empty tokenFile', () => as({ tokenFile: 'empty' }), /token file .* is empty/],
    ['tokenFile overrides --token', () => as({ tokenFile: 'token' }, '--token', token().token), { user: 'admin-3' }],
    ['a missing tokenFile', () => as({ tokenFile: 'none' }), /cannot read the token file/],
    ['a client certificate', () => as(certificate()), { user: 'trusted' }],
    [
      'a client certificate in files',
      () => as({ 'client-certificate': 'me.crt', 'client-key': 'me.key' }),
      { user: 'trusted' },
    ],
    ['a client certificate in flags', () => as(token(), ...certificateFlags), { user: 'trusted' }],
    ['a certificate and a token', () => as({ ...certificate(), ...token() }), { user: 'trusted' }],
    ['an untrusted certificate and a token', () => as({ ...certificate(fixture.untrusted), ...token() }), {}],
    ['an untrusted certificate', () => as(certificate(fixture.untrusted)), /401/],
    ['a certificate without its key', () => as({ 'client-certificate': 'me.crt' }), /without its key/],
    ['the wrong key', () => as(certificate({ ...fixture.trusted, key: fixture.untrusted.key })), /key values mismatch/],
    [
      'both client-key and client-key-data',
      () => as({ ...certificate(), 'client-key': 'me.key' }),
      /both client-key and/,
    ],
    ['a password', () => as({ username: 'me', password: 'x' }), /forbidden|401/],
    ['a token and a password', () => as({ ...token(), username: 'me', password: 'x' }), /both a token and/],
    ['no credentials', () => as({}), /no credentials/],
    ['a removed auth-provider', () => as({ 'auth-provider': { name: 'gcp' } }), /has been removed/],
    [
      'impersonation',
      () => as({ ...token(), ...impersonation }),
      {
        as: { username: 'dev', uid: '7', groups: ['a', 'b', 'system:authenticated'], extra: { 'x.io/y': ['1', '2'] } },
      },
    ],
    [
      'impersonation flags override the kubeconfig',
      () => as({ ...token(), ...impersonation }, '--as=ops', '--as-uid=8', '--as-group=c', '--as-group', 'd,e'),
      { as: { username: 'ops', uid: '8', groups: ['c', 'd,e', 'system:authenticated'] } },
    ],
    [
      'impersonating a name that is not ASCII',
      () => as(token(), '--as=josé', '--as-group=运维'),
      { as: { username: 'josé' } },
    ],
    ['impersonating a name with a line break', () => as(token(), '--as=a\nb'), /control character/],
    ['groups without a user', () => as(token(), '--as-group=a'), /no user/],
  ];
}

export function pluginCases(fixture: Fixture): Case[] {
  const { config, using, token } = fixture;
  const login = (user: object, output = answer(token('admin-4')), more: Setup = {}) =>
    using(config(user), { ...more, scripts: { 'bin/login': printing(output), ...more.scripts } });
  const fromPlugin = { user: 'admin-4' };
  const other = () => printing(answer(token('admin-5')));
  const certificateStatus = () => ({ clientCertificateData: fixture.trusted.cert, clientKeyData: fixture.trusted.key });
  return [
    ['v1', () => login(exec()), fromPlugin],
    [
      'v1beta1, which needs no interactiveMode',
      () => login(exec({ apiVersion: `${V1}beta1`, interactiveMode: undefined }), answer(token(), `${V1}beta1`)),
      {},
    ],
    [
      'v1, which needs an interactiveMode',
      () => login(exec({ interactiveMode: undefined })),
      /needs an interactiveMode/,
    ],
    [
      'v1alpha1 is refused, even if the user has a token',
      () => login({ ...token(), ...exec({ apiVersion: `${V1}alpha1` }) }),
      /apiVersion/,
    ],
    ['an answer in another version', () => login(exec(), answer(token(), `${V1}beta1`)), /did not answer with/],
    [
      'an answer in YAML',
      () => login(exec(), `apiVersion: ${V1}\nkind: ExecCredential\nstatus: {token: ${token().token}}`),
      {},
    ],
    ['an answer that is only a token', () => login(exec(), token().token), /did not answer with/],
    ['an empty answer', () => login(exec(), answer({})), /neither a token/],
    ['an answer with a certificate', () => login(exec(), answer(certificateStatus())), { user: 'trusted' }],
    ['a token overrides the plugin', () => login({ ...token(), ...exec() }), {}],
    ['a certificate overrides the plugin', () => login({ ...fixture.certificate(), ...exec() }), { user: 'trusted' }],
    [
      'a command that is relative to the kubeconfig',
      () => login(exec({ command: './login' }), undefined, { scripts: { '.kube/login': other() } }),
      { user: 'admin-5' },
    ],
    [
      "the PATH in the plugin's env is not used to find the plugin",
      () =>
        login(exec({ env: [{ name: 'PATH', value: 'own:/bin' }] }), undefined, { scripts: { 'own/login': other() } }),
      fromPlugin,
    ],
    [
      'arguments and variables',
      () => login(exec({ command: 'sh', args: ['-c', 'echo "$SAY"'], env: [{ name: 'SAY', value: answer(token()) }] })),
      {},
    ],
    ['installHint', () => login(exec({ command: 'none', installHint: 'Get it\nhere.' })), /not found\nGet it here\./],
    ['a plugin that fails', () => login(exec({ command: 'false' })), /failed with exit code 1/],
    ['a plugin that needs a terminal', () => login(exec({ interactiveMode: 'Always' })), /needs a terminal/],
  ];
}

const IN_POD = ['unshare', '--map-root-user', '--mount'];
export const canSimulatePod = () => spawnSync(IN_POD[0]!, [...IN_POD.slice(1), 'true']).status === 0;

/** The service account's files are mounted in a private mount namespace. */
export function podCases(fixture: Fixture): Case[] {
  const { config, second, using, token, cluster, routes } = fixture;
  const folder = '/var/run/secrets/kubernetes.io/serviceaccount';
  const mount = `mount -t tmpfs none /var/run && mkdir -p ${folder} && cp account/* ${folder} && exec "$@"`;
  const inPod = ({ env, files, flags }: Setup = {}): Setup => ({
    flags,
    wrapper: [...IN_POD, 'sh', '-c', mount, 'sh'],
    env: { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(routes.ports.other), ...env },
    files: {
      'account/token': token('admin-6').token,
      'account/ca.crt': cluster.authority.cert,
      'account/namespace': 'own\n',
      ...files,
    },
  });
  const pod = { user: 'admin-6', via: 'other', namespace: 'own' } as const;
  const certificate = () => ({
    files: { c: fixture.trusted.cert, k: fixture.trusted.key },
    flags: ['--client-certificate=c', '--client-key=k'],
  });
  return [
    ["the pod's service account is used", () => inPod(), pod],
    ['POD_NAMESPACE', () => inPod({ env: { POD_NAMESPACE: 'given' } }), { ...pod, namespace: 'given' }],
    ['-n and --token', () => inPod({ flags: ['-n', 'x', '--token', token().token] }), { via: 'other', namespace: 'x' }],
    ['certificate flags are ignored', () => inPod(certificate()), pod],
    [
      "a kubeconfig is used, with the pod's namespace as the default",
      () => inPod(using(config())),
      { namespace: 'own' },
    ],
    [
      'a context with a namespace',
      () => inPod(using(second())),
      { user: 'admin-2', via: 'other', namespace: 'second' },
    ],
    ['a wrong --context does not fall back', () => inPod({ flags: ['--context=prod'] }), /context "prod" is not/],
    ['a missing --kubeconfig does not fall back', () => inPod({ flags: ['--kubeconfig=none'] }), /no such file/],
    [
      'the service account is not used without KUBERNETES_SERVICE_HOST',
      () => inPod({ env: { KUBERNETES_SERVICE_HOST: '' } }),
      /cannot reach/,
    ],
  ];
}
