{{/* Unless it says otherwise, each of these takes (list $ COMPONENT). */}}

{{- define "dray.name" -}}
{{- $release := (first .).Release.Name -}}
{{ ternary $release (print $release "-dray") (contains "dray" $release) | trunc 48 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "dray.selector" -}}
app.kubernetes.io/name: dray
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The name, and then the labels, so that a caller can add to them. */}}
{{- define "dray.metadata" -}}
name: {{ include "dray.name" . }}
labels:
  {{- include "dray.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "dray.namespacedMetadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "dray.metadata" . }}
{{- end }}

{{- define "dray.subject" -}}
{kind: ServiceAccount, name: {{ include "dray.name" . }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* A service account that is bound to the ClusterRole of the same name. */}}
{{- define "dray.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "dray.namespacedMetadata" . | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "dray.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "dray.name" . }}}
subjects: [{{ include "dray.subject" . }}]
{{- end }}

{{/* A Role, and its binding to a component's account. Takes (list $ COMPONENT NAME NAMESPACE RULE...). */}}
{{- define "dray.role" -}}
{{- $role := list (first .) (index . 2) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ index . 3 | quote }}
  {{- include "dray.metadata" $role | nindent 2 }}
rules:
  {{- range slice . 4 }}
  - {{ . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ index . 3 | quote }}
  {{- include "dray.metadata" $role | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "dray.name" $role }}}
subjects: [{{ include "dray.subject" (slice . 0 2) }}]
{{- end }}

{{/* What all pods' specs share. It ends in the volumes, so that a caller can add to them. */}}
{{- define "dray.pod" -}}
{{- $values := (first .).Values -}}
{{- $own := ternary $values.agent $values.controller (eq (last .) "agent") -}}
serviceAccountName: {{ include "dray.name" . }}
enableServiceLinks: false
{{- if eq (last .) "cleanup" }}
{{- /* dray may have closed every node, and this is the pod that opens them. */}}
{{- $closed := list }}
{{- range list "node.kubernetes.io/unschedulable" "dray.dev/releasing-shared-claim" "dray.dev/withholding-gpu" }}
{{- $closed = append $closed (dict "key" . "operator" "Exists") }}
{{- end }}
{{- $own = set (deepCopy $own) "tolerations" (concat (default list $own.tolerations) $closed) }}
{{- end }}
{{- if eq (last .) "agent" }}
{{- $own = set (deepCopy $own) "priorityClassName" (default (include "dray.name" .) $own.priorityClassName) }}
{{- end }}
{{- range $key := list "affinity" "hostNetwork" "nodeSelector" "priorityClassName" "runtimeClassName" "tolerations" }}
{{- with get $own $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- /* The token is mounted by hand, so that no injected sidecar gets it. */}}
automountServiceAccountToken: false
volumes:
  - name: token
    projected:
      sources:
        - serviceAccountToken: {path: token}
        - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
{{- end }}

{{/* What all containers share. It ends in the mounts, so that a caller can add to them. */}}
{{- define "dray.container" -}}
{{- $ := first . -}}
{{- $isAgent := eq (last .) "agent" -}}
{{- $own := ternary $.Values.agent $.Values.controller $isAgent -}}
name: {{ last . }}
{{- if $own.image }}
image: {{ quote $own.image }}
{{- else }}
{{- $registry := required "set image.registry to where you have pushed dray's images (see docs/install.md)" $.Values.image.registry }}
image: "{{ trimSuffix "/" $registry }}/{{ ternary "dray-agent" "dray" $isAgent }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
{{- end }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
resources: {{ toJson $own.resources }}
terminationMessagePolicy: FallbackToLogsOnError
{{- if not $isAgent }}
env: {{ toJson $own.env }}
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift refuses any user but the one that it assigns. */}}
  {{- if ne (toString $.Values.platform) "openshift" }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}
volumeMounts:
  - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end }}

{{- define "dray.service" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "dray.namespacedMetadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "dray.selector" . | nindent 4 }}
  ports: [{name: metrics, port: {{ (get (first .).Values (last .)).port }}, targetPort: metrics}]
{{- end }}

{{/* The node's folder with NVIDIA's driver; empty if the container runtime brings the library. Takes $. */}}
{{- define "dray.driverRoot" -}}
{{- $operator := "/run/nvidia/driver" -}}
{{- $roots := dict "gpu-operator" $operator "openshift" $operator "gke" "/home/kubernetes/bin/nvidia" "talos" "/usr/local/glibc" -}}
{{- with .Values.agent -}}
{{- if .nvml.enabled -}}
{{- .nvml.driverRoot | default (ternary (get $roots (toString $.Values.platform)) "" (not .runtimeClassName)) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* GKE Autopilot refuses a Role in kube-system. Takes $. */}}
{{- define "dray.leaseNamespace" -}}
{{- $asked := .Values.controller.leaseNamespace -}}
{{- ternary .Release.Namespace $asked (and (eq (toString .Values.platform) "gke-autopilot") (eq $asked "kube-system")) -}}
{{- end }}

{{/* Rules for every command that only reads. */}}
{{- define "dray.viewerRules" -}}
- {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [get, list, watch]
- apiGroups: [dray.dev]
  resources: [cardhistories, devicerepairs, devicetaints, driverupgrades, healthreports, nodeinventories, pluginreports,
    resourceslicepatches]
  verbs: [get, list, watch]
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [dray-controller], verbs: [get]}
{{- end }}
