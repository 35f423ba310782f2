#include "plan/repair/attempt.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/device_plugins.h"
#include "fleet/plugin_reports.h"
#include "plan/drain/arrivals.h"
#include "plan/limit.h"
#include "plan/node/edits.h"
#include "plan/node/operands.h"
#include "plan/node/waits.h"
#include "plan/recovery/watchdog.h"
#include "plan/repair/card_taint.h"
#include "plan/repair/card_target.h"

namespace dray::plan {
namespace {

using api::AttemptResult;
using api::OrderState;
using api::Step;

/// An agent always waits a moment before it acts, to ask kubelet who has the card.
constexpr Duration longest_routine_wait = std::chrono::seconds(20);

/// Unlike an upgrade, a repair leaves the container toolkit and mig-manager running: stopping those restarts the
/// container runtime, or reconfigures the other cards.
bool is_operand_label(std::string_view key, const std::vector<std::string>& patterns) {
  return fits_any(key, patterns,
                  {"nvidia.com/gpu.deploy.device-plugin", "nvidia.com/gpu.deploy.gpu-feature-discovery",
                   "nvidia.com/gpu.deploy.dcgm*", "nvidia.com/gpu.deploy.client"});
}

const api::Taint* driver_taint_on(const fleet::Device& device) {
  return find_by(device.published->taints, true,
                 [](const api::Taint& each) { return each.effect != api::Effect::None; });
}

}  // namespace

NodePlan AttemptSteps::plan(AutoRepair policy) const {
  return plan_node_operation({.owner = as_operation_owner(repair_),
                              .noun = "repair",
                              .on_start = [&](api::NodeOperationRecord& record) { start_record(record); },
                              .steps = step_list(policy)},
                             node_, now_);
}

std::vector<OperationStep> AttemptSteps::step_list(AutoRepair policy) const {
  const api::RepairTimeouts& timeouts = repair_.spec.timeouts;
  const auto ask_agent = [this](NodeDraft& draft) { return await_agent(draft.record); };
  std::vector<OperationStep> list{
      {.name = Step::DrainNode,
       .run = [this, policy](NodeDraft& draft) { return drain_node(draft.record, policy); },
       .timeout = timeouts.drain_node + repair_.spec.eviction.wait_for_jobs,
       .is_skipped = !attempt_.drains_node},
      {.name = Step::Release,
       .run = [this](NodeDraft& draft) { return release_card(draft); },
       .timeout = timeouts.release,
       .is_skipped = attempt_.reboots},
      {.name = Step::Reset,
       .run = ask_agent,
       .timeout = timeouts.reset,
       .is_skipped = attempt_.reboots,
       .paused_labels = [this](const api::NodeOperationRecord&) { return labels_to_pause(/*with_plugin=*/true); }},
      {.name = Step::Reboot, .run = ask_agent, .timeout = timeouts.reboot, .is_skipped = !attempt_.reboots},
      // The verify command may need an operand, such as DCGM.
      {.name = Step::Resume,
       .run = [this](NodeDraft& draft) { return await_operands(draft.record); },
       .timeout = timeouts.resume},
      {.name = Step::Verify, .run = ask_agent, .timeout = timeouts.verify},
      {.name = Step::Return,
       .run = [this](NodeDraft& draft) { return return_card(draft.record); },
       .timeout = timeouts.resume}};
  for (OperationStep& step : list) {
    // k8s-driver-manager runs when the node has booted.
    step.shares_cordon = attempt_.reboots && step.name != Step::DrainNode;
    step.on_failure = [this](api::NodeOperationRecord& record, const std::string& why) { return give_up(record, why); };
  }
  return list;
}

void AttemptSteps::start_record(api::NodeOperationRecord& record) const {
  const api::HealthReport* report = find_in(fleet_.health_reports(), node_.meta.name);
  record.repair = {.card = repair_.spec.card,
                   .attempt = repair_.status.attempts.size() - 1,
                   .reboots = attempt_.reboots,
                   .boot_id = report ? report->status.boot_id : ""};
  if (attempt_.drains_node) record.cards = cards_on(fleet_, node_.meta.name, {});
  record_operands(fleet_, node_, paused_daemon_sets(/*with_plugin=*/true), record);
}

std::set<std::string> AttemptSteps::labels_to_pause(bool with_plugin) const {
  std::set<std::string> labels;
  for (const std::string& key : node_.meta.labels | std::views::keys) {
    const bool is_wanted = key == dra_plugin_label ? with_plugin : is_operand_label(key, repair_.spec.operand_labels);
    if (is_wanted && key != driver_label) labels.insert(key);
  }
  return labels;
}

std::set<api::ObjectRef> AttemptSteps::paused_daemon_sets(bool with_plugin) const {
  return daemon_sets_paused_by(fleet_, node_, labels_to_pause(with_plugin));
}

Drain AttemptSteps::node_drain() const {
  const api::EvictionPolicy& policy = repair_.spec.eviction;
  const auto record = api::operation_record_of(node_.meta);
  NodeScope scope{.node = node_.meta.name,
                  .rules = {.consent = node_consent_of(repair_.spec, attempt_.reboots)},
                  .closed_at = record ? record->cordoned_at : now_,
                  .spared = paused_daemon_sets(/*with_plugin=*/true),
                  .wait_for_jobs = policy.wait_for_jobs,
                  .evicting_since = std::max(attempt_.began, policy.wait_for_jobs_from.value_or(Time{})),
                  .is_all_or_nothing = policy.wait_for_jobs == Duration{}};
  scope.rules.consent.ignore_daemon_sets |= attempt_.reboots;  // They start again with the node.
  return plan_drain(fleet_, scope, refusals_, now_);
}

std::string AttemptSteps::command() const {
  return fmt::format("dray repair {}{}", card_target_of(repair_.spec), attempt_.reboots ? " --action reboot" : "");
}

std::optional<Holder> AttemptSteps::holder_needing_a_person() const {
  const std::vector<Holder> holders = node_drain().holders;
  const Holder* found = find_by(holders, true, [](const Holder& each) { return api::needs_a_person(each.hold); });
  return found ? std::optional(*found) : std::nullopt;
}

const api::Pod* AttemptSteps::job_that_a_reboot_would_end() const {
  if (!attempt_.reboots || node_consent_of(repair_.spec, attempt_.reboots).force) return nullptr;
  const std::vector<Holder> holders = node_drain().holders;
  for (const api::Pod* pod : fleet_.pods_on(node_.meta.name)) {
    const auto is_this_pod = [&](const Holder& holder) {
      return api::ObjectRef{holder.ns, holder.pod} == pod->meta.ref();
    };
    if (pod->can_finish && pod->phase != api::Phase::Finished && std::ranges::none_of(holders, is_this_pod)) return pod;
  }
  return nullptr;
}

StepResult AttemptSteps::drain_node(const api::NodeOperationRecord& record, AutoRepair policy) const {
  if (std::string why = attempt_.reboots ? why_no_reboot(fleet_, repair_.spec, policy) : ""; !why.empty())
    return StepResult::failed(std::move(why));
  // This comes first, so that nobody is evicted for a reboot that does not happen.
  if (const api::Pod* job = job_that_a_reboot_would_end()) {
    return StepResult::blocked(fmt::format(
        "waiting for pod {} to finish, since the reboot would fail it; --action reboot --force does not wait",
        job->meta.ref().text()));
  }
  const Drain drain = node_drain();
  if (!drain.holders.empty()) {
    StepResult result = wait_for_holders(drain.holders, "add that to: " + command());
    result.evictions = drain.evictions;
    return result;
  }
  if (now_ < record.cordoned_at + binding_lag)
    return StepResult::waiting("waiting a few seconds for pods that were scheduled just before the cordon");
  return StepResult::done();
}

/// The DRA plugin stops last, since kubelet needs it to stop an operand that has a claim.
StepResult AttemptSteps::release_card(NodeDraft& draft) const {
  if (draft.record.paused.empty()) {
    if (std::string why = why_cannot_restart(fleet_, node_, paused_daemon_sets(/*with_plugin=*/true)); !why.empty())
      return StepResult::blocked(fmt::format("node {}: {}", node_.meta.name, why));
    const bool stops_plugin = node_.meta.labels.contains(dra_plugin_label);
    if (StepResult kept = stops_plugin ? keep_other_cards_taints(draft.record) : StepResult::done(); !kept.is_done())
      return kept;
  }
  for (const bool with_plugin : {false, true}) {
    pause_labels(draft.node, draft.record, labels_to_pause(with_plugin));
    if (const auto pods = daemon_pods_on(fleet_, node_, paused_daemon_sets(with_plugin)); !pods.empty())
      return wait_for_pod(*pods.front(), "to stop");
  }
  return StepResult::done();
}

StepResult AttemptSteps::keep_other_cards_taints(const api::NodeOperationRecord& record) const {
  std::vector<TaintsToKeep> taints;
  for (const fleet::Pool* pool : fleet_.pools_of(node_.meta.name)) {
    if (!fleet::is_accelerator(pool->key)) continue;
    std::erase_if(taints.emplace_back(pool->key, driver_taints_in(*pool)).taints,
                  [&](const api::DriverTaint& taint) { return equals_ignoring_case(taint.card, repair_.spec.card); });
  }
  return keep_driver_taints(fleet_, node_, taints, record, now_);
}

const api::OrderAnswer* AttemptSteps::answer_to(const api::NodeOperationRecord& record) const {
  const api::HealthReport* report = find_in(fleet_.health_reports(), node_.meta.name);
  const auto order = api::order_in(record);
  if (!report || !order || !report->status.answer) return nullptr;
  return report->status.answer->order == order->id ? &*report->status.answer : nullptr;
}

StepResult AttemptSteps::await_agent(const api::NodeOperationRecord& record) const {
  if (!node_.ready) return StepResult::waiting(fmt::format("waiting for node {} to be ready", node_.meta.name));
  const api::OrderAnswer* answer = answer_to(record);
  if (!answer) return StepResult::waiting(fmt::format("waiting for the agent on node {}", node_.meta.name));
  const bool has_waited_long = record.since < now_ - longest_routine_wait;
  switch (answer->state) {
    case OrderState::Waiting:
      return has_waited_long ? StepResult::blocked(answer->message) : StepResult::waiting(answer->message);
    case OrderState::Working:
      return StepResult::waiting(answer->message);
    case OrderState::Done:
      return StepResult::done();
    case OrderState::Refused:
    case OrderState::Failed:
      return StepResult::failed(answer->message);
  }
  std::unreachable();
}

/// Only the agent can say that the card is at fault. It has timeouts of its own for a command that hangs.
Step AttemptSteps::give_up(api::NodeOperationRecord& record, const std::string& why) const {
  const api::OrderAnswer* answer = record.step == Step::Reboot ? nullptr : answer_to(record);
  const bool blames_card = answer && answer->state == OrderState::Failed;
  if (record.repair && record.repair->result == AttemptResult::UnderWay) {
    record.repair->result = blames_card ? AttemptResult::Failed : AttemptResult::Abandoned;
    record.repair->message = fmt::format("step {}: {}", name_of(record.step), why);
  }
  return record.step == Step::Return ? Step::Uncordon : Step::Return;
}

StepResult AttemptSteps::await_operands(const api::NodeOperationRecord& record) const {
  // An operand that claims every card, as DCGM does, cannot start while this one is closed.
  std::set<api::ObjectRef> awaited = paused_daemon_sets(/*with_plugin=*/true);
  std::erase_if(awaited, [&](const api::ObjectRef& ref) {
    return !record.operands.contains(ref.text()) || record.operands_with_claims.contains(ref.text());
  });
  return wait_for_daemon_sets(fleet_, node_, awaited);
}

StepResult AttemptSteps::return_card(api::NodeOperationRecord& record) const {
  StepResult result = await_operands(record);
  if (!result.is_done() || !record.repair) return result;
  if (record.repair->result != AttemptResult::UnderWay) return await_card_closed();
  if (const api::CardHealth* card = health_of(fleet_, repair_.spec); card && card->fault && needs_action(*card)) {
    record.repair->result = AttemptResult::Failed;
    record.repair->message = "the card has failed again: " + card->fault->message;
    return StepResult::done();
  }
  result = await_card(record);
  if (result.is_done()) record.repair->result = AttemptResult::Succeeded;
  return result;
}

/// A device plugin that has started anew offers the bad card until the agent has withheld it again.
StepResult AttemptSteps::await_card_closed() const {
  const api::DeviceTaint* taint = stored_taint_of(fleet_, repair_.spec);
  const api::Condition* enforced = taint ? taint->status.condition(api::conditions::enforced) : nullptr;
  const bool is_pending = enforced && enforced->reason == api::conditions::pending;
  return is_pending ? StepResult::waiting("closing the card again: " + enforced->message) : StepResult::done();
}

/// Done once neither the agent, the driver nor the plugin keeps the card from pods.
StepResult AttemptSteps::await_card(const api::NodeOperationRecord& record) const {
  for (const auto& [name, taint] : fleet_.taints()) {
    if (taint.spec.selector.text() != selector_of_card(repair_.spec).text()) continue;
    if (taint.meta.labels.contains(api::keys::agent_node))
      return StepResult::waiting(fmt::format("waiting for the agent to remove DeviceTaint/{}", name));
    if (!stands_for_driver_taint(taint)) continue;
    StepResult result =
        StepResult::waiting(fmt::format("removing DeviceTaint/{}, which keeps a taint of the driver", name));
    result.writes.emplace_back(api::Remove{api::Kind::DeviceTaint, taint.meta});
    return result;
  }
  std::vector<fleet::Device> devices = fleet::devices_in(fleet::select(selector_of_card(repair_.spec), fleet_));
  std::erase_if(devices, [](const fleet::Device& device) { return !device.published; });
  if (devices.empty()) return StepResult::waiting("waiting for the card's DRA driver or device plugin to list it");
  const api::PluginReport* report = fleet_.plugin_report_of(node_.meta.name);
  for (const fleet::Device& device : devices) {
    if (driver_taint_on(device)) return clear_driver_taint(device, record);
    if (!device.reported || !report) continue;
    const std::string& resource = device.reported->resource;
    if (!device.reported->healthy)
      return StepResult::blocked("the device plugin lists the card as unhealthy until it is restarted; delete its pod");
    if (fleet::count_in(node_.allocatable, resource) < fleet::count_offered(*report, resource))
      return StepResult::waiting(fmt::format("waiting for the node to offer its {} again", resource));
  }
  return StepResult::done();
}

/// NVIDIA's DRA plugin keeps its taint until it is restarted. No label may have done that.
StepResult AttemptSteps::clear_driver_taint(const fleet::Device& device, const api::NodeOperationRecord& record) const {
  const api::Named<PluginPods> plugins = known_plugins();
  const PluginPods* plugin = find_in(plugins, device.key.pool.driver);
  for (const api::Pod* pod : fleet_.pods_on(node_.meta.name)) {
    if (!plugin || !plugin->includes(*pod) || pod->meta.deleting || pod->meta.created >= record.cordoned_at) continue;
    if (StepResult kept = keep_other_cards_taints(record); !kept.is_done()) return kept;
    StepResult result = wait_for_pod(*pod, "to stop, so that it forgets its taint on the card");
    result.writes.emplace_back(api::Remove{api::Kind::Pod, pod->meta});
    return result;
  }
  return StepResult::waiting(fmt::format("waiting for driver {} to lift its taint {} from the card",
                                         device.key.pool.driver, driver_taint_on(device)->text()));
}

std::string eviction_cause(const api::Repair& repair) {
  return fmt::format("DeviceRepair {} needs all the GPUs of node {} idle, to repair {}", repair.meta.name,
                     repair.spec.node, repair.spec.card);
}

}  // namespace dray::plan
