#!/usr/bin/env bash
# The alert rules and the dashboard, as promtool sees them.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

tools=$("$root/scripts/prometheus-binaries")
PATH=$tools:$PATH
readonly rules=$chart/files/alerts.yaml dashboard=$chart/files/dashboard.json cases=$root/tests/install/alerts_test.yaml

step "each alert fires when it should, and is quiet otherwise"
promtool check rules --lint-fatal "$rules"
promtool test rules "$cases"
while read -r alert; do
  grep -qE -- "- alertname: $alert$" "$cases" || fail "$alert has no case in which it fires"
  grep -qE "\{alertname: $alert, eval_time: \w+\}" "$cases" || fail "$alert has no case in which it is quiet"
done < <(sed -n 's/.*- alert: //p' "$rules")

step "each query of the dashboard parses"
jq '{groups: [{name: "dashboard", rules: [.panels[] | .id as $id | .targets[]? |
  {record: "panel\($id):\(.refId)", expr: (.expr | gsub("\\$__rate_interval"; "5m"))}]}]}' "$dashboard" >queries.yaml
says "SUCCESS: $(grep -c '"expr"' "$dashboard") rules found" promtool check rules --lint-fatal queries.yaml

step "each metric that they name is exported by default"
names=$(grep -ohE '\b(dray|DCGM)_\w+' "$rules" "$dashboard" | sort -u)
for name in $names; do
  grep -rqE "\{\"$name\",|^ +\"$name\",|^$name, " "$root"/src/{agent,controller,gpu} || fail "nothing exports $name"
done

step "a query of DCGM's metrics works with the default names of both 4.8 and 4.9"
for version in 4_8 4_9; do
  defaults=$(sed -n "/ defaults_of_$version = /,/^)/s/^\(DCGM_\w*\),.*/\1/p" "$root/src/gpu/counters.cpp")
  while read -r query; do
    grep -qwF "$defaults" <<<"$query" || fail "this is empty with the names of ${version/_/.}: $query"
  done < <(jq -r '.panels[].targets[]?.expr | select(contains("DCGM_"))' "$dashboard")
done
