# GitOps and packaging tools. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: Argo CD's application controller
    workloads: [application-controller]
    runsOutside:
      onCloud: [aws]
    finalizers:
      - match: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/*]
        kinds: [AppProject]
        leaves: If the finalizer is removed, the Applications of this project can no longer be synced or deleted.
        properFix: Delete the project's Applications first.
        usedBy:
          - type: applications.argoproj.io
            field: spec.project
        source:
          repository: github.com/argoproj/argo-cd
          path: controller/appcontroller.go
          commit: '4fa5e2153365211ce91cc96e6cf9aa66522d3d95'
      - match: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/*]
        leaves: Without the cleanup, everything that the Application deployed keeps running. Argo CD no longer manages it.
        destroys: The cleanup deletes everything that the Application deployed. It keeps CRDs, and objects marked with Delete=false or helm.sh/resource-policy=keep.
        properFix: To delete only the Application, Argo CD's docs say to remove this finalizer. If a resource has the sync option Delete=confirm, Argo CD waits for the annotation argocd.argoproj.io/deletion-approved.
        needs:
          - type: appprojects.argoproj.io
            field: spec.project
            inControllerNamespace: true
            advice: To delete everything that the Application deployed, create its project again. To keep all of that running, remove the finalizer.
        source:
          repository: github.com/argoproj/argo-cd
          path: controller/appcontroller.go
          commit: '4fa5e2153365211ce91cc96e6cf9aa66522d3d95'
      - match: [pre-delete-finalizer.argocd.argoproj.io*, post-delete-finalizer.argocd.argoproj.io*]
        leaves: Without the cleanup, the Application's delete hooks never run. Whatever they would delete remains.
        destroys: The cleanup runs the Application's delete hooks, which can delete other resources.
        properFix: Fix the Job of the delete hook that fails.
        source:
          repository: github.com/argoproj/argo-cd
          path: controller/appcontroller.go
          commit: '4fa5e2153365211ce91cc96e6cf9aa66522d3d95'
      - match: [argocd.argoproj.io/hook-finalizer]
        leaves: Nothing is left behind. If a sync is running, it does not get the result of this hook.
        properFix: Terminate the sync in Argo CD.
        source: unchecked

  - name: Argo CD's ApplicationSet controller
    workloads: [applicationset-controller]
    runsOutside:
      onCloud: [aws]
    finalizers:
      - match: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/*]
        kinds: [ApplicationSet]
        leaves: Without the cleanup, the sync policy does not protect the Applications that the ApplicationSet owns.
        destroys: The cleanup lets Kubernetes delete the Applications, unless the sync policy forbids deletions. Then it keeps them.
        properFix: To keep the Applications, first remove the ApplicationSet from their metadata.ownerReferences.
        protectsDependents: true
        source:
          repository: github.com/argoproj/argo-cd
          path: applicationset/controllers/applicationset_controller.go
          commit: '000890fc63f4177009ea47641fd88ee1916d09f1'

  - name: Flux's kustomize-controller
    workloads: [kustomize-controller]
    leases: [kustomize-controller-leader-election]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [Kustomization]
        leaves: Without the cleanup, everything that the Kustomization applied remains. Flux no longer manages it.
        destroys: If spec.prune is true, the cleanup deletes everything that the Kustomization applied. It also does so if spec.deletionPolicy is Delete or WaitForTermination.
        properFix: To keep the applied objects, set spec.suspend to true, or set deletionPolicy to Orphan.
        needs:
          - type: serviceaccounts
            field: spec.serviceAccountName
            advice: Set spec.suspend to true, or remove the finalizer. Both skip the cleanup, so the applied objects remain. Recent versions of kustomize-controller skip it by themselves when the service account is missing.
        source:
          repository: github.com/fluxcd/kustomize-controller
          path: internal/controller/kustomization_controller.go
          commit: '00ed48765af529f23f3e0471efa55a254b9e28d8'

  - name: Flux's helm-controller
    workloads: [helm-controller]
    leases: [helm-controller-leader-election]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [HelmRelease]
        leaves: Without the cleanup, the Helm release stays installed, and its HelmChart remains. Flux no longer manages the release.
        destroys: The cleanup uninstalls the Helm release and deletes its objects.
        properFix: To keep the release, set spec.suspend to true. To remove all of Flux, run flux uninstall.
        needs:
          - type: serviceaccounts
            field: spec.serviceAccountName
            advice: Suspend the release by setting spec.suspend to true, or remove the finalizer. Both skip the uninstall, so the objects of the release remain. Recent versions of helm-controller skip it by themselves when the service account is missing.
        source:
          repository: github.com/fluxcd/helm-controller
          path: internal/controller/helmrelease_controller.go
          commit: '0d872e898d69a858f187b6b7611bcaa0db32c7f7'

  - name: Flux's source-controller
    workloads: [source-controller]
    leases: [source-controller-leader-election]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [GitRepository, HelmRepository, HelmChart, OCIRepository, Bucket]
        leaves: Without the cleanup, a cached artifact remains on the disk of source-controller.
        destroys: The cleanup deletes the cached artifacts of this source.
        properFix: Get source-controller running again. To remove all of Flux, run flux uninstall.
        source:
          repository: github.com/fluxcd/source-controller
          path: internal/controller/helmrepository_controller.go
          commit: '008e0db0f0151d5d2162bb2b6a6c126255a0fc88'

  - name: Flux's notification-controller
    workloads: [notification-controller]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [Alert, Provider, Receiver]
        leaves: Without the cleanup, only entries in the controller's cache remain.
        properFix: Get notification-controller running again. To remove all of Flux, run flux uninstall.
        source: unchecked

  - name: Flux's image-reflector-controller
    workloads: [image-reflector-controller]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [ImageRepository, ImagePolicy]
        leaves: Without the cleanup, only entries in the controller's cache remain.
        properFix: Get image-reflector-controller running again. To remove all of Flux, run flux uninstall.
        source:
          repository: github.com/fluxcd/image-reflector-controller
          path: internal/controller/imagerepository_controller.go
          commit: '0141269e6906946c79f1175af6dca9649c657366'

  - name: Flux's image-automation-controller
    workloads: [image-automation-controller]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [ImageUpdateAutomation]
        leaves: Without the cleanup, only entries in the controller's cache remain.
        properFix: Get image-automation-controller running again. To remove all of Flux, run flux uninstall.
        source: unchecked

  - name: Flux's source-watcher
    workloads: [source-watcher]
    finalizers:
      - match: [finalizers.fluxcd.io]
        kinds: [ArtifactGenerator]
        leaves: Without the cleanup, the generated artifacts may remain.
        destroys: The cleanup deletes the generated artifacts.
        properFix: Get source-watcher running again. To remove all of Flux, run flux uninstall.
        source: unchecked

  - name: tofu-controller
    workloads: [tofu-controller, tf-controller]
    finalizers:
      - match: [finalizers.tf.contrib.fluxcd.io, tf.dependency.of.*]
        leaves: Without the cleanup, the infrastructure that Terraform created remains, and you keep paying for it.
        destroys: If destroyResourcesOnDeletion is true, the cleanup destroys the infrastructure. It always deletes the Secret with the Terraform outputs.
        properFix: First delete the Terraform objects that depend on this one. To keep the infrastructure, set destroyResourcesOnDeletion to false.
        source:
          repository: github.com/flux-iac/tofu-controller
          path: controllers/tf_controller_finalizer.go
          commit: '0aaf648c714a1e9cdb9a2caa28aea3c9dc797493'

  - name: the Helm-based operator
    finalizers:
      - match: [helm.sdk.operatorframework.io/uninstall-release, uninstall-helm-release]
        leaves: Without the cleanup, the Helm release's cluster-scoped objects remain. Kubernetes still deletes the objects that this resource owns.
        destroys: The cleanup uninstalls the Helm release and deletes its objects.
        properFix: Get the operator that installed the release running again.
        source:
          repository: github.com/operator-framework/operator-sdk
          path: internal/helm/controller/reconcile.go
          commit: '0e8061d25252ca28cf143082d856c3b59cfc386d'

  - name: the Operator Lifecycle Manager
    workloads: [olm-operator]
    finalizers:
      - match: [operators.coreos.com/csv-cleanup]
        leaves: Without the cleanup, the operator's ClusterRoles, bindings and webhook configurations remain. Calls to those webhooks then fail.
        destroys: The cleanup deletes the operator's ClusterRoles, bindings and webhook configurations.
        properFix: Get olm-operator running again.
        source: unchecked

  - name: the Istio operator
    workloads: [istio-operator]
    finalizers:
      - match: [istio-finalizer.install.istio.io]
        leaves: Without the cleanup, the Istio mesh, its gateways and their load balancers remain.
        destroys: The cleanup uninstalls the Istio mesh and its gateways.
        properFix: To keep Istio without its operator, remove the finalizer. To remove Istio, run istioctl uninstall.
        source: unchecked
