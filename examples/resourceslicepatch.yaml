# Marks the H100s in fleet.yaml as the gold tier, and holds back some of their memory.
apiVersion: dray.dev/v1alpha1
kind: ResourceSlicePatch
metadata: {name: gold-tier}
spec:
  devices:
    filter:
      driver: gpu.nvidia.com
      selectors:
        - cel: {expression: "device.attributes['gpu.nvidia.com'].productName.contains('H100')"}
    priority: 10
    attributes:
      example.com/tier: {string: gold}
    capacity:
      gpu.nvidia.com/memory: {value: 70Gi}
