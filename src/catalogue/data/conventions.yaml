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
