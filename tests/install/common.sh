# shellcheck shell=bash
# What the tests in this folder share. Each takes the build folder, and runs in a temporary one.

set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"

(($# == 1)) || die "usage: $0 BUILD_FOLDER"
# shellcheck disable=SC2034 # for the tests
build=$(realpath "$1") chart=$root/deploy/chart
work=$(mktemp -d)
cd "$work"
export KUBECONFIG=$work/plane/kubeconfig KUBECACHEDIR=$work/cache
export HELM_CACHE_HOME=$work/helm HELM_CONFIG_HOME=$work/helm HELM_DATA_HOME=$work/helm

finish() {
  local status=$?
  ((status == 0 || status == 77)) || tail -n 15 "$work"/*.log "$work"/node/log/pods/*/*/*.log 2>/dev/null || true
  jobs -p | xargs --no-run-if-empty kill 2>/dev/null || true
  [[ ! -d $work/node ]] || "$root/scripts/node" down "$work/node"
  [[ ! -d $work/plane ]] || "$root/scripts/control-plane" down "$work/plane"
  rm -rf "$work"
}
trap finish EXIT
trap 'exit 1' INT TERM

step() { printf '%3ds  %s\n' "$SECONDS" "$*"; }
fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}
skip() {
  printf 'skipped: %s\n' "$*"
  exit 77
}

# Usage: equal WHAT EXPECTED ACTUAL
equal() { [[ $2 == "$3" ]] || fail "$1: expected '$2', got '$3'"; }

# Usage: says TEXT COMMAND... The command must succeed, and print the text.
says() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
  [[ $output == *"$1"* ]] || fail "${*:2}: expected '$1' in: $output"
}

# Usage: refused TEXT COMMAND... The command must fail, and print the text.
refused() {
  local output
  if output=$("${@:2}" 2>&1); then fail "${*:2} succeeded: $output"; fi
  [[ $output == *"$1"* ]] || fail "${*:2}: expected '$1' in: $output"
}

# Repeats a command, which may be one of the above, until it succeeds.
eventually() {
  local output deadline=$((SECONDS + 90))
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "timed out: $*: $output"
    sleep 0.2
  done
}

# It is not part of the target "all". The lock is for two tests that run at once.
build_portable() { flock "$build" cmake --build "$build" --target dray-portable >"$work/build.log"; }

helm() { "$root/scripts/helm" "$@"; }

# Usage: start_plane PROFILE
start_plane() {
  "$root/scripts/control-plane" up "$work/plane" "$1" 1.34.3
  mkdir bin
  ln -s "$work/plane/bin/kubectl" bin/
  PATH=$work/bin:$PATH
}

# Runs a command until the test ends, or until: stop NAME
declare -A started
start() {
  "${@:2}" >"$work/$1.log" 2>&1 </dev/null &
  started[$1]=$!
}

stop() {
  kill "${started[$1]}"
  wait "${started[$1]}"
}

# Prints each object of dray's, and each mark of dray's on a node.
traces() {
  local kinds=dray,cardhistories,healthreports,nodeinventories,pluginreports
  [[ $(kubectl api-resources --api-group resource.k8s.io -o name) != *devicetaintrules* ]] || kinds+=,devicetaintrules
  kubectl get "$kinds" -o name || fail "cannot list $kinds"
  kubectl get resourceslices,leases,nodes -A -o json | jq -r '.items[] | "\(.kind)/\(.metadata.name)" as $it |
    (select(.metadata.labels["app.kubernetes.io/managed-by"] == "dray") | $it),
    (select(.kind == "Node") | "\($it) " + (
      (select(.spec.unschedulable) | "cordoned"),
      (.metadata.labels + .metadata.annotations | to_entries[]? | "\(.key)=\(.value)" | select(test("dray|paused"))),
      (.spec.taints[]?.key | select(test("dray")))))' || fail "cannot list slices, leases and nodes"
}

has_no_traces() {
  local left
  left=$(traces)
  equal "what is left of dray" "" "$left"
}
