import { entry, type CatalogueEntry, type Owner } from './entry.ts';

const RANCHER: Owner = { name: 'Rancher', workloads: ['rancher'], runsExternally: 'with-rancher-agent' };
const WRANGLER: Owner = {
  name: 'Rancher, Fleet or k3s',
  workloads: ['rancher', 'fleet-controller', 'fleet-agent'],
  runsExternally: 'with-rancher-agent',
};
const CERT_MANAGER: Owner = {
  name: 'cert-manager',
  workloads: ['cert-manager', 'cert-manager-controller'],
  leases: ['cert-manager-controller'],
};
const KEDA: Owner = { name: 'the KEDA operator', workloads: ['keda-operator'], leases: ['operator.keda.sh'] };
const EXTERNAL_SECRETS: Owner = {
  name: 'External Secrets',
  workloads: ['external-secrets'],
  leases: ['external-secrets-controller'],
};
const VAULT: Owner = {
  name: 'the Vault Secrets Operator',
  workloads: ['vault-secrets-operator'],
  leases: ['b0d477c0.hashicorp.com'],
};
const KUEUE: Owner = { name: 'Kueue', workloads: ['kueue-controller-manager'], leases: ['c1f6bfd2.kueue.x-k8s.io'] };
const RAY: Owner = { name: 'the KubeRay operator', workloads: ['kuberay-operator'], leases: ['ray-operator-leader'] };
const RUNNERS: Owner = {
  name: 'the Actions runner controller',
  workloads: ['gha-rs-controller', 'gha-runner-scale-set-controller'],
};
const OLD_RUNNERS: Owner = { name: 'the legacy Actions runner controller', workloads: ['actions-runner-controller'] };
const TIGERA: Owner = { name: 'the Tigera operator', workloads: ['tigera-operator'], leases: ['operator-lock'] };
const KUBEVIRT: Owner = { name: "KubeVirt's virt-controller", workloads: ['virt-controller'] };
const KOPF: Owner = { name: 'an operator built on kopf', workloads: [] };

export const OPERATORS: readonly CatalogueEntry[] = [
  entry(RANCHER, ['controller.cattle.io/namespace-auth'], {
    leaves: "Without the cleanup, Rancher's project role bindings for the namespace may remain.",
    destroys: "The cleanup deletes Rancher's project role bindings for the namespace.",
    properFix: 'Detach the cluster in Rancher, or run rancher-cleanup.',
  }),
  entry(RANCHER, ['controller.cattle.io/*', 'clusterscoped.controller.cattle.io/*'], {
    leaves:
      'Without the cleanup, what Rancher created for this object remains. For a node or a cluster, this includes cloud machines.',
    destroys:
      'The cleanup deletes what Rancher created for this object. For a node or a cluster, this includes cloud machines.',
    properFix: 'Delete the object in Rancher, or run rancher-cleanup.',
  }),
  entry(WRANGLER, ['wrangler.cattle.io/*'], {
    leaves: 'Without the cleanup, the handler that the finalizer names never runs. Whatever it would delete remains.',
    destroys: 'The cleanup runs the handler that the finalizer names, which can delete other resources.',
    properFix: 'Get the controller that added the finalizer (Rancher, Fleet or k3s) running again.',
  }),
  entry(CERT_MANAGER, ['acme.cert-manager.io/finalizer', 'finalizer.acme.cert-manager.io'], {
    leaves: 'Without the cleanup, the DNS TXT record of the ACME challenge may remain.',
    destroys: 'The cleanup deletes the DNS TXT record and the solver objects of the ACME challenge.',
    properFix: 'Delete the TXT record at your DNS provider.',
  }),
  entry(KEDA, ['finalizer.keda.sh'], {
    leaves: 'Nothing is left behind, but the workload that KEDA scaled may stay at zero replicas.',
    properFix: 'After the deletion, check the number of replicas of the workload that KEDA scaled.',
  }),
  entry(
    EXTERNAL_SECRETS,
    [
      'externalsecrets.external-secrets.io/externalsecret-cleanup',
      'externalsecrets.external-secrets.io/clusterexternalsecret-cleanup',
    ],
    {
      leaves: 'Without the cleanup, the Secret or the child ExternalSecrets of this object may remain.',
      destroys:
        'The cleanup deletes the child ExternalSecrets. If deletionPolicy is Delete, it also deletes the Secret.',
      properFix: 'Delete the ExternalSecrets before you delete the operator and its webhook.',
    },
  ),
  entry(EXTERNAL_SECRETS, ['pushsecret.externalsecrets.io/finalizer'], {
    leaves: 'Without the cleanup, the secret that was pushed remains at the secret provider.',
    destroys: 'The cleanup deletes the pushed secret at the secret provider.',
    properFix: 'To keep the secret at the provider, set deletionPolicy to None.',
  }),
  entry(EXTERNAL_SECRETS, ['secretstore.externalsecrets.io/finalizer'], {
    leaves: 'If the finalizer is removed, PushSecrets lose the store that they need for their own cleanup.',
    properFix: 'First delete the PushSecrets that use this store, or set their deletionPolicy to None.',
  }),
  entry(
    VAULT,
    ['vaultdynamicsecret.secrets.hashicorp.com/finalizer', 'vaultpkisecrets.secrets.hashicorp.com/finalizer'],
    {
      leaves: 'Without the cleanup, the credentials or certificates that Vault issued for this object stay valid.',
      destroys: 'The cleanup revokes the Vault leases or certificates of this object.',
      properFix: 'Revoke the credentials or certificates in Vault.',
    },
  ),
  entry(
    VAULT,
    [
      'vaultstaticsecret.secrets.hashicorp.com/finalizer',
      'vaultauth.secrets.hashicorp.com/finalizer',
      'vaultconnection.secrets.hashicorp.com/finalizer',
    ],
    {
      leaves: "Without the cleanup, only entries in the operator's cache remain.",
      properFix: 'Get the Vault Secrets Operator running again.',
    },
  ),
  entry(KUEUE, ['kueue.x-k8s.io/resource-in-use'], {
    leaves: 'If the finalizer is removed, Workloads may refer to a queue or a flavor that does not exist.',
    properFix: 'Wait for the Workloads that use this object to finish.',
  }),
  entry(KUEUE, ['kueue.x-k8s.io/managed'], {
    leaves: 'Nothing is left behind, but Kueue may still count the pod against its quota.',
    properFix: "Delete the pod's Workload object.",
  }),
  entry(RAY, ['ray.io/gcs-ft-redis-cleanup-finalizer'], {
    leaves: "Without the cleanup, the Ray cluster's keys remain in Redis.",
    destroys: "The cleanup deletes the Ray cluster's keys from Redis.",
    properFix:
      'Delete the RayCluster before its namespace. The cleanup needs a new Job, and a Terminating namespace rejects new objects. The annotation ray.io/gcs-ft-deletion-timeout limits how long KubeRay waits.',
  }),
  entry(RAY, ['ray.io/rayjob-finalizer'], {
    leaves: 'Without the cleanup, the Ray job may keep running in a shared Ray cluster.',
    destroys: 'The cleanup stops the running Ray job.',
    properFix: 'Stop the Ray job yourself.',
  }),
  entry(
    RUNNERS,
    [
      'ephemeralrunner.actions.github.com/*',
      'autoscalingrunnerset.actions.github.com/finalizer',
      'autoscalinglistener.actions.github.com/finalizer',
    ],
    {
      leaves: 'Without the cleanup, the runners stay registered in GitHub, and the listener may remain.',
      destroys: 'The cleanup unregisters the runners from GitHub and deletes the listener.',
      properFix: 'Uninstall the runner scale sets before you uninstall the controller.',
    },
  ),
  entry(RUNNERS, ['actions.github.com/cleanup-protection'], {
    leaves: 'If the finalizer is removed, runners lose the credentials that they need to unregister from GitHub.',
    properFix: 'Finish deleting the runner objects first.',
  }),
  entry(OLD_RUNNERS, ['runner.actions.summerwind.dev', 'actions.summerwind.dev/runner-pod'], {
    leaves: 'Without the cleanup, the runner stays registered in GitHub.',
    destroys: 'The cleanup unregisters the runner from GitHub.',
    properFix: 'Remove the runner in GitHub.',
  }),
  entry(
    TIGERA,
    [
      'tigera.io/operator-cleanup',
      'operator.tigera.io/installation-controller',
      'operator.tigera.io/apiserver-controller',
    ],
    {
      leaves:
        'If the finalizer is removed, Calico is deleted at once. Pods lose their network before they have stopped.',
      destroys: 'The cleanup uninstalls Calico, so the cluster loses its pod network.',
      properFix: 'Delete the Installation before you delete the Tigera operator.',
      forced: true,
    },
  ),
  entry(TIGERA, ['tigera.io/cni-protector'], {
    leaves:
      'If the finalizer is removed, the network plugin loses the permissions that it needs when pods are deleted.',
    destroys: "The cleanup deletes the network plugin's service account and permissions.",
    properFix: 'Finish deleting the Installation first.',
    forced: true,
  }),
  entry(
    KUBEVIRT,
    [
      'kubevirt.io/foregroundDeleteVirtualMachine',
      'foregroundDeleteVirtualMachine',
      'kubevirt.io/virtualMachineControllerFinalize',
    ],
    {
      leaves: 'If the finalizer is removed, the guest system may keep running and writing to its disks.',
      destroys: 'The cleanup stops the running virtual machine.',
      properFix: 'Check that the virt-launcher pod of the virtual machine is gone.',
      forced: true,
    },
  ),
  entry(KOPF, ['kopf.zalando.org/KopfFinalizerMarker'], {
    leaves: "Without the cleanup, the operator's delete handlers never run. Whatever they would delete remains.",
    destroys: "The cleanup runs the operator's delete handlers, which can delete other resources.",
    properFix:
      'Get the operator running again. To find it, look in metadata.managedFields for the manager that set the finalizer.',
  }),
];
