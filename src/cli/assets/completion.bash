# shellcheck shell=bash
# Load with: source <(dray completion bash)

_dray() {
  # COMP_WORDS is also split at "=" and ":", and dray needs the words as the command line has them.
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=('')
  local current=${words[-1]}
  local settled=${current%"${current##*[=:]}"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    case $candidate in
    :0) compopt -o default 2>/dev/null ;;
    :*) ;;
    *)
      candidate=${candidate%%$'\t'*}
      [[ $candidate != *= ]] || compopt -o nospace 2>/dev/null
      COMPREPLY+=("$(printf %q "${candidate#"$settled"}")")
      ;;
    esac
  done < <("${words[0]/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _dray dray kubectl-dray
