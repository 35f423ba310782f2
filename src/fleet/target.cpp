#include "fleet/target.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "fleet/drivers.h"
#include "fleet/select.h"
#include "fleet/target_lookup.h"

namespace dray::fleet {
namespace {

/// The devices, each once, sorted by pool and then by name. Sorting the pools first is far less work than sorting all
/// devices.
std::vector<const Device*> in_natural_order(std::vector<const Device*> devices) {
  std::ranges::sort(devices);
  devices.erase(std::ranges::unique(devices).begin(), devices.end());
  // A pool's devices lie next to each other in memory.
  std::vector<std::span<const Device*>> pools;
  for (auto first = devices.begin(); first != devices.end();) {
    const auto last =
        std::find_if(first, devices.end(), [&](const Device* each) { return each->key.pool != (*first)->key.pool; });
    pools.emplace_back(first, last);
    first = last;
  }
  std::ranges::sort(
      pools,
      [](const api::PoolKey& a, const api::PoolKey& b) {
        return a.name == b.name ? a.driver < b.driver : natural_less(a.name, b.name);
      },
      [](const auto& pool) -> const api::PoolKey& { return pool.front()->key.pool; });
  std::vector<const Device*> sorted;
  for (const auto& pool : pools) {
    std::ranges::sort(pool, natural_less, [](const Device* device) { return std::string_view(device->key.name); });
    sorted.insert(sorted.end(), pool.begin(), pool.end());
  }
  return sorted;
}

}  // namespace

std::optional<std::string> node_named(std::string_view target) {
  const std::string lowered = to_lower(trim(target));
  const auto parts = split(lowered, '/');
  if (parts.size() != 2 || (parts.front() != "node" && parts.front() != "nodes")) return std::nullopt;
  return std::string(parts.back());
}

Result<> check(const Query& query) {
  const auto is_blank = [](const std::string& target) { return trim(target).empty() || node_named(target) == ""; };
  if (!query.empty() && std::ranges::none_of(query.targets, is_blank)) return {};
  return fail(
      Fault::BadInput,
      "the target is empty or missing; is a shell variable unset? Give a hardware ID, POOL/DEVICE or node/NAME.");
}

Result<Matches> match(const Fleet& fleet, const Query& query) {
  DRAY_TRY(check(query));
  if (!query.driver.empty()) DRAY_TRY(check_drivers(fleet, {&query.driver, 1}));
  Matches matches;
  matches.selectors = DRAY_TRY(selectors_for(fleet, query));

  if (!query.device_class.empty() && !fleet.classes().contains(query.device_class)) {
    return fail(Fault::NotFound, "there is no DeviceClass \"{}\" (there are: {})", query.device_class,
                fleet.classes().empty() ? "none" : join(fleet.classes() | std::views::keys, ", "));
  }
  std::vector<const Device*> found;
  for (api::DeviceSelector& selector : matches.selectors) {
    selector.filter.device_class = query.device_class;
    selector.filter.selectors = query.expressions;
    selector.all = selector.all && !selector.filter.needs_cel();
    std::ranges::copy(
        query.whole_cards ? select_cards(selector, fleet, matches.errors) : select(selector, fleet, matches.errors),
        std::back_inserter(found));
  }
  matches.devices = in_natural_order(std::move(found));
  return matches;
}

Result<Resolution> resolve(const Fleet& fleet, const Query& query) {
  Matches matches = DRAY_TRY(match(fleet, query));
  return Resolution{.selectors = std::move(matches.selectors),
                    .devices = copies_of(matches.devices),
                    .errors = std::move(matches.errors)};
}

}  // namespace dray::fleet
