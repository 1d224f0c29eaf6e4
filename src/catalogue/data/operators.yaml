# Other operators. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: Rancher
    workloads: [rancher]
    runsOutside:
      withWorkload: [cattle-cluster-agent]
    finalizers:
      - match: [controller.cattle.io/namespace-auth]
        leaves: Without the cleanup, Rancher's project role bindings for the namespace may remain.
        destroys: The cleanup deletes Rancher's project role bindings for the namespace.
        properFix: Detach the cluster in Rancher, or run rancher-cleanup.
        source: unchecked
      - match: [controller.cattle.io/*, clusterscoped.controller.cattle.io/*]
        leaves: Without the cleanup, what Rancher created for this object remains. For a node or a cluster, this includes cloud machines.
        destroys: The cleanup deletes what Rancher created for this object. For a node or a cluster, this includes cloud machines.
        properFix: Delete the object in Rancher, or run rancher-cleanup.
        source: unchecked

  - name: Rancher, Fleet or k3s
    workloads: [rancher, fleet-controller, fleet-agent]
    runsOutside:
      withWorkload: [cattle-cluster-agent]
      onServer: [k3s, rke2]
    finalizers:
      - match: [wrangler.cattle.io/*]
        leaves: Without the cleanup, the handler that the finalizer names never runs. Whatever it would delete remains.
        destroys: The cleanup runs the handler that the finalizer names, which can delete other resources.
        properFix: Get the controller that added the finalizer (Rancher, Fleet or k3s) running again.
        source:
          repository: github.com/rancher/wrangler
          path: pkg/generic/remove.go
          commit: '1e956f16a515cfcb8369c26ace44c154687ceb82'

  - name: cert-manager
    workloads: [cert-manager, cert-manager-controller]
    leases: [cert-manager-controller]
    finalizers:
      - match: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
        leaves: Without the cleanup, the DNS TXT record of the ACME challenge may remain.
        destroys: The cleanup deletes the DNS TXT record and the solver objects of the ACME challenge.
        properFix: Delete the TXT record at your DNS provider.
        source:
          repository: github.com/cert-manager/cert-manager
          path: pkg/controller/acmechallenges/sync.go
          commit: '00a0cd64485a22c12b8c217814bf7aeed19e591f'

  - name: the KEDA operator
    workloads: [keda-operator]
    leases: [operator.keda.sh]
    finalizers:
      - match: [finalizer.keda.sh]
        leaves: Nothing is left behind, but the workload that KEDA scaled may stay at zero replicas.
        properFix: After the deletion, check the number of replicas of the workload that KEDA scaled.
        source:
          repository: github.com/kedacore/keda
          path: controllers/keda/scaledobject_finalizer.go
          commit: '121e3b409fcba64c4b3968cfb4bb85885800ef7e'

  - name: External Secrets
    workloads: [external-secrets]
    leases: [external-secrets-controller]
    finalizers:
      - match:
          [
            externalsecrets.external-secrets.io/externalsecret-cleanup,
            externalsecrets.external-secrets.io/clusterexternalsecret-cleanup,
          ]
        leaves: Kubernetes still deletes the Secrets and ExternalSecrets that this object owns. Without the cleanup, a ClusterExternalSecret leaves its finalizer on namespaces, which later blocks their deletion.
        destroys: The cleanup deletes the child ExternalSecrets. A Secret that an ExternalSecret owns is deleted with it.
        properFix: Delete the ExternalSecrets before you delete the operator and its webhook.
        source:
          repository: github.com/external-secrets/external-secrets
          path: pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
          commit: '55e57522f79cfb4c7f9a2e16dc470b928b236344'
      - match: [pushsecret.externalsecrets.io/finalizer]
        leaves: Without the cleanup, the secret that was pushed remains at the secret provider.
        destroys: The cleanup deletes the pushed secret at the secret provider.
        properFix: To keep the secret at the provider, set deletionPolicy to None.
        source:
          repository: github.com/external-secrets/external-secrets
          path: pkg/controllers/pushsecret/pushsecret_controller.go
          commit: 'ffacdd4c130b8599aaec1a797243e833adf88bb0'
      - match: [secretstore.externalsecrets.io/finalizer]
        leaves: If the finalizer is removed, PushSecrets lose the store that they need for their own cleanup.
        properFix: First delete the PushSecrets that use this store, or set their deletionPolicy to None.
        source: unchecked
      - match: [externalsecrets.external-secrets.io/ces-*]
        leaves: Nothing is left behind. Kubernetes still deletes the ExternalSecrets in this namespace.
        properFix: Get External Secrets running again.
        source:
          repository: github.com/external-secrets/external-secrets
          path: pkg/controllers/clusterexternalsecret/clusterexternalsecret_controller.go
          commit: '55e57522f79cfb4c7f9a2e16dc470b928b236344'

  - name: the Vault Secrets Operator
    workloads: [vault-secrets-operator]
    leases: [b0d477c0.hashicorp.com]
    finalizers:
      - match: [vaultdynamicsecret.secrets.hashicorp.com/finalizer, vaultpkisecrets.secrets.hashicorp.com/finalizer]
        leaves: Without the cleanup, the credentials or certificates that Vault issued for this object stay valid until they expire.
        destroys: The cleanup revokes the lease of a VaultDynamicSecret. For a VaultPKISecret, spec.revoke makes it revoke the certificate, and spec.clear can make it empty the Secret.
        properFix: Revoke the credentials or certificates in Vault.
        source:
          repository: github.com/hashicorp/vault-secrets-operator
          path: controllers/vaultdynamicsecret_controller.go
          commit: '0155a631d886441a17b9d8700acdff5edb8733e6'
      - match:
          [
            vaultstaticsecret.secrets.hashicorp.com/finalizer,
            vaultauth.secrets.hashicorp.com/finalizer,
            vaultconnection.secrets.hashicorp.com/finalizer,
          ]
        leaves: Without the cleanup, only entries in the operator's cache remain.
        properFix: Get the Vault Secrets Operator running again.
        source:
          repository: github.com/hashicorp/vault-secrets-operator
          path: controllers/vaultconnection_controller.go
          commit: '0d846b8471973cd36a5281a9e924c9c5cd57f34f'

  - name: Kueue
    workloads: [kueue-controller-manager]
    leases: [c1f6bfd2.kueue.x-k8s.io]
    finalizers:
      - match: [kueue.x-k8s.io/resource-in-use]
        leaves: If the finalizer is removed, Workloads or ClusterQueues may refer to a queue or a flavor that does not exist.
        properFix: Wait for the Workloads that use this object to finish. For a ResourceFlavor, remove it from the ClusterQueues that use it.
        source:
          repository: github.com/kubernetes-sigs/kueue
          path: pkg/controller/core/resourceflavor_controller.go
          commit: '000cfb90644f17d27650028e7d86ed0a6a420ad9'
      - match: [kueue.x-k8s.io/managed]
        leaves: Nothing is left behind, but Kueue may still count the pod against its quota.
        properFix: Delete the pod's Workload object.
        source: unchecked

  - name: the KubeRay operator
    workloads: [kuberay-operator]
    leases: [ray-operator-leader]
    finalizers:
      - match: [ray.io/gcs-ft-redis-cleanup-finalizer]
        leaves: Without the cleanup, the Ray cluster's keys remain in Redis.
        destroys: The cleanup deletes the Ray cluster's pods, and then its keys in Redis.
        properFix: Delete the RayCluster before its namespace. The annotation ray.io/gcs-ft-deletion-timeout limits how long KubeRay waits for its cleanup Job.
        creates: Job
        source:
          repository: github.com/ray-project/kuberay
          path: ray-operator/controllers/ray/raycluster_controller.go
          commit: '0055bf305df99c4bad6223187ff1eac1f1f36960'
      - match: [ray.io/rayjob-finalizer]
        leaves: Without the cleanup, the Ray job may keep running in a shared Ray cluster.
        destroys: The cleanup stops the running Ray job.
        properFix: Stop the Ray job yourself.
        source:
          repository: github.com/ray-project/kuberay
          path: ray-operator/controllers/ray/rayjob_controller.go
          commit: '0057210ed5a94e830c864af372577328c3542b44'
      - match: [ray.io/rayservice-finalizer]
        leaves: Nothing is left behind. Kubernetes still deletes the Ray clusters that the RayService owns.
        destroys: The cleanup deletes the Ray clusters of the RayService.
        properFix: Get the KubeRay operator running again.
        source: unchecked

  - name: the Actions runner controller
    workloads: [gha-rs-controller, gha-runner-scale-set-controller]
    finalizers:
      - match:
          [
            ephemeralrunner.actions.github.com/*,
            autoscalingrunnerset.actions.github.com/finalizer,
            autoscalinglistener.actions.github.com/finalizer,
            ephemeralrunnerset.actions.github.com/finalizer,
          ]
        leaves: Without the cleanup, the runners and their scale set stay registered in GitHub, and the listener may remain. Objects with the cleanup-protection finalizer then get stuck.
        destroys: The cleanup deletes the runners and the listener, and removes the runners and their scale set from GitHub.
        properFix: Uninstall the runner scale sets before you uninstall the controller.
        source:
          repository: github.com/actions/actions-runner-controller
          path: controllers/actions.github.com/autoscalingrunnerset_controller.go
          commit: '02f9cb9556b0e704b77fe972dd64aba6138ab918'
      - match: [actions.github.com/cleanup-protection]
        leaves: If the finalizer is removed, runners lose the credentials that they need to unregister from GitHub.
        properFix: Finish deleting the runner objects first.
        source:
          repository: github.com/actions/actions-runner-controller
          path: controllers/actions.github.com/autoscalingrunnerset_controller.go
          commit: '02f9cb9556b0e704b77fe972dd64aba6138ab918'

  - name: the legacy Actions runner controller
    workloads: [actions-runner-controller]
    finalizers:
      - match: [runner.actions.summerwind.dev, actions.summerwind.dev/runner-pod]
        leaves: Without the cleanup, the runner stays registered in GitHub.
        destroys: The cleanup unregisters the runner from GitHub.
        properFix: Remove the runner in GitHub.
        source: unchecked

  - name: the Tigera operator
    workloads: [tigera-operator]
    leases: [operator-lock]
    finalizers:
      - match:
          [
            tigera.io/operator-cleanup,
            operator.tigera.io/installation-controller,
            operator.tigera.io/apiserver-controller,
          ]
        leaves: If the finalizer is removed, Calico is deleted at once. Pods lose their network before they have stopped.
        destroys: The cleanup uninstalls Calico, so the cluster loses its pod network.
        properFix: Delete the Installation before you delete the Tigera operator.
        forced: true
        source: unchecked
      - match: [tigera.io/cni-protector]
        leaves: If the finalizer is removed, the network plugin loses the permissions that it needs when pods are deleted.
        destroys: The cleanup deletes the network plugin's service account and permissions.
        properFix: Finish deleting the Installation first.
        forced: true
        source: unchecked

  - name: KubeVirt's virt-controller
    workloads: [virt-controller]
    finalizers:
      - match:
          [
            kubevirt.io/foregroundDeleteVirtualMachine,
            foregroundDeleteVirtualMachine,
            kubevirt.io/virtualMachineControllerFinalize,
          ]
        leaves: If the finalizer is removed, the guest system may keep running and writing to its disks.
        destroys: The cleanup stops the running virtual machine.
        properFix: Check that the virt-launcher pod of the virtual machine is gone.
        forced: true
        source: unchecked

  - name: an operator built on kopf
    writes: [kopf.dev, zalando.org]
    finalizers:
      - match: [kopf.zalando.org/KopfFinalizerMarker]
        leaves: Without the cleanup, the operator's delete handlers never run. Whatever they would delete remains.
        destroys: The cleanup runs the operator's delete handlers, which can delete other resources.
        properFix: If the operator is stopped, get it running again. Every operator that is built on kopf uses this finalizer.
        source: unchecked
