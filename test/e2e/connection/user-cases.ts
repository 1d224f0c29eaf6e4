import { spawnSync } from 'node:child_process';
import type { Setup } from '../../harness/differential.ts';
import type { Case, World } from './world.ts';

const V1 = 'client.authentication.k8s.io/v1';

export const answer = (status: object, apiVersion = V1) =>
  JSON.stringify({ apiVersion, kind: 'ExecCredential', status });

export const printing = (text: string) => `#!/bin/sh\ncat <<'END'\n${text}\nEND\n`;

export const exec = (more: object = {}) => ({
  exec: { apiVersion: V1, command: 'login', interactiveMode: 'IfAvailable', ...more },
});

export function credentialCases(world: World): Case[] {
  const { config, using, token, certificate } = world;
  const as = (user: object, ...flags: string[]) =>
    using(config(user), {
      flags,
      files: {
        '.kube/token': `${token('admin-3').token}\r\n`,
        '.kube/empty': '\n',
        '.kube/me.crt': world.holder.cert,
        '.kube/me.key': world.holder.key,
      },
    });
  const certificateFlags = ['--client-certificate=.kube/me.crt', '--client-key=.kube/me.key'];
  const pretending = { as: 'dev', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': { 'x.io/y': ['1', '2'] } };
  return [
    ['--token', () => as(token(), '--token', token('admin-2').token), { user: 'admin-2' }],
    ['a wrong token', () => as({ token: 'wrong' }), /refused the credentials of context one \(401/],
    ['a token with a line break', () => as({ token: `${token().token}\n` }), /line break/],
    ['tokenFile, beside the kubeconfig', () => as({ tokenFile: 'token' }), { user: 'admin-3' }],
    ['tokenFile beats token', () => as({ ...token(), tokenFile: 'token' }), { user: 'admin-3' }],
    ['token stands in for a missing tokenFile', () => as({ ...token(), tokenFile: 'none' }), {}],
    ['and for an empty one', () => as({ ...token(), tokenFile: 'empty' }), {}],
    ['an empty tokenFile', () => as({ tokenFile: 'empty' }), /token file .* is empty/],
    ['and even --token', () => as({ tokenFile: 'token' }, '--token', token().token), { user: 'admin-3' }],
    ['a missing tokenFile', () => as({ tokenFile: 'none' }), /cannot read the token file/],
    ['a client certificate', () => as(certificate()), { user: 'holder' }],
    ['one in files', () => as({ 'client-certificate': 'me.crt', 'client-key': 'me.key' }), { user: 'holder' }],
    ['one in flags', () => as(token(), ...certificateFlags), { user: 'holder' }],
    ['a certificate and a token', () => as({ ...certificate(), ...token() }), { user: 'holder' }],
    ['an untrusted certificate and a token', () => as({ ...certificate(world.stranger), ...token() }), {}],
    ['an untrusted certificate', () => as(certificate(world.stranger)), /401/],
    ['a certificate without its key', () => as({ 'client-certificate': 'me.crt' }), /without its key/],
    ['the wrong key', () => as(certificate({ ...world.holder, key: world.stranger.key })), /key values mismatch/],
    ['a file and data', () => as({ ...certificate(), 'client-key': 'me.key' }), /both client-key and/],
    ['a password', () => as({ username: 'me', password: 'x' }), /forbidden|401/],
    ['a token and a password', () => as({ ...token(), username: 'me', password: 'x' }), /both a token and/],
    ['no credentials', () => as({}), /no credentials/],
    ['a removed auth-provider', () => as({ 'auth-provider': { name: 'gcp' } }), /has been removed/],
    [
      'impersonation',
      () => as({ ...token(), ...pretending }),
      {
        as: { username: 'dev', uid: '7', groups: ['a', 'b', 'system:authenticated'], extra: { 'x.io/y': ['1', '2'] } },
      },
    ],
    [
      'its flags beat the file',
      () => as({ ...token(), ...pretending }, '--as=ops', '--as-uid=8', '--as-group=c', '--as-group', 'd,e'),
      { as: { username: 'ops', uid: '8', groups: ['c', 'd,e', 'system:authenticated'] } },
    ],
    ['a name beyond ASCII', () => as(token(), '--as=josé', '--as-group=运维'), { as: { username: 'josé' } }],
    ['a name with a line break', () => as(token(), '--as=a\nb'), /control character/],
    ['groups without a user', () => as(token(), '--as-group=a'), /no user/],
  ];
}

export function pluginCases(world: World): Case[] {
  const { config, using, token } = world;
  const login = (user: object, output = answer(token('admin-4')), more: Setup = {}) =>
    using(config(user), { ...more, scripts: { 'bin/login': printing(output), ...more.scripts } });
  const fromPlugin = { user: 'admin-4' };
  const other = () => printing(answer(token('admin-5')));
  const held = () => ({ clientCertificateData: world.holder.cert, clientKeyData: world.holder.key });
  return [
    ['v1', () => login(exec()), fromPlugin],
    [
      'v1beta1, which needs no interactiveMode',
      () => login(exec({ apiVersion: `${V1}beta1`, interactiveMode: undefined }), answer(token(), `${V1}beta1`)),
      {},
    ],
    ['v1, which does', () => login(exec({ interactiveMode: undefined })), /needs an interactiveMode/],
    [
      'v1alpha1, even beside a token',
      () => login({ ...token(), ...exec({ apiVersion: `${V1}alpha1` }) }),
      /apiVersion/,
    ],
    ['an answer in another version', () => login(exec(), answer(token(), `${V1}beta1`)), /did not answer with/],
    [
      'an answer in YAML',
      () => login(exec(), `apiVersion: ${V1}\nkind: ExecCredential\nstatus: {token: ${token().token}}`),
      {},
    ],
    ['a bare token for an answer', () => login(exec(), token().token), /did not answer with/],
    ['an empty answer', () => login(exec(), answer({})), /neither a token/],
    ['a certificate for an answer', () => login(exec(), answer(held())), { user: 'holder' }],
    ['a token beats it', () => login({ ...token(), ...exec() }), {}],
    ['a certificate beats it', () => login({ ...world.certificate(), ...exec() }), { user: 'holder' }],
    [
      'a command beside the kubeconfig',
      () => login(exec({ command: './login' }), undefined, { scripts: { '.kube/login': other() } }),
      { user: 'admin-5' },
    ],
    [
      'a PATH of its own does not choose the program',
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
    ['a failure', () => login(exec({ command: 'false' })), /failed with exit code 1/],
    ['one that needs a terminal', () => login(exec({ interactiveMode: 'Always' })), /needs a terminal/],
  ];
}

const IN_POD = ['unshare', '--map-root-user', '--mount'];
export const canPlayPod = () => spawnSync(IN_POD[0]!, [...IN_POD.slice(1), 'true']).status === 0;

/** The account's files are mounted in a private mount namespace. */
export function podCases(world: World): Case[] {
  const { config, second, using, token, cluster, routes } = world;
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
    files: { c: world.holder.cert, k: world.holder.key },
    flags: ['--client-certificate=c', '--client-key=k'],
  });
  return [
    ['its own account', () => inPod(), pod],
    ['POD_NAMESPACE', () => inPod({ env: { POD_NAMESPACE: 'given' } }), { ...pod, namespace: 'given' }],
    ['-n and --token', () => inPod({ flags: ['-n', 'x', '--token', token().token] }), { via: 'other', namespace: 'x' }],
    ['certificate flags are ignored', () => inPod(certificate()), pod],
    ["a kubeconfig wins, but for the pod's namespace", () => inPod(using(config())), { namespace: 'own' }],
    [
      'a context with a namespace',
      () => inPod(using(second())),
      { user: 'admin-2', via: 'other', namespace: 'second' },
    ],
    ['a wrong --context does not fall back', () => inPod({ flags: ['--context=prod'] }), /context "prod" is not/],
    ['nor does a missing --kubeconfig', () => inPod({ flags: ['--kubeconfig=none'] }), /no such file/],
    ['no variables, no account', () => inPod({ env: { KUBERNETES_SERVICE_HOST: '' } }), /cannot reach/],
  ];
}
