apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cardhistories.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: CardHistory
    listKind: CardHistoryList
    plural: cardhistories
    singular: cardhistory
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Card, type: string, jsonPath: .status.card}
        - {name: Serial, type: string, jsonPath: .status.facts.serial}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            CardHistory lists the faults, cordons, drains and repairs of one card. The controller writes it, and it outlives
            the card's taints and its node. Read it with dray history.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              properties:
                card: {description: The card's ID., type: string}
                facts:
                  description: What a vendor asks for before it replaces the card. The counts are over the card's life.
                  type: object
                  properties:
                    model: {type: string}
                    serial: {type: string}
                    firmware: {description: The VBIOS version., type: string}
                    driverVersion: {type: string}
                    pciAddress: {type: string}
                    correctedECCErrors: {type: integer, format: int64}
                    uncorrectedECCErrors: {type: integer, format: int64}
                    rowsRemappedForCorrected: {type: integer, format: int64}
                    rowsRemappedForUncorrected: {type: integer, format: int64}
                    retiredPages: {type: integer, format: int64}
                    remapFailure: {description: A row could not be remapped., type: boolean}
                    driverErrors:
                      description: How often the driver has reported each error that is not an application's, such as xid-48.
                      type: object
                      additionalProperties: {type: integer}
                entries:
                  description: The oldest first.
                  type: array
                  items:
                    type: object
                    required: [type, began]
                    properties:
                      type: {type: string, enum: [Fault, Cordon, Drain, Repair]}
                      source: {description: "The object that the entry was made from, or a fault's code.", type: string}
                      sourceUID: {type: string}
                      node: {description: Where the card was., type: string}
                      requestedBy: {type: string}
                      reason: {type: string}
                      began: {type: string, format: date-time}
                      ended: {description: Absent while it lasts., type: string, format: date-time}
                      outcome: {description: How a repair has ended., type: string}
