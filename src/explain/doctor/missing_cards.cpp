// Checks for pools that are there, but list fewer cards than their node has.

#include <algorithm>
#include <map>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/absent_devices.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/cards.h"
#include "plan/node/driver_work.h"
#include "plan/recovery/watchdog.h"

namespace dray::explain {
namespace {

constexpr Code card_missing{"CardMissing", Severity::Fault};
constexpr Code card_missing_and_cordoned{"CardMissingAndCordoned", Severity::Warning};
constexpr Code fewer_cards{"FewerCards", Severity::Warning};

/// A driver and an instance type.
using PeerGroup = std::pair<std::string_view, std::string_view>;
/// For each group: how many of its pools have each number of cards.
using CardCensus = std::map<PeerGroup, std::map<std::size_t, std::size_t>>;

std::size_t published_cards_in(const fleet::Pool& pool) {
  return static_cast<std::size_t>(
      std::ranges::count_if(pool.cards(), [](const fleet::Device* card) { return card->published != nullptr; }));
}

PeerGroup peer_group_of(const fleet::Pool& pool, const api::Node& node) {
  return {pool.key.driver, node.meta.label("node.kubernetes.io/instance-type")};
}

/// Whether the pool should list all its cards now. One that is missing, incomplete or empty has a finding of its own.
bool should_be_whole(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  const api::Node* node = find_in(fleet.nodes(), pool.node);
  return fleet::is_accelerator(pool.key) && plan::observed_state_of(fleet, pool.key) == api::PoolState::Present &&
         (!node || plan::driver_work_on(*node) == plan::DriverWork::None);
}

void report_missing_card(CheckContext& context, const fleet::Pool& pool, const api::DeviceIdentity& card) {
  const std::string evidence = fmt::format("pool {} lists {}, and no longer this one, which was {}{}", pool.key.text(),
                                           counted(published_cards_in(pool), "card"), card.key.name,
                                           card.pci_address ? " at " + card.pci_address->text() : "");
  const std::string subject = "card " + card.card();
  if (const api::DeviceTaint* cordon = cordon_of(context, card)) {
    context.report(card_missing_and_cordoned, subject, pool.node,
                   fmt::format("{}; DeviceTaint/{} keeps pods off it if it returns", evidence, cordon->meta.name),
                   {fmt::format("if the card has been removed for good, forget it with dray uncordon {} && {}. "
                                "Otherwise: reboot the node, or have the card replaced",
                                target_for(card), kubectl("delete", {api::Kind::Inventory, {.name = pool.node}}))});
    return;
  }
  const std::string advice =
      "the card may have fallen off the bus, which a restart of the driver's pod does not cure; cordon it, so that it "
      "gets no pod if it returns before it is repaired";
  const std::string target = target_for_remembered(context.fleet, card);
  context.report(card_missing, subject, pool.node, evidence,
                 target.empty()
                     ? Remedy{advice + ". For that, apply a DeviceTaint with its ID under selector.ids"}
                     : Remedy{advice, fmt::format("dray cordon {} --reason 'missing from its pool'", target)});
}

/// The cards that the node's NodeInventory remembers, and that the pool does not list.
std::vector<api::DeviceIdentity> remembered_cards_missing_from(const fleet::Fleet& fleet, const fleet::Pool& pool) {
  const api::Inventory* inventory = find_in(fleet.inventories(), pool.node);
  const api::PoolRecord* record = inventory ? find_by(inventory->pools, pool.key, &api::PoolRecord::pool) : nullptr;
  std::vector<api::DeviceIdentity> cards = record ? record->cards : std::vector<api::DeviceIdentity>{};
  std::erase_if(cards, [&](const api::DeviceIdentity& card) { return is_published(pool, card); });
  return cards;
}

/// What suggests that the pool should have more cards; empty if nothing does.
std::string why_more_cards_are_expected(const fleet::Pool& pool, const api::Node& node, const CardCensus& census) {
  const std::size_t cards = published_cards_in(pool);
  const vendors::Vendor* vendor = fleet::vendor_of(pool.key);
  // On a partitioned node, the label may count partitions.
  if (vendor && !find_by(pool.devices, fleet::Role::Partition, &fleet::Device::role)) {
    const std::string_view label = node.meta.label(vendor->count_label);
    if (std::cmp_greater(parse_integer(label).value_or(0), cards))
      return fmt::format("its node is labelled {}={}", vendor->count_label, label);
  }
  const PeerGroup group = peer_group_of(pool, node);
  if (group.second.empty()) return "";
  const auto& pools_by_cards = census.at(group);
  const auto [usual, peers] = *std::ranges::max_element(
      pools_by_cards, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  return usual > cards ? fmt::format("the usual number on nodes of type {} is {}, as on {}", group.second, usual,
                                     counted(peers, "other node"))
                       : "";
}

}  // namespace

void check_missing_cards(CheckContext& context) {
  const fleet::Fleet& fleet = context.fleet;
  std::vector<const fleet::Pool*> pools;
  CardCensus census;
  for (const auto& [key, pool] : fleet.dra_pools()) {
    if (!should_be_whole(fleet, pool)) continue;
    pools.push_back(&pool);
    if (const api::Node* node = find_in(fleet.nodes(), pool.node))
      ++census[peer_group_of(pool, *node)][published_cards_in(pool)];
  }
  for (const fleet::Pool* pool : pools) {
    const std::vector<api::DeviceIdentity> missing = remembered_cards_missing_from(fleet, *pool);
    for (const api::DeviceIdentity& card : missing) report_missing_card(context, *pool, card);
    const api::Node* node = find_in(fleet.nodes(), pool->node);
    const std::string expectation = node && missing.empty() ? why_more_cards_are_expected(*pool, *node, census) : "";
    if (expectation.empty()) continue;
    context.report({fewer_cards, "pool " + pool->key.text(), pool->node,
                    fmt::format("it lists {}, but {}", counted(published_cards_in(*pool), "card"), expectation),
                    "look in the node's kernel log for a card that has fallen off the bus; if one has, drain the node "
                    "and reboot it"});
  }
}

}  // namespace dray::explain
