#include "explain/demand.h"

#include "base/lookup.h"
#include "fleet/matching.h"

namespace dray::explain {
namespace {

Want want_for(const Need& need, const api::DeviceRequest& request, const Supply& supply) {
  Want want{.need = &need, .request = &request};
  for (const api::Constraint& constraint : need.constraints) {
    const auto& names = constraint.requests;
    if (names.empty() || contains(names, request.name) || contains(names, request.main_name()))
      want.constraints.push_back(&constraint);
  }
  const api::DeviceFilter by_class{.device_class = request.device_class};
  const api::DeviceFilter by_selectors{.selectors = request.selectors};
  const auto judge = [&](const Offer& offer) {
    const Result<bool> in_class = fleet::passes(supply.fleet(), by_class, offer.key.pool.driver, *offer.device);
    if (in_class != true) return in_class ? Suitability::OutOfClass : Suitability::Fails;
    const Result<bool> selected = fleet::passes(supply.fleet(), by_selectors, offer.key.pool.driver, *offer.device);
    if (selected != true) return selected ? Suitability::Unselected : Suitability::Fails;
    if (request.capacity.empty() && !offer.device->shareable) return Suitability::Suits;
    auto share = fleet::share_of(*offer.device, request.capacity);
    if (!share) return Suitability::TooSmall;
    if (offer.device->shareable) want.shares.emplace(&offer, *std::move(share));
    return Suitability::Suits;
  };
  std::ranges::transform(supply.offers(), std::back_inserter(want.suitability), judge);
  return want;
}

}  // namespace

std::string Want::label() const {
  return need->extended_resource.empty() ? fmt::format("{}, request {}", need->label, request->name) : need->label;
}

std::vector<Slot> slots_for(std::span<const Need> needs, const Supply& supply) {
  std::vector<Slot> slots;
  for (const Need& need : needs) {
    for (const api::DeviceRequest& request : need.requests) {
      const bool is_next =
          &request == need.requests.data() || slots.back().back().request->main_name() != request.main_name();
      if (is_next) slots.emplace_back();
      slots.back().push_back(want_for(need, request, supply));
    }
  }
  return slots;
}

std::string failure_on(const Want& want, const Offer& offer, const fleet::Fleet& fleet) {
  const api::DeviceFilter filter{.device_class = want.request->device_class, .selectors = want.request->selectors};
  const Result<bool> passed = fleet::passes(fleet, filter, offer.key.pool.driver, *offer.device);
  return passed ? "" : fmt::format("{}: {}", offer.key.short_text(), passed.error().message);
}

Site Site::at(const api::Node& node, const Supply& supply, std::span<const Slot> slots) {
  Site site{supply.from(node), &supply, &node};
  for (const Slot& slot : slots) {
    const Quantity* from_plugin = find_in(node.allocatable, slot.front().need->extended_resource);
    if (!from_plugin || *from_plugin == Quantity()) site.slots.push_back(&slot);
  }
  return site;
}

}  // namespace dray::explain
