# What makes the slim objects of objects.jq as large as those of a real cluster.
include "objects" {search: "./"};

def numbered($count; $prefix; value): [range($count) | {key: "\($prefix)\(.)", value: value}] | from_entries;
def long_ago: "2026-01-01T00:00:00Z";

# A node with 120 labels, most of them from feature discovery, and 40 images.
def full_node: node | as_registered
  | .metadata.labels += numbered(90; "feature.node.kubernetes.io/cpu-cpuid.FEATURE"; "true")
    + numbered(24; "nvidia.com/gpu.property-"; "value-\(.)") + {"nvidia.com/gpu.present": "true"}
  | .metadata.annotations["nfd.node.kubernetes.io/feature-labels"] = (.metadata.labels | keys | map(split("/")[1]) | join(","))
  | .status.capacity = .status.allocatable
  | .status.conditions = [("MemoryPressure", "DiskPressure", "PIDPressure", "Ready") | {
      type: ., status: (if . == "Ready" then "True" else "False" end), reason: "Kubelet\(.)", message: "kubelet is posting its status",
      lastHeartbeatTime: long_ago, lastTransitionTime: long_ago}]
  | .status.images = [range(40) | "registry.example.com/team/image-\(.)" | {names: ["\(.)@sha256:\("ab" * 32)", "\(.):v1.2.3"], sizeBytes: 123456789}];

# The pod at 10 KB of compact JSON, once it has its managedFields.
def as_full_pod: .metadata.annotations["checksum/config"] = "cd" * 32
  | .spec.containers[0] += {
      args: [range(10) | "--flag-\(.)=value"], env: [range(45) | {name: "SETTING_\(.)", value: "some-value-of-a-setting-\(.)"}],
      volumeMounts: [range(6) | {name: "volume-\(.)", mountPath: "/mnt/volume-\(.)"}]}
  | .spec.volumes = [range(6) | {name: "volume-\(.)", configMap: {name: "config-\(.)", defaultMode: 420}}]
  | .spec.tolerations = [("not-ready", "unreachable") | {key: "node.kubernetes.io/\(.)", operator: "Exists", effect: "NoExecute", tolerationSeconds: 300}]
  | .status.conditions = [("Initialized", "Ready", "ContainersReady", "PodScheduled") | {type: ., status: "True", lastTransitionTime: long_ago}]
  | .status.containerStatuses = [{name: "main", ready: true, restartCount: 0, image: "none", imageID: "none@sha256:\("ab" * 32)",
      containerID: "containerd://\("ef" * 32)", state: {running: {startedAt: long_ago}}}];

# The node with its GPUs behind NVIDIA's device plugin, and the pod asking that for one.
def with_plugin: .status[("capacity", "allocatable")]["nvidia.com/gpu"] = "8"
  | .metadata.labels |= del(.["nvidia.com/gpu.property-0", "nvidia.com/gpu.property-1"])
    + {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.count": "8"};
def asking_plugin($count): del(.spec.resourceClaims, .status.resourceClaimStatuses, .spec.containers[0].resources.claims)
  | .spec.containers[0].resources[("requests", "limits")]["nvidia.com/gpu"] = "\($count)";

# The 25 partitions that dynamic MIG offers on an A100: of its 7 compute slices and its 8 memory slices, from `start` on.
def mig_placements:
  {profile: ("1g.5gb", "1g.5gb+me"), compute: 1, memory: 1, start: range(7)},
  {profile: "1g.10gb", compute: 1, memory: 2, start: (0, 2, 4, 6)}, {profile: "2g.10gb", compute: 2, memory: 2, start: (0, 2, 4)},
  {profile: "3g.20gb", compute: 3, memory: 4, start: (0, 4)}, {profile: "4g.20gb", compute: 4, memory: 4, start: 0},
  {profile: "7g.40gb", compute: 7, memory: 8, start: 0};
def mig_capacity: {memory: {value: "\(.memory * 5)Gi"}, multiprocessors: {value: "\(.compute * 14)"}};
def mig_counters: mig_capacity + {"copy-engines": {value: "\(.compute)"}}
  + ([range(.start; .start + .memory) | {key: "memory-slice-\(.)", value: {value: "1"}}] | from_entries);

# A node's slices under dynamic MIG: one for each card, with the card and all its partitions. That makes 208 devices.
def mig_slices: slice | .spec.pool.resourceSliceCount = 8 | .spec.devices[] as $card
  | ({compute: 7, memory: 8, start: 0} | mig_counters) as $all
  | def consuming($counters): .consumesCounters = [{counterSet: $card.name, counters: $counters}];
  .metadata.name += "-\($card.name)" | .spec.sharedCounters = [{name: $card.name, counters: $all}]
  | .spec.devices = [($card | consuming($all)), (mig_placements as $place | $card
    | .name += "-mig-\($place.profile | gsub("[.+]"; ""))-\($place.start)" | .capacity = ($place | mig_capacity)
    | .attributes |= del(.uuid) + {type: {string: "mig"}, parentUUID: .uuid, profile: {string: $place.profile}}
    | consuming($place | mig_counters))];

# The claim, holding a partition of its card instead.
def on_partition: .spec.devices.requests[0].exactly.deviceClassName = "mig.nvidia.com"
  | .status.allocation.devices.results[0].device += "-mig-1g5gb-0";

def device_class($type): {
  apiVersion: "resource.k8s.io/v1", kind: "DeviceClass", metadata: {name: "\($type).nvidia.com"},
  spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == '\($type)'"}}]}
};

# A budget for the pods with this `app` label.
def budget($namespace; $app; $allowed): {
  apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: {name: $app, namespace: $namespace, generation: 1},
  spec: {maxUnavailable: $allowed, selector: {matchLabels: {app: $app}}},
  status: {observedGeneration: 1, disruptionsAllowed: $allowed, currentHealthy: 4, desiredHealthy: (4 - $allowed), expectedPods: 4}
};

# For a node: a taint on its first GPU, and a patch of its pool.
def device_taint($effect): {
  apiVersion: "dray.dev/v1alpha1", kind: "DeviceTaint", metadata: {name: node_name},
  spec: {selector: {ids: ["GPU-\(uid(. * 8))"]}, taint: {key: "example.com/bad", effect: $effect}}
};
def slice_patch: {
  apiVersion: "dray.dev/v1alpha1", kind: "ResourceSlicePatch", metadata: {name: node_name},
  spec: {devices: {filter: {pool: node_name}, attributes: {"example.com/tier": {string: "gold"}}}}
};
