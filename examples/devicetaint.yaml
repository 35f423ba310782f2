# A drain as a manifest, with a taint key of your own. It selects the A100 in fleet.yaml that is split into MIG partitions.
apiVersion: dray.dev/v1alpha1
kind: DeviceTaint
metadata: {name: inc-4412}
spec:
  selector:
    ids: [GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501]
  taint: {key: example.com/ecc, value: "48", effect: NoExecute}
  reason: Xid 48, INC-4412
  eviction: {ignoreBudgetsAfter: 1h}
