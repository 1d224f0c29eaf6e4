// The files and programs that the plugin must choose as kubectl does.
import { chmodSync } from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { loadKubeconfig } from '../../src/kube/kubeconfig-files.ts';
import { findKubectl } from '../../src/kube/kubectl.ts';
import { applyPluginPolicy } from '../../src/kube/kuberc.ts';
import { fileOf, folderOf } from './dump-world.ts';

const { platform } = process;
const usePlatform = (value: NodeJS.Platform): void => void Object.defineProperty(process, 'platform', { value });

afterEach(() => {
  jest.restoreAllMocks();
  usePlatform(platform);
});

const useEnv = (env: NodeJS.ProcessEnv): void => void jest.replaceProperty(process, 'env', env);

test.each([
  [['home', 'drive', 'profile'], 'home'],
  [['drive', 'profile'], 'drive'],
  [['profile'], 'profile'],
])('on Windows, if %j have a kubeconfig, the one in %s is used', (homes, chosen) => {
  const configs = homes.map((home) => [`${home}/.kube/config`, `current-context: ${home}`]);
  const root = folderOf({ 'home/a': '', 'drive/a': '', 'profile/a': '', ...Object.fromEntries(configs) });
  const [HOME, USERPROFILE] = ['home', 'profile'].map((home) => path.join(root, home));
  useEnv({ HOME, HOMEDRIVE: root, HOMEPATH: `${path.sep}drive`, USERPROFILE });
  usePlatform('win32');
  expect(loadKubeconfig(undefined).current).toBe(chosen);
});

test.each([
  ['names a program', 'own/k.exe', 'own/k.exe'],
  ['names a folder', 'own', 'bin/kubectl'],
  ['names nothing', 'own/none', 'bin/kubectl'],
  ['is not set', undefined, 'bin/kubectl'],
])('the kubectl to run if KUBECTL_PATH %s', (_, given, chosen) => {
  const onPath = `bin/kubectl${process.platform === 'win32' ? '.EXE' : ''}`;
  const root = folderOf({ 'own/k.exe': '', [onPath]: '' });
  for (const program of ['own/k.exe', onPath]) chmodSync(path.join(root, program), 0o700);
  useEnv({ PATH: path.join(root, 'bin'), KUBECTL_PATH: given && path.join(root, given) });
  expect(findKubectl()).toBe(path.join(root, chosen === given ? chosen : onPath));
});

describe('a kuberc with several documents', () => {
  const preference = (policy: string, version: string = 'v1beta1'): string =>
    `apiVersion: kubectl.config.k8s.io/${version}\nkind: Preference\n${policy && `credentialPluginPolicy: ${policy}`}\n`;
  function apply(documents: string[]): string {
    useEnv({ KUBERC: fileOf(documents.join('---\n')) });
    return applyPluginPolicy('login');
  }

  test.each([
    ['the first allows it', [preference('AllowAll'), preference('DenyAll')]],
    ['the first has no policy', [preference('', 'v1alpha1'), preference('DenyAll')]],
    ['a later one is not valid YAML', [preference('AllowAll'), 'a: [\n']],
  ])('lets a credential plugin run if %s', (_, documents) => expect(apply(documents)).toBe('login'));

  test.each([
    ['is the first', []],
    ['follows a comment', ['# mine\n']],
    ['follows an unknown version', [preference('AllowAll', 'v9')]],
    ['follows another kind', ['apiVersion: v1\nkind: Config\n']],
    ['follows one that is not valid YAML', ['a: [\n']],
  ])('is obeyed if the document with DenyAll %s', (_, before) => {
    expect(() => apply([...before, preference('DenyAll'), preference('AllowAll')])).toThrow("policy set to 'DenyAll'");
  });

  test('stops a credential plugin if it has a policy and no usable document', () => {
    expect(() => apply([preference('AllowAll', 'v9')])).toThrow('unsupported apiVersion');
  });
});
