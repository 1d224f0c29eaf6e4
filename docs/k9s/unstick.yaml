# Two keys for k9s. docs/hand-over.md says how to install this file.
# The shell gets each name as an argument, so no name is run as a command. The shell keeps the output on the screen.
# For an object without a namespace, k9s passes "-". In its view of Helm releases, it passes the type "helm".
plugins:
  unstick-explain:
    shortCut: Shift-W
    description: Why stuck?
    scopes: [all]
    background: false
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - |
        trap true INT
        case "$3" in helm./*) set -- "$1" "$2" helm "${3#*/}" ;; esac
        case "$1" in --namespace=-) shift ;; esac
        kubectl unstick diff "$@"
        printf '\nPress Enter to go back to k9s.'
        read -r line
      - sh
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
  unstick-fix:
    shortCut: Shift-U
    description: Unstick
    scopes: [all]
    # k9s hides this key in read-only mode. The plugin shows its plan, and changes nothing until you type yes.
    dangerous: true
    background: false
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - |
        trap true INT
        case "$3" in helm./*) set -- "$1" "$2" helm "${3#*/}" ;; esac
        case "$1" in --namespace=-) shift ;; esac
        kubectl unstick "$@"
        printf '\nPress Enter to go back to k9s.'
        read -r line
      - sh
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
