apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pluginreports.dray.dev
spec:
  group: dray.dev
  scope: Cluster
  names:
    kind: PluginReport
    listKind: PluginReportList
    plural: pluginreports
    singular: pluginreport
    shortNames: [pluginrep]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Agent, type: string, jsonPath: .status.agentPod.name}
        - {name: Withhold, type: string, jsonPath: '.spec.withhold[*].id'}
        # kubectl shows only the first value that a path finds, so -o wide has the whole list.
        - {name: All-Withheld, type: string, jsonPath: .spec.withhold, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            PluginReport lists the GPUs that device plugins offer on the node of the same name. The node's agent creates
            it and writes the status, only when something changes. The controller writes the spec.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                withhold:
                  description: The cards whose devices the agent is to list as unhealthy, so that no new pod gets them.
                  type: array
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {description: The ID of one of status.cards., type: string, minLength: 1}
                      deviceTaints: {description: The DeviceTaints that call for it., type: array, items: {type: string}}
                      since: {description: When the controller first asked for it., type: string, format: date-time}
            status:
              type: object
              properties:
                observedGeneration: {description: The generation of the spec that the agent has last acted on., type: integer}
                agentPod:
                  description: The agent's pod, if it has one. The report is stale unless that pod is ready.
                  type: object
                  properties: {namespace: {type: string}, name: {type: string}, uid: {type: string}}
                stoppedAt: {description: When the agent shut down. The report is stale from then on., type: string, format: date-time}
                cannotWithhold: {description: Why the agent cannot withhold a card., type: string}
                cards:
                  description: The physical cards.
                  type: array
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string, minLength: 1}
                      index: {description: The index that the vendor's tools show., type: integer}
                      pciAddress: {type: string}
                      serial: {type: string}
                      model: {type: string}
                devices:
                  description: What the plugins list. Each is a whole card, a partition, or one replica of either.
                  type: array
                  items:
                    type: object
                    required: [resource, id, card]
                    properties:
                      resource: {description: 'The extended resource, such as nvidia.com/gpu.', type: string, minLength: 1}
                      id: {description: The ID as the plugin lists it., type: string, minLength: 1}
                      card: {description: The ID of its physical card., type: string, minLength: 1}
                      replicaOf: {description: 'For a replica, the ID of the card or partition that it shares.', type: string}
                      unhealthy: {description: The plugin itself calls the device unhealthy., type: boolean}
                      withheld: {description: Kubelet has accepted the agent's word that it is unhealthy., type: boolean}
                      holders:
                        description: The containers that kubelet has given the device. Their pods may have ended since.
                        type: array
                        items:
                          type: object
                          required: [podUID]
                          properties: {podUID: {type: string, minLength: 1}, container: {type: string}}
