# For every command. Whoever may patch everything can make themselves an administrator: see ../rbac.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unstick-fixer
rules:
  # patch: finalizers, webhook bypasses, replicas, reclaim policies and --fix. delete: blockers and teardown.
  - apiGroups: ['*']
    resources: ['*']
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # --fix drain, and the dry runs that show what blocks a drain.
  - apiGroups: ['']
    resources: [pods/eviction]
    verbs: [create]
  # The orphans command creates a namespace temporarily, to delete the objects that are left in it.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [create]
  # Restores an APIService that was removed temporarily. If you remove this rule, remove the verb delete too.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [create]
  # undo creates a webhook configuration again after --fix remove.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create]
  # Records a removed APIService in kube-system, so that other machines can find it. The fix also works without this.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  # For --finalize, and to remove another controller's entry from a namespace's spec.finalizers.
  - apiGroups: ['']
    resources: [namespaces/finalize]
    verbs: [update]
