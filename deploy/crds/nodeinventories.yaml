apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeinventories.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: NodeInventory
    listKind: NodeInventoryList
    plural: nodeinventories
    singular: nodeinventory
    shortNames: [nodeinv]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Drivers, type: string, jsonPath: .status.summary.drivers}
        - {name: Devices, type: string, jsonPath: .status.summary.devices}
        - {name: State, type: string, jsonPath: .status.summary.states}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            NodeInventory is what dray's slice watchdog remembers of the node of the same name. The controller writes
            it. Delete it to make the controller forget a pool that is not coming back.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              type: object
              properties:
                summary:
                  description: For kubectl get. Each field has one value for each of the pools, with commas between.
                  type: object
                  properties: {drivers: {type: string}, devices: {type: string}, states: {type: string}}
                pools:
                  description: The pools that the node has published under its own name.
                  type: array
                  items:
                    type: object
                    required: [driver, pool]
                    properties:
                      driver: {type: string, minLength: 1}
                      pool: {type: string, minLength: 1}
                      devices: {description: How many devices it last had., type: integer}
                      state:
                        description: >-
                          Present. Amiss for a reason: Gap (no longer than a kubelet restart explains), NodeNotReady or
                          Upgrading. Lost: Missing, Incomplete or Empty.
                        type: string
                      since: {description: When the gap or the loss began., type: string, format: date-time}
                      daemonSet:
                        description: That of the driver's kubelet plugin. Without it the driver counts as uninstalled.
                        type: object
                        properties: {namespace: {type: string}, name: {type: string}}
                      deviceClass: {description: A class that names the driver., type: string}
                      wokenAt: {description: When the driver was prompted to publish the lost pool again., type: string, format: date-time}
                      repairs: {description: The restarts of the plugin's pod in its latest run of them., type: integer}
                      repairedAt: {description: When the last of those was., type: string, format: date-time}
                      repairBlocked: {description: Why a restart that is due does not happen., type: string}
                      cards:
                        description: >-
                          One device for each card that has an ID, so that a card can be cordoned while it is absent.
                          The published cards come first, and then the 16 that went missing last.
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
                      driverTaints:
                        description: >-
                          The driver's own NoSchedule and NoExecute taints, as it last published them. They become
                          DeviceTaints before its plugin is restarted.
                        type: array
                        items:
                          type: object
                          required: [key]
                          properties:
                            id: {description: The card's ID., type: string}
                            device: {description: The name of a device that has no ID., type: string}
                            key: {type: string, minLength: 1}
                            value: {type: string}
