#include "explain/supply.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::explain {
namespace {

std::vector<fleet::AppliedTaint> blocking(std::vector<fleet::AppliedTaint> taints) {
  std::erase_if(taints,
                [](const auto& applied) { return !applied.in_force || applied.taint.effect == api::Effect::None; });
  for (fleet::AppliedTaint& applied : taints) {
    if (applied.request) applied.taint.effect = api::Effect::NoSchedule;
  }
  return taints;
}

}  // namespace

Supply::Supply(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now)
    : fleet_(fleet), minor_(provenance.server_minor.value_or(latest_minor)) {
  offers_.reserve(fleet.device_count());
  for (const auto& [key, pool] : fleet.pools()) add_pool(pool, provenance, now);
}

void Supply::add_pool(const fleet::Pool& pool, const api::Provenance& provenance, Time now) {
  const auto overlay = pool.overlay_in_force();
  const auto& slices = overlay.empty() ? pool.current : overlay;
  if (slices.empty()) return;
  Stock& stock = stocks_.emplace_back(Stock{.pool = &pool,
                                            .counters = fleet::Counters(fleet_, pool.current),
                                            .idle_counters = fleet::Counters(pool.current),
                                            .complete = std::ssize(slices) == slices.front()->spec.slice_count});
  if (minor_ >= 35) stock.flaw = pool.counter_flaw;
  if (pool.has_duplicates && overlay.empty()) stock.flaw = "a device name repeats";
  stocks_by_node_[pool.node].push_back(&stock);

  for (const fleet::SlicePtr& slice : slices) {
    for (std::size_t place = 0; const api::Device& device : slice->spec.devices) {
      add_offer(stock, *slice, device, provenance, now).place = place++;
    }
  }
  for (const fleet::Device& device : pool.devices) {
    if (overlay.empty() || !device.effective || fleet::find_published(overlay, device.key.name)) continue;
    add_offer(stock, *pool.slice_of(device), *device.effective, provenance, now).withheld = true;
  }
}

Offer& Supply::add_offer(Stock& stock, const api::Slice& slice, const api::Device& device,
                         const api::Provenance& provenance, Time now) {
  Offer offer{.key = {stock.pool->key, device.name},
              .device = &device,
              .slice = &slice,
              .stock = &stock,
              .index = offers_.size()};
  if (const fleet::Device* known = stock.pool->find(device.name)) {
    fleet::DeviceView view = fleet::view_of(fleet_, provenance, *known, now);
    offer.taints = blocking(std::move(view.taints));
    offer.users = std::move(view.users);
  }
  for (const api::Taint& taint : device.taints) {  // An overlay may be behind the times.
    const auto same = [&](const fleet::AppliedTaint& applied) { return applied.taint.same_as(taint); };
    if (taint.effect == api::Effect::None || std::ranges::any_of(offer.taints, same)) continue;
    offer.taints.push_back({.taint = taint, .source = {api::Kind::Slice, slice.meta.ref()}});
  }
  std::erase_if(offer.users, [](const fleet::User& user) { return user.allocation->admin_access; });
  offer.taken = std::ranges::any_of(offer.users, [](const fleet::User& user) { return !user.allocation->is_share; });
  offer.draws = stock.counters.draws_of(device);
  if (device.shareable) {
    has_shareable_devices_ = true;
    offer.room = fleet::room_on(fleet_, offer.key, device);
    // Earlier schedulers forget that a device which is only shared consumes counters too.
    if (minor_ < 36 && !offer.taken && !offer.users.empty()) stock.counters.give_back(offer.draws);
  }

  const std::string& node = device.node.empty() ? slice.spec.node : device.node;
  if (node.empty()) {
    const api::NodeSelector* selector = slice.spec.nodes_of(device);
    if (roaming_.empty() || roaming_.back().first != selector) roaming_.emplace_back().first = selector;
    roaming_.back().second.push_back(offer.index);
  } else {
    offers_by_node_[node].push_back(offer.index);
  }
  return offers_.emplace_back(std::move(offer));
}

Reachable Supply::from(const api::Node& node) const {
  Reachable reachable;
  const auto add = [&](const std::vector<std::size_t>& indexes) {
    for (const std::size_t index : indexes) {
      const Offer& offer = offers_[index];
      reachable.offers.push_back(&offer);
      if (!contains(reachable.stocks, offer.stock)) reachable.stocks.push_back(offer.stock);
    }
  };
  if (const auto* stocks = find_in(stocks_by_node_, node.meta.name)) reachable.stocks = *stocks;
  if (const auto* local = find_in(offers_by_node_, node.meta.name)) add(*local);
  for (const auto& [selector, indexes] : roaming_) {
    if (!selector || api::matches(*selector, node.meta)) add(indexes);
  }
  return reachable;
}

std::vector<const fleet::AppliedTaint*> untolerated(const Offer& offer, const api::DeviceRequest& request) {
  std::vector<const fleet::AppliedTaint*> left;
  for (const fleet::AppliedTaint& applied : offer.taints) {
    if (!api::tolerates(request.tolerations, applied.taint)) left.push_back(&applied);
  }
  return left;
}

}  // namespace dray::explain
