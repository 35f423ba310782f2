{{- $it := list $ "cleanup" }}
{{- if .Values.cleanup.enabled }}
{{- with .Values.controller }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "dray.namespacedMetadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  # So that one which cannot start does not wake up after Helm has given up, and act on a later release.
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{ merge (include "dray.selector" $it | fromYaml) (default dict .podLabels) | toJson }}
      annotations: {{ toJson .podAnnotations }}
    spec:
      restartPolicy: Never
      {{- include "dray.pod" $it | nindent 6 }}
      containers:
        - {{- include "dray.container" $it | nindent 10 }}
          args:
            - cleanup
            # It waits for the pods with these labels to end, so they must leave out its own.
            - --uninstall=app.kubernetes.io/instance={{ $.Release.Name }},app.kubernetes.io/component!=cleanup
            - --namespace={{ $.Release.Namespace }}
            - --leader-elect-namespace={{ include "dray.leaseNamespace" $ }}
            - --yes
---
{{ include "dray.account" $it }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "dray.metadata" $it | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [devicetaintrules], verbs: [list, delete]}
  # An overlay is made equal to the driver's slices before it is deleted.
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, create, update, delete]}
  - {apiGroups: [dray.dev], resources: [devicetaints, driverupgrades, resourceslicepatches], verbs: [list, delete]}
  - {apiGroups: [dray.dev], resources: [devicerepairs], verbs: [list, delete]}
  - {apiGroups: [dray.dev], resources: [devicetaints], verbs: [patch]}
  - {apiGroups: [dray.dev], resources: [cardhistories, nodeinventories], verbs: [deletecollection]}
  - {apiGroups: [dray.dev], resources: [healthreports], verbs: [get, list, deletecollection]}
  # To remove the condition GPUUnhealthy.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  # The agents must hand their cards back to the device plugins before they go.
  - {apiGroups: [dray.dev], resources: [pluginreports], verbs: [list, patch, delete, deletecollection]}
---
{{ include "dray.role" (list $ "cleanup" "cleanup-workloads" $.Release.Namespace
  "{apiGroups: [apps], resources: [daemonsets, deployments], verbs: [deletecollection]}"
  "{apiGroups: [''], resources: [pods], verbs: [list]}") }}
---
{{ include "dray.role" (list $ "cleanup" "cleanup-lease" (include "dray.leaseNamespace" $)
  "{apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [dray-controller], verbs: [get, delete]}") }}
{{- end }}
{{- end }}
