apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devicetaints.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: DeviceTaint
    listKind: DeviceTaintList
    plural: devicetaints
    singular: devicetaint
    shortNames: [dtaint]
    categories: [dray]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Key, type: string, jsonPath: .spec.taint.key}
        - {name: Effect, type: string, jsonPath: .spec.taint.effect}
        - {name: Devices, type: integer, jsonPath: .status.matchedDevices}
        - {name: Enforced, type: string, jsonPath: '.status.conditions[?(@.type=="Enforced")].status'}
        - {name: Drained, type: string, jsonPath: '.status.conditions[?(@.type=="Drained")].status'}
        - {name: Blocked, type: string, jsonPath: '.status.conditions[?(@.type=="Blocked")].status'}
        - {name: Pods left, type: integer, jsonPath: .status.podsLeft, priority: 1}
        - {name: Expires, type: string, jsonPath: .spec.expiresAt, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Reason, type: string, jsonPath: .spec.reason}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status', priority: 1}
        - {name: Starts, type: string, jsonPath: .spec.startAt, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            DeviceTaint keeps new pods off the devices that it selects and, with effect NoExecute, evicts their pods
            within disruption budgets. Deleting it returns the devices to service.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which devices to taint, and how.
              type: object
              required: [selector, taint]
              properties:
                selector:
                  description: All given criteria must hold. The taint covers the whole card of each device that meets them.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.all) && self.all) != (has(self.ids) || has(self.node) || has(self.nodeSelector) ||
                        has(self.driver) || has(self.pool) || has(self.device) || has(self.deviceClassName) || has(self.selectors))
                      message: "give either criteria (ids, node, nodeSelector, driver, pool, device, deviceClassName, selectors) or all: true; an empty selector is invalid"
                  properties:
                    ids:
                      description: >-
                        Whole hardware IDs, in any letter case; a device needs one of them as its own ID or its
                        card's. The taint follows a card through renames and covers partitions made later.
                      type: array
                      minItems: 1
                      maxItems: 64
                      items: {type: string, minLength: 1, maxLength: 64}
                    node: {description: The node that the device is attached to., type: string, minLength: 1, maxLength: 253}
                    nodeSelector:
                      description: The labels of the device's node. The taint follows nodes that get or lose them.
                      type: object
                      x-kubernetes-validations:
                        - rule: has(self.matchLabels) || has(self.matchExpressions)
                          message: "an empty nodeSelector is invalid; for every node, say all: true"
                      properties:
                        matchLabels: {type: object, minProperties: 1, additionalProperties: {type: string}}
                        matchExpressions:
                          type: array
                          minItems: 1
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string, minLength: 1}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: {type: array, items: {type: string}}
                    driver: {description: The name of a DRA driver or of a device plugin's resource., type: string, minLength: 1, maxLength: 63}
                    pool: {description: The pool's name., type: string, minLength: 1, maxLength: 253}
                    device: {description: The device's name in its pool., type: string, minLength: 1, maxLength: 63}
                    deviceClassName: {description: A DeviceClass that the device is in., type: string, minLength: 1, maxLength: 253}
                    selectors:
                      description: CEL device selectors, as in a claim. They see patched values.
                      type: array
                      minItems: 1
                      maxItems: 32
                      items:
                        type: object
                        required: [cel]
                        properties:
                          cel:
                            type: object
                            required: [expression]
                            properties: {expression: {type: string, minLength: 1, maxLength: 10240}}
                    all: {description: Every device in the cluster., type: boolean}
                taint:
                  description: The taint. Kubernetes itself sees it with effect NoSchedule; dray does the evicting.
                  type: object
                  required: [key, effect]
                  properties:
                    key:
                      description: A label key, such as example.com/ecc.
                      type: string
                      maxLength: 317
                      pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
                    value:
                      description: A label value.
                      type: string
                      maxLength: 63
                      pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                    effect:
                      description: None only reports what is selected, NoSchedule keeps new pods off, NoExecute also evicts.
                      type: string
                      enum: [None, NoSchedule, NoExecute]
                reason:
                  description: Why. It is shown by dray describe and in the events of evicted pods.
                  type: string
                  maxLength: 1024
                startAt:
                  description: When the taint starts to apply. Until then its reason is Planned, and its status says whom it would hit.
                  type: string
                  format: date-time
                  pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
                expiresAt:
                  description: When the taint stops applying. The object stays, with the reason Expired.
                  type: string
                  format: date-time
                  pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
                overrideLimit:
                  description: Act even if more than the controller's --max-unavailable share of a model's cards would be out of service.
                  type: boolean
                eviction:
                  description: What effect NoExecute may do.
                  type: object
                  properties:
                    force: {description: "Also evict pods that nothing will re-create, or whose Job would fail.", type: boolean}
                    deleteEmptyDirData: {description: Also evict pods with emptyDir volumes., type: boolean}
                    ignoreDaemonSets:
                      description: Do not wait for DaemonSets' pods. They are never evicted.
                      type: boolean
                    ignoreOtherHolders:
                      description: >-
                        Report the cards as drained beside pods that dray does not evict, such as those that tolerate
                        the taint, reach the card directly, or may have it from a device plugin.
                      type: boolean
                    evictTolerating:
                      description: Also evict pods whose claims tolerate the taint, and hide the cards from such claims.
                      type: boolean
                    waitForJobs:
                      description: >-
                        How long after the drain first reached it a pod that runs to completion (restartPolicy Never or
                        OnFailure) may stay, such as 6h. It is told by an event and the annotation dray.dev/eviction-deadline.
                      type: string
                      maxLength: 32
                      pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
                    waitForJobsFrom:
                      description: >-
                        waitForJobs counts from no sooner than this. dray drain sets it when it changes that duration
                        for a drain that is under way.
                      type: string
                      format: date-time
                      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
                    ignoreBudgetsAfter:
                      description: >-
                        How long after the drain first reached a pod to delete it if a disruption budget still holds
                        it, such as 30m. It gets its usual grace period.
                      type: string
                      maxLength: 32
                      pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'
                    ignoreBudgetsFrom:
                      description: >-
                        ignoreBudgetsAfter counts from no sooner than this. dray drain sets it when it adds that flag
                        to a drain that is under way.
                      type: string
                      format: date-time
                      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
            status:
              description: What the controller has done. It resumes from this after a restart.
              type: object
              properties:
                observedGeneration: {description: The generation that this status is about., type: integer, format: int64}
                conditions:
                  description: >-
                    Enforced: the scheduler has been told. Drained: the devices are released. Blocked: the fleet's limit
                    or a pod is in the way, as the reason says. SelectorError: the class or CEL fails on some devices.
                    Ready: the taint is in force and, for NoExecute, the devices are released.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
                matchedDevices: {description: How many devices are selected., type: integer}
                devices:
                  description: >-
                    Up to 2048 of them, including those whose ResourceSlice is missing. Once the taint is admitted,
                    those that the limit holds back are left out.
                  type: array
                  items:
                    type: object
                    required: [driver, pool, device]
                    properties:
                      driver: {type: string, minLength: 1}
                      pool: {type: string, minLength: 1}
                      device: {type: string, minLength: 1}
                      node: {type: string}
                      id: {type: string}
                      parentID: {type: string}
                      pciAddress: {type: string}
                      model: {type: string}
                podsLeft: {description: "How many pods, or claims without one, have yet to leave.", type: integer}
                pods:
                  description: The first 100 that are still on the devices, those that need a person first.
                  type: array
                  items:
                    type: object
                    required: [driver, pool, device]
                    properties:
                      namespace: {type: string}
                      name: {description: Absent for a claim that no pod uses., type: string}
                      uid: {type: string}
                      claim: {type: string}
                      driver: {type: string, minLength: 1}
                      pool: {type: string, minLength: 1}
                      device: {type: string, minLength: 1}
                      hold:
                        description: >-
                          What keeps it there: NoController, FailsJob, EmptyDir, DaemonSet, DevicePlugin, DirectAccess,
                          UnknownResource, Tolerates, Unreadable, DisruptionBudget, Refused, Stuck, SharedClaim,
                          NotEnforced, Planned, Finishing, Toleration, Evicting, Terminating, Releasing, Arriving, or
                          Exempt if it may stay.
                        type: string
                      message: {type: string}
                      deadline:
                        description: When the drain stops waiting for the pod's job, its toleration or its budget.
                        type: string
                        format: date-time
                inForceSince:
                  description: Since when the scheduler has been told of all of status.devices.
                  type: string
                  format: date-time
                evictingSince:
                  description: >-
                    When evictions began. Tolerations, waitForJobs and ignoreBudgetsAfter count from it, except for a
                    pod or a card that came later.
                  type: string
                  format: date-time
                lateCards:
                  description: The cards that the drain reached after that, and when.
                  type: array
                  items:
                    type: object
                    properties:
                      card: {type: string}
                      evictingSince: {type: string, format: date-time}
                expiresAt:
                  description: The expiry that this status was written for. A drain that is renewed after it starts afresh.
                  type: string
                  format: date-time
                schedulerIgnoresTaints:
                  description: A tainted device was allocated, so the controller hides devices instead of tainting them.
                  type: boolean
                ignoresTolerations:
                  description: Some of the devices are hidden or withheld instead of tainted, so no toleration lets a new pod get them.
                  type: boolean
                admitted:
                  description: Present once the taint has passed the safety limit. It then keeps the cards in status.devices.
                  type: object
                  properties:
                    selectorDigest: {type: string}
                    nodes: {type: integer}
                    wholeCards:
                      description: >-
                        Absent for a taint that release 0.1 admitted. Where that selects a partition, it leaves the rest
                        of the card alone until its selector changes.
                      type: boolean
