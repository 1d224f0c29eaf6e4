# What many controllers have in common. `*` matches any text, and case is ignored in the names of field managers.

# Field managers that a toolkit or a build tool gives to every program. They identify nobody.
toolkitManagers:
  [
    manager,
    main,
    controller,
    controller-manager,
    operator,
    provider,
    app,
    server,
    unknown,
    go-http-client,
    openapi-generator,
    swagger-codegen,
    kopf,
    python*,
    okhttp,
    fabric8*,
    kubernetes*client*,
    node-fetch,
    node,
    undici,
    java*,
    kube-rs,
    '*debug_bin*',
    ko-app,
    ansible-operator,
    helm-operator,
    v2,
    v3,
    v4,
    v5,
    v6,
  ]

# Field managers that apply a user's manifests. A finalizer in a manifest does not belong to them.
appliers:
  [
    kubectl*,
    oc,
    helm,
    k9s,
    curl,
    mozilla,
    before-first-apply,
    terraform,
    terraform-provider-*,
    hashicorp,
    pulumi*,
    kapp,
    velero*,
    argocd-controller,
    argocd-application-controller,
    kustomize-controller,
    helm-controller,
  ]

# Workloads that get permissions on the types of other operators, to apply, generate or restore their objects.
generalTools:
  [crossplane, velero, kyverno, kyverno-background-controller, kyverno-admission-controller, kyverno-cleanup-controller]

# A finalizer with one of these words in its name may exist to keep the dependents of its object.
protectiveWords: [protect, orphan, preserve, retain, keep, prevent]

# Containers that run beside a controller. Their logs are not read.
sidecars: [kube-rbac-proxy, istio-proxy, linkerd-proxy, liveness-probe]

# Environment variables and flags that limit a controller to some namespaces.
namespaceSettings:
  [WATCH_NAMESPACE, WATCH_NAMESPACES, STRIMZI_NAMESPACE, --watch-namespace, --watch-namespaces, --scoped-namespace]

# With these annotations, a controller does nothing for an object, not even its cleanup.
pauses:
  - { annotation: crossplane.io/paused, value: 'true' }
  - { annotation: cluster.x-k8s.io/paused, value: '*' }

# These resources install workloads. They put their own name into a label or an annotation, and set no owner reference.
installers:
  - { kind: HelmRelease, key: helm.toolkit.fluxcd.io/name }
  - { kind: Kustomization, key: kustomize.toolkit.fluxcd.io/name }
  - { kind: Application, key: app.kubernetes.io/instance }
  - { kind: HelmChart, key: app.kubernetes.io/instance }
  - { kind: ClusterServiceVersion, key: olm.owner }
  - { kind: Application, key: argocd.argoproj.io/tracking-id }

# A workload and a CRD were installed together if they have the same value for one of these labels or annotations.
installationKeys:
  [meta.helm.sh/release-name, app.kubernetes.io/instance, app.kubernetes.io/part-of, operators.coreos.com/*]

# Words in the names of many CSI drivers. They do not say which driver a workload serves.
driverWords: [csi, k8s, driver, storage, disk, file]

# A node with one of these providers is not in a cloud.
localProviders: [kind]

# A mark in the server's version, and the provider that runs such a server.
managedServers: { gke: gce, eks: aws, aks: azure }

# Tools that write an object again from a source of their own. The first entry whose `key` is among the object's labels or
# annotations applies. `{}` is the value of that key. If the tool is a custom resource, `kind` is its kind. `changeIn` is
# the advice that replaces `kubectl edit`.
managers:
  - key: kustomize.toolkit.fluxcd.io/name
    namespaceKey: kustomize.toolkit.fluxcd.io/namespace
    kind: Kustomization
    name: Flux's Kustomization {}
    isGitOps: true
    warning: Flux reverts this change at its next run, if its source sets that field. Make the change in Git too, or suspend the Kustomization first.
  - key: helm.toolkit.fluxcd.io/name
    namespaceKey: helm.toolkit.fluxcd.io/namespace
    kind: HelmRelease
    name: Flux's HelmRelease {}
    isGitOps: true
    warning: Flux reverts this change at the next upgrade, or sooner with drift detection. Make the change in the HelmRelease's values in Git too.
    changeIn: Make this change in the values or the chart of Flux's HelmRelease {}.
  - key: argocd.argoproj.io/tracking-id
    name: Argo CD's Application {}
    isGitOps: true
    warning: &argo Argo CD reverts this change at its next sync, and at once with self-heal. Make the change in Git too.
  - key: argocd.argoproj.io/instance
    name: Argo CD's Application {}
    isGitOps: true
    warning: *argo
  # Helm sets this label too, so it counts only if such an object exists.
  - key: app.kubernetes.io/instance
    ifExists: { group: argoproj.io, kind: Application }
    name: Argo CD's Application {}
    isGitOps: true
    warning: *argo
  - key: kueue.x-k8s.io/queue-name
    name: Kueue's queue {}
    warning: Kueue suspends a Job again until it has admitted the Job. Check the quota of that queue instead.
  - key: meta.helm.sh/release-name
    name: The Helm release {}
    warning: The next helm upgrade reverts this change. Make the change in the chart or its values too, or use helm rollback.
    changeIn: Make this change in the values or the chart of the Helm release {}, and upgrade the release.

# Custom resources that run Helm. `release` is the name of the release, and `storage` is the namespace of its records. In each
# list, the first entry whose fields all exist applies.
releaseOwners:
  - group: helm.toolkit.fluxcd.io
    kind: HelmRelease
    release: ['{spec.releaseName}', '{spec.targetNamespace}-{metadata.name}', '{metadata.name}']
    storage: ['{status.storageNamespace}', '{spec.storageNamespace}', '{metadata.namespace}']
  - group: helm.cattle.io
    kind: HelmChart
    release: ['{metadata.name}']
    storage: ['{spec.targetNamespace}', '{metadata.namespace}']
  - group: helm.crossplane.io
    kind: Release
    release: ['{metadata.name}']
    storage: ['{spec.forProvider.namespace}']

# A node with one of these taints is being drained, although it may not be cordoned.
drainTaints: [karpenter.sh/disrupted, karpenter.sh/disruption, ToBeDeletedByClusterAutoscaler]

# With these annotations, a pod asks a tool not to evict it. The eviction API ignores them. If the tool also obeys the
# annotation while it deletes a node, `finalizer` is its finalizer on that node.
doNotDisrupt:
  - { annotation: karpenter.sh/do-not-disrupt, value: 'true', tool: Karpenter, finalizer: karpenter.sh/termination }
  - { annotation: karpenter.sh/do-not-evict, value: 'true', tool: Karpenter, finalizer: karpenter.sh/termination }
  - { annotation: cluster-autoscaler.kubernetes.io/safe-to-evict, value: 'false', tool: the cluster autoscaler }

# The controllers of these resources drain a node before they remove `finalizer`, unless the resource has the annotation
# in `unless`. `node` is the field with the node's name. `class` refers to an object whose deletion waits for the resource.
machines:
  - group: karpenter.sh
    kind: NodeClaim
    finalizer: karpenter.sh/termination
    node: status.nodeName
    class: spec.nodeClassRef
  - group: cluster.x-k8s.io
    kind: Machine
    finalizer: machine.cluster.x-k8s.io
    node: status.nodeRef.name
    unless: machine.cluster.x-k8s.io/exclude-node-draining
  - group: machine.openshift.io
    kind: Machine
    finalizer: machine.machine.openshift.io
    node: status.nodeRef.name
    unless: machine.openshift.io/exclude-node-draining

# Where a custom resource lists the objects that it manages. An entry has a kind and a name, or Flux's `id`.
inventories: [status.inventory.entries, status.resources, spec.resourceRefs, spec.crossplane.resourceRefs]

# With one of these fields, the managed objects are in another cluster, unless the field has the value in `unless`.
remoteTargets:
  - { field: spec.kubeConfig }
  - { field: spec.destination.server, unless: https://kubernetes.default.svc }
  - { field: spec.destination.name, unless: in-cluster }

# Custom resources that scale a workload to zero, and the field that names the workload.
scalers:
  - { group: keda.sh, kind: ScaledObject, field: spec.scaleTargetRef.name }
  - { group: http.keda.sh, kind: HTTPScaledObject, field: spec.scaleTargetRef.name }

# A tool that scales a workload to zero keeps the earlier number of replicas in one of these annotations.
scaledDownMarks: [downscaler/original-replicas, idling.alpha.openshift.io/previous-scale]

# Containers that serve the other containers of a pod, and never finish by themselves.
helperContainers: ['*proxy*', '*sidecar*', '*-agent', 'envoy*', 'istio*', 'linkerd*', 'fluent*', filebeat, daprd, dind]

# An Ingress backend with this port name refers to an annotation, and not to a Service.
ingressActionPorts: [use-annotation]

# Runs that have the same value in one of these labels are runs of the same schedule or pipeline.
seriesLabels:
  [velero.io/schedule-name, cnpg.io/scheduled-backup, workflows.argoproj.io/cron-workflow, tekton.dev/pipeline]
