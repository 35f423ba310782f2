apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceslicepatches.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: ResourceSlicePatch
    listKind: ResourceSlicePatchList
    plural: resourceslicepatches
    singular: resourceslicepatch
    shortNames: [dpatch]
    categories: [dray]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Priority, type: integer, jsonPath: .spec.devices.priority}
        - {name: Devices, type: integer, jsonPath: .status.matchedDevices}
        - {name: Enforced, type: string, jsonPath: '.status.conditions[?(@.type=="Enforced")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Enforced")].reason'}
        - {name: Errors, type: string, jsonPath: '.status.conditions[?(@.type=="SelectorError")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status', priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            ResourceSlicePatch changes the attributes and capacities of devices as the scheduler sees them. The driver's
            own ResourceSlices stay as they are, and so do running pods.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [devices]
              properties:
                devices:
                  description: Which devices to change, and how.
                  type: object
                  x-kubernetes-validations:
                    - rule: "(has(self.attributes) ? size(self.attributes) : 0) + (has(self.capacity) ? size(self.capacity) : 0) <= 32"
                      message: a patch has at most 32 attributes and capacities together
                  properties:
                    filter:
                      description: All given criteria must hold. Without any, the patch applies to every device.
                      type: object
                      properties:
                        ids:
                          description: Whole hardware IDs. Attributes also reach a card's partitions; capacities do not.
                          type: array
                          minItems: 1
                          maxItems: 64
                          items: {type: string, minLength: 1, maxLength: 64}
                        node: {description: The node that the device is attached to., type: string, minLength: 1, maxLength: 253}
                        driver: {description: The DRA driver's name., type: string, minLength: 1, maxLength: 63}
                        pool: {description: The pool's name., type: string, minLength: 1, maxLength: 253}
                        device: {description: The device's name in its pool., type: string, minLength: 1, maxLength: 63}
                        deviceClassName: {description: A DeviceClass that the device is in., type: string, minLength: 1, maxLength: 253}
                        selectors:
                          description: CEL device selectors, as in a claim. They see the driver's values, never patched ones.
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
                    priority:
                      description: Where patches set the same name, the higher priority wins, then the older patch, then the first by name.
                      type: integer
                      format: int32
                    attributes:
                      description: By DOMAIN/NAME. Each has exactly one of its fields.
                      type: object
                      maxProperties: 32
                      x-kubernetes-validations:
                        - rule: "self.all(name, name.matches('^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?/[A-Za-z_][A-Za-z0-9_]{0,31}$'))"
                          message: a name is DOMAIN/IDENTIFIER, such as example.com/tier
                      additionalProperties:
                        type: object
                        minProperties: 1
                        maxProperties: 1
                        properties:
                          string: {type: string, maxLength: 64}
                          int: {type: integer, format: int64}
                          bool: {type: boolean}
                          version: {description: A semantic version., type: string, maxLength: 64}
                          "null": {description: 'Removes the attribute. In YAML the key needs quotes.', type: object}
                    capacity:
                      description: By DOMAIN/NAME. A capacity cannot be removed.
                      type: object
                      maxProperties: 32
                      x-kubernetes-validations:
                        - rule: "self.all(name, name.matches('^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?/[A-Za-z_][A-Za-z0-9_]{0,31}$'))"
                          message: a name is DOMAIN/IDENTIFIER, such as example.com/tier
                      additionalProperties:
                        type: object
                        required: [value]
                        properties:
                          value:
                            description: A quantity, such as 70Gi.
                            anyOf: [{type: integer}, {type: string}]
                            x-kubernetes-int-or-string: true
                            pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$'
            status:
              description: What the controller has done.
              type: object
              properties:
                observedGeneration: {description: The generation that this status is about., type: integer, format: int64}
                conditions:
                  description: 'Enforced: the scheduler sees the patch. SelectorError: the class or CEL fails on some devices, which are skipped. Ready: as Enforced.'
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
                matchedDevices: {description: How many devices pass the filter., type: integer}
                conflicts:
                  description: The first 100 entries that another patch overrides.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: The attribute or capacity., type: string}
                      lostTo: {description: The patch that wins., type: string}
                      devices: {description: On how many devices., type: integer}
