#include "plan/node/driver_work.h"

#include <algorithm>
#include <utility>

#include "plan/node/edits.h"

namespace dray::plan {
namespace {

constexpr std::string_view gpu_operator_state = "nvidia.com/gpu-driver-upgrade-state";

DriverWork driver_work_in(api::Step step) {
  using enum api::Step;
  switch (step) {
    case Cordon:
    case WaitForPods:
    case Evict:
    case Wait:
    case Drain:
    case DrainNode:
      return DriverWork::Clearing;
    case Release:
    case Reset:
    case Reboot:
    case Verify:
    case Return:
      return DriverWork::Repairing;
    case PauseOperands:
    case PausePlugin:
    case ReplaceDriver:
      return DriverWork::Replacing;
    case Resume:
    case Validate:
    case Uncordon:
      return DriverWork::Returning;
  }
  std::unreachable();
}

}  // namespace

DriverWork driver_work_on(const api::Node& node) {
  using enum DriverWork;
  if (const auto record = api::operation_record_of(node.meta)) return driver_work_in(record->step);
  const std::string_view state = node.meta.label(gpu_operator_state);
  const auto is_paused = [](const auto& label) { return label.second.ends_with(paused_label_suffix); };
  if (state == "pod-restart-required" || std::ranges::any_of(node.meta.labels, is_paused)) return Replacing;
  if (state == "pod-deletion-required" || state == "drain-required") return Clearing;
  if (state == "validation-required") return Returning;
  // The annotations of a drain stay behind when kubectl lifts its cordon, and say nothing about a later cordon.
  if (node.cordon_is_foreign && !node.meta.annotation(api::keys::cordoned_by).empty()) return None;
  return node.unschedulable && !node.meta.annotation(api::keys::draining).empty() ? Clearing : None;
}

bool may_have_new_driver(api::Step step) {
  return step == api::Step::ReplaceDriver || driver_work_in(step) == DriverWork::Returning;
}

bool is_with_gpu_operator(const api::Node& node) {
  const std::string_view state = node.meta.label(gpu_operator_state);
  return !state.empty() && state != "upgrade-done";
}

}  // namespace dray::plan
