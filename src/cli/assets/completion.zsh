#compdef dray kubectl-dray
# Load with: source <(dray completion zsh), or save it as _dray in a folder of $fpath.

_dray() {
  local -a lines candidates
  lines=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ ${lines[-1]} == :0 ]]; then
    compset -P '--*='
    _files
    return
  fi
  candidates=("${(@)${(@)lines[1,-2]//:/\\:}/$'\t'/:}")
  # A word such as jsonpath= goes on, so no space follows it.
  local -a unfinished=(${(M)candidates:#*=})
  candidates=(${candidates:#*=})
  _describe dray candidates -- unfinished -S ''
}

if [[ ${funcstack[1]} == _dray ]]; then _dray; else compdef _dray dray kubectl-dray; fi
