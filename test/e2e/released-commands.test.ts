// The command line of release 0.1.0, which scripts depend on. Never change these lists, and never derive them from src/.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { issue } from '../harness/certificates.ts';
import { configMap, HOLD } from '../harness/objects.ts';
import { addNamespace, remove } from '../harness/setup.ts';
import { useCluster } from '../harness/suite.ts';
import { User } from '../harness/user.ts';

const cluster = useCluster();
let user: User;

/** Runs a line in the folder that has the files below. */
const run = (line: string) => user.run(line, { cwd: cluster.path('.') });

beforeAll(async () => {
  user = new User(cluster);
  const { cert, key } = issue('released', cluster.authority, 'system:masters');
  cluster.write('released.crt', cert);
  cluster.write('released.key', key);
  cluster.write('absent.json', JSON.stringify(configMap('default', 'absent')));
  cluster.write('kustomization.yaml', 'resources: [absent.json]');
  cluster.write('empty-plan.json', (await run('diff ns absent -o json')).stdout);
});

const DRY_RUN = ['--dry-run', '--dry-run=client', '--dry-run=server'];
const OUTPUT = ['--output json', '-o yaml'];
const YES = ['--yes', '-y'];
const PLAN = [...YES, ...OUTPUT, ...DRY_RUN, '--keep-volumes', '--stuck-after 1m', '--timeout 1m'];
const NAMED = [...PLAN, '--cleanup run', '--cleanup skip', '--force'];
const EVERYWHERE = ['--all-namespaces', '-A'];

/** Each command, with the flags that it accepted. Nothing is stuck in the cluster, so every line exits with 0. */
const COMMANDS: [line: string, flags: string[]][] = [
  ['', [...PLAN, ...EVERYWHERE]],
  ['scan', [...OUTPUT, ...EVERYWHERE, '--stuck-after 1m']],
  ['ns absent', [...NAMED, '--finalize']],
  ['ns --all', PLAN],
  ['configmap absent', [...NAMED, '--finalize']],
  ['pods absent', NAMED],
  ['pods', [...EVERYWHERE, '--selector a=b', '-l a=b']],
  ['orphans absent', NAMED],
  ['delete -f absent.json', [...NAMED, '--filename absent.json', '--recursive', '-R', '--include-foreign']],
  ['delete -k .', ['--kustomize .', '--enable-helm', '--load-restrictor LoadRestrictionsNone']],
  ['apply empty-plan.json', [...YES, ...OUTPUT, ...DRY_RUN, '--timeout 1m', '--stuck-after 1m', '--force']],
  ['history', [...YES, ...OUTPUT, '--prune']],
  ['undo', [...YES, ...OUTPUT, ...DRY_RUN, '--timeout 1m']],
  ['completion', []],
  ['version', [...OUTPUT, '--client']],
  ['diff', [...PLAN, ...EVERYWHERE]],
  ['diff ns absent', [...NAMED, '--finalize']],
  ['diff configmap absent', [...NAMED, '--finalize']],
  ['diff pods absent', NAMED],
  ['diff orphans absent', NAMED],
  ['diff delete -f absent.json', [...NAMED, '-R', '--include-foreign']],
];

async function expectSuccess(line: string) {
  const { code, stderr } = await run(line);
  expect({ line, stderr, code }).toEqual({ line, stderr, code: 0 });
}

describe.each(COMMANDS)('kubectl unstick %s', (line, flags) => {
  // The last value of a repeated flag wins, so the flags are split over lines that repeat none. This saves time.
  const kindOf = (flag: string) => flag.replace(/[ =].*/, '').replace('-o', '--output');
  const lines = Map.groupBy(flags, (flag) => flags.filter((other) => kindOf(other) === kindOf(flag)).indexOf(flag));

  test.concurrent('works alone and with each of its flags', async () => {
    for (const group of [[], ...lines.values()]) await expectSuccess(`${line} ${group.join(' ')}`);
  });

  test.concurrent('accepts every connection flag', async () => {
    const choose = `--kubeconfig ${user.env.KUBECONFIG} --context sandbox --cluster sandbox --user ${user.name}`;
    const impersonate = '--as ops --as-uid 1 --as-group system:masters --as-user-extra a=b';
    const tls = '--certificate-authority ca.crt --tls-server-name localhost';
    const certificate = '--client-certificate released.crt --client-key released.key';
    const tuning = '--request-timeout 30 --cache-dir cache --disable-compression';
    const long = `--namespace default --server ${cluster.server} --v 1`;
    await expectSuccess(`${line} ${choose} ${long} ${tls} ${certificate} ${impersonate} ${tuning}`);
    const short = `-n default -s ${cluster.server} -v 1`;
    await expectSuccess(`${line} ${short} --insecure-skip-tls-verify --token ${cluster.token(user.name)}`);
  });
});

test.concurrent.each([
  'namespace absent',
  'namespaces absent',
  'ns ns/absent',
  'pod absent',
  'po absent',
  'pod/absent',
  'configmap/absent',
  'cm,secret absent',
  'orphans',
  'diff ns --all',
  'diff pods -A -l a=b',
  'diff delete -k . --enable-helm --load-restrictor LoadRestrictionsNone',
  'completion bash',
  'completion zsh',
  'completion fish',
  'options',
  'help',
  'help ns',
  '--help',
  '-h',
  '--version',
  '__complete n',
])('kubectl unstick %s works', expectSuccess);

test('the exit code is 1 when something is stuck, 0 when it is fixed, and 2 when the command fails', async () => {
  await addNamespace(cluster, 'shop', configMap('shop', 'held', [HOLD]));
  await remove(cluster, 'configmap', 'held', '-n', 'shop');
  const fix = 'configmap held -n shop --stuck-after 0s --force';
  const expected = {
    'scan --stuck-after 0s': 1,
    [`diff ${fix}`]: 1,
    [`${fix} --dry-run --yes`]: 1,
    [fix]: 1,
    [`${fix} --yes`]: 0,
    'scan --no-such-flag': 2,
    'scan --context absent': 2,
  };
  for (const [line, code] of Object.entries(expected)) expect([line, (await run(line)).code]).toEqual([line, code]);

  const [{ run: name }] = (await user.json('history')).report.runs;
  await expectSuccess(`history ${name}`);
  await expectSuccess(`undo ${name} --force --dry-run`);
});
