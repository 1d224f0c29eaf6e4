# For scan and diff. RBAC has no permission to list only metadata, so this can read Secrets: see ../rbac.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstick-reader
rules:
  # An object of any type can block a namespace, also of a type that is installed later.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list]
  # Asks whether a controller has the permission to remove its finalizer. Nothing is stored.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
