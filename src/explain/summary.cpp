#include "explain/summary.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/capacity.h"

namespace dray::explain {
namespace {

class Count {
 public:
  explicit Count(const fleet::Fleet& fleet) : fleet_(fleet) {}

  void add(const fleet::DeviceView& view) {
    const fleet::Device& device = view.device;
    ++tally_.total;
    ++tally_.by_state.at(std::to_underlying(view.state));
    if (view.has_room) ++tally_.with_room;
    if (view.state != fleet::State::Free || !reserve(device)) return;
    ++tally_.free_at_once;
    ++free_by_node_[device.node];
  }

  Tally finish(std::string key) && {
    tally_.key = std::move(key);
    for (const auto& [node, free] : free_by_node_) {
      if (node.empty() || free <= tally_.most_on_one_node) continue;
      tally_.most_on_one_node = free;
      tally_.best_node = node;
    }
    return std::move(tally_);
  }

 private:
  /// Takes a free device's counters, if those counted before it have left enough.
  bool reserve(const fleet::Device& device) {
    if (device.effective->consumes.empty()) return true;
    const api::PoolKey& key = device.key.pool;
    fleet::Counters& counters = counters_.try_emplace(key, fleet_, fleet_.pools().at(key).current).first->second;
    const auto draws = counters.draws_of(*device.effective);
    if (!counters.cover(draws)) return false;
    counters.take(draws);
    return true;
  }

  const fleet::Fleet& fleet_;
  Tally tally_;
  api::Named<std::size_t> free_by_node_;
  std::map<api::PoolKey, fleet::Counters> counters_;
};

}  // namespace

Summary summarise(const fleet::Fleet& fleet, std::span<const fleet::DeviceView> views, const fleet::Facet& by) {
  // Small partitions first, since more of them fit.
  std::vector<const fleet::DeviceView*> in_order;
  for (const fleet::DeviceView& view : views) in_order.push_back(&view);
  std::ranges::stable_sort(in_order, {}, [](const fleet::DeviceView* view) {
    Quantity::Nanos drawn = 0;
    for (const api::CounterSet& set :
         view->device.effective ? std::span(view->device.effective->consumes) : std::span<const api::CounterSet>()) {
      for (const auto& [name, amount] : set.counters) drawn += amount.value.nanos();
    }
    return drawn;
  });

  std::map<fleet::Facet::Value, Count> groups;
  Count all(fleet);
  for (const fleet::DeviceView* view : in_order) {
    all.add(*view);
    for (const fleet::Facet::Value& value : by.values_of(*view))
      groups.try_emplace(value, fleet).first->second.add(*view);
  }
  Summary summary{.all = std::move(all).finish("")};
  for (auto& [value, count] : groups) summary.groups.push_back(std::move(count).finish(value.text));
  return summary;
}

}  // namespace dray::explain
