# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets them
# The cluster of top.sh: n1 and n2 on DRA with an agent each, and p1 with a device plugin and dcgm-exporter.

# Usage: uuid NODE_NUMBER INDEX
uuid() { echo "GPU-$1$2f3c1a8-5b7e-4d02-9c61-0e8a47d3b915"; }

set_status() { kubectl patch "${@:2}" --subresource status --type merge -p "{\"status\": {$1}}" >/dev/null; }
create() { printf -- '---\n%s\n' "$@" | kubectl create -f - >/dev/null; }

# Usage: run_pod NAMESPACE NAME NODE [MORE_OF_THE_SPEC [MORE_OF_THE_CONTAINER [MORE_OF_THE_STATUS]]]
run_pod() {
  create "{apiVersion: v1, kind: Pod, metadata: {namespace: $1, name: $2},
           spec: {nodeName: $3, containers: [{name: main, image: none, ${5:-}}], ${4:-}}}"
  set_status '"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]'"${6:-}" -n "$1" "pod/$2"
}
uid_of() { kubectl -n "$1" get pod "$2" -o 'jsonpath={.metadata.uid}'; }

# Usage: run_with_claim NAMESPACE NAME NODE DRIVER DEVICE...
run_with_claim() {
  local results
  results=$(jq -nc --arg pool "$3" --arg driver "$4" '$ARGS.positional | map({request: "gpu", driver: $driver, pool: $pool, device: .})' --args "${@:5}")
  create "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {namespace: $1, name: $2},
           spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, count: $(($# - 4))}}]}}}"
  run_pod "$1" "$2" "$3" "resourceClaims: [{name: gpu, resourceClaimName: $2}]" "resources: {claims: [{name: gpu}]}"
  set_status "\"allocation\": {\"devices\": {\"results\": $results}},
    \"reservedFor\": [{\"resource\": \"pods\", \"name\": \"$2\", \"uid\": \"$(uid_of "$1" "$2")\"}]" -n "$1" "resourceclaim/$2"
}

# Usage: add_card NODE_NUMBER INDEX PERCENT GIB WATTS DEGREES
add_card() {
  mkdir -p "n$1"
  printf "gpu$2.%s\n" "uuid $(uuid "$1" "$2")" "name NVIDIA H100" "bus 00000000:1$2:00.0" "utilization $3 0" "power ${5}000" \
    "memory $((80 << 30)) $(((80 - $4) << 30)) $(($4 << 30)) 0" "temperature $6" >>"n$1/script"
}

# Usage: start_agent NODE_NUMBER PORT [FLAG...]
start_agent() {
  local node=n$1
  start "$node" env DRAY_NVML_SCRIPT="$work/$node/script" LD_LIBRARY_PATH="$build/tests/nvml/current" NODE_NAME="$node" \
    POD_NAMESPACE=dray-system POD_NAME="agent-$node" POD_UID="$(uid_of dray-system "agent-$node")" \
    "$build/bin/dray-agent" -k -a "10.202.0.$1:$2" -c 200ms --idle-delay 2s --health-action observe --kernel-log '' \
    --state-dir "$node" --sys-dir "$node" --device-plugin-dir "$node" --pod-resources-kubelet-socket "$node/none" "${@:3}"
}

# Usage: add_agent_node NODE_NUMBER ZONE DRIVER DEVICES
add_agent_node() {
  create "{apiVersion: v1, kind: Node, metadata: {name: n$1, labels: {zone: $2}}}" \
    "{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n$1}, spec: {driver: $3, nodeName: n$1,
      pool: {name: n$1, generation: 1, resourceSliceCount: 1}, devices: [$4]}}"
  run_pod dray-system "agent-n$1" "n$1" "" "" ", \"podIP\": \"10.202.0.$1\", \"podIPs\": [{\"ip\": \"10.202.0.$1\"}]"
  kubectl -n dray-system label pod "agent-n$1" dray.dev/agent=true >/dev/null
  start_agent "$1" 9400
}

# Usage: add_nvidia_node NODE_NUMBER ZONE
add_nvidia_node() {
  add_agent_node "$1" "$2" gpu.nvidia.com \
    "{name: gpu-0, attributes: {uuid: {string: $(uuid "$1" 0)}}}, {name: gpu-1, attributes: {uuid: {string: $(uuid "$1" 1)}}}"
}

# Node n4, with one AMD card that does nothing.
add_amd_node() {
  local setting card=$work/n4/bus/pci/devices/0000:15:00.0 driver=$work/n4/bus/pci/drivers/amdgpu
  mkdir -p "$driver" "$card"/{hwmon/hwmon0,drm/card1,drm/renderD128}
  for setting in vendor=0x1002 class=0x120000 gpu_busy_percent=0 mem_info_vram_total=$((192 << 30)) mem_info_vram_used=$((16 << 30)) \
    hwmon/hwmon0/temp2_input=61000 hwmon/hwmon0/power1_input=150000000; do echo "${setting#*=}" >"$card/${setting%=*}"; done
  ln -s "$driver" "$card/driver"
  ln -s "$card" "$driver/"
  add_agent_node 4 c gpu.amd.com '{name: gpu-1-128, attributes: {resource.kubernetes.io/pciBusID: {string: "0000:15:00.0"}}}'
}

start_fleet() {
  local ns
  start_plane plain
  kubectl apply -f "$root/deploy/crds" >/dev/null
  kubectl wait --for condition=Established crd --all >/dev/null
  for ns in dray-system ml web batch; do kubectl create namespace $ns >/dev/null; done
  helm template dray "$chart" -n dray-system --set image.registry=none --show-only templates/roles.yaml 2>helm.log | kubectl create -f - >/dev/null
  add_card 1 0 90 60 600 70
  add_card 1 1 50 20 300 55
  add_card 2 0 0 10 80 35
  add_card 2 1 0 0 70 30
  add_nvidia_node 1 a
  add_nvidia_node 2 b
  run_with_claim ml train n1 gpu.nvidia.com gpu-0 gpu-1
  run_with_claim web notebook n2 gpu.nvidia.com gpu-0
  create '{apiVersion: v1, kind: Node, metadata: {name: p1}, status: {capacity: {nvidia.com/gpu: 2}, allocatable: {nvidia.com/gpu: 2}}}'
  run_pod batch render p1 "" "resources: {limits: {nvidia.com/gpu: 1}}"
}

# Usage: start_prometheus AGENT_ADDRESS AGENT_ADDRESS
# It scrapes dcgm-exporter as the GPU Operator has it do, with the exporter's own pod as a label.
start_prometheus() {
  local held free
  held="gpu=\"0\",UUID=\"$(uuid 3 0)\",Hostname=\"p1\",namespace=\"batch\",pod=\"render\"" free="gpu=\"1\",UUID=\"$(uuid 3 1)\",Hostname=\"p1\""
  printf 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n' >dcgm-page
  printf "DCGM_FI_DEV_%s{$held} %s\n" GPU_UTIL 75 FB_USED 30720 FB_FREE 10240 POWER_USAGE 250 GPU_TEMP 60 XID_ERRORS 0 >>dcgm-page
  printf "DCGM_FI_DEV_%s{$free} %s\n" GPU_UTIL 0 FB_USED 0 FB_FREE 40960 POWER_USAGE 50 GPU_TEMP 30 XID_ERRORS 0 >>dcgm-page
  start dcgm-exporter socat TCP-LISTEN:9400,bind=10.202.0.3,fork,reuseaddr 'SYSTEM:sed -n /^.$/q; cat dcgm-page'
  cat >prometheus.yaml <<END
global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: dray-agent, honor_labels: true, static_configs: [{targets: ["$1", "$2"]}]}
  - {job_name: dcgm, static_configs: [{targets: ["10.202.0.3:9400"], labels: {namespace: gpu-operator, pod: nvidia-dcgm-exporter-x7k2p}}]}
END
  start prometheus "$("$root/scripts/prometheus-binaries")/prometheus" --config.file prometheus.yaml --storage.tsdb.path data \
    --web.listen-address 127.0.0.1:9090
}
