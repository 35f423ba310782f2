#!/usr/bin/env bash
# dray top and idle GPUs, with real agents, a real API server and a real Prometheus, in a network of their own.
# NVML is the stand-in, and so is dcgm-exporter.
if [[ ${DRAY_PRIVATE_NETWORK:-} != "$$" ]]; then
  scripts=$(dirname "$0")/../../scripts
  "$scripts/private-network" true || { echo "skipped: this needs root and ip, for a network namespace" && exit 77; }
  # There is nothing to install them from in there.
  { "$scripts/kube-binaries" 1.34.3 && "$scripts/prometheus-binaries" && "$scripts/helm" version; } >/dev/null || exit 1
  exec "$scripts/private-network" "$0" "$@"
fi
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tests/install/top_fleet.sh
source "$root/tests/install/top_fleet.sh"

dray() { "$build/bin/dray" "$@"; }
# Usage: shows JSONPATH EXPECTED ARGUMENT...
shows() { equal "dray ${*:3}: $1" "$2" "$(dray "${@:3}" -o "jsonpath=$1")"; }
words_of() { "$@" 2>/dev/null | tr -s ' '; }
# Usage: equal_words EXPECTED COMMAND...
equal_words() { equal "${*:2}" "$1" "$(words_of "${@:2}")"; }

step "the agents start"
start_fleet
eventually shows '{.items[*].pods[*].pod}' "train train notebook" top

step "top shows each card, and names the node without an agent"
equal "the table" "NODE GPU ID UTIL MEMORY POWER TEMP HEALTH PODS
n1 0 $(uuid 1 0) 90% 60/80Gi 600W 70C ok ml/train
n1 1 $(uuid 1 1) 50% 20/80Gi 300W 55C ok ml/train
n2 0 $(uuid 2 0) 0% 10/80Gi 80W 35C ok web/notebook
n2 1 $(uuid 2 1) 0% 0/80Gi 70W 30C ok <none>
p1 ? ? ? ? ? ? ? ?" "$(words_of dray top)"
says "no readings from p1: no dray-agent reports on it" dray top
shows '{.items[0].utilization} {.items[0].powerWatts} {.items[0].gpus}' "0.7 900 2" top pods train
eventually shows '{.items[*].namespace}' "web ml" top --by namespace --sort-by idle
shows '{.items[*].held}' "2 1" top nodes
shows '{.items[*].id}' "$(uuid 2 1)" top n2/gpu-1
shows '{.items[*].id} {.silentNodes}' "$(uuid 2 0) []" top -l zone=b -n web
shows '{.items[*].id} {.silentNodes}' "$(uuid 2 0) []" top -n web
shows '{.items[*].id}' "$(uuid 1 1)" top n1/0000:11:00.0
refused "no readings from p1" dray top pod/render
refused "did you mean node/n1" dray top n1
refused "-l selects nodes" dray top pods -l app=train
refused "no GPU's ID starts with \"GPU-f\", but 1 node gave no readings" dray top GPU-f
refused "there are no readings to show" dray top node/p1

step "on a terminal it fits 80 columns, and a watch redraws it"
on_terminal() { NO_COLOR=1 TERM=xterm script -qec "stty cols 80 rows 24; $* 2>/dev/null" /dev/null | tr -d '\r'; }
for by in card pod namespace node; do
  says "█" on_terminal "$build/bin/dray" top --by $by
  equal "lines over 80 columns" "" "$(on_terminal "$build/bin/dray" top --by $by | LC_ALL=C.UTF-8 sed -n '/.\{81\}/p')"
done
start watch env TERM=xterm script -qfec "$build/bin/dray top -w --interval 200ms" /dev/null
eventually says 600W cat watch.log
echo "gpu0.power 612000" >>n1/script
eventually says 612W cat watch.log
says $'\e[H\e[J' cat watch.log
stop watch || true

step "the chart's roles let a viewer do that, and say what is missing otherwise"
kubectl create clusterrolebinding ann --clusterrole dray-viewer --user ann >/dev/null
eventually refused "pods/proxy in namespace dray-system" dray top --as ann
kubectl -n dray-system create rolebinding ann --role dray-top --user ann >/dev/null
eventually shows '{.items[*].node}' "n1 n2" top nodes --as ann

step "an agent that hangs is named, and holds up no other"
kill -STOP "${started[n2]}"
answer=$(dray top nodes --timeout 2s -o 'jsonpath={.items[*].node}: {.silentNodes[0].reason}')
kill -CONT "${started[n2]}"
equal "the answer" "n1: its agent did not answer within 2s" "$answer"

step "the notebook's GPU is idle, and neither the free one nor the working ones"
eventually shows '{.items[*].id}' "$(uuid 2 0)" get --idle 2s
says "web/notebook" dray get --idle 2s
says "whether 1 held GPU is idle is not known, since no dray-agent reports on the node: p1" dray get --idle 2s
shows '{.items[*].key} {.items[*].idle} {.items[*].idleUnknown}' "batch ml web  0 0 1 0 1 0 0 0" summary --by namespace
says "n2 z." dray map

step "its time outlasts a restart of the agent, and is not written again while nothing changes"
since=$(dray get --idle 2s -o 'jsonpath={.items[0].idleSince}')
stop n2
start_agent 2 9401
eventually says 9401 kubectl get healthreport n2 -o 'jsonpath={..agentPod.port}'
eventually shows '{.items[0].idleSince}' "$since" get --idle 2s
version=$(kubectl get healthreport n2 -o 'jsonpath={..resourceVersion}')
for watts in 81 82 83 84 85; do
  echo "gpu0.power ${watts}000" >>n2/script
  eventually shows '{.items[0].powerWatts}' $watts top node/n2
done
equal "the report's version" "$version" "$(kubectl get healthreport n2 -o 'jsonpath={..resourceVersion}')"

step "Prometheus gives the same, and also the node with dcgm-exporter"
echo "xid 1 79" >>n1/script
start_prometheus 10.202.0.1:9400 10.202.0.2:9401
readonly prometheus=(--prometheus http://127.0.0.1:9090)
eventually shows '{.items[*].health}' "Healthy Fault Healthy Healthy Unknown Unknown" top "${prometheus[@]}"
equal "the agents' cards" "$(dray top node/n1 node/n2)" "$(dray top node/n1 node/n2 "${prometheus[@]}")"
equal "dcgm-exporter's cards" "p1 0 $(uuid 3 0) 75% 30/40Gi 250W 60C ? batch/render
p1 1 $(uuid 3 1) 0% 0/40Gi 50W 30C ? <none>" "$(words_of dray top node/p1 --no-headers "${prometheus[@]}")"
says "the cluster cannot be read" dray top "${prometheus[@]}" --server https://127.0.0.1:1
sed -i '/gpu="1"/d' dcgm-page
eventually says "incomplete readings from p1: they show 1 of its 2 cards" dray top "${prometheus[@]}"
sed -i 's/,namespace="batch",pod="render"//' dcgm-page
eventually equal_words "p1 1 ? 75% 30/40Gi 250W 60C ?" dray top nodes p1 --no-headers "${prometheus[@]}"
stop dcgm-exporter || true
eventually says "no readings from p1: Prometheus has no current series" dray top "${prometheus[@]}"
refused "answers HTTP 404: the answer is not from Prometheus" dray top --prometheus http://127.0.0.1:9090/graph

step "work ends the idle time"
echo "gpu0.utilization 40 10" >>n2/script
eventually says "No GPU is known to have been idle" dray get --idle 2s

step "a lost card keeps its pod, whose figures say that they leave it out"
echo "gpu1.status 15" >>n1/script
eventually equal_words "ml train n1 2 90%* 60/80Gi* 612W* 70C* xid-79 ?" dray top pods train --no-headers

step "an AMD card is shown, and is idle, like any other"
add_amd_node
run_with_claim ml rocm n4 gpu.amd.com gpu-1-128
eventually shows '{.items[*].id} {.items[*].users[*].pod}' "0000:15:00.0 rocm" get --idle 2s
equal "its row" "n4 0 0000:15:00.0 0% 16/192Gi 150W 61C ok ml/rocm" "$(words_of dray top n4/0000:15:00.0 --no-headers)"

step "an agent with TLS is read, and one with a password is named"
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=agent -keyout tls.key -out tls.crt 2>/dev/null
echo "tls_server_config: {cert_file: tls.crt, key_file: tls.key}" >web.yaml
stop n2
start_agent 2 9402 --web-config-file web.yaml
eventually shows '{.items[*].gpus}' 2 top nodes n2
echo "basic_auth_users: {ann: '\$2b\$04\$$(printf 'u%.0s' {1..53})'}" >>web.yaml
eventually refused "its agent asks for a password" dray top node/n2
