import { entry, type CatalogueEntry, type Owner } from './entry.ts';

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
  runsExternally: 'always',
};
const KARPENTER: Owner = {
  name: 'Karpenter',
  workloads: ['karpenter'],
  leases: ['karpenter-leader-election'],
  runsExternally: 'on-a-cloud',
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

export const CLOUD: readonly CatalogueEntry[] = [
  entry(PROVIDER, ['finalizer.managedresource.crossplane.io'], {
    leaves:
      "Without the cleanup, the external resource and its data remain, and you keep paying for them. The backup of the object has the resource's external name.",
    destroys: 'The cleanup deletes the external resource and its data.',
    properFix:
      'To keep the external resource, set deletionPolicy to Orphan. That works without credentials. The annotation crossplane.io/paused blocks deletion.',
  }),
  entry(PROVIDER, ['in-use.crossplane.io'], {
    leaves: 'If the finalizer is removed, managed resources lose the credentials that are needed to delete them.',
    properFix: 'First delete the managed resources that use this ProviderConfig.',
  }),
  entry(CROSSPLANE, ['finalizer.apiextensions.crossplane.io'], {
    leaves: 'Without the cleanup, the composite resource and its cloud resources remain.',
    destroys: 'The cleanup deletes the composite resource and its cloud resources.',
    properFix: 'Finish deleting the composite resource and its child resources.',
  }),
  entry(CROSSPLANE, ['composite.apiextensions.crossplane.io'], {
    leaves: 'Nothing is left behind. Kubernetes still deletes the child resources of the composite resource.',
    properFix: 'To keep the child resources, first remove their ownerReferences.',
  }),
  entry(CROSSPLANE, ['defined.apiextensions.crossplane.io', 'offered.apiextensions.crossplane.io'], {
    leaves: "Without the cleanup, this definition's claims, composite resources and generated CRDs may remain.",
    destroys: 'The cleanup deletes all claims, composite resources and generated CRDs of this definition.',
    properFix: 'First delete the claims and composite resources of this definition.',
  }),
  entry(CROSSPLANE, ['revision.pkg.crossplane.io', 'lock.pkg.crossplane.io'], {
    leaves: "Without the cleanup, the package stays listed in Crossplane's dependency lock.",
    destroys: "The cleanup removes the package from Crossplane's dependency lock.",
    properFix: 'Get Crossplane running again.',
  }),
  entry(CROSSPLANE, ['usage.apiextensions.crossplane.io'], {
    leaves: 'If the finalizer is removed, a resource can be deleted while another resource still uses it.',
    properFix: 'First delete the resource that this Usage names as the user.',
  }),
  entry(ACK, ['finalizers.*.services.k8s.aws/*', 'finalizers.*.services.k8s.aws'], {
    leaves: 'Without the cleanup, the AWS resource and its data remain, and you keep paying for them.',
    destroys: 'The cleanup deletes the AWS resource and its data.',
    properFix: 'To keep the AWS resource, annotate the object with services.k8s.aws/deletion-policy=retain.',
  }),
  entry(CONFIG_CONNECTOR, ['cnrm.cloud.google.com/finalizer'], {
    leaves: 'Without the cleanup, the Google Cloud resource and its data remain, and you keep paying for them.',
    destroys: 'The cleanup deletes the Google Cloud resource and its data.',
    properFix: 'To keep the cloud resource, annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.',
  }),
  entry(DEFENDER, ['cnrm.cloud.google.com/deletion-defender'], {
    leaves: 'If the finalizer is removed, Config Connector can delete the Google Cloud resource.',
    properFix:
      'To keep the cloud resource, first annotate the object with cnrm.cloud.google.com/deletion-policy=abandon.',
    forced: true,
  }),
  entry(ASO, ['serviceoperator.azure.com/finalizer'], {
    leaves: 'Without the cleanup, the Azure resource and its data remain, and you keep paying for them.',
    destroys: 'The cleanup deletes the Azure resource and its data.',
    properFix:
      'To keep the Azure resource, annotate the object with serviceoperator.azure.com/reconcile-policy=detach-on-delete.',
  }),
  entry(AWS_LB, ['ingress.k8s.aws/resources', 'group.ingress.k8s.aws/*'], {
    leaves: 'Without the cleanup, the ALB, its target groups and security groups remain. You keep paying for the ALB.',
    destroys: 'The cleanup deletes the ALB, its target groups and its security groups.',
    properFix: 'Re-create the IngressClass if it is missing. Turn off deletion_protection on the load balancer.',
  }),
  entry(AWS_LB, ['service.k8s.aws/resources'], {
    leaves: 'Without the cleanup, the Network Load Balancer remains, and you keep paying for it.',
    destroys: 'The cleanup deletes the Network Load Balancer and releases its address.',
    properFix: 'Turn off deletion_protection on the load balancer.',
  }),
  entry(AWS_LB, ['gateway.k8s.aws/alb', 'gateway.k8s.aws/nlb'], {
    leaves: "Without the cleanup, the Gateway's load balancer remains, and you keep paying for it.",
    destroys: "The cleanup deletes the Gateway's load balancer.",
    properFix: 'Get the AWS Load Balancer Controller running again.',
  }),
  entry(AWS_LB, ['elbv2.k8s.aws/resources'], {
    leaves: 'Without the cleanup, the targets stay registered in AWS, and the security group rules remain.',
    destroys: 'The cleanup deregisters the targets and deletes their security group rules.',
    properFix: 'Get the AWS Load Balancer Controller running again.',
  }),
  entry(GKE, ['networking.gke.io/ingress-finalizer', 'networking.gke.io/ingress-finalizer-V2'], {
    leaves: 'Without the cleanup, the HTTP load balancer remains, and you keep paying for it.',
    destroys: 'The cleanup deletes the HTTP load balancer.',
    properFix: "Read the Ingress's events. If they name a cloud resource that is in use, stop using that resource.",
  }),
  entry(GKE, ['networking.gke.io/neg-finalizer'], {
    leaves: 'Without the cleanup, the network endpoint groups remain. They can block the deletion of the VPC.',
    destroys: 'The cleanup deletes the network endpoint groups.',
    properFix: 'Detach the network endpoint groups from their backend services. This can take over ten minutes.',
  }),
  entry(GKE, ['gke.networking.io/l4-ilb-v*', 'gke.networking.io/l4-netlb-v*'], {
    leaves: 'Without the cleanup, the L4 load balancer remains, and you keep paying for it.',
    destroys: 'The cleanup deletes the L4 load balancer.',
    properFix: "Read the Service's events. If they name a cloud resource that is in use, stop using that resource.",
  }),
  entry(KARPENTER, ['karpenter.sh/termination'], {
    leaves: 'Without the cleanup, the node is not drained. Its virtual machine keeps running, and you keep paying.',
    destroys: 'The cleanup drains the node and deletes its virtual machine.',
    properFix: 'Fix the PodDisruptionBudgets and the do-not-disrupt pods that block the drain.',
  }),
  entry(CAPI, ['cluster.cluster.x-k8s.io'], {
    leaves:
      "Without the cleanup, the cluster's infrastructure may remain, and you keep paying for it. Kubernetes still deletes the Machines that the Cluster owns.",
    destroys: 'The cleanup deletes the whole workload cluster.',
    properFix: 'Restore the cloud credentials. Delete the Cluster before you delete its namespace.',
  }),
  entry(KUBEADM, ['kubeadm.controlplane.cluster.x-k8s.io'], {
    leaves:
      'Without the cleanup, control plane machines may remain, and you keep paying for them. Kubernetes still deletes the Machines that this object owns.',
    destroys: 'The cleanup deletes the control plane of the workload cluster.',
    properFix: 'Restore the cloud credentials. Delete the Cluster before you delete its namespace.',
  }),
  entry(CAPI, ['machine.cluster.x-k8s.io'], {
    leaves: 'Without the cleanup, the virtual machine and its Node remain.',
    destroys: 'The cleanup drains the node and deletes its virtual machine.',
    properFix:
      'To skip a drain that is stuck, add the annotation machine.cluster.x-k8s.io/exclude-node-draining. To skip the wait for volumes to detach, add machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach.',
  }),
];
