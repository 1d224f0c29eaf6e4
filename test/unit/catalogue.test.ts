import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { load } from 'js-yaml-4';
import { CATALOGUE, lookUp } from '../../src/catalogue/catalogue.ts';
import { catalogueSchema, entriesOf } from '../../src/catalogue/schema.ts';
import { ROOT } from '../harness/user.ts';

const DATA = path.join(ROOT, 'src/catalogue/data');
const typeOf = (kind = 'Any', group = 'any.example') => ({ kind, group });

test('every data file fits the schema, and is loaded', () => {
  const files = readdirSync(DATA).filter((name) => name !== 'conventions.yaml');
  const entries = files.flatMap((name) =>
    entriesOf(catalogueSchema.parse(load(readFileSync(path.join(DATA, name), 'utf8')))),
  );
  expect(entries).toHaveLength(CATALOGUE.length);
  expect(entries).toEqual(expect.arrayContaining([...CATALOGUE]));
});

test('every entry can be matched, has its texts, and says whether they were checked', () => {
  for (const entry of CATALOGUE) {
    const type = typeOf(entry.kinds?.[0], entry.groups?.[0]);
    for (const pattern of entry.match)
      expect([pattern, lookUp(pattern.replaceAll('*', 'x'), type)]).toEqual([pattern, entry]);
    expect(entry).toMatchObject({
      leaves: expect.stringMatching(/\.$/),
      properFix: expect.stringMatching(/\.$/),
      source: expect.anything(),
    });
  }
});

test('the manual says how many entries were checked', () => {
  const checked = CATALOGUE.filter(({ source }) => source !== 'unchecked');
  expect(readFileSync(path.join(ROOT, 'docs/catalogue.md'), 'utf8')).toContain(
    `${checked.length} of the ${CATALOGUE.length} entries`,
  );
});

test.each([
  ['cephblockpool.ceph.rook.io', 'CephBlockPool', /Rook/, /pools/, false],
  ['ceph.rook.io/disaster-protection', 'Secret', /Rook/, /keys/, false],
  ['finalizers.fluxcd.io', 'HelmRelease', /helm-controller/, /release/, false],
  ['finalizers.fluxcd.io', 'Kustomization', /kustomize-controller/, /applied/, false],
  ['resources-finalizer.argocd.argoproj.io/background', 'Application', /Argo/, /keeps running/, false],
  ['resources-finalizer.argocd.argoproj.io', 'AppProject', /Argo/, /project/, false],
  ['resources-finalizer.argocd.argoproj.io', 'ApplicationSet', /ApplicationSet controller/, /sync policy/, false],
  [
    'groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection',
    'Any',
    /snapshotter/,
    /snapshot/,
    false,
  ],
  ['finalizers.fluxcd.io', 'Receiver', /notification-controller/, /cache/, false],
  ['finalizers.rds.services.k8s.aws/DBInstance', 'DBInstance', /ACK/, /AWS/, false],
  ['external-attacher/ebs-csi-aws-com', 'VolumeAttachment', /attacher/, /attached/, false],
  ['group.ingress.k8s.aws/shop', 'Ingress', /AWS/, /ALB/, false],
  ['kubernetes.io/pvc-protection', 'PersistentVolumeClaim', /kube-controller-manager/, /pod/, true],
  ['cnrm.cloud.google.com/deletion-defender', 'SQLInstance', /defender/, /delete/, true],
  ['operator.tigera.io/installation-controller', 'Installation', /Tigera/, /network/, true],
  ['foregroundDeleteVirtualMachine', 'VirtualMachineInstance', /KubeVirt/, /guest/, true],
])('%s on a %s', (finalizer, kind, owner, leaves, forced) => {
  const entry = lookUp(finalizer, typeOf(kind))!;
  expect([entry.owner.name, entry.leaves, Boolean(entry.forced)]).toEqual([
    expect.stringMatching(owner),
    expect.stringMatching(leaves),
    forced,
  ]);
});

test.each(['example.com/hold', 'longhorn.io.evil', 'cephXceph.rook.io', 'orphan/x'])(
  '%s is not catalogued',
  (finalizer) => {
    expect(lookUp(finalizer, typeOf())).toBeUndefined();
  },
);
