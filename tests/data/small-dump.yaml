# A small made-up dump, for the tests of the commands. For one that a release wrote, see format-1/.
apiVersion: v1
kind: List
dray: {format: 1, taken: "2026-01-31T15:10:00Z", serverMinor: 34}
items:
  - {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {zone: a}}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: n1-gpu}
    spec:
      driver: gpu.nvidia.com
      nodeName: n1
      pool: {name: n1, generation: 1, resourceSliceCount: 1}
      devices:
        - {name: gpu-0, attributes: {uuid: {string: GPU-20f3}}, capacity: {memory: {value: 80Gi}}}
        - {name: gpu-10, attributes: {uuid: {string: GPU-6e00}}}
        - {name: gpu-2, attributes: {uuid: {string: GPU-6d94}}}
  - apiVersion: dray.dev/v1alpha1
    kind: DeviceTaint
    metadata:
      name: inc-4412
      generation: 1
      annotations: {dray.dev/requested-by: admin, dray.dev/requested-at: "2026-01-31T15:00:00Z"}
    spec:
      selector: {ids: [GPU-20f3]}
      taint: {key: dray.dev/cordoned, effect: NoExecute}
      reason: "Xid 79 \e[2J"
    status:
      observedGeneration: 1
      conditions: [{type: Enforced, status: "True", reason: Rule, message: in force}]
      devices: [{driver: gpu.nvidia.com, pool: n1, device: gpu-0, node: n1, id: GPU-20f3}]
  - apiVersion: resource.k8s.io/v1alpha3
    kind: DeviceTaintRule
    metadata:
      name: dray-inc-4412
      labels: {app.kubernetes.io/managed-by: dray}
      annotations: {dray.dev/device-taints: inc-4412}
    spec:
      deviceSelector: {driver: gpu.nvidia.com, pool: n1, device: gpu-0}
      taint: {key: dray.dev/cordoned, effect: NoSchedule}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: train-0-gpu, namespace: ml}
    status:
      allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: n1, device: gpu-0}]}}
      reservedFor: [{resource: pods, name: train-0, uid: u1}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: idle, namespace: ml}
    status:
      allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: n1, device: gpu-10}]}}
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: monitor, namespace: ops}
    status:
      allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: n1, device: gpu-2, adminAccess: true}]}}
      reservedFor: [{resource: pods, name: monitor, uid: u2}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: train-0
      namespace: ml
      uid: u1
      labels: {app: train}
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: train, uid: u3, controller: true}]
    spec:
      nodeName: n1
      resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
      initContainers: [{name: warm-up, resources: {claims: [{name: gpu}]}}]
      containers: [{name: main, resources: {claims: [{name: gpu}]}}, {name: logs}]
    status: {phase: Running, resourceClaimStatuses: [{name: gpu, resourceClaimName: train-0-gpu}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: train, namespace: ml}
    spec: {selector: {matchLabels: {app: train}}}
    status: {disruptionsAllowed: 0}
