#pragma once

// The one safety limit, which taints, upgrades, repairs and nodes that are chosen by their labels share.

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "fleet/cards.h"
#include "fleet/select.h"

namespace dray::plan {

/// The share of the cards of one driver and model that may be out of service, unless they are all on one node.
struct Limit {
  int percent = 25;

  /// "25%" or "25".
  [[nodiscard]] static Result<Limit> parse(std::string_view text);
};

/// The cards that are out of service. It describes the fleet as it was when they were added.
class UnavailableCards {
 public:
  explicit UnavailableCards(Limit limit = {}) : limit_(limit) {}

  /// Keeps cards that were taken out with overrideLimit from counting. Call it before they are added.
  void exempt(const fleet::Selection& selection);
  /// Counts these cards as out of service. Messages name `owner`, such as "DeviceTaint/x".
  void add(const fleet::Selection& selection, const std::string& owner);
  /// Counts all the cards of a node as out of service, even if the node has stopped publishing them.
  void add(const fleet::Fleet& fleet, const std::string& node, const api::CardCounts& cards, const std::string& owner);

  /// Why taking these cards out too would break the limit; empty if it would not. Cards that are out already never
  /// break it.
  [[nodiscard]] std::string violation_by(const fleet::Fleet& fleet, const fleet::Selection& selection) const;
  /// The same for all the cards of some nodes, by node.
  [[nodiscard]] std::string violation_by(const fleet::Fleet& fleet, const api::Named<api::CardCounts>& nodes) const;

 private:
  struct NodeCards {
    std::set<fleet::CardKey> cards;
    /// How many cards the node has if the whole node is out; otherwise 0.
    std::size_t whole_node = 0;
    [[nodiscard]] std::size_t count() const { return std::max(cards.size(), whole_node); }
  };
  struct ModelCards {
    api::Named<NodeCards> nodes;
    std::size_t count = 0;
    /// Cards that are out and that the fleet no longer counts.
    std::size_t unpublished = 0;
    std::set<std::string> owners;
  };
  using CardsByModel = std::map<api::CardModel, ModelCards>;

  [[nodiscard]] CardsByModel by_model(const fleet::Selection& selection) const;
  [[nodiscard]] static CardsByModel by_model(const fleet::Fleet& fleet, const std::string& node,
                                             const api::CardCounts& cards);
  void add(CardsByModel more, const std::string& owner);
  [[nodiscard]] std::string violation_by(const fleet::Fleet& fleet, const api::CardModel& model,
                                         const ModelCards& added) const;
  [[nodiscard]] std::string violation_by(const fleet::Fleet& fleet, const CardsByModel& more) const;

  Limit limit_;
  CardsByModel out_;
  std::set<fleet::CardKey> exempt_;
};

/// The accelerators that a drain with these rules takes out of service on a node.
[[nodiscard]] api::CardCounts cards_on(const fleet::Fleet& fleet, const std::string& node,
                                       const api::NodeDrainRules& rules);

}  // namespace dray::plan
