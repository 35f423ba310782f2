#include "explain/summary.h"

#include <algorithm>
#include <set>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/capacity.h"
#include "fleet/cards.h"

namespace dray::explain {
namespace {

/// Adds up the devices of one group.
class GroupCounter {
 public:
  explicit GroupCounter(const fleet::Fleet& fleet) : fleet_(fleet) {}

  void add(const fleet::DeviceView& view, bool is_duplicate = false) {
    const fleet::Device& device = view.device;
    ++counts_.total;
    ++counts_.by_state.at(std::to_underlying(view.state));
    if (device.role != fleet::Role::WholeNode) add_card_of(device);
    if (device.is_share) ++counts_.shares;
    if (view.has_room) ++counts_.with_room;
    if (view.activity.idle_since) ++counts_.idle;
    if (view.activity.doubt) ++counts_.maybe_idle;
    if (view.state != fleet::State::Free || is_duplicate) return;
    const bool fits_beside_others = take_counters(device);
    if (!fits_beside_others) return;
    ++counts_.free_at_once;
    ++free_by_node_[device.node];
  }

  GroupCounts finish(std::vector<std::string> values = {}) && {
    counts_.key = join(values, ",");
    counts_.values = std::move(values);
    std::ranges::sort(cards_);
    counts_.cards = cards_.size() - std::ranges::unique(cards_).size() + plugin_cards_.size();
    for (const auto& [node, free] : free_by_node_) {
      if (node.empty() || free <= counts_.most_on_one_node) continue;
      counts_.most_on_one_node = free;
      counts_.best_node = node;
    }
    return std::move(counts_);
  }

 private:
  void add_card_of(const fleet::Device& device) {
    if (device.key.pool.is_device_plugin()) {
      plugin_cards_.insert(fleet::card_key_of(device));
    } else {
      cards_.push_back(&fleet_.pools().at(device.key.pool).card_of(device));
    }
  }

  /// Takes a free device's counters. False if the devices counted before it have not left enough.
  bool take_counters(const fleet::Device& device) {
    if (device.effective->consumes->empty()) return true;
    const api::PoolKey& key = device.key.pool;
    fleet::Counters& counters = counters_.try_emplace(key, fleet_, fleet_.pools().at(key).current).first->second;
    const auto draws = counters.draws_of(*device.effective);
    if (!counters.cover(draws)) return false;
    counters.take(draws);
    return true;
  }

  const fleet::Fleet& fleet_;
  GroupCounts counts_;
  std::vector<const fleet::Device*> cards_;
  std::set<fleet::CardKey> plugin_cards_;
  api::Named<std::size_t> free_by_node_;
  std::map<api::PoolKey, fleet::Counters> counters_;
};

/// One value for each key.
using Combination = std::vector<fleet::GroupKey::Value>;

std::vector<Combination> combinations_of(const fleet::DeviceView& view, std::span<const fleet::GroupKey> keys) {
  std::vector<Combination> combinations(1);
  for (const fleet::GroupKey& key : keys) {
    std::vector<Combination> longer;
    for (const fleet::GroupKey::Value& value : key.values_of(view)) {
      for (const Combination& start : combinations) longer.emplace_back(start).push_back(value);
    }
    combinations = std::move(longer);
  }
  return combinations;
}

/// Adds up the devices of each group.
class GroupCounters {
 public:
  explicit GroupCounters(const fleet::Fleet& fleet) : fleet_(fleet) {}

  void add(const Combination& group, const fleet::DeviceView& view) {
    counters_.try_emplace(group, fleet_).first->second.add(view);
  }

  std::vector<GroupCounts> finish() && {
    std::vector<GroupCounts> groups;
    for (auto& [group, counter] : counters_) {
      std::vector<std::string> values;
      std::ranges::transform(group, std::back_inserter(values), &fleet::GroupKey::Value::text);
      groups.push_back(std::move(counter).finish(std::move(values)));
    }
    return groups;
  }

 private:
  const fleet::Fleet& fleet_;
  std::map<Combination, GroupCounter> counters_;
};

/// The devices behind a plugin on the nodes where a DRA driver of the same vendor has devices among these too.
std::set<const fleet::DeviceView*> offered_twice_among(std::span<const fleet::DeviceView> views) {
  const auto place_of = [](const fleet::Device& device) {
    return std::pair(std::string_view(device.node), fleet::vendor_of(device.key.pool));
  };
  std::map<decltype(place_of({})), std::vector<const fleet::DeviceView*>> behind_plugins;
  for (const fleet::DeviceView& view : views) {
    if (view.device.key.pool.is_device_plugin()) behind_plugins[place_of(view.device)].push_back(&view);
  }
  if (behind_plugins.empty()) return {};
  std::set<const fleet::DeviceView*> twice;
  for (const fleet::DeviceView& view : views) {
    const api::PoolKey& pool = view.device.key.pool;
    if (pool.is_device_plugin() || !view.device.published || !fleet::is_accelerator(pool)) continue;
    if (const auto same = behind_plugins.extract(place_of(view.device)); !same.empty())
      twice.insert(same.mapped().begin(), same.mapped().end());
  }
  return twice;
}

/// The views that repeat a card. Of a GPU and its passthrough entry, the one that is in use counts, or else the GPU.
/// Of a node that offers its cards both ways, what its DRA driver lists counts.
std::set<const fleet::DeviceView*> duplicates_among(std::span<const fleet::DeviceView> views) {
  std::map<std::pair<api::PoolKey, std::uint32_t>, const fleet::DeviceView*> passthrough;
  std::set<const fleet::DeviceView*> duplicates = offered_twice_among(views);
  for (const fleet::DeviceView& view : views) {
    if (view.device.role == fleet::Role::Passthrough)
      passthrough[{view.device.key.pool, view.device.card_index}] = &view;
    if (view.device.role == fleet::Role::WholeNode) duplicates.insert(&view);
  }
  for (const fleet::DeviceView& view : passthrough.empty() ? views.first(0) : views) {
    const auto* const* passthrough_view = find_in(passthrough, std::pair(view.device.key.pool, view.device.card_index));
    if (passthrough_view && *passthrough_view != &view)
      duplicates.insert((*passthrough_view)->users.empty() ? *passthrough_view : &view);
  }
  return duplicates;
}

}  // namespace

Summary summarize(const fleet::Fleet& fleet, std::span<const fleet::DeviceView> views,
                  std::span<const fleet::GroupKey> by) {
  // Small partitions are counted first, since more of them fit on a card at once.
  std::vector<const fleet::DeviceView*> smallest_first;
  for (const fleet::DeviceView& view : views) smallest_first.push_back(&view);
  std::ranges::stable_sort(smallest_first, {}, [](const fleet::DeviceView* view) {
    Quantity::Nanos drawn = 0;
    for (const api::CounterSet& set :
         view->device.effective ? std::span(*view->device.effective->consumes) : std::span<const api::CounterSet>()) {
      for (const auto& [name, amount] : set.counters) drawn += amount.value.nanos();
    }
    return drawn;
  });

  GroupCounters groups(fleet);
  GroupCounters gpu_groups(fleet);
  GroupCounters other_drivers(fleet);
  const auto duplicates = duplicates_among(views);
  GroupCounter all(fleet);
  GroupCounter gpus(fleet);
  GroupCounter entries(fleet);
  for (const fleet::DeviceView* view : smallest_first) {
    entries.add(*view, duplicates.contains(view));
    if (duplicates.contains(view)) continue;
    all.add(*view);
    const bool is_gpu = fleet::is_accelerator(view->device.key.pool);
    if (is_gpu) {
      gpus.add(*view);
    } else {
      other_drivers.add({{view->device.key.pool.driver}}, *view);
    }
    for (const Combination& group : combinations_of(*view, by)) {
      groups.add(group, *view);
      if (is_gpu) gpu_groups.add(group, *view);
    }
  }
  return {.groups = std::move(groups).finish(),
          .gpu_groups = std::move(gpu_groups).finish(),
          .other_drivers = std::move(other_drivers).finish(),
          .all = std::move(all).finish(),
          .gpus = std::move(gpus).finish(),
          .entries = std::move(entries).finish()};
}

GpusAndOthers set_gpus_apart(std::vector<fleet::DeviceView> views) {
  const auto duplicates = duplicates_among(views);
  GpusAndOthers apart;
  for (fleet::DeviceView& view : views) {
    if (duplicates.contains(&view)) continue;
    (fleet::is_accelerator(view.device.key.pool) ? apart.gpus : apart.others).push_back(std::move(view));
  }
  return apart;
}

}  // namespace dray::explain
