# For promtool test rules. In each case one series must fire, and its neighbours, or an earlier moment, must not.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: a fault is reported by whether it is chronic
    interval: 1m
    input_series:
      - {series: 'dray_gpu_fault{Hostname="n1", UUID="GPU-a", fault="xid-79", chronic="false"}', values: _ 1x5 stale}
      - {series: 'dray_gpu_fault{Hostname="n1", UUID="GPU-b", fault="xid-48", chronic="true"}', values: _ 1x5 stale}
    alert_rule_test:
      - alertname: DrayGpuUnhealthy
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, Hostname: n1, UUID: GPU-a, fault: xid-79}
            exp_annotations:
              summary: GPU-a on n1 has the fault xid-79
              description: "See what it needs, and who is still on it: dray describe GPU-a"
      - alertname: DrayGpuKeepsFailing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, Hostname: n1, UUID: GPU-b, fault: xid-48}
            exp_annotations:
              summary: GPU-b on n1 keeps failing, and will not return by itself
              description: "Repair or replace it. To move its pods: dray drain GPU-b"
      - {alertname: DrayGpuUnhealthy, eval_time: 8m}
      - {alertname: DrayGpuKeepsFailing, eval_time: 8m}

  - name: a hot card alerts once, however many pods share it
    interval: 1m
    input_series:
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n1", UUID="GPU-a", pod="one"}', values: 90x12}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n1", UUID="GPU-a", pod="two"}', values: 90x12}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n1", UUID="GPU-b"}', values: 85x12}
      - {series: 'dray_gpu_temperature_celsius{Hostname="n2", UUID="0000:15:00.0"}', values: 95x12}
    alert_rule_test:
      - {alertname: DrayGpuHot, eval_time: 9m}
      - alertname: DrayGpuHot
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, Hostname: n1, UUID: GPU-a}
            exp_annotations:
              summary: GPU-a on n1 is at 90 °C
              description: "Check its cooling. To see who is slowed: dray who GPU-a"
          - exp_labels: {severity: warning, Hostname: n2, UUID: "0000:15:00.0"}
            exp_annotations:
              summary: 0000:15:00.0 on n2 is at 95 °C
              description: "Check its cooling. To see who is slowed: dray who n2/0000:15:00.0"

  - name: a pod's idle GPUs alert together, and one whose use is unknown does not
    interval: 1h
    input_series:
      - {series: 'dray_gpu_idle_seconds{UUID="GPU-a", namespace="ml", pod="notebook"}', values: 0+3600x5}
      - {series: 'dray_gpu_idle_seconds{UUID="GPU-b", namespace="ml", pod="notebook"}', values: 0+3600x5}
      - {series: 'dray_gpu_idle_seconds{UUID="GPU-c", namespace="ml", pod="train"}', values: 0x5}
      - {series: 'dray_gpu_held{UUID="GPU-d", namespace="ml", pod="unmeasured"}', values: 1x5}
    alert_rule_test:
      - {alertname: DrayGpuIdle, eval_time: 4h}
      - alertname: DrayGpuIdle
        eval_time: 5h
        exp_alerts:
          - exp_labels: {severity: info, namespace: ml, pod: notebook}
            exp_annotations:
              summary: "GPUs that ml/notebook holds and has not used for four hours: 2"
              description: "To see them, and the pod's owner: dray get --idle 4h -n ml"

  - name: a sample grows old
    interval: 1m
    input_series:
      - {series: 'dray_gpu_sample_age_seconds{Hostname="n1", UUID="GPU-a"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: DrayGpuNotAnswering, eval_time: 5m}
      - alertname: DrayGpuNotAnswering
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, Hostname: n1, UUID: GPU-a}
            exp_annotations:
              summary: The driver has not answered about GPU-a on n1 for five minutes
              description: The driver may hang. Read the node's kernel log.

  - name: an agent is down
    interval: 1m
    input_series:
      - {series: 'up{job="dray-agent", instance="n1"}', values: 0x12}
      - {series: 'up{job="dray-agent", instance="n2"}', values: 1x12}
      - {series: 'up{job="other", instance="n3"}', values: 0x12}
    alert_rule_test:
      - {alertname: DrayAgentDown, eval_time: 9m}
      - alertname: DrayAgentDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: dray-agent, instance: n1}
            exp_annotations:
              summary: The agent at n1 cannot be scraped
              description: Its node's GPUs may fail without being taken out of service.

  - name: an upgrade excuses NVML, and nothing else
    interval: 1m
    input_series:
      - {series: 'dray_agent_source_up{instance="n1", source="nvml"}', values: 0x20}
      - {series: 'dray_agent_nvml_released{instance="n1"}', values: 0x20}
      - {series: 'dray_agent_source_up{instance="n2", source="nvml"}', values: 0x20}
      - {series: 'dray_agent_source_up{instance="n2", source="kubelet"}', values: 0x20}
      - {series: 'dray_agent_source_up{instance="n2", source="pods"}', values: 1x20}
      - {series: 'dray_agent_nvml_released{instance="n2"}', values: 1x20}
    alert_rule_test:
      - {alertname: DrayAgentSourceDown, eval_time: 14m}
      - alertname: DrayAgentSourceDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, source: nvml}
            exp_annotations:
              summary: The agent at n1 cannot use nvml
              description: Its log gives the cause, and what is lost meanwhile.
          - exp_labels: {severity: warning, instance: n2, source: kubelet}
            exp_annotations:
              summary: The agent at n2 cannot use kubelet
              description: Its log gives the cause, and what is lost meanwhile.

  - name: the guard does not cover a resource
    interval: 1m
    input_series:
      - {series: 'dray_guard_covered{instance="n1", resource="example.com/gpu"}', values: 0x20}
      - {series: 'dray_guard_covered{instance="n1", resource="example.com/nic"}', values: 1x20}
    alert_rule_test:
      - {alertname: DrayGuardCannotCover, eval_time: 14m}
      - alertname: DrayGuardCannotCover
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, resource: example.com/gpu}
            exp_annotations:
              summary: The guard at n1 cannot stand in for example.com/gpu
              description: A kubelet restart there may fail the pods that use it. The agent's log gives the cause.

  - name: the guard gives up for the first time, and again later
    interval: 1m
    input_series:
      - {series: 'dray_guard_actions_total{instance="n1", resource="example.com/gpu", action="gave_up"}', values: _x5 1x30 2x10}
      - {series: 'dray_guard_actions_total{instance="n1", resource="example.com/gpu", action="stood_in"}', values: 1+1x45}
    alert_rule_test:
      - alertname: DrayGuardGaveUp
        eval_time: 6m
        exp_alerts: &gave_up
          - exp_labels: {severity: warning, instance: n1, resource: example.com/gpu, action: gave_up}
            exp_annotations:
              summary: The plugin of example.com/gpu at n1 did not return while the agent stood in for it
              description: The node no longer offered its devices. Check the device plugin's pod.
      - {alertname: DrayGuardGaveUp, eval_time: 30m}
      - {alertname: DrayGuardGaveUp, eval_time: 40m, exp_alerts: *gave_up}

  - name: a pod slips past a cordon
    interval: 1m
    input_series:
      - {series: 'dray_plugin_slipped_pods_total{instance="n1", resource="nvidia.com/gpu"}', values: 0x5 1x30}
    alert_rule_test:
      - {alertname: DrayCordonBypassed, eval_time: 4m}
      - alertname: DrayCordonBypassed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, resource: nvidia.com/gpu}
            exp_annotations:
              summary: A pod at n1 has got a cordoned nvidia.com/gpu
              description: The agent's log names the pod and the card. To evict the pod, drain the card.
      - {alertname: DrayCordonBypassed, eval_time: 30m}

  - name: the leader falls behind, recovers and vanishes, beside a ready standby
    interval: 1m
    input_series:
      - {series: 'dray_leader{instance="a"}', values: 1x29 stale}
      - {series: 'dray_ready{instance="a"}', values: 1x9 0x9 1x9 stale}
      - {series: 'dray_leader{instance="b"}', values: 0x40}
      - {series: 'dray_ready{instance="b"}', values: 1x40}
    alert_rule_test:
      - {alertname: DrayNoController, eval_time: 9m}
      - alertname: DrayNoController
        eval_time: 16m
        exp_alerts: &no_controller
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No dray controller is acting
              description: "New taints have no effect, and overlays go stale. Read the controller's log, and run: dray doctor"
      - {alertname: DrayNoController, eval_time: 25m}
      - {alertname: DrayNoController, eval_time: 36m, exp_alerts: *no_controller}

  - name: a replica is stalled for long, and another's watch only for a moment
    interval: 1m
    input_series:
      - {series: 'dray_cannot_act{instance="a", reason="stalled"}', values: 0 1x5 0x3}
      - {series: 'dray_cannot_act{instance="b", reason="watch"}', values: 0 0 0 1 1 0x5}
    alert_rule_test:
      - alertname: DrayControllerCannotAct
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: stalled}
            exp_annotations:
              summary: The controller at a cannot act (stalled)
              description: Its /readyz and its log give the cause.
      - {alertname: DrayControllerCannotAct, eval_time: 8m}

  - name: an object stays unreadable
    interval: 1m
    input_series:
      - {series: 'dray_leader{instance="a"}', values: 1x20}
      - {series: 'dray_unreadable_objects{instance="a", kind="ResourceClaim"}', values: 2x20}
      - {series: 'dray_unreadable_objects{instance="a", kind="Pod"}', values: 0x20}
    alert_rule_test:
      - {alertname: DrayUnreadableObjects, eval_time: 14m}
      - alertname: DrayUnreadableObjects
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: ResourceClaim}
            exp_annotations:
              summary: "ResourceClaim objects that dray cannot read: 2"
              description: "What depends on them is Unknown. The controller's log names them, as does: dray doctor"

  - name: writes fail for long, not once
    interval: 1m
    input_series:
      - {series: 'dray_writes_total{kind="ResourceSlice", result="error"}', values: 0+1x20}
      - {series: 'dray_writes_total{kind="Node", result="error"}', values: 0 1x19}
      - {series: 'dray_writes_total{kind="Node", result="ok"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: DrayWritesFailing, eval_time: 14m}
      - alertname: DrayWritesFailing
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, kind: ResourceSlice}
            exp_annotations:
              summary: The controller keeps failing to write ResourceSlice objects
              description: Its log has the server's answers.

  - name: repairs are in trouble for forty minutes, and on a standby for ever
    interval: 1m
    input_series:
      - {series: 'dray_leader{instance="a"}', values: 1x50}
      - {series: 'dray_repairs{instance="a", state="blocked"}', values: 2x40 0x9}
      - {series: 'dray_repairs{instance="a", state="repaired"}', values: 7x50}
      - {series: 'dray_unrepaired_cards{instance="a", state="needs_replacement"}', values: 1x40 0x9}
      - {series: 'dray_auto_repair_halted{instance="a"}', values: 1x40 0x9}
      - {series: 'dray_leader{instance="b"}', values: 0x50}
      - {series: 'dray_repairs{instance="b", state="blocked"}', values: 9x50}
      - {series: 'dray_unrepaired_cards{instance="b", state="unrepaired"}', values: 9x50}
      - {series: 'dray_auto_repair_halted{instance="b"}', values: 1x50}
    alert_rule_test:
      - alertname: DrayRepairBlocked
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Repairs that wait for a person, a budget or the safety limit: 2"
              description: "To see what they wait for: dray repair status"
      - alertname: DrayCardUnrepaired
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, state: needs_replacement}
            exp_annotations:
              summary: "Cards that a repair has left closed as needs_replacement: 1"
              description: "To see which, and why: dray repair status"
      - alertname: DrayAutoRepairHalted
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Automatic repairs have halted, since the last three have failed
              description: "Faulty cards stay closed. To see why the repairs failed: dray repair status"
      - {alertname: DrayRepairBlocked, eval_time: 45m}
      - {alertname: DrayCardUnrepaired, eval_time: 45m}
      - {alertname: DrayAutoRepairHalted, eval_time: 45m}

  - name: the leader reports trouble for twenty minutes, and a standby for ever
    interval: 1m
    input_series:
      - {series: 'dray_leader{instance="a"}', values: 1x30}
      - {series: 'dray_device_taint_conditions{instance="a", condition="Blocked"}', values: 2x20 0x9}
      - {series: 'dray_device_taint_conditions{instance="a", condition="Enforced"}', values: 7x30}
      - {series: 'dray_devices{instance="a"}', values: 100x30}
      - {series: 'dray_devices_tainted{instance="a"}', values: 22x20 20x9}
      - {series: 'dray_patches{instance="a", enforced="false"}', values: 1x20 0x9}
      - {series: 'dray_patches{instance="a", enforced="true"}', values: 7x30}
      - {series: 'dray_pool_lost{instance="a", node="n1", driver="gpu.example.com", pool="p", state="Missing"}', values: 1x20 stale}
      - {series: 'dray_upgrade_nodes{instance="a", state="failed"}', values: 3x20 0x9}
      - {series: 'dray_upgrade_nodes{instance="a", state="done"}', values: 7x30}
      - {series: 'dray_upgrade_longest_step_seconds{instance="a"}', values: 7200x20 3600x9}
      - {series: 'dray_leader{instance="b"}', values: 0x30}
      - {series: 'dray_device_taint_conditions{instance="b", condition="Blocked"}', values: 9x30}
      - {series: 'dray_devices{instance="b"}', values: 100x30}
      - {series: 'dray_devices_tainted{instance="b"}', values: 90x30}
      - {series: 'dray_patches{instance="b", enforced="false"}', values: 9x30}
      - {series: 'dray_pool_lost{instance="b", node="n2", driver="gpu.example.com", pool="q", state="Missing"}', values: 1x30}
      - {series: 'dray_upgrade_nodes{instance="b", state="failed"}', values: 9x30}
      - {series: 'dray_upgrade_longest_step_seconds{instance="b"}', values: 9000x30}
    alert_rule_test:
      - alertname: DrayTaintBlocked
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "DeviceTaints held up by the safety limit or by a pod: 2"
              description: "To see which, and why: dray doctor"
      - alertname: DrayManyDevicesOut
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 22% of all devices are out of service
              description: "Past the safety limit, 25% by default, new taints are blocked. See: kubectl get devicetaints"
      - alertname: DrayPatchNotInForce
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "ResourceSlicePatches that are not in force: 1"
              description: "To see why: kubectl describe resourceslicepatches"
      - alertname: DrayPoolLost
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, node: n1, driver: gpu.example.com, pool: p, state: Missing}
            exp_annotations:
              summary: The pool p of gpu.example.com is Missing on a Ready node
              description: "Its devices cannot be allocated. See: dray doctor node/n1"
      - alertname: DrayUpgradeFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Nodes on which a driver upgrade has failed: 3"
              description: "To see which, and why: dray upgrade status"
      - alertname: DrayUpgradeSlow
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A node has been in one step of a driver upgrade for 2h 0m 0s
              description: "To see what it waits for: dray upgrade status"
      - {alertname: DrayTaintBlocked, eval_time: 25m}
      - {alertname: DrayManyDevicesOut, eval_time: 25m}
      - {alertname: DrayPatchNotInForce, eval_time: 25m}
      - {alertname: DrayPoolLost, eval_time: 25m}
      - {alertname: DrayUpgradeFailed, eval_time: 25m}
      - {alertname: DrayUpgradeSlow, eval_time: 25m}
