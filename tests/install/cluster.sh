#!/usr/bin/env bash
# The chart and the .deb on a real control plane with simulated nodes. No container runs: the test runs the chart's
# command lines itself, with its service accounts' tokens.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

have dpkg || skip "packages are made on Debian"
"$root/scripts/package" "$build" dist deb chart
dpkg-deb --extract dist/*.deb deb
PATH=$work/deb/usr/bin:$PATH
readonly gpu=GPU-20f3 ns=dray-system
declare -A tokens

# Usage: log_in CONTEXT ACCOUNT [FLAG...]
log_in() {
  tokens[$1]=$(kubectl -n $ns create token "${@:2}")
  kubectl config set-credentials "$1" --token "${tokens[$1]}" >/dev/null
  kubectl config set-context "$1" --cluster local --user "$1" >/dev/null
}

pod_of() { kubectl -n $ns get pods -l "app.kubernetes.io/component=$1" "${@:2}" -o json | jq -er '.items[0].metadata.name'; }
read_args() { mapfile -t args < <(kubectl -n $ns get "$1" -o json | jq -r '.spec.template.spec.containers[0].args[]'); }

step "the chart installs"
start_plane rules
start kubelet "$build/bin/simulated-kubelet" "$KUBECONFIG"
kubectl create -f "$root/examples/fleet.yaml" -f "$root/examples/workloads.yaml" -f "$root/tests/install/driver.yaml" >/dev/null
kubectl label nodes --all kubernetes.io/os=linux >/dev/null
helm install dray dist/dray-*.tgz -n $ns --create-namespace --set image.registry=example.com \
  --set 'controller.repairDrivers={gpu.nvidia.com,compute-domain.nvidia.com},controller.deleteRejectedPods=true' \
  --set controller.maxUnavailable=50%,policies.refuseEmptyRuleSelectors=true,monitoring.dashboard=true >/dev/null
kubectl -n $ns get configmap dray-dashboard -o json | jq -e --slurpfile file "$chart/files/dashboard.json" \
  '.data["dray.json"] | fromjson == $file[0]' >/dev/null || fail "the ConfigMap is not the dashboard"
for account in controller cleanup; do log_in $account dray-$account; done
for role in viewer operator; do
  kubectl -n $ns create serviceaccount $role >/dev/null
  kubectl create clusterrolebinding $role --clusterrole dray-$role --serviceaccount $ns:$role >/dev/null
  log_in $role $role
done
read_args deployment/dray-controller
start controller dray "${args[@]/#--metrics-address=*/--metrics-address=127.0.0.1:0}" --context controller
kubectl -n $ns rollout status deployment/dray-controller --timeout 90s >/dev/null
kubectl -n $ns rollout status daemonset/dray-agent --timeout 90s >/dev/null

step "the controller's pods meet the restricted Pod Security Standard"
restrict() { kubectl label namespace $ns pod-security.kubernetes.io/enforce=restricted --dry-run=server 2>&1; }
violations=$(restrict)
[[ $violations == *dray-agent* && $violations != *dray-controller* ]] || fail "$violations"

step "no role has more than it needs"
while read -r answer context request; do
  # shellcheck disable=SC2086 # several words
  equal "may $context $request" "$answer" "$(kubectl auth can-i --as "system:serviceaccount:$ns:$context" $request 2>/dev/null)"
done <<'END'
yes dray-controller update leases/dray-controller -n kube-system
no dray-controller update leases/kube-scheduler -n kube-system
yes dray-controller patch pods --subresource status -n ml
no dray-controller patch pods -n ml
yes dray-controller watch jobs.batch -A
yes dray-controller watch persistentvolumeclaims -A
yes dray-controller create devicetaints
no dray-controller create devicerepairs
no dray-controller create pods
no dray-controller get secrets -n dray-system
yes dray-agent get resourceclaims -n ml
no dray-agent patch nodes
no dray-agent create pods --subresource eviction
no dray-agent update devicetaints --subresource status
no dray-agent create resourceslicepatches
yes dray-agent update pluginreports --subresource status
no dray-agent update pluginreports
no dray-agent patch pluginreports
no dray-agent delete pluginreports
yes dray-controller patch pluginreports
no dray-controller update pluginreports --subresource status
no dray-cleanup deletecollection deployments -n ml
no dray-cleanup delete pods
yes viewer list jobs.batch -A
yes viewer list persistentvolumeclaims -A
yes viewer list nodeinventories
yes viewer list pluginreports
yes viewer list cardhistories
no viewer create devicerepairs
yes operator create devicerepairs
yes operator patch pluginreports
yes operator patch pods --subresource status -n ml
no operator patch pods -n ml
no operator delete pods
no operator create resourceslices
no operator create devicetaintrules
END

step "an agent is confined to its own taints"
log_in unbound dray-agent
for node in n1 n2; do
  log_in $node dray-agent --bound-object-kind Pod --bound-object-name "$(pod_of agent --field-selector spec.nodeName=$node)"
done
uid=$(kubectl get node n1 -o jsonpath='{.metadata.uid}')
# Usage: create CONTEXT JQ_FILTER [FLAG...]
create() {
  jq -n --arg uid "$uid" '{apiVersion: "dray.dev/v1alpha1", kind: "DeviceTaint",
    metadata: {name: "ill", labels: {"dray.dev/agent-node": "x"}, ownerReferences: [{apiVersion: "v1", kind: "Node", name: "n1", uid: $uid}]},
    spec: {selector: {node: "n1", ids: ["GPU-absent"]}, taint: {key: "dray.dev/unhealthy", effect: "NoSchedule"}}} | '"$2" |
    kubectl --context "$1" create -f - "${@:3}"
}
# Not kubectl patch, which first gets the object, as an agent may not.
edit() {
  curl --silent --show-error --fail-with-body --noproxy '*' --cacert plane/certs/apiserver.crt --oauth2-bearer "${tokens[$1]}" \
    --request PATCH --header 'Content-Type: application/merge-patch+json' --data "$2" \
    "$(grep -om1 'https://127[0-9.:]*' "$KUBECONFIG")/apis/dray.dev/v1alpha1/devicetaints/ill"
}
eventually refused "bound to a pod" create unbound . --dry-run=server
refused "only the devices of node n2" create n2 .
refused "only the devices of node n1" create n1 'del(.spec.selector.node)'
refused "only the devices of node n1" create n1 '.spec.selector = {all: true}'
refused "only a person" create n1 '.spec.overrideLimit = true'
refused "only a person" create n1 '.spec.eviction = {force: true}'
refused "has the key" create n1 '.spec.taint.key = "dray.dev/cordoned"'
refused "no owner but its node" create n1 '.metadata.ownerReferences[0].name = "n2"'
says created create admin '.metadata = {name: "by-hand"}'
refused "only agents' DeviceTaints" kubectl --context n1 delete devicetaint by-hand
says created create n1 .
says xid-79 edit n1 '{"spec": {"taint": {"value": "xid-79", "effect": "NoExecute"}}}'
refused "only a person" edit n1 '{"spec": {"overrideLimit": true}}'
refused "may change only" edit n1 '{"spec": {"selector": {"node": null}}}'
refused "may change only" edit n1 '{"metadata": {"labels": {"dray.dev/agent-node": "y"}}}'
refused "only the devices of node n2" edit n2 '{"spec": {"reason": "mine"}}'
refused "only the devices of node n2" kubectl --context n2 delete devicetaint ill

step "it keeps a taint that a person has edited"
says force edit operator '{"spec": {"overrideLimit": true, "eviction": {"force": true}, "selector": {"node": null},
  "taint": {"effect": "NoSchedule"}}}'
says again edit n1 '{"metadata": {"annotations": {"dray.dev/health": "{}"}}, "spec": {"reason": "again"}}'
refused "may change only" edit n1 '{"spec": {"taint": {"effect": "NoExecute"}}}'
says deleted kubectl --context n1 delete devicetaint ill --wait=false
kubectl delete devicetaint by-hand >/dev/null

step "an agent is confined to the status of its own node's report"
# Usage: create_report CONTEXT JQ_FILTER [FLAG...]
create_report() {
  jq -n '{apiVersion: "dray.dev/v1alpha1", kind: "PluginReport", metadata: {name: "n1"}} | '"$2" |
    kubectl --context "$1" create -f - "${@:3}"
}
# Usage: write_status CONTEXT JQ_FILTER
write_status() {
  kubectl get pluginreport n1 -o json | jq "$2" |
    kubectl --context "$1" replace --raw /apis/dray.dev/v1alpha1/pluginreports/n1/status -f -
}
eventually refused "bound to a pod" create_report unbound . --dry-run=server
refused "only the reports of node n2" create_report n2 .
refused "only the status" create_report n1 '.spec.withhold = [{id: "GPU-absent"}]'
refused "no finalizer" create_report n1 '.metadata.finalizers = ["example.com/keep"]'
refused "no owner but its node" create_report n1 '.metadata.ownerReferences = [{apiVersion: "v1", kind: "Node", name: "n2", uid: "x"}]'
says created create_report n1 .
refused "only the reports of node n2" write_status n2 '.status.cannotWithhold = "mine"'
says '"cannotWithhold":"mine"' write_status n1 '.status.cannotWithhold = "mine" | .spec.withhold = [{id: "GPU-absent"}]'
equal "the report's spec" "" "$(kubectl get pluginreport n1 -o jsonpath='{.spec.withhold}')"

step "an agent writes only its own node's health, and can neither ask for a repair nor give an order"
health='.kind = "HealthReport" | .status = {allowsReset: true}'
refused "only the reports of node n2" create_report n2 "$health"
refused "no finalizer" create_report n1 "$health"' | .metadata.finalizers = ["example.com/keep"]'
says created create_report n1 "$health"
refused forbidden create_report n1 '.kind = "DeviceRepair" | .spec = {card: "GPU-a", node: "n2"}'
refused forbidden kubectl --context n1 annotate node n2 dray.dev/repair='{}'

step "a viewer sees everything, and changes nothing"
kubectl -n ml wait --timeout 90s --for jsonpath='{.status.disruptionsAllowed}'=1 pdb/train >/dev/null
pod=$(dray --context viewer who $gpu -o json | jq -er '[.. | .pod? | strings][0]')
for command in get summary map dump doctor "why pod/$pod -n ml" "check -f $root/examples/resourceslicepatch.yaml" "upgrade status" "repair status" history; do
  # shellcheck disable=SC2086 # several words
  dray --context viewer $command >output 2>&1 || fail "dray $command: $(<output)"
  ! grep -iE 'forbidden|partial view' output || fail "dray $command sees only a part"
done
refused forbidden dray --context viewer cordon $gpu
refused forbidden dray --context viewer cordon node/n1

step "an operator drains a GPU with the .deb's program, and a node"
kubectl dray --context operator drain $gpu --reason "Xid 79" --timeout 90s >/dev/null
refused NotFound kubectl -n ml get pod "$pod"
equal "users of $gpu" "" "$(dray who $gpu -o name)"
dray --context operator drain node/n2 --timeout 90s >/dev/null

step "helm uninstall leaves nothing behind, even in the middle of an upgrade"
dray --context operator patch n1/gpu-3 example.com/tier=gold >/dev/null
kubectl -n ml set image daemonset/driver driver=example.com/driver:2 >/dev/null
dray --context operator upgrade start new --daemonset ml/driver >/dev/null
for trace in "paused-for-driver-upgrade" "Node/n2 cordoned" "Node/n3 cordoned" devicetaintrule. ResourceSlice/ nodeinventory. pluginreport. Lease/; do
  eventually says "$trace" traces
done
says "elected leader" cat controller.log
! grep -i forbidden controller.log || fail "the controller lacks a permission"
stop controller
"$root/scripts/helm" uninstall dray -n $ns --timeout 90s >uninstall.log 2>&1 &
uninstall=$!
eventually pod_of cleanup --field-selector status.phase=Running
read_args job/dray-cleanup
dray "${args[@]}" --context cleanup >/dev/null
kubectl -n $ns patch pod "$(pod_of cleanup)" --subresource status -p '{"status": {"phase": "Succeeded"}}' >/dev/null
wait $uninstall || fail "helm uninstall: $(<uninstall.log)"
has_no_traces
equal "the operand's label" true "$(kubectl get node n3 -o json | jq -r '.metadata.labels["nvidia.com/gpu.deploy.operand"]')"
equal "what is left of the chart" "" "$(kubectl get -A -l app.kubernetes.io/name=dray -o name \
  deployments,daemonsets,jobs,clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies)"
