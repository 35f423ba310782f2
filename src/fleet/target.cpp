#include "fleet/target.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/select.h"

namespace dray::fleet {
namespace {

/// The devices that a query's filters leave, and the targets that can be found among them.
class Finder {
 public:
  Finder(const Fleet& fleet, const Query& query) : fleet_(fleet), query_(query) {
    for (const auto& [key, pool] : fleet.pools()) {
      for (const Device& device : pool.devices) {
        if ((query.driver.empty() || query.driver == key.driver) && has_labels(device.node))
          devices_.push_back(&device);
      }
    }
  }

  [[nodiscard]] Result<api::DeviceSelector> by_target(std::string_view target) const {
    if (const auto node = node_named(target)) return by_node(*node);
    const auto named = matching([&](const Device& device) { return is_named(device.key, target); });
    if (named.size() == 1) return following(*named.front());
    if (named.size() > 1) return ambiguous(target, named, "DRIVER/POOL/DEVICE");
    return by_id(target);
  }

  [[nodiscard]] std::vector<api::DeviceSelector> by_filters() const {
    if (!query_.node_labels) return {{.filter = {.driver = query_.driver}, .all = query_.driver.empty()}};
    std::set<std::string> nodes;
    for (const Device* device : devices_) nodes.insert(device->node);
    std::vector<api::DeviceSelector> selectors;
    selectors.reserve(nodes.size());
    for (const std::string& node : nodes) selectors.push_back({.node = node, .filter = {.driver = query_.driver}});
    return selectors;
  }

 private:
  using Devices = std::vector<const Device*>;

  [[nodiscard]] bool has_labels(const std::string& name) const {
    if (!query_.node_labels) return true;
    const api::Node* node = find_in(fleet_.nodes(), name);
    return node && api::matches(*query_.node_labels, node->meta.labels);
  }

  static bool is_named(const api::DeviceKey& key, std::string_view target) {
    return equals_ignoring_case(key.short_text(), target) || equals_ignoring_case(key.text(), target);
  }

  template <class Predicate>
  [[nodiscard]] Devices matching(Predicate predicate) const {
    Devices found = devices_;
    std::erase_if(found, [&](const Device* device) { return !predicate(*device); });
    return found;
  }

  [[nodiscard]] Result<api::DeviceSelector> by_node(const std::string& node) const {
    const auto taints_it = [&](const auto& entry) { return entry.second.spec.selector.node == node; };
    if (!find_by(devices_, node, &Device::node) && std::ranges::none_of(fleet_.taints(), taints_it)) {
      return fail(Fault::NotFound, "no device{} is on a node named \"{}\" (see: dray get)", filters(), node);
    }
    return api::DeviceSelector{.node = node, .filter = {.driver = query_.driver}};
  }

  /// The distinct IDs that start with a text, or just the one that equals it. Those of absent cards that a DeviceTaint
  /// names count too, so that they can be uncordoned.
  [[nodiscard]] api::Named<std::string> ids_starting_with(std::string_view text) const {
    api::Named<std::string> ids;
    const auto consider = [&](const std::string& id) {
      if (starts_with_ignoring_case(id, text)) ids.emplace(to_lower(id), id);
    };
    for (const Device* device : devices_) {
      consider(device->id);
      consider(device->parent_id);
    }
    for (const auto& [name, taint] : fleet_.taints()) {
      if (filters().empty()) std::ranges::for_each(taint.spec.selector.ids, consider);
    }
    if (const auto exact = ids.find(to_lower(text)); exact != ids.end()) return {*exact};
    return ids;
  }

  [[nodiscard]] Result<api::DeviceSelector> by_id(std::string_view text) const {
    const auto ids = ids_starting_with(text);
    // "gpu-2" is a device's name on every node, and only by accident the start of GPU-20f3...
    const auto namesakes = matching([&](const Device& device) { return device.key.name == text; });
    if (!namesakes.empty() && !ids.contains(text)) {
      return fail(Fault::NotFound, "\"{}\" is a device's name, which is unique only in its pool; use POOL/DEVICE:{}",
                  text, list(namesakes));
    }
    if (ids.empty()) return not_found(text);
    if (ids.size() > 1) {
      std::vector<std::string> candidates;
      for (const std::string& id : ids | std::views::values) {
        const Devices holders = holders_of(id);
        candidates.push_back(id + (holders.empty() ? "" : "  " + holders.front()->key.text()));
      }
      return fail(Fault::NotFound, "\"{}\" is ambiguous; it starts {} IDs. Give more of one:\n  {}", text, ids.size(),
                  join_some(std::move(candidates), "\n  ", 10));
    }
    const std::string& id = ids.begin()->second;
    Devices holders = holders_of(id);
    std::ranges::stable_partition(holders, [](const Device* device) { return device->published != nullptr; });
    if (on_several_nodes(holders)) return ambiguous(text, holders, "POOL/DEVICE, since this ID repeats");
    if (holders.empty()) return api::DeviceSelector{.ids = {id}};
    return confined_if_repeated(id, *holders.front());
  }

  [[nodiscard]] Devices holders_of(std::string_view id) const {
    return matching([&](const Device& d) { return is_or_belongs_to(d, id); });
  }

  /// A card that has moved is remembered on its old node, which does not make its ID ambiguous.
  static bool on_several_nodes(const Devices& devices) {
    std::set<std::string_view> nodes;
    for (const Device* device : devices) {
      if (device->published) nodes.insert(device->node);
    }
    return nodes.size() > 1;
  }

  [[nodiscard]] api::DeviceSelector following(const Device& device) const {
    if (!device.id.empty()) return confined_if_repeated(device.id, device);
    return {.filter = {.driver = device.key.pool.driver, .pool = device.key.pool.name, .device = device.key.name}};
  }

  /// Some drivers' IDs, such as PCI addresses, are unique only on one node.
  [[nodiscard]] api::DeviceSelector confined_if_repeated(const std::string& id, const Device& device) const {
    api::DeviceSelector selector{.ids = {id}};
    const auto elsewhere = [&](const Device& other) { return other.published && other.node != device.node; };
    if (std::ranges::any_of(devices_in(select(selector, fleet_)), elsewhere)) {
      selector.filter = {.driver = device.key.pool.driver, .pool = device.key.pool.name};
    }
    return selector;
  }

  [[nodiscard]] std::string_view filters() const {
    return query_.driver.empty() && !query_.node_labels ? "" : " that passes the filters";
  }

  static std::string list(const Devices& devices) {
    std::vector<std::string> lines;
    for (const Device* device : devices) lines.emplace_back(trim(device->key.text() + "  " + device->id));
    return "\n  " + join_some(std::move(lines), "\n  ", 10);
  }

  static std::unexpected<Error> ambiguous(std::string_view text, const Devices& devices, std::string_view remedy) {
    return fail(Fault::NotFound, "\"{}\" is ambiguous; use {}:{}", text, remedy, list(devices));
  }

  [[nodiscard]] std::unexpected<Error> not_found(std::string_view text) const {
    if (fleet_.pools().empty()) {
      return fail(Fault::NotFound, "no device matches \"{}\": there are no ResourceSlices; is a DRA driver running?",
                  text);
    }
    if (find_by(devices_, text, &Device::node)) {
      return fail(Fault::NotFound, "no device matches \"{0}\"; for that node's devices, use node/{0}", text);
    }
    return fail(Fault::NotFound,
                "no device{} matches \"{}\"; use a hardware ID or its prefix, POOL/DEVICE or node/NAME (see: dray get)",
                filters(), text);
  }

  const Fleet& fleet_;
  const Query& query_;
  Devices devices_;
};

/// Each once: by pool, and within a pool by name. Sorting the pools first is far less work than sorting all devices.
std::vector<const Device*> in_natural_order(std::vector<const Device*> devices) {
  std::ranges::sort(devices);
  devices.erase(std::ranges::unique(devices).begin(), devices.end());
  // A pool's devices lie next to each other in memory.
  std::vector<std::span<const Device*>> pools;
  for (auto first = devices.begin(); first != devices.end();) {
    const auto last =
        std::find_if(first, devices.end(), [&](const Device* each) { return each->key.pool != (*first)->key.pool; });
    pools.emplace_back(std::exchange(first, last), last);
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
  const Finder finder(fleet, query);
  Matches matches;
  if (query.targets.empty()) matches.selectors = finder.by_filters();
  for (const std::string& target : query.targets) {
    api::DeviceSelector selector = DRAY_TRY(finder.by_target(trim(target)));
    if (!contains(matches.selectors, selector)) matches.selectors.push_back(std::move(selector));
  }

  if (!query.device_class.empty() && !fleet.classes().contains(query.device_class)) {
    return fail(Fault::NotFound, "there is no DeviceClass \"{}\" (there are: {})", query.device_class,
                fleet.classes().empty() ? "none" : join(fleet.classes() | std::views::keys, ", "));
  }
  std::vector<const Device*> found;
  for (api::DeviceSelector& selector : matches.selectors) {
    selector.filter.device_class = query.device_class;
    selector.filter.selectors = query.expressions;
    selector.all = selector.all && !selector.filter.needs_cel();
    std::ranges::copy(select(selector, fleet, matches.errors), std::back_inserter(found));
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
