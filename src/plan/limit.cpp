#include "plan/limit.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/drivers.h"

namespace dray::plan {
namespace {

std::size_t count_of(const api::CardCounts& counts, const api::CardModel& model) {
  const std::size_t* count = find_in(counts, model);
  return count ? *count : 0;
}

}  // namespace

Result<Limit> Limit::parse(std::string_view text) {
  const auto percent = parse_integer(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  if (!percent || *percent < 0 || *percent > 100) {
    return fail(Fault::BadInput, "\"{}\" is not a share from 0% to 100%", text);
  }
  return Limit{static_cast<int>(*percent)};
}

void UnavailableCards::exempt(const fleet::Selection& selection) {
  for (const auto& [pool, devices] : selection) {
    for (const fleet::Device& device : devices) exempt_.insert(fleet::card_key_of(device));
  }
}

void UnavailableCards::add(const fleet::Selection& selection, const std::string& owner) {
  add(by_model(selection), owner);
}

void UnavailableCards::add(const fleet::Fleet& fleet, const std::string& node, const api::CardCounts& cards,
                           const std::string& owner) {
  add(by_model(fleet, node, cards), owner);
}

std::string UnavailableCards::violation_by(const fleet::Fleet& fleet, const fleet::Selection& selection) const {
  return violation_by(fleet, by_model(selection));
}

std::string UnavailableCards::violation_by(const fleet::Fleet& fleet, const api::Named<api::CardCounts>& nodes) const {
  UnavailableCards together;
  for (const auto& [node, cards] : nodes) together.add(fleet, node, cards, "");
  return violation_by(fleet, together.out_);
}

UnavailableCards::CardsByModel UnavailableCards::by_model(const fleet::Selection& selection) const {
  CardsByModel models;
  for (const auto& [pool, devices] : selection) {
    for (const fleet::Device& device : devices) {
      fleet::CardKey card = fleet::card_key_of(device);
      if (device.role == fleet::Role::WholeNode || exempt_.contains(card)) continue;
      // A card that belongs to no node may serve all of them, so each counts as a node of its own.
      const std::string node =
          device.node.empty() ? fmt::format("{} {}", pool.text(), device.card_index) : device.node.str();
      models[fleet::card_model_of(device)].nodes[node].cards.insert(std::move(card));
    }
  }
  return models;
}

UnavailableCards::CardsByModel UnavailableCards::by_model(const fleet::Fleet& fleet, const std::string& node,
                                                          const api::CardCounts& cards) {
  const api::CardCounts present = cards_on(fleet, node, {});
  CardsByModel models;
  for (const auto& [model, count] : cards) {
    models[model] = {.nodes = {{node, {.whole_node = count}}},
                     .unpublished = count - std::min(count, count_of(present, model))};
  }
  return models;
}

void UnavailableCards::add(CardsByModel more, const std::string& owner) {
  for (auto& [model, added] : more) {
    ModelCards& out = out_[model];
    out.unpublished += added.unpublished;
    out.owners.insert(owner);
    for (auto& [node, cards] : added.nodes) {
      NodeCards& on_node = out.nodes[node];
      out.count -= on_node.count();
      on_node.cards.merge(cards.cards);
      on_node.whole_node = std::max(on_node.whole_node, cards.whole_node);
      out.count += on_node.count();
    }
  }
}

std::string UnavailableCards::violation_by(const fleet::Fleet& fleet, const CardsByModel& more) const {
  std::string about_other_devices;
  for (const auto& [model, added] : more) {
    std::string violation = violation_by(fleet, model, added);
    if (violation.empty()) continue;
    if (vendors::driver_named(model.driver).is_accelerator) return violation;
    about_other_devices = std::move(violation);
  }
  return about_other_devices;
}

std::string UnavailableCards::violation_by(const fleet::Fleet& fleet, const api::CardModel& model,
                                           const ModelCards& added) const {
  const ModelCards nothing;
  const ModelCards& before = out_.contains(model) ? out_.at(model) : nothing;
  std::size_t count = before.count;
  std::size_t nodes = before.nodes.size();
  for (const auto& [node, cards] : added.nodes) {
    const NodeCards* known = find_in(before.nodes, node);
    NodeCards on_node = known ? *known : NodeCards{};
    count -= on_node.count();
    on_node.cards.insert(cards.cards.begin(), cards.cards.end());
    on_node.whole_node = std::max(on_node.whole_node, cards.whole_node);
    count += on_node.count();
    nodes += known ? 0 : 1;
  }
  const std::size_t total = count_of(fleet.card_counts(), model) + before.unpublished + added.unpublished;
  if (count == before.count || nodes <= 1 || count * 100 <= total * static_cast<std::size_t>(limit_.percent)) return "";

  const std::size_t others = before.owners.size() - std::min<std::size_t>(before.owners.size(), 1);
  const std::string owners = before.owners.empty()
                                 ? ""
                                 : fmt::format(" ({} out already, for {}{})", before.count, *before.owners.begin(),
                                               others > 0 ? fmt::format(" and {} more", others) : "");
  return fmt::format("{} of {} cards of {}{}, on {} nodes, would be out of service, and the limit is {}%{}", count,
                     total, model.driver, model.name.empty() ? "" : fmt::format(" ({})", model.name), nodes,
                     limit_.percent, owners);
}

api::CardCounts cards_on(const fleet::Fleet& fleet, const std::string& node, const api::NodeDrainRules& rules) {
  api::CardCounts counts = fleet::plugin_cards_on(fleet, node);
  std::erase_if(counts, [&](const auto& entry) {
    return !fleet::is_drained_resource({.drivers = rules.drivers}, entry.first.driver);
  });
  for (const fleet::Pool* pool : fleet.pools_near(node)) {
    if (!fleet::is_accelerator(pool->key) || !fleet::is_drained_driver(rules, pool->key.driver)) continue;
    for (const fleet::Device* card : pool->cards()) {
      if (card->node == node) ++counts[fleet::card_model_of(*card)];
    }
  }
  return counts;
}

}  // namespace dray::plan
