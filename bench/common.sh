# shellcheck shell=bash
# What the benchmarks share. Each takes the build folder as its argument, and exits 1 if it misses a target.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "${1:?usage: $0 BUILD_DIR}")
work=$(mktemp -d)
readonly here build work dray=$build/bin/dray plane=$work/plane
# To try a benchmark itself, BENCH_DIVISOR=10 makes its fleets a tenth as large. The targets then mean little.
readonly divisor=${BENCH_DIVISOR:-1}
missed=0

finish() {
  local child
  for child in $(jobs -p); do kill "$child" 2>/dev/null || true; done
  "$here/../scripts/control-plane" down "$plane"
  rm -rf "$work"
}
trap finish EXIT

die() { echo "bench: $*" >&2 && exit 1; }
calculate() { awk "BEGIN { print $1 }"; }

# Prints a figure beside its target.
judge() {
  awk -v what="$1" "BEGIN { figure = $2; met = figure $3
    printf \"%-52s %7.2f   target %-7s %s\n\", what, figure, \"$3\", met ? \"met\" : \"MISSED\"; exit !met }" || missed=1
}

# Usage: full_fleet NODES json|compact|yaml
full_fleet() { jq --null-input --join-output --argjson nodes "$1" --arg format "$2" --from-file "$here/full_fleet.jq"; }
size_of() { echo "$(du --si --apparent-size "$1" | cut -f1)B"; }

# Appends "SECONDS KIB" to NAME.times, and leaves the output in NAME.out.
measure() {
  local name=$1 start=$EPOCHREALTIME
  shift
  /usr/bin/time --format %M --output "$work/memory" "$@" >"$work/$name.out"
  echo "$(calculate "$EPOCHREALTIME - $start") $(<"$work/memory")" >>"$work/$name.times"
}

median() { cut -d' ' -f"${2:-1}" "$work/$1.times" | sort --general-numeric-sort | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

report() {
  local name
  for name; do printf '  %-8s %7.3f s %5d MiB\n' "$name" "$(median "$name" 1)" $(($(median "$name" 2) / 1024)); done
}

await() {
  local deadline=$((SECONDS + 900))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for: $*"
    sleep 0.2
  done
}

# In MiB. Usage: memory_of PID VmRSS|VmHWM
memory_of() { awk -v key="$2:" '$1 == key { print $2 / 1024 }' "/proc/$1/status"; }
# In seconds.
cpu_of() { awk -v tick="$(getconf CLK_TCK)" '{ print ($14 + $15) / tick }' "/proc/$1/stat"; }
stop() { kill "$1" && { wait "$1" || true; }; }

kubectl() { "$plane/bin/kubectl" --cache-dir "$plane/cache" "$@"; }

# Usage: start_plane PROFILE [PART_TO_LEAVE_OUT...]
start_plane() {
  "$here/../scripts/control-plane" up "$plane" "$1" 1.34.3
  (($# == 1)) || "$here/../scripts/control-plane" down "$plane" "${@:2}"
  export KUBECONFIG=$plane/kubeconfig
  read -r server token <<<"$(kubectl config view --raw --minify -o 'jsonpath={..server} {..token}')"
  kubectl apply -f "$here/../deploy/crds" >/dev/null
  kubectl wait --for=condition=Established crd --all >/dev/null
  send 'range(40) | {apiVersion: "v1", kind: "Namespace", metadata: {name: "team-\(.)"}} | create'
  send '{apiVersion: "resource.k8s.io/v1", kind: "DeviceClass", metadata: {name: "gpu.nvidia.com"}, spec: {}} | create'
}

# Sends the requests that a jq program yields: several at a time, or so many a second if $pace is set. Further arguments are jq's.
send() {
  local timing=(--parallel --parallel-max 24)
  [[ -z ${pace:-} ]] || timing=(--rate "$pace/s")
  rm -f "$work"/requests-*
  jq -L "$here" --null-input --raw-output --arg server "$server" --arg token "$token" --arg ca "$plane/certs/apiserver.crt" "${@:2}" \
    "include \"objects\"; include \"full_size\"; $1"' | "next\nurl \($server + .path | tojson)\nrequest \(.method)\ndata \(.body | tojson | tojson)\ncacert \($ca | tojson)
      header \"Authorization: Bearer \($token)\"\noutput /dev/null\nwrite-out \"%{http_code} %{url}\\n\"
      header \"Content-Type: application/\(if .method == "PATCH" then "merge-patch+" else "" end)json\""' |
    split --lines 18000 - "$work/requests-"
  local file
  for file in "$work"/requests-*; do
    tail -n +2 "$file" | curl --no-progress-meter "${timing[@]}" --config - >"$work/answers"
    if grep -v -m1 '^20' "$work/answers"; then die "the API server refused that request"; fi
  done
}

add_nodes() { send "range($1; $2) | (node | as_registered), slice | create"; }

# Usage: add_full_nodes FIRST END [SLICES_OF_EACH]
add_full_nodes() { send "range($1; $2) | full_node, (${3:-slice}) | create"; }

# For one node in a hundred a cordoned GPU, and for another a patch.
add_taints_and_patches() { send "range($1; $2; 100) | device_taint(\"NoSchedule\"), (. + 1 | slice_patch) | create"; }

pod_uids() {
  curl --silent --show-error --fail --cacert "$plane/certs/apiserver.crt" --header "Authorization: Bearer $token" \
    --header 'Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' "$server/api/v1/pods" |
    jq '[.items[].metadata | {key: .name, value: .uid}] | from_entries'
}

# Running pods of 10 KB with allocated claims. The argument is a jq program that yields [NODE, NUMBER_ON_NODE] for each;
# a second one may alter each pod, and a third each claim.
add_pods() {
  local each="($1) as [\$node, \$index] | \$index | (pod(\$node) | ${2:-.}) as \$pod"
  send "$each | \$pod | as_full_pod | del(.status) | create"
  pod_uids >"$work/uids.json"
  local claim="claim(\$node) | held_by(\$pod; \$uids[0][\$pod.metadata.name]) | ${3:-.}"
  send "$each | $claim | create" --slurpfile uids "$work/uids.json"
  send "$each | (\$pod | as_full_pod), ($claim) | set_status" --slurpfile uids "$work/uids.json"
}

clear_pods() {
  send 'range(40) | {method: "DELETE", body: {gracePeriodSeconds: 0},
    path: ("/api/v1/namespaces/team-\(.)/pods", "/apis/resource.k8s.io/v1/namespaces/team-\(.)/resourceclaims")}'
}

writes() { grep -c '"user":{"username":"dray"' "$plane/audit.log" || true; }
is_quiet() {
  local before
  before=$(writes) && sleep 5 && ((before == $(writes)))
}

# Sets $controller to its process ID once it acts. Its writes are audited.
start_controller() {
  : >"$work/controller.log"
  "$dray" controller --context dray --leader-elect=false "$@" 2>"$work/controller.log" &
  controller=$!
  await grep -q 'enforcing taints through' "$work/controller.log"
}

# Restarts the API server, after which the controller has to list every kind again.
make_controller_relist() {
  "$here/../scripts/control-plane" restart "$plane" apiserver
  await is_acting_again
  sleep 20
}
is_acting_again() { (($(grep -c 'enforcing taints through' "$work/controller.log") > 1)); }
