import { NOTHING, type Entry, type Owner } from './entry.ts';

const ARGO_CD: Owner = { name: "Argo CD's application controller", workloads: ['application-controller'] };
const KUSTOMIZE: Owner = {
  name: "Flux's kustomize-controller",
  workloads: ['kustomize-controller'],
  leases: ['kustomize-controller-leader-election'],
};
const HELM: Owner = {
  name: "Flux's helm-controller",
  workloads: ['helm-controller'],
  leases: ['helm-controller-leader-election'],
};
const SOURCE: Owner = {
  name: "Flux's source-controller",
  workloads: ['source-controller'],
  leases: ['source-controller-leader-election'],
};
const FLUX: Owner = {
  name: 'the Flux controller',
  workloads: ['notification-controller', 'image-reflector-controller', 'image-automation-controller', 'source-watcher'],
};
const TOFU: Owner = { name: 'tofu-controller', workloads: ['tofu-controller', 'tf-controller'] };
const HELM_OPERATOR: Owner = { name: 'the Helm-based operator', workloads: [] };
const OLM: Owner = { name: 'the Operator Lifecycle Manager', workloads: ['olm-operator'] };
const ISTIO: Owner = { name: 'the Istio operator', workloads: ['istio-operator'] };

export const GITOPS: readonly Entry[] = [
  {
    match: ['resources-finalizer.argocd.argoproj.io', 'resources-finalizer.argocd.argoproj.io/*'],
    kinds: ['AppProject'],
    owner: ARGO_CD,
    leaves: 'Applications of this project can no longer be synced or deleted.',
    destroys: NOTHING,
    wayOut: "Delete the project's Applications first.",
  },
  {
    match: ['resources-finalizer.argocd.argoproj.io', 'resources-finalizer.argocd.argoproj.io/*'],
    owner: ARGO_CD,
    leaves: 'Everything that the Application deployed keeps running, unmanaged.',
    destroys: 'Everything that the Application deployed.',
    wayOut:
      "Removal is Argo CD's own way to delete without cascading. With Delete=confirm, it waits for the annotation argocd.argoproj.io/deletion-approved.",
  },
  {
    match: ['pre-delete-finalizer.argocd.argoproj.io*', 'post-delete-finalizer.argocd.argoproj.io*'],
    owner: ARGO_CD,
    leaves: 'The delete hooks never run, so what they would tidy stays.',
    destroys: 'Whatever the delete hooks remove.',
    wayOut: 'Mend the Job of the failing hook.',
  },
  {
    match: ['argocd.argoproj.io/hook-finalizer'],
    owner: ARGO_CD,
    leaves: "Nothing stays; a running sync loses the hook's result.",
    destroys: NOTHING,
    wayOut: 'End the sync.',
  },
  {
    match: ['finalizers.fluxcd.io'],
    kinds: ['Kustomization'],
    owner: KUSTOMIZE,
    leaves: 'Everything that the Kustomization applied stays, unmanaged.',
    destroys: 'Everything in its inventory, if it prunes.',
    wayOut: 'To keep the objects, set spec.suspend, or deletionPolicy Orphan.',
  },
  {
    match: ['finalizers.fluxcd.io'],
    kinds: ['HelmRelease'],
    owner: HELM,
    leaves: 'The Helm release stays installed, unmanaged.',
    destroys: 'The Helm release and its objects.',
    wayOut: 'To keep the release, set spec.suspend. To remove Flux as a whole, use flux uninstall.',
  },
  {
    match: ['finalizers.fluxcd.io'],
    kinds: ['GitRepository', 'HelmRepository', 'HelmChart', 'OCIRepository', 'Bucket'],
    owner: SOURCE,
    leaves: "A cached artifact stays on the controller's disk.",
    destroys: 'Its cached artifacts.',
    wayOut: 'Restore source-controller, or use flux uninstall.',
  },
  {
    match: ['finalizers.fluxcd.io'],
    owner: FLUX,
    leaves: "Only the controller's own caches stay.",
    destroys: NOTHING,
    wayOut: 'Restore the controller, or use flux uninstall.',
  },
  {
    match: ['finalizers.tf.contrib.fluxcd.io', 'tf.dependency.of.*'],
    owner: TOFU,
    leaves: 'The infrastructure that it made stays, with its cost.',
    destroys: 'That infrastructure, if destroyResourcesOnDeletion is set.',
    wayOut: 'Delete its dependents first. To keep the infrastructure, set destroyResourcesOnDeletion to false.',
  },
  {
    match: ['helm.sdk.operatorframework.io/uninstall-release', 'uninstall-helm-release'],
    owner: HELM_OPERATOR,
    leaves: "The release's cluster-scoped objects stay; those that it owns are still deleted.",
    destroys: 'The Helm release and its objects.',
    wayOut: 'Restore that operator.',
  },
  {
    match: ['operators.coreos.com/csv-cleanup'],
    owner: OLM,
    leaves: "The operator's cluster roles, bindings and webhook configurations stay; those webhooks are then dead.",
    destroys: "The operator's cluster roles, bindings and webhook configurations.",
    wayOut: 'Restore olm-operator.',
  },
  {
    match: ['istio-finalizer.install.istio.io'],
    owner: ISTIO,
    leaves: 'The mesh, its gateways and their load balancers stay.',
    destroys: 'The mesh and its gateways.',
    wayOut: 'Remove it when moving off the operator; otherwise use istioctl uninstall.',
  },
];
