import { NOTHING, type Entry, type Owner } from './entry.ts';

const RANCHER: Owner = { name: 'Rancher', workloads: ['rancher'], outOfSight: 'with-rancher-agent' };
const WRANGLER: Owner = {
  name: 'Rancher, Fleet or k3s',
  workloads: ['rancher', 'fleet-controller', 'fleet-agent'],
  outOfSight: 'with-rancher-agent',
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

export const OPERATORS: readonly Entry[] = [
  {
    match: ['controller.cattle.io/namespace-auth'],
    owner: RANCHER,
    leaves: "Rancher's project role bindings for the namespace may stay.",
    destroys: "Rancher's project role bindings for the namespace.",
    wayOut: 'Detach the cluster through Rancher, or run rancher-cleanup.',
  },
  {
    match: ['controller.cattle.io/*', 'clusterscoped.controller.cattle.io/*'],
    owner: RANCHER,
    leaves: 'What Rancher made for it stays; for nodes and clusters, that is cloud machines.',
    destroys: 'What Rancher made for it; for nodes and clusters, that is cloud machines.',
    wayOut: 'Delete it through Rancher, or run rancher-cleanup.',
  },
  {
    match: ['wrangler.cattle.io/*'],
    owner: WRANGLER,
    leaves: 'Whatever the handler named in the finalizer would remove stays.',
    destroys: 'Whatever the handler named in the finalizer removes.',
    wayOut: 'Restore its owner.',
  },
  {
    match: ['acme.cert-manager.io/finalizer', 'finalizer.acme.cert-manager.io'],
    owner: CERT_MANAGER,
    leaves: "The challenge's DNS TXT record may stay.",
    destroys: "The challenge's TXT record and solver objects.",
    wayOut: 'Delete the TXT record by hand.',
  },
  {
    match: ['finalizer.keda.sh'],
    owner: KEDA,
    leaves: 'Nothing stays, but the scaled workload may remain at zero replicas.',
    destroys: NOTHING,
    wayOut: "Check the workload's replicas afterwards.",
  },
  {
    match: [
      'externalsecrets.external-secrets.io/externalsecret-cleanup',
      'externalsecrets.external-secrets.io/clusterexternalsecret-cleanup',
    ],
    owner: EXTERNAL_SECRETS,
    leaves: 'Its Secret or child ExternalSecrets may stay.',
    destroys: 'Its Secret if deletionPolicy is Delete, and its child ExternalSecrets.',
    wayOut: 'Delete these before the operator and its webhook.',
  },
  {
    match: ['pushsecret.externalsecrets.io/finalizer'],
    owner: EXTERNAL_SECRETS,
    leaves: 'The pushed secret stays at its provider.',
    destroys: 'The secret at its provider.',
    wayOut: 'To keep it, set deletionPolicy to None.',
  },
  {
    match: ['secretstore.externalsecrets.io/finalizer'],
    owner: EXTERNAL_SECRETS,
    leaves: 'PushSecrets lose the store that they need to clean up.',
    destroys: NOTHING,
    wayOut: 'Delete its PushSecrets first, or set their deletionPolicy to None.',
  },
  {
    match: ['vaultdynamicsecret.secrets.hashicorp.com/finalizer', 'vaultpkisecrets.secrets.hashicorp.com/finalizer'],
    owner: VAULT,
    leaves: 'Its credentials or certificates stay valid.',
    destroys: 'Its leases or certificates, which are revoked.',
    wayOut: 'Revoke them in Vault.',
  },
  {
    match: [
      'vaultstaticsecret.secrets.hashicorp.com/finalizer',
      'vaultauth.secrets.hashicorp.com/finalizer',
      'vaultconnection.secrets.hashicorp.com/finalizer',
    ],
    owner: VAULT,
    leaves: "Only the operator's own caches stay.",
    destroys: NOTHING,
    wayOut: 'Restore the operator.',
  },
  {
    match: ['kueue.x-k8s.io/resource-in-use'],
    owner: KUEUE,
    leaves: 'Workloads may be left naming a queue or flavor that does not exist.',
    destroys: NOTHING,
    wayOut: 'Let its workloads finish.',
  },
  {
    match: ['kueue.x-k8s.io/managed'],
    owner: KUEUE,
    leaves: "Nothing stays but Kueue's count of the quota in use.",
    destroys: NOTHING,
    wayOut: "Delete the pod's Workload.",
  },
  {
    match: ['ray.io/gcs-ft-redis-cleanup-finalizer'],
    owner: RAY,
    leaves: "The cluster's keys stay in Redis.",
    destroys: "The cluster's keys in Redis.",
    wayOut:
      'Delete the RayCluster before its namespace: the clean-up needs a new Job, which a Terminating namespace refuses. The annotation ray.io/gcs-ft-deletion-timeout bounds the wait.',
  },
  {
    match: ['ray.io/rayjob-finalizer'],
    owner: RAY,
    leaves: 'The job may run on in a shared Ray cluster.',
    destroys: 'The running job.',
    wayOut: 'Stop the job by hand.',
  },
  {
    match: [
      'ephemeralrunner.actions.github.com/*',
      'autoscalingrunnerset.actions.github.com/finalizer',
      'autoscalinglistener.actions.github.com/finalizer',
    ],
    owner: RUNNERS,
    leaves: 'The runners stay registered in GitHub, and the listener may stay.',
    destroys: 'The registrations in GitHub, and the listener.',
    wayOut: 'Uninstall the scale sets before the controller.',
  },
  {
    match: ['actions.github.com/cleanup-protection'],
    owner: RUNNERS,
    leaves: 'Runners lose the credentials that they need to unregister.',
    destroys: NOTHING,
    wayOut: 'Clear the runner objects first.',
  },
  {
    match: ['runner.actions.summerwind.dev', 'actions.summerwind.dev/runner-pod'],
    owner: OLD_RUNNERS,
    leaves: 'The runner stays registered in GitHub.',
    destroys: 'Its registration in GitHub.',
    wayOut: 'Remove the runner in GitHub.',
  },
  {
    match: [
      'tigera.io/operator-cleanup',
      'operator.tigera.io/installation-controller',
      'operator.tigera.io/apiserver-controller',
    ],
    owner: TIGERA,
    leaves: 'Calico goes at once, and pods lose their network before they have stopped.',
    destroys: "Calico, and with it the cluster's pod network.",
    wayOut: 'Delete the Installation before the operator.',
    forced: true,
  },
  {
    match: ['tigera.io/cni-protector'],
    owner: TIGERA,
    leaves: 'The network plugin loses the rights that it needs to tear pods down.',
    destroys: "The network plugin's service account and rights.",
    wayOut: 'Clear the Installation first.',
    forced: true,
  },
  {
    match: [
      'kubevirt.io/foregroundDeleteVirtualMachine',
      'foregroundDeleteVirtualMachine',
      'kubevirt.io/virtualMachineControllerFinalize',
    ],
    owner: KUBEVIRT,
    leaves: 'The guest may still run and write to its disks.',
    destroys: 'The running guest.',
    wayOut: 'Confirm that its virt-launcher pod is gone.',
    forced: true,
  },
  {
    match: ['kopf.zalando.org/KopfFinalizerMarker'],
    owner: KOPF,
    leaves: "Whatever that operator's delete handlers would remove stays.",
    destroys: "Whatever that operator's delete handlers remove.",
    wayOut: 'Find the operator by the field manager that set the finalizer, and restore it.',
  },
];
