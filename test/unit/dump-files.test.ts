import { gzipSync, zstdCompressSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { zipSync } from 'fflate';
import { loadDump } from '../../src/dump/load.ts';
import { object, SECRET_VALUE } from '../harness/objects.ts';
import { diagnoseFile, fileOf, folderOf, json, list, tarOf, yaml } from './dump-world.ts';
import { app, crashing, node, on } from './pods-world.ts';
import { stored } from './snapshot.ts';

const workload = app('api', [[on('a'), crashing(1)]]);
const storageClass = stored(
  object('storage.k8s.io/v1', 'StorageClass', undefined, 'gold', [], { allowVolumeExpansion: true }),
);
const [YAML, JSON_TEXT] = [yaml(list(workload)), json(list(workload))];
const PROMPT = '[me@host ~]$ kubectl get deploy,rs,pods -n team -o yaml\n';
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const errorOf = (file: string) =>
  loadDump(file).then(
    () => 'no error',
    (error) => `${error.message.replace(file, 'FILE')} | ${error.next ?? ''}`,
  );

describe.each([
  ['YAML', YAML],
  ['JSON', JSON_TEXT],
])('%s gives the same result', (_, clean) => {
  test.each<[string, (text: string) => string | Buffer]>([
    ['with CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['with a byte order mark', (text) => `\ufeff${text}`],
    ['from PowerShell', (text) => utf16(`PS C:\\> kubectl get pods -o yaml\n${text}`.replaceAll('\n', '\r\n'))],
    [
      'in a code fence between sentences',
      (text) => `Hi, this is stuck:\n\nnote: see below\n\n\`\`\`yaml\n${text}\`\`\`\n\n- any idea?\n`,
    ],
    [
      'below a prompt, and with the next prompt on its last line',
      (text) => `${PROMPT}${text.trimEnd()}${text[0] === '{' ? '' : '\n'}$ `,
    ],
    [
      "below root's prompt and a warning",
      (text) => `# kubectl get pods -o yaml\nWarning: v1 Endpoints is deprecated\n${text}error: no such type\n`,
    ],
    ['indented as a code block', (text) => `Output:\n\n${text.replace(/^(?=.)/gm, '    ')}`],
    ['above a list of questions', (text) => `${text}\n- why: is it stuck?\n- what now?\n`],
    ['above a prompt that begins with a space', (text) => `${text} me@host $ \n`],
    ['quoted in a reply', (text) => text.replace(/^(?=.)/gm, '> ')],
    ['with colours', (text) => text.replaceAll('metadata', '\x1b[36mmetadata\x1b[0m')],
    ['with the spaces of a web page', (text) => text.replace(/^ +/gm, (spaces) => '\u00a0'.repeat(spaces.length))],
    ['twice', (text) => text + text],
    ['with gzip', (text) => gzipSync(text)],
    ['with zstd', (text) => zstdCompressSync(text)],
  ])('%s', async (_, change) => {
    const [wanted, got] = [await diagnoseFile(fileOf(clean)), await diagnoseFile(fileOf(change(clean)))];
    expect(wanted.found).toEqual(['crash-loop api']);
    expect([got.report, got.warnings]).toEqual([wanted.report, []]);
  });
});

test.each([
  [
    'of which only the last is indented',
    `\`\`\`\n${yaml(stored(node('a')))}\`\`\`\n${json(storageClass)}And:\n\n${YAML.replace(/^(?=.)/gm, '    ')}`,
  ],
  ['without a separator', yaml(stored(node('a'))) + yaml(storageClass) + YAML],
  ['as YAML and JSON, each with a byte order mark', [yaml(stored(node('a'))), json(storageClass), YAML].join('\ufeff')],
  [
    'as JSON on one line',
    [stored(node('a')), storageClass, list(workload)].map((each) => JSON.stringify(each)).join(''),
  ],
])('joined outputs are all read, %s', async (_, text) => {
  const { names, lists } = await diagnoseFile(fileOf(text));
  expect(names.slice(0, 3)).toEqual(['Node/a', 'StorageClass/gold', 'Deployment/api']);
  expect(lists[1].items[0]).toHaveProperty('allowVolumeExpansion', true);
});

test('a long YAML list is read item by item, and an error in it has its line', async () => {
  const items = Array.from({ length: 1200 }, (_, index) =>
    object('v1', 'ConfigMap', 'team', `c${index}`, [], { data: { a: 'x'.repeat(999) } }),
  );
  const text = yaml(list(items));
  expect((await diagnoseFile(fileOf(text))).names).toHaveLength(1200);
  const line = text.slice(0, text.indexOf('name: c1100')).split('\n').length;
  expect(await errorOf(fileOf(text.replace('name: c1100', 'name: a: b')))).toMatch(`FILE:${line}: `);
});

test('a YAML list that is cut off is read, with a warning, and is not complete', async () => {
  const { warned, lists } = await diagnoseFile(fileOf(YAML.slice(0, YAML.indexOf('containerStatuses'))));
  expect(warned).toContain('is cut off');
  expect(lists.map(({ type, isPartial }) => `${type.kind} ${isPartial}`)).toEqual([
    'Deployment true',
    'ReplicaSet true',
  ]);
});

test('an object of the wrong shape is left out with a warning, and its list is not complete', async () => {
  const odd = object('v1', 'Pod', 'team', 'odd', [], { metadata: { finalizers: 'one' } });
  const { warned, found, lists } = await diagnoseFile(fileOf(yaml(list([...workload, odd]))));
  expect([warned, found]).toEqual([
    expect.stringMatching(/Pod odd .* metadata.finalizers should be of type array/),
    ['crash-loop api'],
  ]);
  expect(lists.every(({ isPartial }) => isPartial)).toBe(true);
});

const POD_TABLE = 'NAME    READY   STATUS    RESTARTS   AGE\napi-1   0/1     Pending   0          5m\n';
const AS_YAML = '-o yaml --show-managed-fields > dump.yaml';
const ALIASES = Array.from(
  { length: 9 },
  (_, n) => `  a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]\n`,
).join('');

test.each([
  [
    'a table',
    POD_TABLE,
    `a table from kubectl get, which lacks most fields of the objects | Run this on the cluster instead: kubectl get pods -A ${AS_YAML}`,
  ],
  [
    'a table below its command',
    `$ kubectl -n shop get po -l app=api -o wide\n${POD_TABLE}`,
    `kubectl get po -n shop -l app=api ${AS_YAML}`,
  ],
  [
    'two tables',
    `${POD_TABLE}\nNAME   STATUS   ROLES    AGE\na   Ready   <none>   1d\n`,
    `kubectl get pods,nodes -A ${AS_YAML}`,
  ],
  ['a table of namespaces', 'NAME   STATUS        AGE\nshop   Terminating   1d\n', `kubectl get namespaces ${AS_YAML}`],
  [
    'a command that would run something else',
    `$ kubectl get pods;reboot\n${POD_TABLE}`,
    `kubectl get 'pods;reboot' ${AS_YAML}`,
  ],
  [
    'describe',
    'Name:         api-1\nNamespace:    shop\nNode:         a/10.0.0.1\n',
    `kubectl get pods api-1 -n shop ${AS_YAML}`,
  ],
  [
    'describe of a custom resource',
    'Name:   c\nNamespace:   rook\nKind:   CephCluster\n',
    `kubectl get cephcluster c -n rook ${AS_YAML}`,
  ],
  ['a manifest', yaml(object('v1', 'Pod', 'team', 'a')), 'FILE has only manifests'],
  ['a report', json({ formatVersion: 1, causes: [] }), 'FILE is a report of kubectl unstick'],
  ['two encodings in one file', Buffer.concat([Buffer.from(YAML), utf16(YAML)]), 'FILE has UTF-16 text'],
  ['an empty file', '', 'FILE has no Kubernetes objects'],
  ['an empty list', yaml(list([])), 'FILE has no Kubernetes objects'],
  ['JSON that is cut off', JSON_TEXT.slice(0, 500), 'the JSON is cut off'],
  ['deep JSON', `{"metadata":${'['.repeat(600)}`, 'FILE:1: it is nested more than 500 levels deep'],
  ['aliases that expand', `kind: Pod\nspec:\n  a0: &a0 x\n${ALIASES}`, 'FILE has more than 60,000,000 values'],
  [
    'a JSON list past the limit',
    `{"kind":"List","items":[${'{},'.repeat(1_000_000)}{}]}`,
    'FILE has more than 1,000,000 objects',
  ],
  [
    'a YAML list past the limit',
    `kind: List\nitems:\n${'- a\n'.repeat(1_000_001)}`,
    'FILE has more than 1,000,000 objects',
  ],
  ['gzip that is cut off', gzipSync(YAML).subarray(0, 200), 'FILE is damaged or incomplete'],
  ['xz', Buffer.from('fd377a585a000000', 'hex'), 'xz -dc FILE | kubectl unstick --from -'],
  [
    'a dump of a later release',
    gzipSync('{"kind":"UnstickDump","formatVersion":2}'),
    'dump format 2, which is from a newer release',
  ],
  ['a damaged dump', gzipSync('{"kind":"UnstickDump","formatVersion":1}'), 'FILE is damaged: takenAt'],
])('%s is refused, and the message says why', async (_, content, message) => {
  expect(await errorOf(fileOf(content))).toContain(message);
});

test.each([
  `{"kind": "Secret", "metadata": {}, "data": ${SECRET_VALUE}}`,
  `kind: Secret\ndata:\n  a: *${SECRET_VALUE}\n`,
])('an error does not quote the file: %s', async (text) => {
  const message = await errorOf(fileOf(text));
  expect([message.includes('FILE:'), message.includes(SECRET_VALUE.slice(0, 6))]).toEqual([true, false]);
});

describe('archives and folders', () => {
  const files = {
    'case/pods.yaml': YAML,
    'case/nodes.txt': PROMPT + yaml(list([node('a')])),
    'case/._pods.yaml': '\0\x05',
    'case/a.png': '\x89PNG',
  };
  const zipOf = (some: Record<string, string | Buffer>) =>
    zipSync(Object.fromEntries(Object.entries(some).map(([name, each]) => [name, new Uint8Array(Buffer.from(each))])));

  test.each<[string, () => Promise<Uint8Array>]>([
    ['tar', () => tarOf(files)],
    ['tar.gz', async () => gzipSync(await tarOf(files))],
    ['zip', async () => zipOf(files)],
    ['a tar.gz in a zip', async () => zipOf({ 'bundle.tar.gz': gzipSync(await tarOf(files)) })],
  ])('%s gives the same result as the folder', async (_, make) => {
    const [wanted, got] = [await diagnoseFile(folderOf(files)), await diagnoseFile(fileOf(await make()))];
    expect(wanted.names).toEqual(expect.arrayContaining(['Node/a', 'Deployment/api']));
    expect([got.report, got.warnings]).toEqual([wanted.report, []]);
  });

  test('a folder can have many compressed files', async () => {
    const packed = Array.from({ length: 12 }, (_, index) => [
      `${index}.yaml.gz`,
      gzipSync(yaml(stored(node(`n${index}`)))),
    ]);
    expect((await diagnoseFile(folderOf({ ...Object.fromEntries(packed), 'z.yaml': YAML }))).names).toHaveLength(15);
  });

  test('an archive that is cut off is an error, and not a smaller dump', async () => {
    const tar = await tarOf(files);
    for (const cut of [tar.subarray(0, 1000), gzipSync(tar).subarray(0, -200), zipOf(files).subarray(0, -30)])
      expect(await errorOf(fileOf(cut))).toContain('FILE is damaged or incomplete');
  });

  test('a damaged file and a table are left out with a warning', async () => {
    const { found, warned } = await diagnoseFile(
      folderOf({ ...files, 'events.json': JSON_TEXT.slice(0, 300), 'table.txt': POD_TABLE }),
    );
    expect(found).toEqual(['crash-loop api']);
    expect(warned).toMatch(/A file was left out.*events.json:.*\n.*table.txt has a table from kubectl get/);
  });

  test('the objects of two clusters are refused', async () => {
    const system = (uid: string) =>
      yaml(object('v1', 'Namespace', undefined, 'kube-system', [], { metadata: { uid } }));
    expect(await errorOf(folderOf({ 'a.yaml': system('1'), 'b.yaml': system('2') }))).toContain(
      'more than one cluster',
    );
  });

  /** Only the header of a tar entry. Its size is in the binary form, which allows more than 8 GiB. */
  async function declaring(name: string, size: number) {
    const header = (await tarOf({ [name]: '' })).subarray(0, 512);
    header.fill(0, 124, 136).fill(0x80, 124, 125).fill(' ', 148, 156).writeUIntBE(size, 130, 6);
    header.write(
      `${header
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    return fileOf(header);
  }

  test('a size past a limit is refused before the data is read', async () => {
    expect(await errorOf(await declaring('a/big.log', 33 * 2 ** 30))).toContain('FILE holds more than 32 GiB');
    expect(await errorOf(await declaring('a/pods.json', 501 * 2 ** 20))).toContain(
      'a/pods.json in FILE is larger than 500 MiB',
    );
  });
});
