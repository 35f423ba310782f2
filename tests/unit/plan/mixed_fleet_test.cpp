// The safety rules on generated fleets, checked against a model that knows which card each entry and each pod is on.

#include <algorithm>

#include "base/lookup.h"
#include "support/property.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

struct Card {
  std::string node;
  int slot = 0;
  std::string model;
  enum class Shape : std::uint8_t { Whole, Partitioned, WithTwin } shape = Shape::Whole;
  bool is_bad = false;

  [[nodiscard]] std::string id() const { return fmt::format("GPU-{}-{}", node, slot); }

  /// Only the first entry says that the card is bad.
  [[nodiscard]] std::vector<api::Device> entries() const {
    const auto part = [&](int index) {
      return with(partition(fmt::format("gpu-{}-mig-{}", slot, index), id()), "productName", model);
    };
    std::vector<api::Device> devices{shape == Shape::Partitioned ? part(0)
                                                                 : with(h100(node, slot), "productName", model)};
    if (shape != Shape::Whole) devices.push_back(shape == Shape::Partitioned ? part(1) : vfio_twin(slot));
    if (is_bad) devices.front().attributes.edit()["bad"] = true;
    return devices;
  }
};

class MixedFleet {
 public:
  MixedFleet() {
    for (int left = 2 + pick(4); left > 0; --left) {
      const std::string name = fmt::format("n{}", left);
      api::Node made = node(name);
      if (pick(4) == 0) made.extended_capacity["nvidia.com/gpu"] = Quantity::parse("4").value();
      const std::string model = pick(3) == 0 ? "A100" : "H100";
      for (int slot = pick(4); slot >= 0; --slot)
        cards_.push_back({name, slot, model, static_cast<Card::Shape>(pick(3))});
      world_.put(made, nics(name, pick(9)));
      publish(name);
    }
  }

  void step() {
    const std::vector<std::set<const Card*>> before = held_by_each();
    const std::set<const Card*> out_before = out_of_service();
    const std::array<void (MixedFleet::*)(), 8> steps{
        &MixedFleet::add_taint, &MixedFleet::add_taint, &MixedFleet::spoil, &MixedFleet::spoil,
        &MixedFleet::add_pod,   &MixedFleet::add_pod,   &MixedFleet::evict, &MixedFleet::lift};
    (this->*pick_from(steps))();
    world_.pass(1s);
    world_.settle();

    check_limit(out_before);
    for (std::size_t index = 0; index < taints_.size(); ++index) {
      if (!world_.fleet.taints().contains(name_of(index))) continue;
      if (index < before.size()) RC_ASSERT(std::ranges::includes(held_by(index), before[index]));
      if (world_.fleet.taints().at(name_of(index)).status.is("Drained")) check_empty(index);
    }
  }

 private:
  struct Taint {
    std::function<bool(const Card&)> selects;
    bool overrides = false;
  };

  static std::string name_of(std::size_t taint) { return fmt::format("t{}", taint); }
  Card& any_card() { return cards_[static_cast<std::size_t>(pick(static_cast<int>(cards_.size())))]; }

  void publish(const std::string& name) {
    api::Slice made = h100s(name, 0);
    for (const Card& card : cards_) {
      if (card.node == name) std::ranges::move(card.entries(), std::back_inserter(made.spec.devices));
    }
    world_.put(made);
  }

  void spoil() {
    Card& card = any_card();
    card.is_bad = true;
    publish(card.node);
  }

  void add_taint() {
    const Card* chosen = &any_card();
    const auto is_chosen = [chosen](const Card& card) { return &card == chosen; };
    const api::DeviceFilter bad{.driver = nvidia, .selectors = {{"has(device.attributes['gpu.nvidia.com'].bad)"}}};
    const std::vector<std::pair<api::DeviceSelector, std::function<bool(const Card&)>>> kinds{
        {{.ids = {chosen->id()}}, is_chosen},
        {{.filter = {.driver = nvidia, .pool = chosen->node, .device = chosen->entries().back().name}}, is_chosen},
        {{.node = chosen->node}, [chosen](const Card& card) { return card.node == chosen->node; }},
        {{.filter = bad}, [](const Card& card) { return card.is_bad; }},
        {{.filter = {.driver = nvidia}}, [](const Card&) { return true; }}};
    const auto& [selector, selects] = pick_from(kinds);
    api::DeviceTaint taint = device_taint(name_of(taints_.size()), selector, api::Effect::NoExecute);
    taint.meta.created = world_.now;
    taint.spec.override_limit = pick(8) == 0;
    taints_.push_back({selects, taint.spec.override_limit});
    world_.put(taint);
  }

  void lift() {
    if (!taints_.empty())
      world_.remove(api::Kind::DeviceTaint, name_of(static_cast<std::size_t>(pick(static_cast<int>(taints_.size())))));
  }

  void add_pod() {
    const Card& card = any_card();
    const std::string name = fmt::format("p{}", ++pods_made_);
    api::Pod made = pod(name, name);
    made.node = card.node;
    const bool has_plugin = !world_.fleet.nodes().at(card.node).extended_capacity.empty();
    const int way = pick(4);
    if (way == 0 && has_plugin) {
      made.claims.clear();
      made.requests["nvidia.com/gpu"] = Quantity::parse("1").value();
    } else if (way == 1) {
      made.claims.clear();
      made.visible_devices = {{"NVIDIA_VISIBLE_DEVICES", pick(2) == 0 ? card.id() : "all"}};
    } else if (way == 2) {
      made.node = {};
      made.placement.edit().volume_claims = {name};
      world_.put(api::VolumeClaim{{.ns = "ml", .name = name}, card.node},
                 api::Claim{.meta = {.ns = "ml", .name = name}});
    } else {
      api::Claim held = claim(name, card.node + "/" + pick_from(card.entries()).name, {name});
      held.allocations.front().device.pool.driver = nvidia;
      if (pick(4) == 0) held.requests.edit().front().tolerations = {{.op = api::Toleration::Operator::Exists}};
      world_.put(held);
    }
    world_.put(made);
    users_[name] = &card;
  }

  void evict() {
    std::set<std::string> names;
    for (const auto& [name, taint] : world_.fleet.taints()) {
      for (const api::Eviction& eviction : world_.plan_of(name).drain.evictions) names.insert(eviction.pod.name);
    }
    for (const std::string& name : names) {
      world_.remove(api::Kind::Pod, name);
      world_.remove(api::Kind::Claim, name);
      users_.erase(name);
    }
  }

  /// Going by the rules, which are what the scheduler obeys. A card is closed in all its entries or in none.
  [[nodiscard]] std::set<const Card*> held_by(std::size_t taint) const {
    const auto rules = world_.fleet.rules_made_for(name_of(taint));
    std::set<const Card*> held;
    for (const Card& card : cards_) {
      const auto is_closed = [&](const api::Device& entry) {
        return std::ranges::any_of(
            rules, [&](const api::Rule* rule) { return rule->selector.names({{nvidia, card.node}, entry.name}); });
      };
      if (std::ranges::none_of(card.entries(), is_closed)) continue;
      RC_ASSERT(std::ranges::all_of(card.entries(), is_closed) && taints_[taint].selects(card));
      held.insert(&card);
    }
    return held;
  }

  [[nodiscard]] std::vector<std::set<const Card*>> held_by_each() const {
    std::vector<std::set<const Card*>> all;
    all.reserve(taints_.size());
    for (std::size_t index = 0; index < taints_.size(); ++index) all.push_back(held_by(index));
    return all;
  }

  [[nodiscard]] std::set<const Card*> out_of_service() const {
    std::set<const Card*> out;
    for (std::size_t index = 0; index < taints_.size(); ++index) out.merge(held_by(index));
    return out;
  }

  /// Only an override may take a further card out past the limit.
  void check_limit(const std::set<const Card*>& before) const {
    std::set<const Card*> counted = out_of_service();
    for (std::size_t index = 0; index < taints_.size(); ++index) {
      for (const Card* card : taints_[index].overrides ? held_by(index) : std::set<const Card*>{}) counted.erase(card);
    }
    for (const Card* added : counted) {
      if (before.contains(added)) continue;
      const auto is_alike = [&](const Card* card) { return card->model == added->model; };
      const bool is_one_node =
          std::ranges::none_of(counted, [&](const Card* card) { return is_alike(card) && card->node != added->node; });
      RC_ASSERT(is_one_node ||
                std::ranges::count_if(counted, is_alike) * 4 <= std::ranges::count(cards_, added->model, &Card::model));
    }
  }

  void check_empty(std::size_t taint) const {
    const std::set<const Card*> held = held_by(taint);
    for (const Card& card : cards_) RC_ASSERT(held.contains(&card) == taints_[taint].selects(card));
    for (const auto& [name, card] : users_) RC_ASSERT(!held.contains(card));
  }

  World world_{{.rules = true}, {25}};
  std::vector<Card> cards_;
  std::vector<Taint> taints_;
  /// The card that each pod has, or is on its way to.
  api::Named<const Card*> users_;
  int pods_made_ = 0;
};

RC_GTEST_PROP(MixedFleets, AreDrainedOnlyWhenEmptyAndKeepWithinTheLimitAndReleaseNothingByGrowth, ()) {
  MixedFleet fleet;
  for (int left = 20; left > 0; --left) fleet.step();
}

}  // namespace
}  // namespace dray::test
