# Where the cluster runs: gpu-operator, gke, gke-autopilot, eks, aks, openshift or talos. It sets how the agent finds
# NVIDIA's library, and whatever else docs/install.md lists. Your own agent.nvml.driverRoot or runtimeClassName comes first.
platform: ""

image:
  # Where you have pushed the images dray and dray-agent, such as registry.example.com/gpu. None are published.
  registry: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

controller:
  replicas: 2
  # The share of the cards of one driver and model that taints, upgrades and repairs may take out of service.
  maxUnavailable: 25%
  # The drivers whose plugin pod is restarted when a node loses its ResourceSlices. For NVIDIA's:
  #   repairDrivers: [gpu.nvidia.com, compute-domain.nvidia.com]
  # Any other needs its plugin pods' labels too, as in gpu.example.com=app=plugin.
  repairDrivers: []
  # For those drivers, put back at once the slices that a starting kubelet deletes. Suggested.
  restoreSlices: false
  autoRepair:
    # How far to go for a card's fault without a person: none, reset or reboot. agent.repair must allow it too.
    action: none
    # How long such a repair lets jobs finish, such as 2h, and when it may work, such as "22:00-06:00 Europe/Berlin".
    waitForJobs: ""
    window: ""
  # Delete device pods that kubelet has rejected, where an owner replaces them.
  deleteRejectedPods: false
  # Commands look for the lease in kube-system. Anywhere else, each needs --leader-elect-namespace.
  leaseNamespace: kube-system
  # For metrics and probes.
  port: 8080
  extraArgs: []

  # The rest holds for the cleanup job too.
  # A whole reference, such as one by digest, in place of image.registry and image.tag.
  image: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  env: []
  hostNetwork: false
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

agent:
  enabled: true
  # For a bad GPU: cordon, drain or observe.
  healthAction: cordon
  # Withhold a cordoned GPU from kubelet, where a device plugin offers it. Otherwise only its node can be cordoned.
  pluginCordons: true
  # Stand in for device plugins while kubelet restarts.
  restartGuard: false
  # See docs/security.md for what these grant.
  repair:
    # Run nvidia-smi --gpu-reset on a card when a DeviceRepair asks for it.
    allowReset: false
    # Reboot the node when one asks for that: never, systemd (by a signal to it) or kured (by its sentinel file).
    reboot: never
    # The file on the node that kured looks for.
    rebootSentinel: /var/run/reboot-required
    # A further test that a card must pass after either, such as "nvidia-smi -q -i {uuid}". It is run without a shell,
    # in nvml.driverRoot if that is set.
    verifyCommand: ""
  nvml:
    # false on nodes with neither NVIDIA's GPUs nor AMD's.
    enabled: true
    # Empty: NVIDIA's container runtime brings the library. Name it in runtimeClassName unless it is the default one.
    # Otherwise the node's folder with the driver: /run/nvidia/driver under the GPU Operator, / for the host's own.
    driverRoot: ""
  runtimeClassName: ""
  # Without it the agent cannot read the kernel log, tell where MIG instances are placed, or use driverRoot.
  privileged: true
  # A counters CSV in dcgm-exporter's format, in place of the default set: --set-file agent.counters=FILE
  counters: ""
  # A Secret with the key web.yaml, for --web-config-file, and the certificates that it names: see docs/server.md.
  webConfigSecret: ""
  # On the node.
  kubeletDir: /var/lib/kubelet
  stateDir: /var/lib/dray
  # For metrics and probes.
  port: 9400
  extraArgs: []

  # A whole reference, such as one by digest, in place of image.registry and image.tag.
  image: ""
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  env: []
  hostNetwork: false
  # Add a label that only your GPU nodes have.
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  affinity: {}
  # Empty for a class of the chart's own, which keeps any workload from displacing the agent, and preempts none.
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}

cleanup:
  # On helm uninstall, remove every DeviceTaint, patch, upgrade and repair, and undo all that dray has changed.
  enabled: true

policies:
  # Confine each agent to its own node's taints and reports, within the safety limit. It needs Kubernetes 1.30.
  confineAgents: true
  # Refuse anyone's DeviceTaintRule whose selector is empty, and so selects every device.
  refuseEmptyRuleSelectors: false

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # Labels by which your Prometheus selects them.
  labels: {}
  interval: 30s
  # More fields for the agents' endpoint, such as the scheme, tlsConfig and basicAuth that agent.webConfigSecret calls for.
  agentEndpoint: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}
