# A node with a driver, and an operand that never ends, so that an upgrade stays in its step PauseOperands.
apiVersion: v1
kind: Node
metadata: {name: n3, labels: {example.com/driver: "true", nvidia.com/gpu.deploy.operand: "true"}}
status:
  allocatable: {cpu: "8", memory: 8Gi, pods: "110"}
  capacity: {cpu: "8", memory: 8Gi, pods: "110"}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: driver, namespace: ml}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: driver}}
  template:
    metadata: {labels: {app: driver}}
    spec:
      nodeSelector: {example.com/driver: "true"}
      containers: [{name: driver, image: "example.com/driver:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: operand, namespace: ml}
spec:
  selector: {matchLabels: {app: operand}}
  template:
    metadata: {labels: {app: operand, test.dray.dev/stuck: "true"}}
    spec:
      nodeSelector: {nvidia.com/gpu.deploy.operand: "true"}
      containers: [{name: operand, image: example.com/operand}]
