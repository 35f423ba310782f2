{{- $it := list $ "controller" }}
{{- with .Values.controller }}
{{- /* An upgrade with --reuse-values from a release that lacked the value has none. */}}
{{- $autoRepair := and .autoRepair (ne .autoRepair.action "none") .autoRepair }}
{{- if and .restoreSlices (not .repairDrivers) }}
{{- fail "controller.restoreSlices needs controller.repairDrivers" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "dray.namespacedMetadata" $it | nindent 2 }}
spec:
  replicas: {{ .replicas }}
  {{- if .hostNetwork }}
  # A second pod would find the port taken.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels:
      {{- include "dray.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "dray.selector" $it | fromYaml) (default dict .podLabels) | toJson }}
      annotations: {{ toJson .podAnnotations }}
    spec:
      {{- include "dray.pod" $it | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "dray.selector" $it | nindent 14 }}
      containers:
        - {{- include "dray.container" $it | nindent 10 }}
          args:
            - controller
            - --metrics-address=:{{ .port }}
            - --max-unavailable={{ .maxUnavailable }}
            - --leader-elect-namespace={{ include "dray.leaseNamespace" $ }}
            {{- range .repairDrivers }}
            - {{ print "--repair-driver=" . | quote }}
            {{- end }}
            {{- if .restoreSlices }}
            - --restore-slices
            {{- end }}
            {{- with $autoRepair }}
            - --auto-repair={{ .action }}
            {{- with .waitForJobs }}
            - {{ print "--auto-repair-wait-for-jobs=" . | quote }}
            {{- end }}
            {{- with .window }}
            - {{ print "--auto-repair-window=" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .deleteRejectedPods }}
            - --delete-rejected-pods
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: metrics, containerPort: {{ .port }}}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
{{- if gt (int .replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "dray.namespacedMetadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "dray.selector" $it | nindent 6 }}
{{- end }}
---
{{ include "dray.service" $it }}
---
{{ include "dray.account" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "dray.metadata" $it | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  # To set the condition DisruptionTarget on a pod before deleting it, and to tell a job its deadline.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  # To tell which pods wait for a volume, and what an eviction costs a Job.
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events, pods/eviction], verbs: [create]}
  - {apiGroups: [apps], resources: [controllerrevisions, daemonsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [devicetaintrules, resourceslices]
    verbs: [list, watch, create, update, delete]
  - {apiGroups: [dray.dev], resources: [devicetaints, driverupgrades, resourceslicepatches], verbs: [list, watch]}
  # To close a card for its repair, and to keep a driver's own taints when its plugin is restarted.
  - {apiGroups: [dray.dev], resources: [devicetaints], verbs: [create, patch, delete]}
  - {apiGroups: [dray.dev], resources: [devicerepairs, healthreports], verbs: [list, watch]}
  {{- if $autoRepair }}
  - {apiGroups: [dray.dev], resources: [devicerepairs], verbs: [create, delete]}
  {{- end }}
  - {apiGroups: [dray.dev], resources: [cardhistories], verbs: [list, watch, create, update, delete]}
  # To set a node's condition GPUUnhealthy.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - apiGroups: [dray.dev]
    resources: [devicerepairs/status, devicetaints/status, driverupgrades/status, resourceslicepatches/status]
    verbs: [update]
  - {apiGroups: [dray.dev], resources: [nodeinventories], verbs: [list, watch, create, update, delete]}
  # To tell an agent which cards to withhold from a device plugin.
  - {apiGroups: [dray.dev], resources: [pluginreports], verbs: [get, list, watch, patch]}
---
{{ include "dray.role" (list $ "controller" "controller-lease" (include "dray.leaseNamespace" $)
  "{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}"
  "{apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [dray-controller], verbs: [get, update]}") }}
{{- if .restoreSlices }}
---
# To learn that a kubelet has started. Events about nodes are in this namespace.
{{ include "dray.role" (list $ "controller" "controller-kubelet-starts" "default"
  "{apiGroups: [''], resources: [events], verbs: [list, watch]}") }}
{{- end }}
{{- end }}
