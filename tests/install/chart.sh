#!/usr/bin/env bash
# The chart, as far as no cluster is needed.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

"$root/scripts/package" "$build" dist chart
version=$("$build/bin/dray" version | cut -d' ' -f2)
readonly packed=dist/dray-$version.tgz
[[ -f $packed ]] || fail "Chart.yaml's version is not the program's, $version"

render() { helm template dray "$packed" -n dray-system --kube-version 1.32.0 --set image.registry=example.com/gpu "$@"; }
lacks() {
  local output
  output=$(render "${@:2}")
  [[ $output != *"$1"* ]] || fail "unexpected '$1' with: ${*:2}"
}

step "it lints, holds every CRD, and names the images of this version"
helm lint --quiet --strict "$packed" --kube-version 1.32.0 --set image.registry=example.com/gpu
equal CRDs "$(cat "$root"/deploy/crds/* | grep -c '^kind: Custom')" "$(render --include-crds | grep -c '^kind: Custom')"
says "example.com/gpu/dray:$version" render
says "example.com/gpu/dray-agent:$version" render
says 'image: "example.com/a@sha256:00"' render --set agent.image=example.com/a@sha256:00

step "it refuses what could not work"
refused "set image.registry" render --set image.registry=
refused "kubeVersion" render --kube-version 1.28.9
refused "confineAgents needs Kubernetes 1.30" render --kube-version 1.29.4
says dray-agent render --kube-version 1.29.4 --set policies.confineAgents=false
refused "needs agent.privileged" render --set agent.privileged=false,agent.nvml.driverRoot=/
refused "agent.repair needs" render --set agent.privileged=false,agent.repair.allowReset=true
refused healthAction render --set agent.healthAction=evict
refused maxUnavailable render --set controller.maxUnavailable=101%
refused repairDrivers render --set 'controller.repairDrivers={gpu.example.com}'
refused "needs controller.repairDrivers" render --set controller.restoreSlices=true
refused restartGaurd render --set agent.restartGaurd=true

step "what is optional is there only when asked for"
while read -r text setting; do
  says "$text" render --set "$setting"
  lacks "$text"
done <<'END'
dray.dev/restart-guard agent.restartGuard=true
--allow-reset agent.repair.allowReset=true
--allow-reboot agent.repair.reboot=systemd
--reboot-sentinel=/sentinel/reboot-required agent.repair.reboot=kured
--driver-root=/host/driver agent.repair.allowReset=true,agent.nvml.driverRoot=/run/nvidia/driver
--auto-repair=reset controller.autoRepair.action=reset
--plugin-cordons=false agent.pluginCordons=false
--delete-rejected-pods controller.deleteRejectedPods=true
--repair-driver=gpu.nvidia.com controller.repairDrivers={gpu.nvidia.com}
--restore-slices controller.restoreSlices=true,controller.repairDrivers={gpu.nvidia.com}
--web-config-file=/etc/dray-web/web.yaml agent.webConfigSecret=web
https monitoring.serviceMonitor=true,monitoring.agentEndpoint.scheme=https
--nvml-library=/host/usr/lib64/libnvidia-ml.so.1 agent.nvml.driverRoot=/
honorLabels monitoring.serviceMonitor=true
DrayNoController monitoring.alerts=true
schemaVersion monitoring.dashboard=true
device-taint-rule-selector policies.refuseEmptyRuleSelectors=true
END
while read -r text setting; do
  says "$text" render
  lacks "$text" --set "$setting"
done <<'END'
dray-agent agent.enabled=false
privileged agent.privileged=false
hostPID agent.nvml.enabled=false
NVIDIA_VISIBLE_DEVICES agent.nvml.driverRoot=/run/nvidia/driver
dray-cleanup cleanup.enabled=false
ValidatingAdmissionPolicy policies.confineAgents=false
END

step "the agent may write to kubelet's device-plugin folder only if it has a use for that"
says "device-plugins, readOnly: false" render
says "device-plugins, readOnly: false" render --set agent.pluginCordons=false,agent.restartGuard=true
says "device-plugins, readOnly: true" render --set agent.pluginCordons=false

step "a platform sets what it calls for, and gives way to the user's own values"
while read -r platform text; do
  says "$text" render --set "platform=$platform"
  lacks "$text"
done <<'END'
gpu-operator --nvml-library=/host/driver/usr/lib64/
gke --nvml-library=/host/nvidia/lib64/
talos --nvml-library=/host/glibc/usr/lib/
openshift securitycontextconstraints
END
for platform in eks aks; do says NVIDIA_VISIBLE_DEVICES render --set platform=$platform; done
lacks 65532 --set platform=openshift
lacks /run/nvidia --set platform=gpu-operator,agent.runtimeClassName=nvidia
lacks /run/nvidia --set platform=gpu-operator,agent.nvml.driverRoot=/
lacks kube-system --set platform=gke-autopilot,agent.enabled=false
refused agent.enabled=false render --set platform=gke-autopilot
refused "allowReset cannot work" render --set platform=gke,agent.repair.allowReset=true
refused platform render --set platform=gce

step "the agent has a priority class, the chart's unless another is named"
says 'priorityClassName: "dray-agent"' render
lacks "kind: PriorityClass" --set agent.priorityClassName=system-node-critical
