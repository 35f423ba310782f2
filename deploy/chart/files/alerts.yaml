# Prometheus rules for dray. Scrape the agents as job dray-agent, with honor_labels: true.
groups:
  - name: dray-agent
    rules:
      - alert: DrayGpuUnhealthy
        expr: max by (Hostname, UUID, fault) (dray_gpu_fault{chronic="false"})
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.UUID }} on {{ $labels.Hostname }} has the fault {{ $labels.fault }}"
          description: "See what it needs, and who is still on it: dray describe {{ if match `:` $labels.UUID }}{{ $labels.Hostname }}/{{ end }}{{ $labels.UUID }}"
      - alert: DrayGpuKeepsFailing
        expr: max by (Hostname, UUID, fault) (dray_gpu_fault{chronic="true"})
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.UUID }} on {{ $labels.Hostname }} keeps failing, and will not return by itself"
          description: "Repair or replace it. To move its pods: dray drain {{ if match `:` $labels.UUID }}{{ $labels.Hostname }}/{{ end }}{{ $labels.UUID }}"
      - alert: DrayGpuHot
        expr: max by (Hostname, UUID) (dray_gpu_temperature_celsius or DCGM_FI_DEV_GPU_TEMP) > 85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.UUID }} on {{ $labels.Hostname }} is at {{ $value }} °C"
          description: "Check its cooling. To see who is slowed: dray who {{ if match `:` $labels.UUID }}{{ $labels.Hostname }}/{{ end }}{{ $labels.UUID }}"
      - alert: DrayGpuIdle
        expr: count by (namespace, pod) (dray_gpu_idle_seconds > 4 * 3600)
        labels: {severity: info}
        annotations:
          summary: "GPUs that {{ $labels.namespace }}/{{ $labels.pod }} holds and has not used for four hours: {{ $value }}"
          description: "To see them, and the pod's owner: dray get --idle 4h -n {{ $labels.namespace }}"
      - alert: DrayGpuNotAnswering
        expr: max by (Hostname, UUID) (dray_gpu_sample_age_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: "The driver has not answered about {{ $labels.UUID }} on {{ $labels.Hostname }} for five minutes"
          description: The driver may hang. Read the node's kernel log.
      - alert: DrayAgentDown
        expr: up{job="dray-agent"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The agent at {{ $labels.instance }} cannot be scraped"
          description: Its node's GPUs may fail without being taken out of service.
      - alert: DrayAgentSourceDown
        expr: >-
          dray_agent_source_up{source!="nvml"} == 0
          or (dray_agent_source_up{source="nvml"} == 0 unless on (job, instance) dray_agent_nvml_released == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The agent at {{ $labels.instance }} cannot use {{ $labels.source }}"
          description: Its log gives the cause, and what is lost meanwhile.
      - alert: DrayGuardCannotCover
        expr: dray_guard_covered == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The guard at {{ $labels.instance }} cannot stand in for {{ $labels.resource }}"
          description: A kubelet restart there may fail the pods that use it. The agent's log gives the cause.
      - alert: DrayGuardGaveUp
        # The series appears with its first event, which increase() does not count.
        expr: >-
          increase(dray_guard_actions_total{action="gave_up"}[15m]) > 0
          or (dray_guard_actions_total{action="gave_up"}
          unless last_over_time(dray_guard_actions_total{action="gave_up"}[1h] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "The plugin of {{ $labels.resource }} at {{ $labels.instance }} did not return while the agent stood in for it"
          description: The node no longer offered its devices. Check the device plugin's pod.
      - alert: DrayCordonBypassed
        expr: increase(dray_plugin_slipped_pods_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A pod at {{ $labels.instance }} has got a cordoned {{ $labels.resource }}"
          description: The agent's log names the pod and the card. To evict the pod, drain the card.

  # A standby's figures may be old, so only the leader's count.
  - name: dray-controller
    rules:
      - alert: DrayNoController
        expr: absent(dray_leader == 1 and dray_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No dray controller is acting
          description: "New taints have no effect, and overlays go stale. Read the controller's log, and run: dray doctor"
      # This is about one replica, so a standby's counts too.
      - alert: DrayControllerCannotAct
        expr: max by (instance, reason) (dray_cannot_act) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The controller at {{ $labels.instance }} cannot act ({{ $labels.reason }})"
          description: Its /readyz and its log give the cause.
      - alert: DrayUnreadableObjects
        expr: max by (kind) (dray_unreadable_objects and on (job, instance) dray_leader == 1) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} objects that dray cannot read: {{ $value }}"
          description: "What depends on them is Unknown. The controller's log names them, as does: dray doctor"
      - alert: DrayWritesFailing
        expr: sum by (kind) (rate(dray_writes_total{result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The controller keeps failing to write {{ $labels.kind }} objects"
          description: Its log has the server's answers.
      - alert: DrayTaintBlocked
        expr: max(dray_device_taint_conditions{condition="Blocked"} and on (job, instance) dray_leader == 1) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "DeviceTaints held up by the safety limit or by a pod: {{ $value }}"
          description: "To see which, and why: dray doctor"
      - alert: DrayManyDevicesOut
        expr: max(dray_devices_tainted / dray_devices and on (job, instance) dray_leader == 1) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of all devices are out of service"
          description: "Past the safety limit, 25% by default, new taints are blocked. See: kubectl get devicetaints"
      - alert: DrayPatchNotInForce
        expr: max(dray_patches{enforced="false"} and on (job, instance) dray_leader == 1) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "ResourceSlicePatches that are not in force: {{ $value }}"
          description: "To see why: kubectl describe resourceslicepatches"
      - alert: DrayPoolLost
        expr: max by (node, driver, pool, state) (dray_pool_lost and on (job, instance) dray_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The pool {{ $labels.pool }} of {{ $labels.driver }} is {{ $labels.state }} on a Ready node"
          description: "Its devices cannot be allocated. See: dray doctor node/{{ $labels.node }}"
      - alert: DrayRepairBlocked
        expr: max(dray_repairs{state="blocked"} and on (job, instance) dray_leader == 1) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Repairs that wait for a person, a budget or the safety limit: {{ $value }}"
          description: "To see what they wait for: dray repair status"
      - alert: DrayCardUnrepaired
        expr: max by (state) (dray_unrepaired_cards and on (job, instance) dray_leader == 1) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Cards that a repair has left closed as {{ $labels.state }}: {{ $value }}"
          description: "To see which, and why: dray repair status"
      - alert: DrayAutoRepairHalted
        expr: max(dray_auto_repair_halted and on (job, instance) dray_leader == 1) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Automatic repairs have halted, since the last three have failed
          description: "Faulty cards stay closed. To see why the repairs failed: dray repair status"
      - alert: DrayUpgradeFailed
        expr: max(dray_upgrade_nodes{state="failed"} and on (job, instance) dray_leader == 1) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes on which a driver upgrade has failed: {{ $value }}"
          description: "To see which, and why: dray upgrade status"
      - alert: DrayUpgradeSlow
        expr: max(dray_upgrade_longest_step_seconds and on (job, instance) dray_leader == 1) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A node has been in one step of a driver upgrade for {{ $value | humanizeDuration }}"
          description: "To see what it waits for: dray upgrade status"
