{{- $it := list $ "agent" }}
{{- if and .Values.agent.enabled .Values.policies.confineAgents }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail "policies.confineAgents needs Kubernetes 1.30; set it to false, and see docs/security.md for what an agent may then do" }}
{{- end }}
{{- $reports := list $ "agent-reports" }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "dray.metadata" $it | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [dray.dev], apiVersions: ["*"], resources: [devicetaints], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "dray.name" $it }}'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: creates
      expression: request.operation == 'CREATE'
    - name: updates
      expression: request.operation == 'UPDATE'
    - name: taint
      expression: "variables.creates ? object : oldObject"
    - name: selectsOwnNode
      expression: variables.taint.spec.selector.?node == optional.of(variables.node)
  validations:
    - expression: variables.node != ''
      message: an agent needs a token that is bound to a pod on a node
      reason: Forbidden
    - expression: variables.taint.metadata.?labels[?'dray.dev/agent-node'].hasValue()
      message: an agent may touch only agents' DeviceTaints, which have the label dray.dev/agent-node
      reason: Forbidden
    # A person may have changed the selector since, and then the owner tells whose taint it is.
    - expression: >-
        variables.selectsOwnNode || (!variables.creates &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Node' && o.name == variables.node))
      messageExpression: "'this agent may taint only the devices of node ' + variables.node"
      reason: Forbidden
    - expression: >-
        !variables.creates || (object.spec.taint.key == 'dray.dev/unhealthy' && !has(object.metadata.finalizers) &&
        object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'Node' && o.name == variables.node))
      message: an agent's DeviceTaint has the key dray.dev/unhealthy, no finalizer, and no owner but its node
      reason: Forbidden
    - expression: >-
        variables.creates ? !object.spec.?overrideLimit.orValue(false) && !has(object.spec.eviction) :
        !variables.updates || ['overrideLimit', 'eviction'].all(f, object.spec[?f] == oldObject.spec[?f])
      message: only a person may set overrideLimit or eviction
      reason: Forbidden
    - expression: >-
        !variables.updates || (
        ['selector', 'startAt', 'expiresAt'].all(f, object.spec[?f] == oldObject.spec[?f]) &&
        ['labels', 'ownerReferences', 'finalizers'].all(f, object.metadata[?f] == oldObject.metadata[?f]) &&
        object.spec.taint.key == oldObject.spec.taint.key &&
        (variables.selectsOwnNode || object.spec.taint.effect == oldObject.spec.taint.effect))
      message: an agent may change only the value, the reason, the annotations and, on its own node, the effect
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "dray.metadata" $it | nindent 2 }}
spec:
  policyName: {{ include "dray.name" $it }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "dray.metadata" $reports | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [dray.dev]
        apiVersions: ["*"]
        resources: [healthreports, pluginreports, pluginreports/status]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "dray.name" $it }}'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: creates
      expression: request.operation == 'CREATE'
  validations:
    - expression: variables.node != ''
      message: an agent needs a token that is bound to a pod on a node
      reason: Forbidden
    - expression: "(variables.creates ? object : oldObject).metadata.name == variables.node"
      messageExpression: "'this agent may write only the reports of node ' + variables.node"
      reason: Forbidden
    - expression: >-
        request.resource.resource == 'healthreports' || (variables.creates ? !object.?spec.?withhold.hasValue() : request.?subResource.orValue('') == 'status')
      message: an agent may write only the status of its PluginReport
      reason: Forbidden
    - expression: >-
        request.operation == 'DELETE' || request.?subResource.orValue('') == 'status' ||
        (!has(object.metadata.finalizers) &&
        object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'Node' && o.name == variables.node))
      message: an agent's report has no finalizer, and no owner but its node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "dray.metadata" $reports | nindent 2 }}
spec:
  policyName: {{ include "dray.name" $reports }}
  validationActions: [Deny]
{{- end }}
{{- if .Values.policies.refuseEmptyRuleSelectors }}
---
{{ .Files.Get "files/device-taint-rule-selector.yaml" }}
{{- end }}
