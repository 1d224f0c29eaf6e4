# For every command. Whoever may patch everything can make themselves an administrator: see ../rbac.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstick-fixer
rules:
  # patch: finalizers, webhook bypasses, replicas and reclaim policies. delete: blockers and teardown.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # orphans brings a namespace back so that Kubernetes can empty it.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [create]
  # Puts back an APIService that was set aside. Without this rule, take away delete too.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [create]
  # --finalize, and foreign entries in a namespace's spec.finalizers.
  - apiGroups: ['']
    resources: [namespaces/finalize]
    verbs: [update]
