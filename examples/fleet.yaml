# A small simulated fleet: the nodes are API objects with no machine behind them, and no driver is running.
# Through DRA, n1 offers four H100s, and n2 two whole A100s and one that is split into three MIG partitions.
# Through a device plugin, p1 offers four more H100s, and p2 two L4s as eight time-sliced shares.
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  capacity: {cpu: "64", memory: 512Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata: {name: n2, labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}}
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110"}
  capacity: {cpu: "64", memory: 512Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: p1
  labels:
    kubernetes.io/hostname: p1
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
    nvidia.com/gpu.count: "4"
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "4"}
  capacity: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "4"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: v1
kind: Node
metadata:
  name: p2
  labels:
    kubernetes.io/hostname: p2
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-L4-SHARED
    nvidia.com/gpu.count: "2"
    nvidia.com/gpu.replicas: "4"
status:
  allocatable: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
  capacity: {cpu: "64", memory: 512Gi, pods: "110", nvidia.com/gpu: "8"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n1-gpu.nvidia.com}
spec:
  driver: gpu.nvidia.com
  nodeName: n1
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915}
        resource.kubernetes.io/pciBusID: {string: "0000:18:00.0"}
        productName: {string: NVIDIA H100 80GB HBM3}
      capacity: {memory: {value: 80Gi}}
    - name: gpu-1
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-6d94e07b-12c8-4f3a-8b50-c7e1a9f2d463}
        resource.kubernetes.io/pciBusID: {string: "0000:2a:00.0"}
        productName: {string: NVIDIA H100 80GB HBM3}
      capacity: {memory: {value: 80Gi}}
    - name: gpu-2
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-a81b5f2e-93d4-4c67-b0a2-5f6e8d1c7340}
        resource.kubernetes.io/pciBusID: {string: "0000:3a:00.0"}
        productName: {string: NVIDIA H100 80GB HBM3}
      capacity: {memory: {value: 80Gi}}
    - name: gpu-3
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-f4c7290d-6ea1-48b3-a5d9-31b02c8e6f77}
        resource.kubernetes.io/pciBusID: {string: "0000:5d:00.0"}
        productName: {string: NVIDIA H100 80GB HBM3}
      capacity: {memory: {value: 80Gi}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: n2-gpu.nvidia.com}
spec:
  driver: gpu.nvidia.com
  nodeName: n2
  pool: {name: n2, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-3be8d6f1-07a9-4e54-92cb-8d4f1a6e05c2}
        resource.kubernetes.io/pciBusID: {string: "0000:07:00.0"}
        productName: {string: NVIDIA A100-SXM4-40GB}
      capacity: {memory: {value: 40Gi}}
    - name: gpu-1
      attributes:
        type: {string: gpu}
        uuid: {string: GPU-8c02a74e-d5f6-41b8-ae37-69c5e0b3f1d8}
        resource.kubernetes.io/pciBusID: {string: "0000:0f:00.0"}
        productName: {string: NVIDIA A100-SXM4-40GB}
      capacity: {memory: {value: 40Gi}}
    - name: gpu-2-mig-2g10gb-14-0
      attributes:
        type: {string: mig}
        uuid: {string: MIG-1e5a9c30-4b8d-5f12-87e6-d20c3a7b94f5}
        resource.kubernetes.io/pciBusID: {string: "0000:47:00.0"}
        parentUUID: {string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501}
        profile: {string: 2g.10gb}
        productName: {string: NVIDIA A100-SXM4-40GB}
      capacity: {memory: {value: 10Gi}}
    - name: gpu-2-mig-2g10gb-14-2
      attributes:
        type: {string: mig}
        uuid: {string: MIG-57d0b8e4-a963-5c2f-b14a-08f7e6c5d239}
        resource.kubernetes.io/pciBusID: {string: "0000:47:00.0"}
        parentUUID: {string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501}
        profile: {string: 2g.10gb}
        productName: {string: NVIDIA A100-SXM4-40GB}
      capacity: {memory: {value: 10Gi}}
    - name: gpu-2-mig-2g10gb-14-4
      attributes:
        type: {string: mig}
        uuid: {string: MIG-c96f413a-2e07-5d85-9a3c-b5e18d40f762}
        resource.kubernetes.io/pciBusID: {string: "0000:47:00.0"}
        parentUUID: {string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501}
        profile: {string: 2g.10gb}
        productName: {string: NVIDIA A100-SXM4-40GB}
      capacity: {memory: {value: 10Gi}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  selectors:
    - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: mig.nvidia.com}
spec:
  selectors:
    - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'"}
