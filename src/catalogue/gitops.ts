import { entry, type CatalogueEntry, type Owner } from './entry.ts';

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

export const GITOPS: readonly CatalogueEntry[] = [
  entry(ARGO_CD, ['resources-finalizer.argocd.argoproj.io', 'resources-finalizer.argocd.argoproj.io/*'], {
    kinds: ['AppProject'],
    leaves: 'If the finalizer is removed, the Applications of this project can no longer be synced or deleted.',
    properFix: "Delete the project's Applications first.",
  }),
  entry(ARGO_CD, ['resources-finalizer.argocd.argoproj.io', 'resources-finalizer.argocd.argoproj.io/*'], {
    leaves:
      'Without the cleanup, everything that the Application deployed keeps running. Argo CD no longer manages it.',
    destroys: 'The cleanup deletes everything that the Application deployed.',
    properFix:
      "To delete only the Application, Argo CD's docs say to remove this finalizer. If a resource has the sync option Delete=confirm, Argo CD waits for the annotation argocd.argoproj.io/deletion-approved.",
  }),
  entry(ARGO_CD, ['pre-delete-finalizer.argocd.argoproj.io*', 'post-delete-finalizer.argocd.argoproj.io*'], {
    leaves: "Without the cleanup, the Application's delete hooks never run. Whatever they would delete remains.",
    destroys: "The cleanup runs the Application's delete hooks, which can delete other resources.",
    properFix: 'Fix the Job of the delete hook that fails.',
  }),
  entry(ARGO_CD, ['argocd.argoproj.io/hook-finalizer'], {
    leaves: 'Nothing is left behind. If a sync is running, it does not get the result of this hook.',
    properFix: 'Terminate the sync in Argo CD.',
  }),
  entry(KUSTOMIZE, ['finalizers.fluxcd.io'], {
    kinds: ['Kustomization'],
    leaves: 'Without the cleanup, everything that the Kustomization applied remains. Flux no longer manages it.',
    destroys: 'If spec.prune is true, the cleanup deletes everything that the Kustomization applied.',
    properFix: 'To keep the applied objects, set spec.suspend to true, or set deletionPolicy to Orphan.',
  }),
  entry(HELM, ['finalizers.fluxcd.io'], {
    kinds: ['HelmRelease'],
    leaves: 'Without the cleanup, the Helm release stays installed. Flux no longer manages it.',
    destroys: 'The cleanup uninstalls the Helm release and deletes its objects.',
    properFix: 'To keep the release, set spec.suspend to true. To remove all of Flux, run flux uninstall.',
  }),
  entry(SOURCE, ['finalizers.fluxcd.io'], {
    kinds: ['GitRepository', 'HelmRepository', 'HelmChart', 'OCIRepository', 'Bucket'],
    leaves: 'Without the cleanup, a cached artifact remains on the disk of source-controller.',
    destroys: 'The cleanup deletes the cached artifacts of this source.',
    properFix: 'Get source-controller running again. To remove all of Flux, run flux uninstall.',
  }),
  entry(FLUX, ['finalizers.fluxcd.io'], {
    leaves: "Without the cleanup, only entries in the Flux controller's cache remain.",
    properFix: 'Get the Flux controller running again. To remove all of Flux, run flux uninstall.',
  }),
  entry(TOFU, ['finalizers.tf.contrib.fluxcd.io', 'tf.dependency.of.*'], {
    leaves: 'Without the cleanup, the infrastructure that Terraform created remains, and you keep paying for it.',
    destroys: 'If destroyResourcesOnDeletion is true, the cleanup destroys the infrastructure.',
    properFix:
      'First delete the Terraform objects that depend on this one. To keep the infrastructure, set destroyResourcesOnDeletion to false.',
  }),
  entry(HELM_OPERATOR, ['helm.sdk.operatorframework.io/uninstall-release', 'uninstall-helm-release'], {
    leaves:
      "Without the cleanup, the Helm release's cluster-scoped objects remain. Kubernetes still deletes the objects that this resource owns.",
    destroys: 'The cleanup uninstalls the Helm release and deletes its objects.',
    properFix: 'Get the operator that installed the release running again.',
  }),
  entry(OLM, ['operators.coreos.com/csv-cleanup'], {
    leaves:
      "Without the cleanup, the operator's ClusterRoles, bindings and webhook configurations remain. Calls to those webhooks then fail.",
    destroys: "The cleanup deletes the operator's ClusterRoles, bindings and webhook configurations.",
    properFix: 'Get olm-operator running again.',
  }),
  entry(ISTIO, ['istio-finalizer.install.istio.io'], {
    leaves: 'Without the cleanup, the Istio mesh, its gateways and their load balancers remain.',
    destroys: 'The cleanup uninstalls the Istio mesh and its gateways.',
    properFix: 'To keep Istio without its operator, remove the finalizer. To remove Istio, run istioctl uninstall.',
  }),
];
