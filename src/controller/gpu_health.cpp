#include "controller/gpu_health.h"

#include "base/lookup.h"
#include "plan/history/gpu_health.h"

namespace dray::controller {
namespace {

/// Without the right to patch nodes/status, every node would otherwise be tried again and again.
constexpr std::size_t most_conditions_at_once = 3;

}  // namespace

GpuHealthController::GpuHealthController(const Runtime& runtime)
    : KeyedController(runtime, {.most_writing_keys = most_conditions_at_once}) {}

void GpuHealthController::enqueue(const Changes& changes) {
  queue().add(changes.objects.nodes);
  queue().add(changes.objects.health_reports);
  // A condition is kept for as long as its report cannot be seen.
  const bool is_forbidden = state().fleet.is_forbidden(api::Kind::HealthReport);
  if (!changes.objects.unreadable && is_forbidden == were_reports_forbidden_) return;
  were_reports_forbidden_ = is_forbidden;
  for (const auto& [name, node] : state().fleet.nodes()) {
    if (node.gpu_health) queue().add(name);
  }
}

Actions GpuHealthController::reconcile(const std::string& name, Time now) {
  const api::Node* node = find_in(state().fleet.nodes(), name);
  std::optional<api::SetGpuHealth> write = node ? plan::plan_gpu_health(state().fleet, *node, now) : std::nullopt;
  if (!write) return {};
  const bool has_fault = write->condition && write->condition->holds;
  return {.writes = {*std::move(write)}, .priority = has_fault ? Priority::Enforce : Priority::Background};
}

}  // namespace dray::controller
