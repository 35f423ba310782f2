#include "agent/plugins/device_ledger.h"

#include <algorithm>

namespace dray::agent {
namespace {

/// How long a list may take to reach kubelet.
constexpr Duration longest_delivery = std::chrono::seconds(1);

}  // namespace

DeviceLedger::DeviceLedger(kubelet::HealthyDevices healthy, DeviceOrder order) : healthy_(std::move(healthy)) {
  set_order(std::move(order));
  latest_ = kubelet::ids_of(offered());
}

void DeviceLedger::set_order(DeviceOrder order) {
  order_ = std::move(order);
  unverified_.insert(order_.withheld.begin(), order_.withheld.end());
}

bool DeviceLedger::holds_back(const std::string& id) const {
  return unverified_.contains(id) && !order_.spared.contains(id);
}

kubelet::HealthyDevices DeviceLedger::offered() const {
  kubelet::HealthyDevices devices = healthy_;
  std::erase_if(devices, [&](const auto& device) { return holds_back(device.first); });
  return devices;
}

takeover::Polled DeviceLedger::compare(const std::optional<kubelet::HealthyDevices>& shown,
                                       takeover::Instant now) const {
  using takeover::Allocatable;
  using takeover::Order;
  takeover::Polled poll;
  if (!order_.withheld.empty()) poll.order = unverified_ == order_.withheld ? Order::Unmet : Order::InDoubt;
  if (!shown) return poll;

  const kubelet::DeviceIds ids = kubelet::ids_of(*shown);
  const auto may_be_shown = [&](const EarlierList& list) { return list.ids == ids && now < list.expiry; };
  const auto is_ambiguous = [&](const EarlierList& list) { return list.is_outdated && may_be_shown(list); };
  if (poll.order != Order::None && ids != latest_ && std::ranges::any_of(earlier_, is_ambiguous))
    poll.order = Order::InDoubt;
  if (ids == latest_ || std::ranges::any_of(earlier_, may_be_shown)) {
    poll.allocatable = ids.empty() ? Allocatable::KnownEmpty : Allocatable::KnownDevices;
  } else {
    poll.allocatable = ids.empty() ? Allocatable::None : Allocatable::OtherDevices;
  }
  if (poll.order == Order::Unmet && ids == kubelet::ids_of(offered())) poll.order = Order::Met;
  poll.has_health_changed = ids != kubelet::ids_of(healthy_);
  return poll;
}

void DeviceLedger::adopt(kubelet::HealthyDevices list, takeover::Instant now) {
  const bool is_news = kubelet::ids_of(list) != kubelet::ids_of(healthy_) || unverified_ != order_.withheld;
  healthy_ = std::move(list);
  unverified_ = order_.withheld;
  replace_latest(kubelet::ids_of(healthy_), now);
  for (EarlierList& earlier : earlier_) earlier.is_outdated |= is_news;
  is_latest_own_ = false;
}

void DeviceLedger::note_sent(takeover::Instant now) {
  replace_latest(kubelet::ids_of(offered()), now);
  is_latest_own_ = true;
}

void DeviceLedger::replace_latest(kubelet::DeviceIds ids, takeover::Instant now) {
  std::erase_if(earlier_, [&](const EarlierList& list) { return list.expiry <= now; });
  if (is_latest_own_) earlier_.push_back({std::move(latest_), now + longest_delivery});
  latest_ = std::move(ids);
}

}  // namespace dray::agent
