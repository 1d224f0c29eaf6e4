/** kubectl finds this script on the PATH, and runs it to complete the words after `kubectl unstick`. */
export const SHIM = `#!/bin/sh
# Save this on your PATH as kubectl_complete-unstick, and make it executable.
exec kubectl unstick __complete "$@"
`;

const NOTE = `# Completes kubectl-unstick when it is run by that name. For \`kubectl unstick\`,
# see: kubectl unstick completion --help`;

/** Each script reads one candidate a line. The last line says whether to offer files (:0) or to add no space (:6). */
export const SHELL_SCRIPTS: Readonly<Record<string, string>> = {
  bash: `${NOTE}
_kubectl_unstick() {
  local typed=\${COMP_LINE:0:COMP_POINT} words line partial
  read -ra words <<<"$typed"
  [[ $typed == *' ' ]] && words+=('')
  # Bash replaces only what follows the last = or : of a word.
  partial=\${words[\${#words[@]}-1]#-*=}
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :6) compopt -o nospace 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line#"\${partial%"\${partial##*:}"}"}") ;;
    esac
  done < <(kubectl-unstick __complete "\${words[@]:1}" 2>/dev/null)
}
complete -F _kubectl_unstick kubectl-unstick
`,
  zsh: `#compdef kubectl-unstick
${NOTE}
_kubectl-unstick() {
  local -a lines
  lines=("\${(@f)$(kubectl-unstick __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  compset -P 1 '-*='
  case $lines[-1] in
    :0) _files ;;
    :6) compadd -S '' -- "\${(@)lines[1,-2]}" ;;
    *) compadd -- "\${(@)lines[1,-2]}" ;;
  esac
}
if [[ $funcstack[1] == _kubectl-unstick ]]; then _kubectl-unstick; else compdef _kubectl-unstick kubectl-unstick; fi
`,
  fish: `${NOTE}
function __kubectl_unstick
    set -l words (commandline -opc)
    set -e words[1]
    set -l partial (commandline -ct)
    set -l flag (string match -r -- '^-[^=]*=' "$partial")
    set -l lines (kubectl-unstick __complete $words "$partial" 2>/dev/null)
    if test "$lines[-1]" = :0
        __fish_complete_path "$partial"
    else
        set -e lines[-1]
        printf '%s\\n' "$flag"$lines
    end
end
complete -c kubectl-unstick -f -a '(__kubectl_unstick)'
`,
};
