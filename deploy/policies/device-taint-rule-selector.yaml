# Optional. Refuses DeviceTaintRules whose selector is empty or absent: the scheduler applies such a rule to every
# device, and with effect NoExecute Kubernetes deletes every pod that has one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: device-taint-rule-selector.dray.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [resource.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [devicetaintrules]
  matchConditions:
    # A rule that was there before can still be relabelled, or lose its finalizers.
    - name: spec-changes
      expression: oldObject == null || oldObject.spec != object.spec
  variables:
    # Dynamic, because its fields differ between versions of Kubernetes.
    - name: selector
      expression: "has(object.spec.deviceSelector) ? dyn(object.spec.deviceSelector) : dyn({})"
  validations:
    - expression: variables.selector.exists(field, size(variables.selector[field]) > 0)
      message: spec.deviceSelector is empty or absent, which selects every device; name a driver, pool or device
      reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: device-taint-rule-selector.dray.dev
spec:
  policyName: device-taint-rule-selector.dray.dev
  validationActions: [Deny]
