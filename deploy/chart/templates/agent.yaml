{{- $it := list $ "agent" }}
{{- if .Values.agent.enabled }}
{{- with .Values.agent }}
{{- $driverRoot := include "dray.driverRoot" $ }}
{{- if eq (toString $.Values.platform) "gke-autopilot" }}
{{- fail "GKE Autopilot allows no pod the access to its node that the agent needs; set agent.enabled=false" }}
{{- end }}
{{- $readsKernelLog := .privileged }}
{{- if and $driverRoot (not .privileged) }}
{{- fail "agent.nvml.driverRoot, which a platform may set, needs agent.privileged, since no runtime then gives the agent the GPUs' device files" }}
{{- end }}
{{- /* An upgrade with --reuse-values from a release that lacked the value has none. */}}
{{- $withholds := ne (toString .pluginCordons) "false" }}
{{- $repair := default dict .repair }}
{{- $reboot := default "never" $repair.reboot }}
{{- $sentinel := default "/var/run/reboot-required" $repair.rebootSentinel }}
{{- $repairs := or $repair.allowReset (ne $reboot "never") }}
{{- if and $repairs (not $readsKernelLog) }}
{{- fail "agent.repair needs agent.privileged" }}
{{- end }}
{{- if and $repair.allowReset (has $driverRoot (list "/home/kubernetes/bin/nvidia" "/usr/local/glibc")) }}
{{- fail "agent.repair.allowReset cannot work on this platform, where nvidia-smi does not run in the driver's folder" }}
{{- end }}
{{- $labels := merge (include "dray.selector" $it | fromYaml) (dict "dray.dev/agent" "true") }}
{{- if .restartGuard }}
{{- $_ := set $labels "dray.dev/restart-guard" "true" }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "dray.namespacedMetadata" $it | nindent 2 }}
spec:
  # No surge: two agents on a node would share their files.
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  selector:
    matchLabels:
      {{- include "dray.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{ merge $labels (default dict .podLabels) | toJson }}
      annotations: {{ merge (dict "checksum/counters" (default "" .counters | sha256sum)) (default dict .podAnnotations) | toJson }}
    spec:
      {{- if .nvml.enabled }}
      # NVML names processes by the node's IDs.
      hostPID: true
      {{- end }}
      {{- include "dray.pod" $it | nindent 6 }}
        - {name: state, hostPath: {path: {{ quote .stateDir }}, type: DirectoryOrCreate}}
        # The folder, since kubelet makes a new socket whenever it starts.
        - {name: pod-resources, hostPath: {path: "{{ clean .kubeletDir }}/pod-resources", type: Directory}}
        # Kubelet keeps this one here, whatever its root folder.
        - {name: device-plugins, hostPath: {path: /var/lib/kubelet/device-plugins, type: Directory}}
        {{- if $readsKernelLog }}
        - {name: kernel-log, hostPath: {path: /dev/kmsg}}
        {{- end }}
        {{- if $driverRoot }}
        # Its parent, since a driver's container mounts itself there anew with each upgrade.
        - {name: driver, hostPath: {path: {{ clean $driverRoot | dir | quote }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if eq $reboot "kured" }}
        - {name: reboot-sentinel, hostPath: {path: {{ dir $sentinel | quote }}, type: Directory}}
        {{- end }}
        {{- if .counters }}
        - {name: counters, configMap: {name: {{ include "dray.name" $it }}}}
        {{- end }}
        {{- with .webConfigSecret }}
        - {name: web-config, secret: {secretName: {{ quote . }}}}
        {{- end }}
      containers:
        - {{- include "dray.container" $it | nindent 10 }}
            - {name: state, mountPath: /var/lib/dray}
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins, readOnly: {{ not (or $withholds .restartGuard) }}}
            {{- if $readsKernelLog }}
            - {name: kernel-log, mountPath: /dev/kmsg, readOnly: true}
            {{- end }}
            {{- if $driverRoot }}
            - {name: driver, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            {{- if eq $reboot "kured" }}
            - {name: reboot-sentinel, mountPath: /sentinel}
            {{- end }}
            {{- if .counters }}
            - {name: counters, mountPath: /etc/dray, readOnly: true}
            {{- end }}
            {{- if .webConfigSecret }}
            - {name: web-config, mountPath: /etc/dray-web, readOnly: true}
            {{- end }}
          args:
            - --kubernetes
            - --address=:{{ .port }}
            - --health-action={{ .healthAction }}
            {{- if not $withholds }}
            - --plugin-cordons=false
            {{- end }}
            {{- if .restartGuard }}
            - --kubelet-restart-guard
            {{- end }}
            {{- if not .nvml.enabled }}
            - --nvml=false
            {{- end }}
            {{- if not $readsKernelLog }}
            - --kernel-log=
            {{- end }}
            {{- if $driverRoot }}
            {{- range list "usr/lib/x86_64-linux-gnu" "usr/lib/aarch64-linux-gnu" "usr/lib64" "lib64" "usr/lib" }}
            - --nvml-library={{ printf "/host/%s/%s/libnvidia-ml.so.1" (clean $driverRoot | base) . | clean }}
            {{- end }}
            {{- end }}
            {{- if $repair.allowReset }}
            - --allow-reset
            {{- end }}
            {{- if eq $reboot "systemd" }}
            - --allow-reboot
            - --reboot-signal
            {{- else if eq $reboot "kured" }}
            - --allow-reboot
            - {{ print "--reboot-sentinel=/sentinel/" (base $sentinel) | quote }}
            {{- end }}
            {{- if and $repairs $driverRoot }}
            - --driver-root={{ printf "/host/%s" (clean $driverRoot | base) | clean }}
            {{- end }}
            {{- with $repair.verifyCommand }}
            - {{ print "--verify-command=" . | quote }}
            {{- end }}
            {{- if .counters }}
            - --collectors=/etc/dray/counters.csv
            {{- end }}
            {{- if .webConfigSecret }}
            - --web-config-file=/etc/dray-web/web.yaml
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # The node's PluginReport counts as stale unless this pod is ready.
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            {{- if and .nvml.enabled (not $driverRoot) }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- end }}
            {{- range .env }}
            - {{ toJson . }}
            {{- end }}
          ports: [{name: metrics, containerPort: {{ .port }}}]
          # /health fails only when a restart would help.
          livenessProbe: {httpGet: {path: /health, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /health, port: metrics}, periodSeconds: 5, timeoutSeconds: 5}
          securityContext:
            # Kubelet's sockets are root's alone.
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if .privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
{{- with .counters }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "dray.namespacedMetadata" $it | nindent 2 }}
data:
  counters.csv: {{ toJson . }}
{{- end }}
{{- if not .priorityClassName }}
---
# Not system-node-critical, which GKE allows outside kube-system only with a quota.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  {{- include "dray.metadata" $it | nindent 2 }}
value: 1000000000
preemptionPolicy: Never
description: For dray's agent, without which a node's bad GPUs stay in service.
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
  {{- if eq (toString $.Values.platform) "openshift" }}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
  {{- end }}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
  - {apiGroups: [dray.dev], resources: [pluginreports], verbs: [list, watch, create]}
  - {apiGroups: [dray.dev], resources: [pluginreports/status], verbs: [update]}
  - {apiGroups: [dray.dev], resources: [healthreports], verbs: [get, list, watch, create, update]}
  # One that only observes still tends the taints that it made before.
  - {apiGroups: [dray.dev], resources: [devicetaints], verbs: [list, patch, delete]}
  {{- if ne .healthAction "observe" }}
  - {apiGroups: [dray.dev], resources: [devicetaints], verbs: [create]}
  {{- end }}
{{- end }}
{{- end }}
