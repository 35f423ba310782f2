apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devicerepairs.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: DeviceRepair
    listKind: DeviceRepairList
    plural: devicerepairs
    singular: devicerepair
    shortNames: [drepair]
    categories: [dray]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Card, type: string, jsonPath: .spec.card}
        - {name: Node, type: string, jsonPath: .spec.node}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Complete")].reason'}
        - {name: Blocked, type: string, jsonPath: '.status.conditions[?(@.type=="Blocked")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            DeviceRepair drains one card, resets it or reboots its node, verifies it and returns it to service. It names no
            command: those come from the flags of the node's agent. Deleting it undoes its changes, and leaves a bad card closed.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [card, node]
              x-kubernetes-validations:
                - rule: self.card == oldSelf.card && self.node == oldSelf.node
                  message: the card and the node cannot be changed; start another repair
                - rule: "!has(oldSelf.aborted) || !oldSelf.aborted || (has(self.aborted) && self.aborted)"
                  message: a repair that has been aborted stays so; start another
              properties:
                card: {description: The card's UUID., type: string, maxLength: 128, pattern: '^[A-Za-z0-9][A-Za-z0-9:._-]*$'}
                node: {description: The node that has the card., type: string, minLength: 1, maxLength: 253}
                action:
                  description: Auto does what the card's fault calls for, and reboots if a reset fails and the agent allows it.
                  type: string
                  enum: [Auto, Reset, Reboot]
                  default: Auto
                reason: {type: string, maxLength: 1024}
                eviction:
                  description: >-
                    As in a DeviceTaint. The drain of the node, before a reboot, always keeps to disruption budgets.
                  type: object
                  properties:
                    force: {type: boolean}
                    deleteEmptyDirData: {type: boolean}
                    ignoreDaemonSets: {type: boolean}
                    ignoreOtherHolders: {type: boolean}
                    evictTolerating: {type: boolean}
                    waitForJobs: {type: string, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
                    waitForJobsFrom: {type: string, format: date-time}
                    ignoreBudgetsAfter: {type: string, maxLength: 32, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
                    ignoreBudgetsFrom: {type: string, format: date-time}
                overrideLimit: {description: Go ahead even if the controller's --max-unavailable has no room., type: boolean}
                startAt:
                  description: Begin nothing before this time.
                  type: string
                  format: date-time
                  pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
                window:
                  description: Evict, reset and reboot only at these times, such as "Mon-Fri 22:00-06:00 Europe/Berlin".
                  type: string
                  maxLength: 256
                operandLabels:
                  description: >-
                    The node labels whose pausing stops the operands that hold the card open; each may end in *. Empty for those
                    of NVIDIA's device plugin, feature discovery, DCGM and its exporter.
                  type: array
                  items: {type: string, minLength: 1}
                timeoutSeconds:
                  description: How long each step may take. eviction.waitForJobs is added to the two drains.
                  type: object
                  properties:
                    drain: {description: 86400 by default., type: integer, format: int64, minimum: 1}
                    drainNode: {description: 1800 by default., type: integer, format: int64, minimum: 1}
                    release: {description: 300 by default., type: integer, format: int64, minimum: 1}
                    reset: {description: 600 by default., type: integer, format: int64, minimum: 1}
                    reboot: {description: 5400 by default., type: integer, format: int64, minimum: 1}
                    verify: {description: 1800 by default., type: integer, format: int64, minimum: 1}
                    return: {description: For each of Resume and Return. 600 by default., type: integer, format: int64, minimum: 1}
                automatic: {description: The controller has started it. Its --auto-repair says whether it may reboot., type: boolean}
                aborted: {description: Stop for good and undo the changes. A bad card stays closed., type: boolean}
            status:
              description: What the controller has done.
              type: object
              properties:
                observedGeneration: {description: The generation that this status is about., type: integer, format: int64}
                conditions:
                  description: >-
                    Complete: the repair has ended; its reason is the outcome, and until then the step. Ready: the card is
                    repaired. Blocked: it waits for a person, a budget or the safety limit.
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
                step: {description: The step that it is in or ended in., type: string}
                since: {description: When the step began., type: string, format: date-time}
                message: {description: What the step waits for or how the repair has ended., type: string}
                began: {description: When the card's drain began., type: string, format: date-time}
                attempts:
                  description: The reset and the reboot, as far as they were tried.
                  type: array
                  items:
                    type: object
                    properties:
                      action: {type: string, enum: [Reset, Reboot]}
                      drainsNode: {description: All the node's GPU pods must leave for it., type: boolean}
                      began: {type: string, format: date-time}
                      result:
                        description: Failed says that the card is not sound, and Abandoned that something else was in the way.
                        type: string
                        enum: [UnderWay, Succeeded, Failed, Abandoned]
                      message: {type: string}
                outcome: {type: string, enum: [Repaired, Failed, NeedsInspection, NeedsReplacement, Aborted]}
                ended: {type: string, format: date-time}
