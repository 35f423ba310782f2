#include "plan/node_marks.h"

#include "base/lookup.h"

namespace dray::plan {
namespace {

constexpr std::string_view gpu_operator_state = "nvidia.com/gpu-driver-upgrade-state";

constexpr std::string_view paused = "paused-for-driver-upgrade";
constexpr std::size_t longest_label_value = 63;

std::string paused_form(const std::string& value) {
  const std::string suffixed = fmt::format("{}_{}", value, paused);
  return value == "true" || suffixed.size() > longest_label_value ? std::string(paused) : suffixed;
}

void erase(api::Labels& annotations, std::string_view key) { annotations.erase(std::string(key)); }

}  // namespace

std::string_view cordon_owner(const api::Node& node) {
  return node.unschedulable && !node.cordon_is_foreign ? node.meta.annotation(api::keys::cordoned_by) : "";
}

std::string as_cordon_owner(std::string_view upgrade) {
  return fmt::format("{}/{}", api::info(api::Kind::Upgrade).name, upgrade);
}

void cordon(api::Node& node, std::string owner, std::string_view reason) {
  if (node.unschedulable && cordon_owner(node).empty()) return;
  if (!node.unschedulable) uncordon(node);  // For the notes of a cordon that someone else has lifted.
  node.unschedulable = true;
  node.cordon_is_foreign = false;
  node.meta.annotations[std::string(api::keys::cordoned_by)] = std::move(owner);
  if (!reason.empty()) node.meta.annotations[std::string(api::keys::reason)] = reason;
}

void uncordon(api::Node& node) {
  if (!cordon_owner(node).empty()) node.unschedulable = false;
  erase(node.meta.annotations, api::keys::cordoned_by);
  erase(node.meta.annotations, api::keys::draining);
  erase(node.meta.annotations, api::keys::reason);
}

void pause_labels(api::Node& node, api::NodeRecord& record, const std::set<std::string>& labels) {
  for (const auto& [key, former] : std::exchange(record.paused, {})) {
    // A label that someone has changed since is theirs.
    if (std::string* value = find_in(node.meta.labels, key); value && *value == paused_form(former)) *value = former;
  }
  for (const std::string& key : labels) {
    std::string* value = find_in(node.meta.labels, key);
    if (!value || value->empty() || *value == "false" || value->ends_with(paused)) continue;
    record.paused.emplace(key, std::exchange(*value, paused_form(*value)));
  }
}

void release(api::Node& node) {
  std::optional<api::NodeRecord> record = api::record_of(node.meta);
  if (!record) return;
  pause_labels(node, *record, {});
  if (node.meta.annotation(api::keys::cordoned_by) == as_cordon_owner(record->upgrade)) uncordon(node);
  erase(node.meta.annotations, api::keys::upgrade);
}

DriverWork driver_work_on(const api::Node& node) {
  using enum DriverWork;
  if (const auto record = api::record_of(node.meta)) {
    if (record->step <= api::Step::Evict) return Clearing;
    return record->step <= api::Step::ReplaceDriver ? Replacing : Returning;
  }
  const std::string_view state = node.meta.label(gpu_operator_state);
  const auto is_paused = [](const auto& label) { return label.second.ends_with(paused); };
  if (state == "pod-restart-required" || std::ranges::any_of(node.meta.labels, is_paused)) return Replacing;
  if (state == "pod-deletion-required" || state == "drain-required") return Clearing;
  if (state == "validation-required") return Returning;
  return node.unschedulable && !node.meta.annotation(api::keys::draining).empty() ? Clearing : None;
}

bool is_with_gpu_operator(const api::Node& node) {
  const std::string_view state = node.meta.label(gpu_operator_state);
  return !state.empty() && state != "upgrade-done";
}

std::vector<Write> writes_for(const api::Node& from, api::Node to) {
  const bool same = from.unschedulable == to.unschedulable && from.meta.labels == to.meta.labels &&
                    from.meta.annotations == to.meta.annotations;
  if (same) return {};
  return {EditNode{from, std::move(to)}};
}

}  // namespace dray::plan
