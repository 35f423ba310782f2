#include "fleet/capacity.h"

#include <algorithm>

#include "base/lookup.h"
#include "vendors/vendors.h"

namespace dray::fleet {
namespace {

constexpr auto set_and_name = [](const auto& counter) { return std::pair(counter.set, counter.name); };

/// The request, rounded up to an amount that the policy allows; nothing if the policy does not allow so much.
std::optional<Quantity> rounded_up(const Quantity& requested, const api::RequestPolicy& policy) {
  if (!policy.values.empty()) {
    const auto enough = std::ranges::lower_bound(policy.values, requested);
    return enough == policy.values.end() ? std::nullopt : std::optional(*enough);
  }
  if (!policy.min) return requested;
  Quantity amount = std::max(requested, *policy.min);
  if (const Quantity::Nanos step = policy.step.value_or(Quantity()).nanos(); step > 0) {
    amount = *policy.min + Quantity::of(((amount - *policy.min).nanos() + step - 1) / step * step);
  }
  return policy.max && amount > *policy.max ? std::nullopt : std::optional(amount);
}

}  // namespace

Counters::Counters(std::span<const SlicePtr> slices) {
  for (const SlicePtr& slice : slices) {
    for (const api::CounterSet& set : slice->spec.shared_counters) {
      for (const auto& [name, amount] : set.counters)
        counters_.push_back({slice.get(), set.name, name, amount.value.nanos()});
    }
  }
  std::ranges::stable_sort(counters_, {}, set_and_name);
}

Counters::Counters(const Fleet& fleet, std::span<const SlicePtr> slices) : Counters(slices) {
  if (counters_.empty()) return;
  for (const api::DeviceKey& key : fleet.claimed_in(slices.front()->spec.pool)) {
    const api::Device* device = find_published(slices, key.name);
    if (device && !fleet.allocations_of(key).empty()) take(draws_of(*device));
  }
}

const Counters::Counter* Counters::find(const api::Device& device, std::string_view set, std::string_view name) const {
  const auto namesakes = std::ranges::equal_range(counters_, std::pair(set, name), {}, set_and_name);
  if (namesakes.size() <= 1) return namesakes.empty() ? nullptr : &namesakes.front();
  // Before 1.35 a set belongs to its slice, and other slices may use its name again.
  return find_by(namesakes, true, [&](const Counter& counter) {
    return find_by(counter.slice->spec.devices, device.name, &api::Device::name) != nullptr;
  });
}

std::vector<Counters::Draw> Counters::draws_of(const api::Device& device) const {
  std::vector<Draw> draws;
  for (const api::CounterSet& set : *device.consumes) {
    for (const auto& [name, amount] : set.counters) {
      const Counter* counter = find(device, set.name, name);
      if (counter) draws.push_back({static_cast<std::size_t>(counter - counters_.data()), amount.value.nanos()});
    }
  }
  return draws;
}

bool Counters::cover(std::span<const Draw> draws) const {
  return std::ranges::all_of(draws, [&](const Draw& draw) { return draw.amount <= counters_[draw.counter].left; });
}

std::optional<std::string> Counters::lacking(std::span<const Draw> draws) const {
  for (const Draw& draw : draws) {
    const Counter& counter = counters_[draw.counter];
    if (draw.amount > counter.left) return fmt::format("{}/{}", counter.set, counter.name);
  }
  return std::nullopt;
}

std::vector<std::string> Counters::overdrawn() const {
  std::vector<std::string> names;
  for (const Counter& counter : counters_) {
    if (counter.left < 0) names.push_back(fmt::format("{}/{}", counter.set, counter.name));
  }
  return names;
}

void Counters::take(std::span<const Draw> draws) {
  for (const Draw& draw : draws) counters_[draw.counter].left -= draw.amount;
}

void Counters::give_back(std::span<const Draw> draws) {
  for (const Draw& draw : draws) counters_[draw.counter].left += draw.amount;
}

bool has_lost_counters(const Device& device) {
  return device.role == Role::Partition && device.id.empty() && device.published &&
         device.published->consumes->empty() && vendors::driver_named(device.key.pool.driver).partitions_on_demand;
}

api::Entries<Quantity> room_on(const Fleet& fleet, const api::DeviceKey& key, const api::Device& device) {
  api::Entries<Quantity> room;
  for (const auto& [name, amount] : *device.capacity) room.emplace(name, amount.value);
  for (const api::Allocation* allocation : fleet.allocations_of(key)) {
    for (auto& [name, left] : room) {
      const Quantity* taken = find_in(allocation->consumed, name);
      left = allocation->is_share ? left - (taken ? *taken : Quantity()) : Quantity();
    }
  }
  return room;
}

std::optional<api::Entries<Quantity>> share_of(const api::Device& device, const api::Entries<Quantity>& requested) {
  // Unlike CEL, a request must spell the name as the driver does.
  if (!std::ranges::all_of(requested, [&](const auto& entry) { return device.capacity->contains(entry.first); }))
    return std::nullopt;
  api::Entries<Quantity> share;
  for (const auto& [name, capacity] : *device.capacity) {
    const api::RequestPolicy* policy = capacity.policy.value.get();
    std::optional<Quantity> amount = policy ? policy->fallback.value_or(capacity.value) : capacity.value;
    if (const Quantity* asked = find_in(requested, name)) amount = policy ? rounded_up(*asked, *policy) : *asked;
    if (!amount || *amount > capacity.value) return std::nullopt;
    share.emplace(name, *std::move(amount));
  }
  return share;
}

bool has_room(const Fleet& fleet, const api::DeviceKey& key, const api::Device& device) {
  if (!device.shareable || !std::ranges::all_of(fleet.allocations_of(key), &api::Allocation::is_share)) return false;
  return std::ranges::all_of(room_on(fleet, key, device), [&](const auto& entry) {
    const api::RequestPolicy* policy = device.capacity->at(entry.first).policy.value.get();
    const auto least = policy ? rounded_up(Quantity(), *policy) : std::nullopt;
    return entry.second > Quantity() && entry.second >= least;
  });
}

}  // namespace dray::fleet
