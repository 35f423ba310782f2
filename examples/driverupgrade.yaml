# Rolls the driver two nodes at a time, once its DaemonSet has the new template. See docs/upgrades.md.
apiVersion: dray.dev/v1alpha1
kind: DriverUpgrade
metadata: {name: r580}
spec:
  daemonSet: {namespace: gpu-operator, name: driver}
  maxParallel: 2
  waitForPods: example.com/do-not-interrupt
  expect: >-
    device.driver != "gpu.nvidia.com" ||
    device.attributes["gpu.nvidia.com"].driverVersion == semver("580.95.5")
