#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/select.h"
#include "plan/limit.h"
#include "plan/patch/coverage.h"
#include "plan/taint/held_cards.h"

namespace dray::plan {

enum class TaintState : std::uint8_t {
  Active,   ///< To be enforced.
  Preview,  ///< Its effect is None.
  Planned,  ///< Its startAt has not come.
  Expired,
  OverLimit,  ///< The limit holds back all its cards.
  Invalid,
};

/// What one DeviceTaint selects, and whether to act on it.
struct TaintCoverage {
  api::DeviceSelector selector;
  /// The selected devices. For an Active taint, only those of the cards that the limit has let through.
  fleet::Selection selection;
  /// For an Active taint, the further cards that it selects and that the limit holds back.
  fleet::Selection held_back;
  TaintState state = TaintState::Preview;
  /// Why the taint is OverLimit or Invalid, or why cards are held back.
  std::string reason;
  /// By pool: the devices on which the taint's class or expressions fail.
  std::map<api::PoolKey, std::vector<std::string>> errors;
  /// The taint's UID, and the cards that this controller has acted on for it. Its stored status may lag behind.
  std::string uid;
  std::optional<HeldCards> committed;
};

/// Which DeviceTaints and patches cover which devices, kept up to date change by change.
class Coverage {
 public:
  explicit Coverage(Limit limit, std::size_t max_overlays = default_max_overlays)
      : limit_(limit), patches_(max_overlays) {}

  /// The coverage of the taints, without the patches, in a fleet that will not change.
  [[nodiscard]] static Coverage of(const fleet::Fleet& fleet, Limit limit, Time now);

  /// Call it with the result of every Fleet::apply, and with a taint or a node in `changes` when its start or expiry
  /// has come.
  void refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, StaleKeys& stale);

  /// Call it before acting. From then on the limit never takes back a card that it has let through.
  void commit();

  /// The cards that are out of service: those that taints hold, and those of the nodes that upgrades, repairs or orders
  /// have started on.
  [[nodiscard]] const UnavailableCards& unavailable_cards() const { return unavailable_; }
  [[nodiscard]] const api::Named<TaintCoverage>& taints() const { return by_taint_; }
  [[nodiscard]] const PatchCoverage& patches() const { return patches_; }
  [[nodiscard]] std::vector<std::string> active_on(const api::PoolKey& pool) const;
  /// The nodes that have an order, planned or in force.
  [[nodiscard]] const std::set<std::string>& ordered_nodes() const { return ordered_nodes_; }
  /// Why the limit holds back the node's planned order; empty if it may start, and null if it is not due.
  [[nodiscard]] const std::string* verdict_on_due_order(const std::string& node) const;

 private:
  void refresh_taints(const fleet::Fleet& fleet, const std::set<std::string>& names, StaleKeys& stale);
  /// Returns whether the taint's entry is new, and has yet to select its devices.
  bool refresh_entry(const fleet::Fleet& fleet, const std::string& name, StaleKeys& stale);
  /// Returns whether the limit must be applied again.
  bool refresh_pool(const fleet::Fleet& fleet, const api::PoolKey& key, StaleKeys& stale);
  /// Selects the taint's devices in one pool again. Returns whether the taint selects, or selected, anything there.
  bool reselect_pool(const fleet::Fleet& fleet, const std::string& name, const api::PoolKey& key);
  void invalidate_drains(const fleet::Fleet& fleet, const fleet::Changes& changes, Time now, StaleKeys& stale);
  /// Returns whether the set of nodes whose pods are leaving has changed.
  bool note_clearing_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed);
  [[nodiscard]] std::set<std::string> taints_on(const api::PoolKey& pool) const;
  /// Returns whether the set of nodes that upgrades and repairs have started on has changed.
  bool note_operated_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed);
  /// Returns whether any of the changed nodes has, or had, an order.
  bool note_ordered_nodes(const fleet::Fleet& fleet, const std::set<std::string>& changed);
  void apply_limit_to_orders(const fleet::Fleet& fleet, Time now, StaleKeys& stale);
  void apply_limit(const fleet::Fleet& fleet, Time now, StaleKeys& stale);

  Limit limit_;
  api::Named<TaintCoverage> by_taint_;
  /// The taints that have an entry for a pool in `selection`, `held_back` or `errors`.
  std::map<api::PoolKey, std::set<std::string>> taints_by_pool_;
  PatchCoverage patches_;
  UnavailableCards unavailable_{limit_};
  api::CardCounts card_counts_;
  std::set<std::string> operated_nodes_;
  std::set<std::string> clearing_nodes_;
  std::set<std::string> ordered_nodes_;
  api::Named<std::string> due_orders_;
  bool is_committed_ = false;
};

}  // namespace dray::plan
