#include "plan/node/edits.h"

#include <fmt/format.h>

#include "base/lookup.h"

namespace dray::plan {
namespace {

constexpr std::size_t longest_label_value = 63;

std::string paused_form(const std::string& value) {
  const std::string suffixed = fmt::format("{}_{}", value, paused_label_suffix);
  return value == "true" || suffixed.size() > longest_label_value ? std::string(paused_label_suffix) : suffixed;
}

void erase(api::Labels& annotations, std::string_view key) { annotations.erase(std::string(key)); }

}  // namespace

bool has_foreign_cordon(const api::Node& node) { return node.unschedulable && cordon_owner(node).empty(); }

std::string as_cordon_owner(std::string_view upgrade) {
  return fmt::format("{}/{}", api::info(api::Kind::Upgrade).name, upgrade);
}

std::string owner_in(const api::NodeOperationRecord& record) {
  return api::ObjectId{record.owner_kind(), {.name = record.owner}}.text();
}

void cordon(api::Node& node, std::string_view owner, std::string_view reason) {
  if (has_foreign_cordon(node)) return;
  if (!node.unschedulable) uncordon(node);  // Clears the annotations of a cordon that someone else has lifted.
  node.unschedulable = true;
  node.cordon_is_foreign = false;
  node.meta.annotations[api::keys::cordoned_by] = owner;
  if (!reason.empty()) node.meta.annotations[api::keys::reason] = reason;
}

void uncordon(api::Node& node) {
  if (!cordon_owner(node).empty()) node.unschedulable = false;
  erase(node.meta.annotations, api::keys::cordoned_by);
  erase(node.meta.annotations, api::keys::draining);
  erase(node.meta.annotations, api::keys::order);
  erase(node.meta.annotations, api::keys::reason);
}

void pause_labels(api::Node& node, api::NodeOperationRecord& record, const std::set<std::string>& labels) {
  for (const auto& [key, former] : record.paused) {
    // A label that someone has changed since is left as they set it.
    if (SharedString* value = find_in(node.meta.labels, key); value && *value == paused_form(former)) *value = former;
  }
  record.paused.clear();
  for (const std::string& key : labels) {
    SharedString* value = find_in(node.meta.labels, key);
    if (!value || value->empty() || *value == "false" || value->ends_with(paused_label_suffix)) continue;
    record.paused.emplace(key, *value);
    *value = paused_form(*value);
  }
}

void restore_others_cordon(api::Node& node, const api::NodeOperationRecord& record) {
  if (node.unschedulable) return;
  const std::string_view noted_owner = node.meta.annotation(api::keys::cordoned_by);
  if (record.has_foreign_cordon) {
    uncordon(node);  // Without dray's annotations, the cordon counts as foreign again.
  } else if (noted_owner.empty() || noted_owner == owner_in(record)) {
    return;
  }
  node.unschedulable = true;
}

void undo_operation(api::Node& node, api::NodeOperationRecord record, bool shared_cordon) {
  pause_labels(node, record, {});
  // After a failure it is a person who has uncordoned the node, and that must stand.
  if (shared_cordon && record.failure.empty()) restore_others_cordon(node, record);
  if (node.meta.annotation(api::keys::cordoned_by) == owner_in(record)) uncordon(node);
  erase(node.meta.annotations, api::keys::upgrade);
  erase(node.meta.annotations, api::keys::repair);
}

void release(api::Node& node) {
  if (const auto record = api::operation_record_of(node.meta))
    undo_operation(node, *record, record->repair ? record->repair->reboots : may_have_new_driver(record->step));
}

std::vector<api::Write> writes_for(const api::Node& from, api::Node to) {
  const bool same = from.unschedulable == to.unschedulable && from.meta.labels == to.meta.labels &&
                    from.meta.annotations == to.meta.annotations;
  if (same) return {};
  return {api::EditNode{from, std::move(to)}};
}

}  // namespace dray::plan
