#include "plan/drain/fence.h"

#include <algorithm>

namespace dray::plan {
namespace {

api::Taint fence() { return {.key = std::string(api::keys::fence), .effect = api::Effect::NoSchedule}; }

bool is_fence(const api::Taint& taint) { return taint.same_as(fence()); }

}  // namespace

bool is_fenced(const api::Node& node) { return std::ranges::any_of(node.taints, is_fence); }

bool respects_fence(const api::Pod& pod) { return !api::tolerates(pod.tolerations, fence()); }

std::vector<api::Write> plan_fence(const api::Node& node, bool wanted) {
  if (is_fenced(node) == wanted) return {};
  api::SetNodeTaints write{.meta = node.meta, .taints = node.taints};
  std::erase_if(write.taints, is_fence);
  if (wanted) write.taints.push_back(fence());
  return {std::move(write)};
}

}  // namespace dray::plan
