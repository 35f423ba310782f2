{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
{{- range $component := ternary (list "controller" "agent") (list "controller") $.Values.agent.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "dray.namespacedMetadata" (list $ $component) | nindent 2 }}
    {{- with $.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "dray.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $.Values.monitoring.interval }}
      honorLabels: true
      {{- with eq $component "agent" | ternary $.Values.monitoring.agentEndpoint dict }}{{ toYaml . | nindent 6 }}{{ end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: dray-{{ $component }}}
        {{- if eq $component "agent" }}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # These name the workload. An idle GPU has none, and must not seem to be the agent's.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- end }}
{{- end }}
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "dray.namespacedMetadata" (list $ "alerts") | nindent 2 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "dray.namespacedMetadata" (list $ "dashboard") | nindent 2 }}
    {{- with .dashboardLabels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  dray.json: |
    {{- $.Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
