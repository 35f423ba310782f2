#pragma once

// What the commands that add and remove DeviceTaints decide.

#include <optional>
#include <string>
#include <vector>

#include "api/write.h"
#include "fleet/target.h"
#include "plan/drain/request.h"

namespace dray::plan {

inline constexpr std::size_t longest_reason = 1024;

struct TaintRequest {
  api::Taint taint;
  std::string reason;
  std::optional<Time> start_at;
  std::optional<Time> expires_at;
  bool override_limit = false;
  /// Nothing for a cordon, which must not change how a drain evicts.
  std::optional<EvictionRequest> eviction;
  /// Leave a harsher effect in place: cordoning a GPU must not call off its drain.
  bool only_escalate = false;
  std::string user;
};

struct TaintEdit {
  /// The DeviceTaint as it will be stored.
  api::DeviceTaint taint;
  /// Nothing if it is stored like that already.
  std::optional<api::Write> write;
};

/// A few words for the name of an object with this selector.
[[nodiscard]] std::string name_hint_for(const api::DeviceSelector& selector);

/// The selector that keeps a query's node labels and filters, whichever nodes have those labels.
[[nodiscard]] inline api::DeviceSelector selector_of_labels(const fleet::Query& query) {
  return {.node_labels = query.node_labels.value_or(api::LabelSelector{}), .filter = query.filter()};
}

/// Records who asked for an object, or for a change to it, and when.
void record_requester(api::Meta& meta, bool is_change, const std::string& user, Time now);

/// Amends the DeviceTaint that has this selector and key, or makes one. A taint that is planned and one that has
/// started are kept apart, so that neither a cordon today nor a plan for Saturday changes the other. So are a planned
/// cordon and a planned drain, which may have different times.
[[nodiscard]] TaintEdit plan_taint_edit(const fleet::Fleet& fleet, const api::DeviceSelector& selector,
                                        const TaintRequest& request, Time now);

/// KEY- or KEY:EFFECT-
struct TaintRemoval {
  std::string key;
  std::optional<api::Effect> effect;

  [[nodiscard]] bool matches(const api::Taint& taint) const {
    return taint.key == key && effect.value_or(taint.effect) == taint.effect;
  }
};

/// The matching DeviceTaints that cover nothing but the target. If a target wider than a card, such as a node, has
/// DeviceTaints with exactly its selector, only those.
[[nodiscard]] std::vector<api::DeviceTaint> taints_to_remove(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                                             const TaintRemoval& removal);

}  // namespace dray::plan
