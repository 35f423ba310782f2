#!/usr/bin/env bash
# The images and the chart under a real kubelet, from helm install to helm uninstall. NVML is the stand-in.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

reason=$("$root/scripts/node" check 2>&1) || skip "$reason"
readonly ns=dray-system gpu=GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915
on_node() { "$root/scripts/node" exec "$work/node" "$@"; }
scrape() { on_node curl --noproxy '*' --fail --silent --show-error "http://127.0.0.1:$1/metrics"; }

step "the images load"
"$root/scripts/package" "$build" dist images chart
start_plane plain
"$root/scripts/node" up "$work/node" "$KUBECONFIG" n1 1.34.3
for image in dray dray-agent; do
  on_node ctr -n k8s.io images import --base-name "dray.test/$image" "$work/dist/$image"_*.oci.tar >/dev/null
done

step "the chart's pods start, and become ready"
readonly state=$work/node/lib/dray # The agent sees it as /var/lib/dray.
install -D "$build/tests/nvml/current/libnvidia-ml.so.1" "$state/libnvidia-ml.so.1"
printf '%s\n' "gpu0.uuid $gpu" "gpu0.temperature 41" "gpu0.field83 5000" >"$state/script"
echo "DCGM_FI_DEV_GPU_TEMP, gauge, From the chart's values." >counters.csv
kubectl create namespace $ns >/dev/null
# The node reaches the API server only through its own loopback.
server="{name: KUBERNETES_SERVICE_HOST, value: 127.0.0.1}, {name: KUBERNETES_SERVICE_PORT, value: '$(<node/port)'}"
cat >values.yaml <<END
image: {registry: dray.test, pullPolicy: Never}
controller: {replicas: 1, hostNetwork: true, env: [$server]}
agent:
  hostNetwork: true
  env: [$server, {name: DRAY_NVML_SCRIPT, value: /var/lib/dray/script}]
  privileged: false
  restartGuard: true
  extraArgs: [--collect-interval=1s, --recovery-period=0s, --nvml-library=/var/lib/dray/libnvidia-ml.so.1]
END
helm install dray dist/dray-*.tgz -n $ns -f values.yaml --set-file agent.counters=counters.csv \
  --wait --timeout 90s >/dev/null
kubectl -n $ns rollout status deployment/dray-controller --timeout 90s >/dev/null
eventually says "dray_leader 1" scrape 8080
eventually says "DCGM_FI_DEV_GPU_TEMP{" scrape 9400
says "From the chart's values." scrape 9400
for source in kubelet nodes pods resourceslices devicetaints pluginreports guard-file; do
  eventually says "dray_agent_source_up{source=\"$source\"} 1" scrape 9400
done

step "the agent names its pod in its node's PluginReport"
kubectl create -f - >/dev/null <<<'{"apiVersion": "dray.dev/v1alpha1", "kind": "PluginReport", "metadata": {"name": "n1"}}'
pod=$(kubectl -n $ns get pods -l dray.dev/agent -o jsonpath='{.items[0].metadata.name} {.items[0].metadata.uid}')
eventually says "$ns/$pod" kubectl get pluginreport n1 -o jsonpath='{..agentPod.namespace}/{..agentPod.name} {..agentPod.uid}'

step "a fault takes the GPU out of service, within the agent's role and policy, and recovery brings it back"
kubectl create -f - >/dev/null <<END
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1}
spec:
  driver: gpu.nvidia.com
  nodeName: n1
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices: [{name: gpu-0, attributes: {uuid: {string: $gpu}}}]
END
echo "xid 0 119" >>"$state/script"
eventually says ResourceSlice/ traces
says Cordoned "$build/bin/dray" get $gpu
echo "gpu0.field83 4000" >>"$state/script" # The energy counter starts anew when the card is reset.
eventually says Free "$build/bin/dray" get $gpu

step "helm uninstall stops both programs, and leaves nothing behind"
echo "xid 0 79" >>"$state/script"
eventually says Cordoned "$build/bin/dray" get $gpu
"$build/bin/dray" cordon node/n1 >/dev/null # The hook must run even so.
eventually says ResourceSlice/ traces
helm uninstall dray -n $ns --timeout 90s >/dev/null
has_no_traces
