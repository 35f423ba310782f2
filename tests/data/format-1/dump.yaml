apiVersion: v1
dray:
  format: 1
  taken: "2026-12-26T19:37:22Z"
  serverMinor: 34
  controllerLeads: true
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: n1
    uid: "58b728a7-28a0-4003-afe0-49af22f695ad"
    creationTimestamp: "2026-12-26T19:35:30Z"
    labels:
      kubernetes.io/hostname: n1
      kubernetes.io/os: linux
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    capacity:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    conditions:
    - type: Ready
      status: "True"
- apiVersion: v1
  kind: Node
  metadata:
    name: n2
    uid: "3a69661d-e7ff-428d-8d5a-c1678f9e6bcb"
    creationTimestamp: "2026-12-26T19:35:30Z"
    labels:
      kubernetes.io/hostname: n2
      kubernetes.io/os: linux
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    capacity:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    conditions:
    - type: Ready
      status: "True"
- apiVersion: v1
  kind: Node
  metadata:
    name: n3
    uid: "2d5dd962-a37c-4f3d-88c2-8d54ad81be7e"
    creationTimestamp: "2026-12-26T19:35:31Z"
    labels:
      kubernetes.io/hostname: n3
      nvidia.com/gpu.deploy.dcgm: paused-for-driver-upgrade
      nvidia.com/gpu.deploy.dra-driver: paused-for-driver-upgrade
      nvidia.com/gpu.deploy.driver: "true"
    annotations:
      dray.dev/cordoned-by: DriverUpgrade/r580
      dray.dev/upgrade: "{\"upgrade\":\"r580\",\"uid\":\"c59f69e8-68bb-4c1f-a972-7011c8563b33\",\"step\":\"ReplaceDriver\",\"cordonedAt\":\"2026-12-26T19:36:44Z\",\"since\":\"2026-12-26T19:36:49Z\",\"paused\":{\"nvidia.com/gpu.deploy.dcgm\":\"true\",\"nvidia.com/gpu.deploy.dra-driver\":\"true\"},\"operands\":[\"gpu-operator/exporter\",\"gpu-operator/plugin\"],\"devices\":{\"gpu.nvidia.com\":2}}"
  spec:
    unschedulable: true
  status:
    allocatable:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    capacity:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    conditions:
    - type: Ready
      status: "True"
- apiVersion: v1
  kind: Node
  metadata:
    name: n4
    uid: "0f19aa60-c073-433e-8ba1-0c6a8c7aef89"
    creationTimestamp: "2026-12-26T19:35:32Z"
    labels:
      kubernetes.io/hostname: n4
    annotations:
      dray.dev/cordoned-by: admin
      dray.dev/reason: new power supply
  spec:
    unschedulable: true
  status:
    allocatable:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    capacity:
      cpu: "64"
      memory: "512Gi"
      pods: "110"
    conditions:
    - type: Ready
      status: "True"
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    name: gpu.nvidia.com
    uid: "5efbe8ab-9a51-4ff8-9af3-75533984c976"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:30Z"
  spec:
    selectors:
    - cel:
        expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"
- apiVersion: resource.k8s.io/v1
  kind: DeviceClass
  metadata:
    name: mig.nvidia.com
    uid: ad096345-84fd-437d-b424-33b1af3d509c
    generation: 1
    creationTimestamp: "2026-12-26T19:35:30Z"
  spec:
    selectors:
    - cel:
        expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: dray-n1-d17b72a74ca6
    uid: c851c0e0-ddf7-4577-b615-5204bed00f47
    generation: 3
    creationTimestamp: "2026-12-26T19:35:37Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n1
      uid: "58b728a7-28a0-4003-afe0-49af22f695ad"
      controller: true
    annotations:
      dray.dev/device-taints: "cordon-gpu-20f3c1a8-875772b5bbae,cordon-gpu-f4c7290d-62c6ed573d91"
      dray.dev/overlay-of-node: n1
      dray.dev/slice-patches: gold-tier
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n1
      generation: 1099511627778
      resourceSliceCount: 1
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n1
    devices:
    - name: gpu-1
      attributes:
        example.com/tier:
          string: gold
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-6d94e07b-12c8-4f3a-8b50-c7e1a9f2d463
      capacity:
        memory:
          value: "70Gi"
    - name: gpu-2
      attributes:
        example.com/tier:
          string: gold
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-a81b5f2e-93d4-4c67-b0a2-5f6e8d1c7340
      capacity:
        memory:
          value: "70Gi"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: dray-n2-ec7b778e0a98
    uid: d561a924-f6ef-4c28-8382-fe2e2505babd
    generation: 2
    creationTimestamp: "2026-12-26T19:35:42Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n2
      uid: "3a69661d-e7ff-428d-8d5a-c1678f9e6bcb"
      controller: true
    annotations:
      dray.dev/device-taints: "cordon-gpu-3be8d6f1-aa24def06fde,cordon-mig-c96f413a-d2740b25d155"
      dray.dev/overlay-of-node: n2
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n2
      generation: 1099511627777
      resourceSliceCount: 1
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - n2
    devices:
    - name: gpu-1
      attributes:
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-8c02a74e-d5f6-41b8-ae37-69c5e0b3f1d8
      capacity:
        memory:
          value: "40Gi"
    - name: gpu-2-mig-2g10gb-14-0
      attributes:
        parentUUID:
          string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
        productName:
          string: NVIDIA A100-SXM4-40GB
        profile:
          string: "2g.10gb"
        type:
          string: mig
        uuid:
          string: MIG-1e5a9c30-4b8d-5f12-87e6-d20c3a7b94f5
      capacity:
        memory:
          value: "10Gi"
    - name: gpu-2-mig-2g10gb-14-2
      attributes:
        parentUUID:
          string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
        productName:
          string: NVIDIA A100-SXM4-40GB
        profile:
          string: "2g.10gb"
        type:
          string: mig
        uuid:
          string: MIG-57d0b8e4-a963-5c2f-b14a-08f7e6c5d239
      capacity:
        memory:
          value: "10Gi"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: n1-gpu.nvidia.com
    uid: "95ada16b-4611-4481-906c-ef3ee37a81e1"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:30Z"
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n1
      generation: 1
      resourceSliceCount: 1
    nodeName: n1
    devices:
    - name: gpu-0
      attributes:
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915
      capacity:
        memory:
          value: "80Gi"
    - name: gpu-1
      attributes:
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-6d94e07b-12c8-4f3a-8b50-c7e1a9f2d463
      capacity:
        memory:
          value: "80Gi"
    - name: gpu-2
      attributes:
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-a81b5f2e-93d4-4c67-b0a2-5f6e8d1c7340
      capacity:
        memory:
          value: "80Gi"
    - name: gpu-3
      attributes:
        productName:
          string: NVIDIA H100 80GB HBM3
        type:
          string: gpu
        uuid:
          string: GPU-f4c7290d-6ea1-48b3-a5d9-31b02c8e6f77
      capacity:
        memory:
          value: "80Gi"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: n2-gpu.nvidia.com
    uid: "7c186a52-e83c-4157-838a-0b702e2d4639"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:30Z"
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n2
      generation: 1
      resourceSliceCount: 1
    nodeName: n2
    devices:
    - name: gpu-0
      attributes:
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-3be8d6f1-07a9-4e54-92cb-8d4f1a6e05c2
      capacity:
        memory:
          value: "40Gi"
    - name: gpu-1
      attributes:
        productName:
          string: NVIDIA A100-SXM4-40GB
        type:
          string: gpu
        uuid:
          string: GPU-8c02a74e-d5f6-41b8-ae37-69c5e0b3f1d8
      capacity:
        memory:
          value: "40Gi"
    - name: gpu-2-mig-2g10gb-14-0
      attributes:
        parentUUID:
          string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
        productName:
          string: NVIDIA A100-SXM4-40GB
        profile:
          string: "2g.10gb"
        type:
          string: mig
        uuid:
          string: MIG-1e5a9c30-4b8d-5f12-87e6-d20c3a7b94f5
      capacity:
        memory:
          value: "10Gi"
    - name: gpu-2-mig-2g10gb-14-2
      attributes:
        parentUUID:
          string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
        productName:
          string: NVIDIA A100-SXM4-40GB
        profile:
          string: "2g.10gb"
        type:
          string: mig
        uuid:
          string: MIG-57d0b8e4-a963-5c2f-b14a-08f7e6c5d239
      capacity:
        memory:
          value: "10Gi"
    - name: gpu-2-mig-2g10gb-14-4
      attributes:
        parentUUID:
          string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
        productName:
          string: NVIDIA A100-SXM4-40GB
        profile:
          string: "2g.10gb"
        type:
          string: mig
        uuid:
          string: MIG-c96f413a-2e07-5d85-9a3c-b5e18d40f762
      capacity:
        memory:
          value: "10Gi"
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: n3-gpu.nvidia.com
    uid: f075cf29-0a48-4555-9d63-57fb1cc4b203
    generation: 1
    creationTimestamp: "2026-12-26T19:35:32Z"
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n3
      generation: 1
      resourceSliceCount: 1
    nodeName: n3
    devices:
    - name: gpu-0
      attributes:
        productName:
          string: NVIDIA L4
        type:
          string: gpu
        uuid:
          string: GPU-n3-0
    - name: gpu-1
      attributes:
        productName:
          string: NVIDIA L4
        type:
          string: gpu
        uuid:
          string: GPU-n3-1
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  metadata:
    name: n4-gpu.nvidia.com
    uid: "00a4ce96-2fb3-4527-a770-129e93eb5352"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:33Z"
  spec:
    driver: gpu.nvidia.com
    pool:
      name: n4
      generation: 1
      resourceSliceCount: 1
    nodeName: n4
    devices:
    - name: gpu-0
      attributes:
        productName:
          string: NVIDIA L4
        type:
          string: gpu
        uuid:
          string: GPU-n4-0
    - name: gpu-1
      attributes:
        productName:
          string: NVIDIA L4
        type:
          string: gpu
        uuid:
          string: GPU-n4-1
- apiVersion: dray.dev/v1alpha1
  kind: DeviceTaint
  metadata:
    name: cordon-gpu-20f3c1a8-875772b5bbae
    uid: "2bc5e351-ac2d-4d8e-aa14-a2587d780516"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:37Z"
    labels:
      app.kubernetes.io/managed-by: dray
    annotations:
      dray.dev/requested-at: "2026-12-26T19:35:37Z"
      dray.dev/requested-by: admin
  spec:
    eviction:
      ignoreBudgetsAfter: "24h"
    overrideLimit: true
    reason: INC-4412
    selector:
      ids:
      - GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915
    taint:
      effect: NoExecute
      key: dray.dev/cordoned
  status:
    admitted:
      nodes: 1
      selectorDigest: "937738c06f8e"
    conditions:
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: "in force on 1 device through an overlay that hides them, so tolerations have no effect on placement"
      observedGeneration: 1
      reason: Overlay
      status: "True"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: "1 pod left"
      observedGeneration: 1
      reason: PodsLeft
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: "cannot evict pod ml/train-8b867d567-f956h: PodDisruptionBudget ml/train allows 0 disruptions"
      observedGeneration: 1
      reason: DisruptionBudget
      status: "True"
      type: Blocked
    devices:
    - device: gpu-0
      driver: gpu.nvidia.com
      id: GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915
      node: n1
      pool: n1
    evictingSince: "2026-12-26T19:35:37Z"
    matchedDevices: 1
    observedGeneration: 1
    pods:
    - claim: train-8b867d567-f956h-gpu-trfb7
      device: gpu-0
      driver: gpu.nvidia.com
      hold: DisruptionBudget
      message: PodDisruptionBudget ml/train allows 0 disruptions
      name: train-8b867d567-f956h
      namespace: ml
      pool: n1
      uid: a22376d2-8468-466e-be17-f334e1afebd7
    podsLeft: 1
- apiVersion: dray.dev/v1alpha1
  kind: DeviceTaint
  metadata:
    name: cordon-gpu-3be8d6f1-aa24def06fde
    uid: "9ad447be-ef44-4e70-a0a9-a1ac5d73eb4d"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:42Z"
    labels:
      app.kubernetes.io/managed-by: dray
    annotations:
      dray.dev/requested-at: "2026-12-26T19:35:42Z"
      dray.dev/requested-by: admin
  spec:
    expiresAt: "2026-12-26T21:35:43Z"
    overrideLimit: true
    reason: burn-in
    selector:
      ids:
      - GPU-3be8d6f1-07a9-4e54-92cb-8d4f1a6e05c2
    taint:
      effect: NoSchedule
      key: dray.dev/cordoned
  status:
    admitted:
      nodes: 1
      selectorDigest: a89bc754470e
    conditions:
    - lastTransitionTime: "2026-12-26T19:35:42Z"
      message: "in force on 1 device through an overlay that hides them, so tolerations have no effect on placement"
      observedGeneration: 1
      reason: Overlay
      status: "True"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:35:42Z"
      message: only effect NoExecute evicts
      observedGeneration: 1
      reason: NotRequested
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-26T19:35:42Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    devices:
    - device: gpu-0
      driver: gpu.nvidia.com
      id: GPU-3be8d6f1-07a9-4e54-92cb-8d4f1a6e05c2
      node: n2
      pool: n2
    matchedDevices: 1
    observedGeneration: 1
    podsLeft: 0
- apiVersion: dray.dev/v1alpha1
  kind: DeviceTaint
  metadata:
    name: cordon-gpu-f4c7290d-62c6ed573d91
    uid: "911b5f39-1698-4f5d-bd19-a949c5604633"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:37Z"
    labels:
      app.kubernetes.io/managed-by: dray
    annotations:
      dray.dev/requested-at: "2026-12-26T19:35:37Z"
      dray.dev/requested-by: admin
  spec:
    overrideLimit: true
    reason: Xid 79
    selector:
      ids:
      - GPU-f4c7290d-6ea1-48b3-a5d9-31b02c8e6f77
    taint:
      effect: NoSchedule
      key: dray.dev/cordoned
  status:
    admitted:
      nodes: 1
      selectorDigest: "625efdff8502"
    conditions:
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: "in force on 1 device through an overlay that hides them, so tolerations have no effect on placement"
      observedGeneration: 1
      reason: Overlay
      status: "True"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: only effect NoExecute evicts
      observedGeneration: 1
      reason: NotRequested
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-26T19:35:37Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    devices:
    - device: gpu-3
      driver: gpu.nvidia.com
      id: GPU-f4c7290d-6ea1-48b3-a5d9-31b02c8e6f77
      node: n1
      pool: n1
    matchedDevices: 1
    observedGeneration: 1
    podsLeft: 0
- apiVersion: dray.dev/v1alpha1
  kind: DeviceTaint
  metadata:
    name: cordon-mig-c96f413a-d2740b25d155
    uid: d7eef797-2b91-4d66-84a3-6ad1cb71ae46
    generation: 1
    creationTimestamp: "2026-12-26T19:35:43Z"
    labels:
      app.kubernetes.io/managed-by: dray
    annotations:
      dray.dev/requested-at: "2026-12-26T19:35:43Z"
      dray.dev/requested-by: admin
  spec:
    overrideLimit: true
    reason: ECC errors
    selector:
      ids:
      - MIG-c96f413a-2e07-5d85-9a3c-b5e18d40f762
    taint:
      effect: NoSchedule
      key: dray.dev/cordoned
  status:
    admitted:
      nodes: 1
      selectorDigest: "85b854031f1c"
    conditions:
    - lastTransitionTime: "2026-12-26T19:35:43Z"
      message: "in force on 1 device through an overlay that hides them, so tolerations have no effect on placement"
      observedGeneration: 1
      reason: Overlay
      status: "True"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:35:43Z"
      message: only effect NoExecute evicts
      observedGeneration: 1
      reason: NotRequested
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-26T19:35:43Z"
      message: ""
      observedGeneration: 1
      reason: NotBlocked
      status: "False"
      type: Blocked
    devices:
    - device: gpu-2-mig-2g10gb-14-4
      driver: gpu.nvidia.com
      id: MIG-c96f413a-2e07-5d85-9a3c-b5e18d40f762
      node: n2
      parentID: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501
      pool: n2
    matchedDevices: 1
    observedGeneration: 1
    podsLeft: 0
- apiVersion: dray.dev/v1alpha1
  kind: DeviceTaint
  metadata:
    name: unhealthy-gpu-n4-0-65a9c6396c5c
    uid: "3dbeab92-da1c-4a28-8aef-02c355dc5c80"
    generation: 1
    creationTimestamp: "2026-12-26T19:36:40Z"
    labels:
      app.kubernetes.io/managed-by: dray
      dray.dev/agent-node: "8007b558d58c"
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n4
      uid: "0f19aa60-c073-433e-8ba1-0c6a8c7aef89"
    annotations:
      dray.dev/health: "{\"cards\":{\"GPU-n4-0\":{\"bootID\":\"boot-1\",\"ailment\":{\"cause\":\"xid\",\"xid\":79,\"since\":\"2026-12-26T19:36:40Z\",\"needsReset\":true,\"energy\":5000},\"strikes\":[\"2026-12-26T19:36:40Z\"]}}}"
      dray.dev/requested-by: dray-agent on n4
  spec:
    reason: "XID 79 (GPU fell off the bus) at 2026-12-26T19:36:40Z"
    selector:
      ids:
      - GPU-n4-0
      node: n4
    taint:
      effect: NoSchedule
      key: dray.dev/unhealthy
      value: xid-79
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T19:36:40Z"
      message: "5 of 13 devices, on 3 nodes, would be out of service, and the limit is 25%; to go ahead, set overrideLimit (--override-limit)"
      observedGeneration: 1
      reason: OverLimit
      status: "False"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:36:40Z"
      message: only effect NoExecute evicts
      observedGeneration: 1
      reason: NotRequested
      status: "False"
      type: Drained
    - lastTransitionTime: "2026-12-26T19:36:40Z"
      message: "5 of 13 devices, on 3 nodes, would be out of service, and the limit is 25%; to go ahead, set overrideLimit (--override-limit)"
      observedGeneration: 1
      reason: OverLimit
      status: "True"
      type: Blocked
    devices:
    - device: gpu-0
      driver: gpu.nvidia.com
      id: GPU-n4-0
      node: n4
      pool: n4
    matchedDevices: 1
    observedGeneration: 1
    podsLeft: 0
- apiVersion: dray.dev/v1alpha1
  kind: ResourceSlicePatch
  metadata:
    name: gold-tier
    uid: "795bc665-df9d-4e11-9b7e-2bd99741ec0f"
    generation: 1
    creationTimestamp: "2026-12-26T19:36:40Z"
  spec:
    devices:
      attributes:
        example.com/tier:
          string: gold
      capacity:
        gpu.nvidia.com/memory:
          value: "70Gi"
      filter:
        driver: gpu.nvidia.com
        selectors:
        - cel:
            expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"
      priority: 10
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T19:36:40Z"
      message: the scheduler sees it on 4 devices
      observedGeneration: 1
      reason: Overlay
      status: "True"
      type: Enforced
    - lastTransitionTime: "2026-12-26T19:36:40Z"
      message: ""
      observedGeneration: 1
      reason: NoErrors
      status: "False"
      type: SelectorError
    matchedDevices: 4
    observedGeneration: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: serve-bf6c4b6cb-m4k5t-gpu-v7zt2
    namespace: ml
    uid: "6aadad9d-5eeb-439d-830b-a06b710ce0d2"
    creationTimestamp: "2026-12-26T19:35:31Z"
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: serve-bf6c4b6cb-m4k5t
      uid: "2ea0fee9-0076-4a45-9a26-ed996b43edbf"
      controller: true
      blockOwnerDeletion: true
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: mig.nvidia.com
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: gpu
          driver: gpu.nvidia.com
          pool: n2
          device: gpu-2-mig-2g10gb-14-0
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - n2
    reservedFor:
    - resource: pods
      name: serve-bf6c4b6cb-m4k5t
      uid: "2ea0fee9-0076-4a45-9a26-ed996b43edbf"
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: serve-bf6c4b6cb-wd7wh-gpu-k55sd
    namespace: ml
    uid: "51451be9-4e9f-455f-b3a7-67c1921b3eb7"
    creationTimestamp: "2026-12-26T19:35:31Z"
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: serve-bf6c4b6cb-wd7wh
      uid: "4c26b89c-b339-44b6-ae45-0f90ee6b47f4"
      controller: true
      blockOwnerDeletion: true
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: mig.nvidia.com
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: gpu
          driver: gpu.nvidia.com
          pool: n2
          device: gpu-2-mig-2g10gb-14-2
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - n2
    reservedFor:
    - resource: pods
      name: serve-bf6c4b6cb-wd7wh
      uid: "4c26b89c-b339-44b6-ae45-0f90ee6b47f4"
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: train-8b867d567-72hld-gpu-m84ml
    namespace: ml
    uid: "966d75c2-c182-4908-8e14-ff3f3a00c817"
    creationTimestamp: "2026-12-26T19:35:31Z"
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: train-8b867d567-72hld
      uid: "750ad470-8051-48d9-9023-7883bfe028e6"
      controller: true
      blockOwnerDeletion: true
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: gpu
          driver: gpu.nvidia.com
          pool: n1
          device: gpu-1
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - n1
    reservedFor:
    - resource: pods
      name: train-8b867d567-72hld
      uid: "750ad470-8051-48d9-9023-7883bfe028e6"
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  metadata:
    name: train-8b867d567-f956h-gpu-trfb7
    namespace: ml
    uid: "13abb6fa-8aac-42db-8c6a-9ce4fb3c25e3"
    creationTimestamp: "2026-12-26T19:35:31Z"
    ownerReferences:
    - apiVersion: v1
      kind: Pod
      name: train-8b867d567-f956h
      uid: a22376d2-8468-466e-be17-f334e1afebd7
      controller: true
      blockOwnerDeletion: true
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"
          allocationMode: ExactCount
          count: 1
  status:
    allocation:
      devices:
        results:
        - request: gpu
          driver: gpu.nvidia.com
          pool: n1
          device: gpu-0
      nodeSelector:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - n1
    reservedFor:
    - resource: pods
      name: train-8b867d567-f956h
      uid: a22376d2-8468-466e-be17-f334e1afebd7
- apiVersion: v1
  kind: Pod
  metadata:
    name: serve-bf6c4b6cb-m4k5t
    namespace: ml
    uid: "2ea0fee9-0076-4a45-9a26-ed996b43edbf"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:31Z"
    labels:
      app: serve
      pod-template-hash: bf6c4b6cb
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: serve-bf6c4b6cb
      uid: f2ed5cb8-4a41-4651-b698-e377ce644e78
      controller: true
      blockOwnerDeletion: true
  spec:
    nodeName: n2
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: serve
    containers:
    - name: main
      resources:
        claims:
        - name: gpu
  status:
    phase: Running
    conditions:
    - type: Ready
      status: "True"
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: serve-bf6c4b6cb-m4k5t-gpu-v7zt2
- apiVersion: v1
  kind: Pod
  metadata:
    name: serve-bf6c4b6cb-wd7wh
    namespace: ml
    uid: "4c26b89c-b339-44b6-ae45-0f90ee6b47f4"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:31Z"
    labels:
      app: serve
      pod-template-hash: bf6c4b6cb
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: serve-bf6c4b6cb
      uid: f2ed5cb8-4a41-4651-b698-e377ce644e78
      controller: true
      blockOwnerDeletion: true
  spec:
    nodeName: n2
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: serve
    containers:
    - name: main
      resources:
        claims:
        - name: gpu
  status:
    phase: Running
    conditions:
    - type: Ready
      status: "True"
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: serve-bf6c4b6cb-wd7wh-gpu-k55sd
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-8b867d567-72hld
    namespace: ml
    uid: "750ad470-8051-48d9-9023-7883bfe028e6"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:31Z"
    labels:
      app: train
      pod-template-hash: "8b867d567"
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: train-8b867d567
      uid: a3cf78b3-a520-4bd0-b03e-c6502c40e46a
      controller: true
      blockOwnerDeletion: true
  spec:
    nodeName: n1
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: train
    containers:
    - name: main
      resources:
        claims:
        - name: gpu
  status:
    phase: Running
    conditions:
    - type: Ready
      status: "True"
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: train-8b867d567-72hld-gpu-m84ml
- apiVersion: v1
  kind: Pod
  metadata:
    name: train-8b867d567-f956h
    namespace: ml
    uid: a22376d2-8468-466e-be17-f334e1afebd7
    generation: 1
    creationTimestamp: "2026-12-26T19:35:31Z"
    labels:
      app: train
      pod-template-hash: "8b867d567"
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: train-8b867d567
      uid: a3cf78b3-a520-4bd0-b03e-c6502c40e46a
      controller: true
      blockOwnerDeletion: true
  spec:
    nodeName: n1
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    - key: node.kubernetes.io/unreachable
      operator: Exists
      effect: NoExecute
      tolerationSeconds: 300
    resourceClaims:
    - name: gpu
      resourceClaimTemplateName: train
    containers:
    - name: main
      resources:
        claims:
        - name: gpu
  status:
    phase: Running
    conditions:
    - type: Ready
      status: "True"
    resourceClaimStatuses:
    - name: gpu
      resourceClaimName: train-8b867d567-f956h-gpu-trfb7
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: train
    namespace: ml
    uid: a9c2dfdf-9956-46d8-99c1-e69c0626e6a5
    generation: 2
    creationTimestamp: "2026-12-26T19:35:31Z"
  spec:
    selector:
      matchLabels:
        app: train
    maxUnavailable: 0
  status:
    observedGeneration: 2
    disruptionsAllowed: 0
    currentHealthy: 2
    desiredHealthy: 2
    expectedPods: 2
    conditions:
    - type: DisruptionAllowed
      status: "False"
      observedGeneration: 2
      lastTransitionTime: "2026-12-26T19:35:34Z"
      reason: InsufficientPods
      message: ""
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata:
    name: serve
    namespace: ml
    uid: "80e9e922-8375-4786-a119-b42fe7dc2fe7"
    creationTimestamp: "2026-12-26T19:35:31Z"
  spec:
    spec:
      devices:
        requests:
        - name: gpu
          exactly:
            deviceClassName: mig.nvidia.com
            allocationMode: ExactCount
            count: 1
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaimTemplate
  metadata:
    name: train
    namespace: ml
    uid: "12f4be80-5713-43bc-af29-8bd0b49e1fe8"
    creationTimestamp: "2026-12-26T19:35:31Z"
  spec:
    spec:
      devices:
        requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            selectors:
            - cel:
                expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"
            allocationMode: ExactCount
            count: 1
- apiVersion: dray.dev/v1alpha1
  kind: NodeInventory
  metadata:
    name: n1
    uid: "84db3335-d935-48f8-8881-236f03dfe26e"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:34Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n1
      uid: "58b728a7-28a0-4003-afe0-49af22f695ad"
  status:
    pools:
    - deviceClass: gpu.nvidia.com
      devices: 4
      driver: gpu.nvidia.com
      pool: n1
      state: Present
- apiVersion: dray.dev/v1alpha1
  kind: NodeInventory
  metadata:
    name: n2
    uid: "3dd12c55-d445-4c7f-a27a-457de6dee091"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:34Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n2
      uid: "3a69661d-e7ff-428d-8d5a-c1678f9e6bcb"
  status:
    pools:
    - deviceClass: gpu.nvidia.com
      devices: 5
      driver: gpu.nvidia.com
      pool: n2
      state: Present
- apiVersion: dray.dev/v1alpha1
  kind: NodeInventory
  metadata:
    name: n3
    uid: "729257e6-d0f1-4033-bcb5-0e3bc9910ab5"
    generation: 1
    creationTimestamp: "2026-12-26T19:35:34Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n3
      uid: "2d5dd962-a37c-4f3d-88c2-8d54ad81be7e"
  status:
    pools:
    - deviceClass: gpu.nvidia.com
      devices: 2
      driver: gpu.nvidia.com
      pool: n3
      state: Present
- apiVersion: dray.dev/v1alpha1
  kind: NodeInventory
  metadata:
    name: n4
    uid: d4b0bb0a-d460-4867-b5b1-f687a3db599f
    generation: 1
    creationTimestamp: "2026-12-26T19:35:34Z"
    labels:
      app.kubernetes.io/managed-by: dray
    ownerReferences:
    - apiVersion: v1
      kind: Node
      name: n4
      uid: "0f19aa60-c073-433e-8ba1-0c6a8c7aef89"
  status:
    pools:
    - deviceClass: gpu.nvidia.com
      devices: 2
      driver: gpu.nvidia.com
      pool: n4
      state: Present
kind: List
