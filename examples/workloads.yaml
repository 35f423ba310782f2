# Three Deployments for fleet.yaml. Through DRA, "train" has whole H100s under a disruption budget, and "serve" has MIG
# partitions. "embed" has two H100s from a device plugin.
apiVersion: v1
kind: Namespace
metadata: {name: ml}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: train, namespace: ml}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            selectors:
              - cel: {expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: train, namespace: ml}
spec:
  replicas: 2
  selector: {matchLabels: {app: train}}
  template:
    metadata: {labels: {app: train}}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: train}]
      containers: [{name: main, image: example.com/train, resources: {claims: [{name: gpu}]}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: serve, namespace: ml}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: mig.nvidia.com
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve, namespace: ml}
spec:
  replicas: 2
  selector: {matchLabels: {app: serve}}
  template:
    metadata: {labels: {app: serve}}
    spec:
      resourceClaims: [{name: gpu, resourceClaimTemplateName: serve}]
      containers: [{name: main, image: example.com/serve, resources: {claims: [{name: gpu}]}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed, namespace: ml}
spec:
  selector: {matchLabels: {app: embed}}
  template:
    metadata: {labels: {app: embed}}
    spec:
      nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      containers: [{name: main, image: example.com/embed, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: train, namespace: ml}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: train}}
