# Controllers that manage cloud resources and machines. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: the Crossplane provider
    siblings: [crossplane, crossplane-rbac-manager]
    finalizers:
      - match: [finalizer.managedresource.crossplane.io]
        leaves: Without the cleanup, the external resource and its data remain, and you keep paying for them. The backup of the object has the resource's external name.
        destroys: The cleanup deletes the external resource and its data.
        properFix: To keep the external resource, remove Delete from spec.managementPolicies. If the kind has spec.deletionPolicy, you can also set that to Orphan. Both work without credentials.
        source:
          repository: github.com/crossplane/crossplane-runtime
          path: pkg/reconciler/managed/reconciler.go
          commit: '00239648258e9731c274fb1f879f8255b948c79a'
      - match: [in-use.crossplane.io]
        leaves: If the finalizer is removed, managed resources lose the credentials that are needed to delete them.
        properFix: First delete the managed resources that use this ProviderConfig.
        source:
          repository: github.com/crossplane/crossplane-runtime
          path: pkg/reconciler/providerconfig/reconciler.go
          commit: '0c7b1eb549ce8e13309b7b59782db7fa2ccb7739'

  - name: Crossplane
    workloads: [crossplane]
    leases: [crossplane-leader-election-core]
    finalizers:
      - match: [finalizer.apiextensions.crossplane.io]
        leaves: Without the cleanup, the composite resource and its cloud resources remain.
        destroys: The cleanup deletes the composite resource and its cloud resources.
        properFix: Finish deleting the composite resource and its child resources.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/apiextensions/claim/reconciler.go
          commit: '0038f7c94438ee54749ccef0a72d256934ad7158'
      - match: [composite.apiextensions.crossplane.io]
        leaves: Nothing is left behind. Kubernetes still deletes the child resources of the composite resource, and their providers then delete the cloud resources.
        properFix: To keep the child resources, first remove their ownerReferences.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/apiextensions/composite/reconciler.go
          commit: '00921cc902b077e3fca59ca6a69151bf5a389e3b'
      - match: [defined.apiextensions.crossplane.io, offered.apiextensions.crossplane.io]
        leaves: If the finalizer is removed, the garbage collector deletes the CRDs that this definition owns, and with them all its claims and composite resources.
        destroys: The cleanup deletes all claims, composite resources and generated CRDs of this definition. Their cloud resources are deleted with them.
        properFix: First delete the claims and composite resources of this definition.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/apiextensions/definition/reconciler.go
          commit: '0020bb74b7556dc2bec1a1a9ae5b38dbaa96fe0f'
      - match: [revision.pkg.crossplane.io]
        leaves: If the finalizer is removed, the package stays listed in Crossplane's dependency lock. The garbage collector deletes the CRDs that only this revision owns, and with them all their objects.
        destroys: The cleanup removes the package from Crossplane's dependency lock. The garbage collector then deletes the CRDs that only this revision owns, and with them all their objects.
        properFix: Get Crossplane running again.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/pkg/revision/reconciler.go
          commit: '016e819a9aa315357dac5c932f261cc217e48dbe'
      - match: [usage.apiextensions.crossplane.io]
        leaves: If the finalizer is removed, a resource can be deleted while another resource still uses it.
        destroys: If spec.replayDeletion is true and someone already tried to delete the protected resource, the cleanup deletes that resource.
        properFix: First delete the resource that this Usage names as the user.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/protection/usage/reconciler.go
          commit: '0a16180ef5c4b4df9f736841366a3e1fd6a2ce5b'
      - match: [lock.pkg.crossplane.io]
        leaves: If the finalizer is removed, Crossplane loses its list of installed packages and their dependencies.
        properFix: First uninstall the packages while Crossplane is running. Crossplane removes the finalizer when the Lock lists no packages.
        source:
          repository: github.com/crossplane/crossplane
          path: internal/controller/pkg/resolver/reconciler.go
          commit: '01920342c17749369c175a7460e3b2c4f8d86288'

  - name: the AWS service's ACK controller
    runsOutside:
      onCloud: [aws]
    finalizers:
      - match: [finalizers.*.services.k8s.aws/*, finalizers.*.services.k8s.aws]
        leaves: Without the cleanup, the AWS resource and its data remain, and you keep paying for them.
        destroys: The cleanup deletes the AWS resource and its data.
        properFix: To keep the AWS resource, annotate the object with services.k8s.aws/deletion-policy=retain.
        source:
          repository: github.com/aws-controllers-k8s/runtime
          path: pkg/runtime/reconciler.go
          commit: '00ef7134b82280fbe2de60eb4f1b12a5f01f4a2d'

  - name: Config Connector
    workloads: [cnrm-controller-manager]
    siblings: [cnrm-deletiondefender, cnrm-webhook-manager, cnrm-resource-stats-recorder]
    finalizers:
      - match: [cnrm.cloud.google.com/finalizer]
        leaves: Without the cleanup, the Google Cloud resource and its data remain, and you keep paying for them.
        destroys: The cleanup deletes the Google Cloud resource and its data.
        properFix: To keep the cloud resource, annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.
        source:
          repository: github.com/GoogleCloudPlatform/k8s-config-connector
          path: pkg/controller/tf/controller.go
          commit: '020c3ab2d879ef9f9c5991f3ba83fb937e2038c6'

  - name: Config Connector's deletion defender
    workloads: [cnrm-deletiondefender]
    finalizers:
      - match: [cnrm.cloud.google.com/deletion-defender]
        leaves: If the finalizer is removed, Config Connector can delete the Google Cloud resource.
        destroys: The cleanup lets Config Connector delete the Google Cloud resource. If the CRD is being deleted, the resource is kept.
        properFix: To keep the cloud resource, first annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.
        forced: true
        source:
          repository: github.com/GoogleCloudPlatform/k8s-config-connector
          path: pkg/controller/deletiondefender/controller.go
          commit: '1070829e8095bfb70c0fecdb9ad67d2a8d60970c'

  - name: Azure Service Operator
    workloads: [azureserviceoperator]
    finalizers:
      - match: [serviceoperator.azure.com/finalizer]
        leaves: Without the cleanup, the Azure resource and its data remain, and you keep paying for them.
        destroys: The cleanup deletes the Azure resource and its data.
        properFix: To keep the Azure resource, annotate the object with serviceoperator.azure.com/reconcile-policy=detach-on-delete.
        source:
          repository: github.com/Azure/azure-service-operator
          path: v2/internal/reconcilers/generic/generic_reconciler.go
          commit: '00df2110e5c678c8b20cea9d4aa3c996344371f2'

  - name: the AWS Load Balancer Controller
    workloads: [aws-load-balancer-controller]
    leases: [aws-load-balancer-controller-leader]
    finalizers:
      - match: [ingress.k8s.aws/resources, group.ingress.k8s.aws/*]
        leaves: Without the cleanup, the ALB, its target groups and security groups remain. You keep paying for the ALB.
        destroys: The cleanup deletes the ALB, its target groups and its security groups. If other Ingresses share the ALB, it deletes only this Ingress's rules and target groups.
        properFix: The controller does not delete the load balancer while its annotation has deletion_protection.enabled=true. Turning that off destroys the load balancer.
        protectedBy:
          - annotation: alb.ingress.kubernetes.io/load-balancer-attributes
            value: '*deletion_protection.enabled=true*'
            warning: If you turn the protection off, the controller deletes the load balancer, and its address is lost.
        needs:
          - type: ingressclasses.networking.k8s.io
            field: spec.ingressClassName
            advice: Create the IngressClass again. The controller then deletes the ALB and removes the finalizer.
        source:
          repository: github.com/kubernetes-sigs/aws-load-balancer-controller
          path: controllers/ingress/group_controller.go
          commit: 'fae919673ff1f0992a542915426341d4f43b75e7'
      - match: [service.k8s.aws/resources]
        leaves: Without the cleanup, the Network Load Balancer remains, and you keep paying for it.
        destroys: The cleanup deletes the Network Load Balancer and releases its address.
        properFix: The controller does not delete the load balancer while its annotation has deletion_protection.enabled=true. Turning that off destroys the load balancer.
        protectedBy:
          - annotation: service.beta.kubernetes.io/aws-load-balancer-attributes
            value: '*deletion_protection.enabled=true*'
            warning: If you turn the protection off, the controller deletes the load balancer, and its address is lost.
        source:
          repository: github.com/kubernetes-sigs/aws-load-balancer-controller
          path: controllers/service/service_controller.go
          commit: 'ee664e519fd7a870e0b6b2c5661e9c995df9ea04'
      - match: [gateway.k8s.aws/alb, gateway.k8s.aws/nlb]
        leaves: Without the cleanup, the Gateway's load balancer remains, and you keep paying for it.
        destroys: The cleanup deletes the Gateway's load balancer.
        properFix: Get the AWS Load Balancer Controller running again. It may also wait until no routes are attached to the Gateway.
        source:
          repository: github.com/kubernetes-sigs/aws-load-balancer-controller
          path: controllers/gateway/gateway_controller.go
          commit: '51b142836e99b89ae67bdae6b9bebea9421d3b90'
      - match: [elbv2.k8s.aws/resources]
        leaves: Without the cleanup, the targets stay registered in AWS, and the security group rules remain.
        destroys: The cleanup deregisters the targets and deletes their security group rules.
        properFix: Get the AWS Load Balancer Controller running again.
        source:
          repository: github.com/kubernetes-sigs/aws-load-balancer-controller
          path: pkg/targetgroupbinding/resource_manager.go
          commit: '01fac95722ec28df53b971985ee5b02379bdc3c3'

  - name: GKE's load balancer controller
    workloads: [ingress-gce]
    leases: [ingress-gce-lock]
    runsOutside:
      always: true
    finalizers:
      - match: [networking.gke.io/ingress-finalizer, networking.gke.io/ingress-finalizer-V2]
        leaves: Without the cleanup, the HTTP load balancer remains, and you keep paying for it.
        destroys: The cleanup deletes the HTTP load balancer.
        properFix: Read the Ingress's events. If they name a cloud resource that is in use, stop using that resource.
        source:
          repository: github.com/kubernetes/ingress-gce
          path: pkg/sync/sync.go
          commit: '51cd7bd16eb50dae3f609619f5fd4bcd71420ffa'
      - match: [networking.gke.io/neg-finalizer]
        leaves: Without the cleanup, the network endpoint groups remain. They can block the deletion of the VPC.
        destroys: The cleanup deletes the network endpoint groups.
        properFix: Detach the network endpoint groups from their backend services. This can take over ten minutes.
        source:
          repository: github.com/kubernetes/ingress-gce
          path: pkg/neg/manager.go
          commit: '02db2bb42aad2162d944a70d2ac34dfe2bd3da8d'
      - match: [gke.networking.io/l4-ilb-v*, gke.networking.io/l4-netlb-v*]
        leaves: Without the cleanup, the L4 load balancer remains, and you keep paying for it.
        destroys: The cleanup deletes the L4 load balancer.
        properFix: Read the Service's events. If they name a cloud resource that is in use, stop using that resource.
        source:
          repository: github.com/kubernetes/ingress-gce
          path: pkg/l4lb/l4controller.go
          commit: '012b491874493e911e31c7fafb05c961f6720691'
      - match: [networking.gke.io/service-attachment-finalizer]
        leaves: Without the cleanup, the Private Service Connect service attachment remains in Google Cloud.
        destroys: The cleanup deletes the service attachment, so its consumers lose their connection.
        properFix: Read the ServiceAttachment's events.
        source:
          repository: github.com/kubernetes/ingress-gce
          path: pkg/psc/controller.go
          commit: '007d1a6ffc879fc4442f73c34aaea5ed8b6d511f'

  - name: Karpenter
    workloads: [karpenter]
    leases: [karpenter-leader-election]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [karpenter.sh/termination]
        leaves: Without the cleanup, the node is not drained. If Karpenter is gone, the virtual machine keeps running, and you keep paying for it.
        ifRunning: A running Karpenter terminates the machine as soon as the Node is gone, without draining its pods.
        destroys: The cleanup drains the node and deletes its virtual machine.
        properFix: Fix the PodDisruptionBudgets and the do-not-disrupt pods that block the drain.
        source:
          repository: github.com/kubernetes-sigs/karpenter
          path: pkg/controllers/node/termination/controller.go
          commit: '00fa292b6c60fa3286614fe560c85c753375384c'

  - name: Cluster API
    workloads: [capi-controller-manager]
    leases: [controller-leader-election-capi]
    finalizers:
      - match: [cluster.cluster.x-k8s.io]
        leaves: Without the cleanup, the cluster's infrastructure may remain, and you keep paying for it. Kubernetes still deletes the Machines that the Cluster owns.
        destroys: The cleanup deletes the whole workload cluster.
        properFix: Restore the cloud credentials. Delete the Cluster before you delete its namespace.
        source:
          repository: github.com/kubernetes-sigs/cluster-api
          path: internal/controllers/cluster/cluster_controller.go
          commit: '02410f2d99a75344c25720bf4799602a6f510861'
      - match: [machine.cluster.x-k8s.io]
        leaves: Without the cleanup, the node is not drained, and its Node object remains. The virtual machine may remain, or its provider may delete it while pods still run.
        destroys: The cleanup drains the node, and deletes its virtual machine and its Node object.
        properFix: To skip a drain that is stuck, add the annotation machine.cluster.x-k8s.io/exclude-node-draining. To skip the wait for volumes to detach, add machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach.
        source:
          repository: github.com/kubernetes-sigs/cluster-api
          path: internal/controllers/machine/machine_controller.go
          commit: '0028772b05f93df55dd1dab57a224f47e47aa9c5'

  - name: Cluster API's kubeadm control plane controller
    workloads: [kubeadm-control-plane]
    leases: [kubeadm-control-plane-manager-leader-election-capi]
    finalizers:
      - match: [kubeadm.controlplane.cluster.x-k8s.io]
        leaves: Without the cleanup, control plane machines may remain, and you keep paying for them. Kubernetes still deletes the Machines that this object owns.
        destroys: The cleanup deletes the control plane machines of the workload cluster, and the etcd data on them.
        properFix: Restore the cloud credentials. Delete the Cluster before you delete its namespace.
        source:
          repository: github.com/kubernetes-sigs/cluster-api
          path: controlplane/kubeadm/internal/controllers/controller.go
          commit: '0000f09199d77e0bae3852b572ecbe055334334d'

  - name: EKS Auto Mode's load balancer controller
    runsOutside:
      always: true
    finalizers:
      - match: [service.eks.amazonaws.com/resources]
        leaves: Without the cleanup, the Network Load Balancer remains, and you keep paying for it.
        destroys: The cleanup deletes the Network Load Balancer and releases its address.
        properFix: Read the Service's events, and check that EKS Auto Mode is still turned on.
        protectedBy:
          - annotation: service.beta.kubernetes.io/aws-load-balancer-attributes
            value: '*deletion_protection.enabled=true*'
            warning: If you turn the protection off, the controller deletes the load balancer, and its address is lost.
        source: unchecked
