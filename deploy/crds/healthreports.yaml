apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: healthreports.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: HealthReport
    listKind: HealthReportList
    plural: healthreports
    singular: healthreport
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Fault, type: string, jsonPath: '.status.cards[*].fault.code'}
        - {name: Allows-Reset, type: boolean, jsonPath: .status.allowsReset}
        - {name: Allows-Reboot, type: boolean, jsonPath: .status.allowsReboot}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            HealthReport is what dray's agent knows of the health and the use of the cards on the node of the same name.
            Only that agent writes it: when something changes, and every 15 minutes while it lists an idle device.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              properties:
                bootID: {description: The boot in which the agent runs., type: string}
                allowsReset: {description: The agent runs with --allow-reset., type: boolean}
                allowsReboot: {description: The agent runs with --allow-reboot., type: boolean}
                cards:
                  type: array
                  maxItems: 256
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string, minLength: 1}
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
                      fault:
                        description: Why the card is unfit for work.
                        type: object
                        required: [code]
                        properties:
                          code: {description: "The value of the card's taint, such as xid-79.", type: string, minLength: 1}
                          message: {type: string}
                          action: {description: "What it takes to end the fault: None, Reset, Reboot or Inspect.", type: string}
                          since: {type: string, format: date-time}
                          needsReplacement: {description: The card keeps failing or shows a sign for which vendors take it back., type: boolean}
                      warnings:
                        description: What is suspicious about the card. Nothing is taken out of service for it.
                        type: array
                        items:
                          type: object
                          properties: {code: {type: string}, message: {type: string}}
                      resetsWithPeers: {description: The card can be reset only together with its NVLink peers., type: boolean}
                warnings:
                  description: What is suspicious about the node and about no known card.
                  type: array
                  items:
                    type: object
                    properties: {code: {type: string}, message: {type: string}}
                answer:
                  description: How far the agent has come with the step that a DeviceRepair asks of it.
                  type: object
                  properties:
                    order: {description: "The repair's UID, the attempt and the step.", type: string}
                    state: {type: string, enum: [Waiting, Working, Done, Refused, Failed]}
                    message: {type: string}
                agentPod:
                  description: The agent's pod, if it has one, and where it serves its pages. `dray top` reads them.
                  type: object
                  required: [namespace, name, port]
                  properties:
                    namespace: {type: string, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
                    name: {type: string, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                    uid: {type: string}
                    port: {type: integer, minimum: 1, maximum: 65535}
                    tls: {type: boolean}
                idle:
                  description: Which of the devices that pods hold do nothing.
                  type: object
                  required: [delay]
                  properties:
                    delay: {description: How long a device must do nothing before it is listed., type: string}
                    confirmedAt: {description: The list shows nothing from 30 minutes after this., type: string, format: date-time}
                    devices:
                      type: array
                      items:
                        type: object
                        required: [driver, name, since]
                        properties:
                          driver: {description: "The DRA driver, or the resource of a device plugin.", type: string, minLength: 1}
                          pool: {description: Absent behind a device plugin., type: string}
                          name: {description: "The device's name, or its ID in a device plugin's list.", type: string, minLength: 1}
                          podUIDs: {description: The pods that hold the device., type: array, items: {type: string}}
                          since: {type: string, format: date-time}
                          unmeasured: {description: "The device tells nothing of its work, so it may well be busy.", type: boolean}
