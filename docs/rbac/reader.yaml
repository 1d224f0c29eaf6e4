# For scan and diff. Kubernetes has no right to list metadata alone, so this can read Secrets: see ../rbac.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstick-reader
rules:
  # Any type can hold a namespace up, including types that are installed tomorrow.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list]
  # Asks whether a controller has the rights to finish. Nothing is stored.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
