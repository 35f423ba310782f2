apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: driverupgrades.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: DriverUpgrade
    listKind: DriverUpgradeList
    plural: driverupgrades
    singular: driverupgrade
    shortNames: [dupgrade]
    categories: [dray]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Complete")].reason'}
        - {name: Up-To-Date, type: integer, jsonPath: .status.upToDateNodes}
        - {name: Nodes, type: integer, jsonPath: .status.selectedNodes}
        - {name: Blocked, type: string, jsonPath: '.status.conditions[?(@.type=="Blocked")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Why, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Blocked")].message'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status', priority: 1}
        - {name: Window, type: string, jsonPath: .spec.window, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            DriverUpgrade brings the pods of a driver's DaemonSet to its present template, node by node, each after the
            pods that use its devices have left. Deleting it undoes its cordons and labels.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [daemonSet]
              x-kubernetes-validations:
                - rule: "!has(oldSelf.aborted) || !oldSelf.aborted || (has(self.aborted) && self.aborted)"
                  message: an upgrade that has been aborted stays so; start another
              properties:
                daemonSet:
                  description: The driver. Its update strategy must be OnDelete.
                  type: object
                  required: [namespace, name]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: the DaemonSet cannot be changed; start another upgrade}
                  properties:
                    namespace: {type: string, minLength: 1, maxLength: 63}
                    name: {type: string, minLength: 1, maxLength: 253}
                nodeSelector:
                  description: Only the nodes with all these labels. Empty for all that run the driver.
                  type: object
                  additionalProperties: {type: string}
                maxParallel: {description: How many nodes to upgrade at a time; 0 is any number., type: integer, minimum: 0, default: 1}
                maxUnavailable:
                  description: >-
                    How many of the selected nodes may be cordoned or not ready, for any reason. A number, or a
                    percentage that is rounded up.
                  x-kubernetes-int-or-string: true
                  default: 25%
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')"
                      message: must be a number from 1, or from 1% to 100%
                startAt:
                  description: Start on no node before this time.
                  type: string
                  format: date-time
                  pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$'
                window:
                  description: >-
                    Start on nodes and evict only at these times, such as "Mon-Fri 22:00-06:00 Europe/Berlin". When it
                    closes, nodes whose pods have left are finished, and those that still wait for pods are reopened.
                  type: string
                  maxLength: 256
                drivers:
                  description: Evict and validate only for these DRA drivers and their vendors' device plugins. Empty for all.
                  type: array
                  items: {type: string, minLength: 1}
                deviceResources:
                  description: The requests that make a device pod; each may end in *. Empty for the known GPUs and accelerators.
                  type: array
                  items: {type: string, minLength: 1}
                runtimeClasses:
                  description: The runtime classes that give access to GPUs; each may end in *. Empty for nvidia*.
                  type: array
                  items: {type: string, minLength: 1}
                waitForPods:
                  description: >-
                    A label selector, as kubectl takes it. On each node, matching pods that can finish (restartPolicy
                    Never or OnFailure) are left to do so before anything is evicted.
                  type: string
                eviction:
                  description: What may be done to pods. Disruption budgets are always respected.
                  type: object
                  properties:
                    force: {description: Also evict pods that nothing will re-create., type: boolean}
                    deleteEmptyDirData: {description: Also evict pods with emptyDir volumes., type: boolean}
                    ignoreDaemonSets: {description: Replace the driver under DaemonSets' pods that are not paused., type: boolean}
                    ignoreOtherHolders:
                      description: Replace it under pods that reach a GPU by admin access, a runtime class, a variable or a host path.
                      type: boolean
                    gracePeriodSeconds: {description: Instead of each pod's own., type: integer, format: int64, minimum: 1}
                operandLabels:
                  description: The node labels whose pausing stops the operands; each may end in *. Empty for nvidia.com/gpu.deploy.*.
                  type: array
                  items: {type: string, minLength: 1}
                pluginLabels:
                  description: Those that stop the DRA plugin, after the others. Empty for nvidia.com/gpu.deploy.dra-driver.
                  type: array
                  items: {type: string, minLength: 1}
                expect:
                  description: >-
                    A CEL device selector that each of a node's devices must meet afterwards. One that can never be
                    evaluated makes the upgrade Invalid. A rollback skips it.
                  type: string
                  maxLength: 10240
                timeoutSeconds:
                  description: How long a node may be in a step before the upgrade halts.
                  type: object
                  default: {}
                  properties:
                    waitForPods: {type: integer, format: int64, minimum: 1, default: 86400}
                    evict: {type: integer, format: int64, minimum: 1, default: 1800}
                    pause: {description: For each of PauseOperands and PausePlugin., type: integer, format: int64, minimum: 1, default: 300}
                    replace: {type: integer, format: int64, minimum: 1, default: 1200}
                    validate: {description: For each of Resume and Validate., type: integer, format: int64, minimum: 1, default: 600}
                overrideLimit: {description: "Take nodes up even if more than the controller's --max-unavailable share of a model's cards would be out of service.", type: boolean}
                paused: {description: Take up no further node and evict nobody. Nodes that are already empty are finished., type: boolean}
                aborted: {description: Stop for good and undo the cordons and labels. Drivers stay as they are., type: boolean}
                attempt: {description: Raise it to try the nodes that have failed again., type: integer, format: int64, minimum: 0}
            status:
              description: What the controller has done.
              type: object
              properties:
                observedGeneration: {description: The generation that this status is about., type: integer, format: int64}
                conditions:
                  description: 'Complete: every selected node is up to date, which ends the upgrade. Ready: the same. Blocked: it needs a person or a budget.'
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
                selectedNodes: {description: How many selected nodes run the driver., type: integer}
                upToDateNodes: {description: How many of those need nothing more., type: integer}
                revision: {description: The hash of the DaemonSet's present template., type: string}
                previousRevisions:
                  description: The hashes that were to be replaced at the start. A return to one of them is a rollback.
                  type: array
                  items: {type: string}
                nodes:
                  description: The nodes that are being upgraded.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      step: {type: string}
                      since: {description: When the step began., type: string, format: date-time}
                      waited: {description: How long ago that was; in whole minutes., type: string}
                      pod: {description: The pod that it waits for., type: string}
                      budget: {description: The PodDisruptionBudget that holds that pod., type: string}
                      message: {type: string}
                      failed: {description: The step has timed out., type: boolean}
