#include "plan/node/operands.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/node/edits.h"

namespace dray::plan {

bool fits_any(std::string_view key, const std::vector<std::string>& patterns,
              std::initializer_list<std::string_view> defaults) {
  const auto fits = [&](std::string_view pattern) { return matches_pattern(key, pattern); };
  return patterns.empty() ? std::ranges::any_of(defaults, fits) : std::ranges::any_of(patterns, fits);
}

api::Node with_paused(api::Node node, const std::set<std::string>& labels) {
  api::NodeOperationRecord record = api::operation_record_of(node.meta).value_or(api::NodeOperationRecord{});
  pause_labels(node, record, labels);
  return node;
}

std::set<api::ObjectRef> daemon_sets_paused_by(const fleet::Fleet& fleet, const api::Node& node,
                                               const std::set<std::string>& labels) {
  const api::Node before = with_paused(node, {});
  const api::Node after = with_paused(node, labels);
  std::set<api::ObjectRef> paused;
  for (const auto& [ref, each] : fleet.daemon_sets()) {
    if (each.placement.admits(before.meta) && !each.placement.admits(after.meta)) paused.insert(ref);
  }
  return paused;
}

api::ObjectRef daemon_set_ref(const api::Pod& pod) { return api::daemon_set_of(pod).value_or(api::ObjectRef{}); }

std::vector<const api::Pod*> daemon_pods_on(const fleet::Fleet& fleet, const api::Node& node,
                                            const std::set<api::ObjectRef>& daemon_sets) {
  std::vector<const api::Pod*> pods = fleet.pods_on(node.meta.name);
  std::erase_if(pods, [&](const api::Pod* pod) { return !daemon_sets.contains(daemon_set_ref(*pod)); });
  return pods;
}

const api::Taint* taint_against(const api::DaemonSet& daemon_set, const api::Node& node) {
  // Kubernetes makes such pods tolerate its own taints.
  return find_by(node.taints, true, [&](const api::Taint& taint) {
    return taint.effect != api::Effect::None && !taint.key.starts_with("node.kubernetes.io/") &&
           !api::tolerates(daemon_set.tolerations, taint);
  });
}

std::string why_cannot_restart(const fleet::Fleet& fleet, const api::Node& node,
                               const std::set<api::ObjectRef>& daemon_sets) {
  for (const api::Pod* pod : daemon_pods_on(fleet, node, daemon_sets)) {
    const api::ObjectRef owner = daemon_set_ref(*pod);
    if (const api::Taint* taint = taint_against(fleet.daemon_sets().at(owner), node))
      return fmt::format("its taint {} would keep DaemonSet {} from starting a new pod", taint->text(), owner.text());
  }
  return "";
}

void record_operands(const fleet::Fleet& fleet, const api::Node& node, const std::set<api::ObjectRef>& daemon_sets,
                     api::NodeOperationRecord& record) {
  for (const api::Pod* pod : daemon_pods_on(fleet, node, daemon_sets)) {
    if (!pod->ready) continue;
    record.operands.insert(daemon_set_ref(*pod).text());
    if (!pod->claims.empty()) record.operands_with_claims.insert(daemon_set_ref(*pod).text());
  }
}

}  // namespace dray::plan
