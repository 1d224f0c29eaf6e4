import { NOTHING, type Entry, type Owner } from './entry.ts';

const CROSSPLANE: Owner = {
  name: 'Crossplane',
  workloads: ['crossplane'],
  leases: ['crossplane-leader-election-core'],
};
const PROVIDER: Owner = { name: 'the Crossplane provider', workloads: [] };
const ACK: Owner = { name: "the AWS service's ACK controller", workloads: [] };
const CONFIG_CONNECTOR: Owner = { name: 'Config Connector', workloads: ['cnrm-controller-manager'] };
const DEFENDER: Owner = { name: "Config Connector's deletion defender", workloads: ['cnrm-deletiondefender'] };
const ASO: Owner = { name: 'Azure Service Operator', workloads: ['azureserviceoperator'] };
const AWS_LB: Owner = {
  name: 'the AWS Load Balancer Controller',
  workloads: ['aws-load-balancer-controller'],
  leases: ['aws-load-balancer-controller-leader'],
};
const GKE: Owner = {
  name: "GKE's load balancer controller",
  workloads: ['ingress-gce'],
  leases: ['ingress-gce-lock'],
  outOfSight: 'always',
};
const KARPENTER: Owner = {
  name: 'Karpenter',
  workloads: ['karpenter'],
  leases: ['karpenter-leader-election'],
  outOfSight: 'on-a-cloud',
};
const CAPI: Owner = {
  name: 'Cluster API',
  workloads: ['capi-controller-manager'],
  leases: ['controller-leader-election-capi'],
};
const KUBEADM: Owner = {
  name: "Cluster API's kubeadm control plane controller",
  workloads: ['kubeadm-control-plane'],
  leases: ['kubeadm-control-plane-manager-leader-election-capi'],
};

export const CLOUD: readonly Entry[] = [
  {
    match: ['finalizer.managedresource.crossplane.io'],
    owner: PROVIDER,
    leaves: 'The external resource stays, with its data and its cost. The saved copy has its external name.',
    destroys: 'The external resource and its data.',
    wayOut:
      'To keep it, set deletionPolicy Orphan, which needs no credentials. The annotation crossplane.io/paused blocks deletion.',
  },
  {
    match: ['in-use.crossplane.io'],
    owner: PROVIDER,
    leaves: 'Managed resources lose the credentials that they need to be deleted.',
    destroys: NOTHING,
    wayOut: 'Delete the managed resources that use it first.',
  },
  {
    match: ['finalizer.apiextensions.crossplane.io'],
    owner: CROSSPLANE,
    leaves: 'The composite and its cloud resources stay.',
    destroys: 'The composite, and the cloud resources under it.',
    wayOut: 'Clear the composite and its children.',
  },
  {
    match: ['composite.apiextensions.crossplane.io'],
    owner: CROSSPLANE,
    leaves: 'Nothing stays: the garbage collector still deletes its children.',
    destroys: NOTHING,
    wayOut: 'To keep the children, orphan them first.',
  },
  {
    match: ['defined.apiextensions.crossplane.io', 'offered.apiextensions.crossplane.io'],
    owner: CROSSPLANE,
    leaves: 'Claims, composites and the generated CRDs may stay.',
    destroys: 'Every claim and composite of this definition, and the generated CRDs.',
    wayOut: 'Delete its claims and composites first.',
  },
  {
    match: ['revision.pkg.crossplane.io', 'lock.pkg.crossplane.io'],
    owner: CROSSPLANE,
    leaves: "The package's entry stays in the dependency lock.",
    destroys: "The package's entry in the dependency lock.",
    wayOut: 'Restore Crossplane.',
  },
  {
    match: ['usage.apiextensions.crossplane.io'],
    owner: CROSSPLANE,
    leaves: 'A resource that is still in use can be deleted.',
    destroys: NOTHING,
    wayOut: 'Delete the resource that uses it first.',
  },
  {
    match: ['finalizers.*.services.k8s.aws/*', 'finalizers.*.services.k8s.aws'],
    owner: ACK,
    leaves: 'The AWS resource stays, with its data and its cost.',
    destroys: 'The AWS resource and its data.',
    wayOut: 'To keep it, annotate the object with services.k8s.aws/deletion-policy=retain.',
  },
  {
    match: ['cnrm.cloud.google.com/finalizer'],
    owner: CONFIG_CONNECTOR,
    leaves: 'The Google Cloud resource stays, with its data and its cost.',
    destroys: 'The Google Cloud resource and its data.',
    wayOut: 'To keep it, annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.',
  },
  {
    match: ['cnrm.cloud.google.com/deletion-defender'],
    owner: DEFENDER,
    leaves: 'Without this guard, Config Connector goes on to delete the Google Cloud resource.',
    destroys: NOTHING,
    wayOut: 'First annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.',
    forced: true,
  },
  {
    match: ['serviceoperator.azure.com/finalizer'],
    owner: ASO,
    leaves: 'The Azure resource stays, with its data and its cost.',
    destroys: 'The Azure resource and its data.',
    wayOut: 'To keep it, annotate the object with serviceoperator.azure.com/reconcile-policy=detach-on-delete.',
  },
  {
    match: ['ingress.k8s.aws/resources', 'group.ingress.k8s.aws/*'],
    owner: AWS_LB,
    leaves: 'The ALB, its target groups and its security groups stay, with their cost.',
    destroys: 'The ALB, its target groups and its security groups.',
    wayOut: "Restore the IngressClass, and turn off the load balancer's deletion_protection.",
  },
  {
    match: ['service.k8s.aws/resources'],
    owner: AWS_LB,
    leaves: 'The NLB stays, with its cost.',
    destroys: 'The NLB and its address.',
    wayOut: "Turn off the load balancer's deletion_protection.",
  },
  {
    match: ['gateway.k8s.aws/alb', 'gateway.k8s.aws/nlb'],
    owner: AWS_LB,
    leaves: "The Gateway's load balancer stays, with its cost.",
    destroys: "The Gateway's load balancer.",
    wayOut: 'Restore the controller.',
  },
  {
    match: ['elbv2.k8s.aws/resources'],
    owner: AWS_LB,
    leaves: 'Registered targets and security group rules stay.',
    destroys: 'Its targets and security group rules.',
    wayOut: 'Restore the controller.',
  },
  {
    match: ['networking.gke.io/ingress-finalizer', 'networking.gke.io/ingress-finalizer-V2'],
    owner: GKE,
    leaves: 'The HTTP load balancer stays, with its cost.',
    destroys: 'The HTTP load balancer.',
    wayOut: "Read the object's events, and free the cloud resource that they name.",
  },
  {
    match: ['networking.gke.io/neg-finalizer'],
    owner: GKE,
    leaves: 'The network endpoint groups stay, and can block deleting the VPC.',
    destroys: 'The network endpoint groups.',
    wayOut: 'Detach them from their backend services; that can take over ten minutes.',
  },
  {
    match: ['gke.networking.io/l4-ilb-v*', 'gke.networking.io/l4-netlb-v*'],
    owner: GKE,
    leaves: 'The L4 load balancer stays, with its cost.',
    destroys: 'The L4 load balancer.',
    wayOut: "Read the object's events, and free the cloud resource that they name.",
  },
  {
    match: ['karpenter.sh/termination'],
    owner: KARPENTER,
    leaves: 'The virtual machine keeps running undrained, with its cost.',
    destroys: 'The virtual machine, after draining it.',
    wayOut: 'Clear the disruption budgets and do-not-disrupt pods that hold up the drain.',
  },
  {
    match: ['cluster.cluster.x-k8s.io'],
    owner: CAPI,
    leaves: "The cluster's infrastructure may stay, with its cost; Machines that it owns are still deleted.",
    destroys: 'The whole workload cluster.',
    wayOut: 'Restore the cloud credentials. Delete the Cluster first, and its namespace after it.',
  },
  {
    match: ['kubeadm.controlplane.cluster.x-k8s.io'],
    owner: KUBEADM,
    leaves: 'Control plane machines may stay, with their cost; Machines that it owns are still deleted.',
    destroys: "The workload cluster's control plane.",
    wayOut: 'Restore the cloud credentials. Delete the Cluster first, and its namespace after it.',
  },
  {
    match: ['machine.cluster.x-k8s.io'],
    owner: CAPI,
    leaves: 'The virtual machine and its Node stay.',
    destroys: 'The virtual machine, after draining it.',
    wayOut:
      'Skip a stuck drain with the annotation machine.cluster.x-k8s.io/exclude-node-draining, or a stuck detach with machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach.',
  },
];
