{{- define "dray.whyRules" -}}
# For `why`, to say why a pod or a claim has not been created, or has not started.
- {apiGroups: [""], resources: [events, resourcequotas], verbs: [list]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list]}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "dray.metadata" (list $ "viewer") | nindent 2 }}
rules:
  {{- include "dray.viewerRules" . | nindent 2 }}
  {{- include "dray.whyRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "dray.metadata" (list $ "operator") | nindent 2 }}
rules:
  {{- include "dray.viewerRules" . | nindent 2 }}
  {{- include "dray.whyRules" . | nindent 2 }}
  - apiGroups: [dray.dev]
    resources: [devicerepairs, devicetaints, driverupgrades, resourceslicepatches]
    verbs: [create, update, patch, delete]
  # To forget a pool that is not coming back.
  - {apiGroups: [dray.dev], resources: [nodeinventories], verbs: [delete]}
  # To return a withheld card to its device plugin while no controller runs.
  - {apiGroups: [dray.dev], resources: [pluginreports], verbs: [patch]}
  # To preview an upgrade.
  - {apiGroups: [apps], resources: [controllerrevisions, daemonsets], verbs: [list]}
  # To cordon and drain a node.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [events, pods/eviction], verbs: [create]}
  # To tell a job its deadline while no controller runs.
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
{{- if .Values.agent.enabled }}
---
# For `dray top`, beside the viewer's role. It reaches the pages of every pod in this namespace, and so is no ClusterRole.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "dray.namespacedMetadata" (list $ "top") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods/proxy], verbs: [get]}
{{- end }}
