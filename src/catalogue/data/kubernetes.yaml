# Kubernetes itself, its cloud controller, and the Gateway API. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: kube-controller-manager
    builtIn: true
    finalizers:
      - match: [kubernetes]
        leaves: If the finalizer is removed, the namespace's objects stay in etcd. They reappear if a namespace with the same name is created.
        destroys: The cleanup deletes everything in the namespace.
        properFix: Finish deleting the objects that are still in the namespace.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/namespace/deletion/namespaced_resources_deleter.go
          commit: '00bdb3fade2ef1ada898bd8fae2c6a1958da3a5d'
      - match: [foregroundDeletion]
        leaves: If the finalizer is removed, the object is deleted first. Its dependents are then deleted in the background.
        destroys: The cleanup deletes the dependents of the object.
        properFix: Finish deleting the dependent that blocks the object.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/garbagecollector/garbagecollector.go
          commit: '003e86297d18a8538c9da3619871393f9703bf70'
      - match: [orphan]
        leaves: If the finalizer is removed, the garbage collector deletes the dependents that were meant to be kept.
        properFix: Fix the garbage collector, or first remove the ownerReferences from the dependents.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/garbagecollector/garbagecollector.go
          commit: '003e86297d18a8538c9da3619871393f9703bf70'
      - match: [kubernetes.io/pvc-protection]
        leaves: If the finalizer is removed, the volume can be reclaimed while a pod still writes to it.
        destroys: The claim is deleted. So is the data in its volume, unless the reclaim policy is Retain.
        properFix: Delete the pods that use the claim, including pods that have finished.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/volume/pvcprotection/pvc_protection_controller.go
          commit: '003e86297d18a8538c9da3619871393f9703bf70'
      - match: [kubernetes.io/pv-protection]
        leaves: If the finalizer is removed, a claim that is bound to the volume becomes Lost. The disk may remain.
        properFix: Delete the claim that is bound to the volume first.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/volume/pvprotection/pv_protection_controller.go
          commit: '003e86297d18a8538c9da3619871393f9703bf70'
      - match: [kubernetes.io/vac-protection]
        leaves: If the finalizer is removed, volumes and claims refer to a VolumeAttributesClass that does not exist.
        properFix: Move the volumes and claims that use this class to another VolumeAttributesClass.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/volume/vacprotection/vac_protection_controller.go
          commit: '2e85553abb110cb6b2a67d7821aafb321bc57ba2'
      - match: [kubernetes.io/pv-controller]
        leaves: Without the cleanup, the disk and its data remain at the provider, and you keep paying for them.
        destroys: The cleanup deletes the disk and its data.
        properFix: Fix the volume plugin, or set the volume's reclaim policy to Retain.
        forced: true
        source: unchecked
      - match: [batch.kubernetes.io/job-tracking]
        leaves: If the finalizer is removed while the Job still runs, the Job does not count this pod correctly.
        properFix: Fix the webhook or policy that rejects the Job controller's updates to the pod.
        source: unchecked
      - match: [networking.k8s.io/service-cidr-finalizer]
        leaves: If the finalizer is removed, some Services keep IP addresses that are in no ServiceCIDR.
        properFix: Delete the Services that have addresses in this range, or add a ServiceCIDR that covers them.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: pkg/controller/servicecidrs/servicecidrs_controller.go
          commit: '003e86297d18a8538c9da3619871393f9703bf70'
      - match: [resource.kubernetes.io/delete-protection]
        leaves: If the finalizer is removed, a device can be given to another pod while it is still in use.
        destroys: The cleanup releases the device that was allocated to the claim.
        properFix: Delete the pods that use the ResourceClaim.
        forced: true
        source: unchecked
      - match: [scheduling.k8s.io/podgroup-protection]
        leaves: If the finalizer is removed, pods refer to a PodGroup that does not exist.
        properFix: Delete the pods of the PodGroup.
        forced: true
        source: unchecked

  - name: kube-apiserver
    builtIn: true
    finalizers:
      - match: [customresourcecleanup.apiextensions.k8s.io]
        leaves: If the finalizer is removed, the custom resources stay in etcd. They reappear if the CRD is created again.
        destroys: The cleanup deletes every custom resource of this CRD.
        properFix: Finish deleting the custom resources of this CRD in every namespace.
        forced: true
        source:
          repository: github.com/kubernetes/kubernetes
          path: staging/src/k8s.io/apiextensions-apiserver/pkg/controller/finalizer/crd_finalizer.go
          commit: '0177619d9cfd28449f85da8567bfefb39615a9e7'

  - name: the cloud's service controller
    workloads: [cloud-controller-manager, cloud-provider]
    leases: [cloud-controller-manager]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [service.kubernetes.io/load-balancer-cleanup]
        leaves: Without the cleanup, any load balancer of this Service remains, and you keep paying for it.
        destroys: The cleanup deletes the load balancer and releases its address.
        properFix: Fix the cloud controller's credentials, or turn off the load balancer's deletion protection.
        source:
          repository: github.com/kubernetes/kubernetes
          path: staging/src/k8s.io/cloud-provider/controllers/service/controller.go
          commit: '00d6255f440f4513dfaafaf6c0d0206ab9e9bd22'

  - name: the GatewayClass's controller
    finalizers:
      - match: [gateway-exists-finalizer.gateway.networking.k8s.io]
        leaves: If the finalizer is removed, Gateways refer to a GatewayClass that does not exist.
        properFix: Delete the Gateways of this class first.
        namedIn: spec.controllerName
        usedBy:
          - type: gateways.gateway.networking.k8s.io
            field: spec.gatewayClassName
        source: unchecked
