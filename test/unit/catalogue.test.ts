import { expect, test } from '@jest/globals';
import { CATALOGUE, lookUp } from '../../src/catalogue/catalogue.ts';

test('every entry can be matched, and has an owner and all three texts', () => {
  for (const entry of CATALOGUE) {
    for (const pattern of entry.match)
      expect([pattern, lookUp(pattern.replaceAll('*', 'x'), entry.kinds?.[0] ?? 'Any')]).toEqual([pattern, entry]);
    expect([entry.owner.name, entry.leaves, entry.destroys, entry.properFix].every((text) => text.length > 3)).toBe(
      true,
    );
  }
});

test.each([
  ['cephblockpool.ceph.rook.io', 'CephBlockPool', /Rook/, /pools/, false],
  ['ceph.rook.io/disaster-protection', 'Secret', /Rook/, /keys/, false],
  ['finalizers.fluxcd.io', 'HelmRelease', /helm-controller/, /release/, false],
  ['finalizers.fluxcd.io', 'Kustomization', /kustomize-controller/, /applied/, false],
  ['resources-finalizer.argocd.argoproj.io/background', 'Application', /Argo/, /keeps running/, false],
  ['resources-finalizer.argocd.argoproj.io', 'AppProject', /Argo/, /project/, false],
  ['finalizers.rds.services.k8s.aws/DBInstance', 'DBInstance', /ACK/, /AWS/, false],
  ['external-attacher/ebs-csi-aws-com', 'VolumeAttachment', /attacher/, /attached/, false],
  ['group.ingress.k8s.aws/shop', 'Ingress', /AWS/, /ALB/, false],
  ['kubernetes.io/pvc-protection', 'PersistentVolumeClaim', /kube-controller-manager/, /pod/, true],
  ['cnrm.cloud.google.com/deletion-defender', 'SQLInstance', /defender/, /delete/, true],
  ['operator.tigera.io/installation-controller', 'Installation', /Tigera/, /network/, true],
  ['foregroundDeleteVirtualMachine', 'VirtualMachineInstance', /KubeVirt/, /guest/, true],
])('%s on a %s', (finalizer, kind, owner, leaves, forced) => {
  const entry = lookUp(finalizer, kind)!;
  expect([entry.owner.name, entry.leaves, Boolean(entry.forced)]).toEqual([
    expect.stringMatching(owner),
    expect.stringMatching(leaves),
    forced,
  ]);
});

test.each(['example.com/hold', 'longhorn.io.evil', 'cephXceph.rook.io', 'orphan/x'])(
  '%s is not catalogued',
  (finalizer) => {
    expect(lookUp(finalizer, 'Any')).toBeUndefined();
  },
);
