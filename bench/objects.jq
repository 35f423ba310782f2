# Nodes of eight GPUs, and what uses them. One node in 100 is cordoned, and one GPU in 97 has a taint from its driver.

def uid($n): "\(10000000 + $n)-5e1f-4c3a-9d27-\(100000000000 + $n)";
def node_name: "gpu-node-\(.)";
def metadata($name; $n): {creationTimestamp: "2026-01-01T00:00:00Z", name: $name, resourceVersion: "\($n)", uid: uid($n)};

def node: {
  apiVersion: "v1", kind: "Node", metadata: metadata(node_name; .),
  spec: (if . % 100 == 99 then {unschedulable: true} else {} end)
};

def gpu($node): ($node * 8 + .) as $n | {
  attributes: {
    architecture: {string: (["Hopper", "Ampere"][$node % 2])},
    driverVersion: {version: "580.95.5"},
    productName: {string: (["NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-40GB"][$node % 2])},
    type: {string: "gpu"},
    uuid: {string: "GPU-\(uid($n))"}
  },
  capacity: {memory: {value: (["80Gi", "40Gi"][$node % 2])}},
  name: "gpu-\(.)"
} + if $n % 97 == 0 then {taints: [{effect: "NoSchedule", key: "gpu.nvidia.com/xid", value: "79"}]} else {} end;

def slice: . as $node | {
  apiVersion: "resource.k8s.io/v1", kind: "ResourceSlice", metadata: metadata("\(node_name)-gpu.nvidia.com"; .),
  spec: {
    devices: [range(8) | gpu($node)], driver: "gpu.nvidia.com", nodeName: node_name,
    pool: {generation: 1, name: node_name, resourceSliceCount: 1}
  }
};

def claim($node): ($node * 8 + .) as $n | {
  apiVersion: "resource.k8s.io/v1", kind: "ResourceClaim",
  metadata: (metadata("train-\($n)-gpu"; $n) + {namespace: "team-\($n % 40)"}),
  spec: {devices: {requests: [{exactly: {allocationMode: "ExactCount", count: 1, deviceClassName: "gpu.nvidia.com"}, name: "gpu"}]}},
  status: {
    allocation: {devices: {results: [{device: "gpu-\(($n + $node) % 8)", driver: "gpu.nvidia.com", pool: ($node | node_name), request: "gpu"}]}},
    reservedFor: [{name: "train-\($n)", resource: "pods", uid: uid($n)}]
  }
};

def pod($node): ($node * 8 + .) as $n | {
  apiVersion: "v1", kind: "Pod",
  metadata: {
    name: "train-\($n)", namespace: "team-\($n % 40)", labels: {app: "train", "pod-template-hash": "5d9c7b8f64", team: "\($n % 40)"},
    ownerReferences: [{apiVersion: "apps/v1", kind: "ReplicaSet", name: "train-5d9c7b8f64", uid: uid($n % 40), controller: true}]
  },
  spec: {
    nodeName: ($node | node_name), resourceClaims: [{name: "gpu", resourceClaimTemplateName: "gpu"}],
    containers: [{name: "main", image: "none", resources: {requests: {cpu: "4", memory: "16Gi"}, claims: [{name: "gpu"}]}}]
  },
  status: {
    phase: "Running", conditions: [{type: "Ready", status: "True"}],
    resourceClaimStatuses: [{name: "gpu", resourceClaimName: "train-\($n)-gpu"}]
  }
};

# The node, with what a kubelet in a cloud gives it.
def as_registered: .status = {allocatable: {cpu: "96", memory: "1Ti", pods: "110"}} | .metadata.labels = {
  "kubernetes.io/arch": "amd64", "kubernetes.io/hostname": .metadata.name, "kubernetes.io/os": "linux",
  "node.kubernetes.io/instance-type": "gpu-8", "topology.kubernetes.io/zone": "a"
};

# The pod, naming its claim instead of a template.
def naming_its_claim: .spec.resourceClaims = .status.resourceClaimStatuses | del(.status.resourceClaimStatuses);

# The claim, reserved for the pod and, if made from a template, owned by it.
def held_by($pod; $uid): .status.reservedFor[0].uid = $uid | if $pod.spec.resourceClaims[0].resourceClaimTemplateName then
  .metadata.ownerReferences = [{apiVersion: "v1", kind: "Pod", name: $pod.metadata.name, uid: $uid, controller: true}] else . end;

# The requests that `send` in common.sh takes.
def collection:
  (if .apiVersion == "v1" then "/api/v1" else "/apis/\(.apiVersion)" end)
  + (.metadata.namespace | if . then "/namespaces/\(.)" else "" end) + "/" + (.kind | ascii_downcase + if endswith("s") or endswith("ch") then "es" else "s" end);
def create: {method: "POST", path: collection, body: del(.metadata | .creationTimestamp, .resourceVersion, .uid)};
def patch($part; $change): {method: "PATCH", path: "\(collection)/\(.metadata.name)\($part)", body: $change};
def set_status: patch("/status"; {status});
