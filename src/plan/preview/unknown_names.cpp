#include "plan/preview/unknown_names.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dray::plan {
namespace {

/// What a selector can name, including the cards that only a NodeInventory remembers.
struct SelectableNames {
  Vocabulary ids;
  /// The IDs in lower case, since a selector ignores theirs.
  Vocabulary lowered_ids;
  Vocabulary nodes;
  Vocabulary drivers;
  Vocabulary pools;
  Vocabulary devices;

  explicit SelectableNames(const fleet::Fleet& fleet) {
    for (const auto& [name, node] : fleet.nodes()) nodes.insert(name);
    for (const auto& [key, pool] : fleet.pools()) {
      drivers.insert(key.driver);
      pools.insert(key.name);
      for (const fleet::Device& device : pool.devices) add(device);
    }
    for (const auto& [node, inventory] : fleet.inventories()) {
      for (const api::PoolRecord& record : inventory.pools) {
        for (const api::DeviceIdentity& card : record.cards) add(card);
      }
    }
  }

  void add(const api::DeviceIdentity& device) {
    nodes.insert(device.node);
    drivers.insert(device.key.pool.driver);
    pools.insert(device.key.pool.name);
    devices.insert(device.key.name);
    for (const SharedString* id : {&device.id, &device.parent_id}) {
      if (id->empty()) continue;
      ids.insert(*id);
      lowered_ids.insert(to_lower(*id));
    }
  }
};

std::string unknown_id_warning(const std::string& id, const Vocabulary& ids) {
  const std::string* whole =
      find_by(ids, true, [&](const std::string& known) { return starts_with_ignoring_case(known, id); });
  if (whole) return fmt::format("ids takes whole IDs, and {} is only the start of one, such as {}", id, *whole);
  const std::string hint = suggestion(id, ids);
  return fmt::format("no device has the ID {}{}", id,
                     hint.empty() ? "; ids takes whole IDs, and no serial or PCI address" : hint);
}

Vocabulary entry_names_beside(const fleet::Fleet& fleet, const api::Patch& patch,
                              std::span<const fleet::Device> devices) {
  Vocabulary names;
  const auto add = [&](std::string_view driver, const auto& attributes, const auto& capacity) {
    for (const auto& [name, value] : attributes) names.insert(fleet::qualified(driver, name));
    for (const auto& [name, amount] : capacity) names.insert(fleet::qualified(driver, name));
  };
  for (const fleet::Device& device : devices) {
    if (device.published) add(device.key.pool.driver, *device.published->attributes, *device.published->capacity);
  }
  for (const auto& [name, other] : fleet.patches()) {
    if (name != patch.meta.name) add("", other.spec.attributes, other.spec.capacity);
  }
  return names;
}

/// The known DOMAIN/NAME that differs by a typo in only one of the two parts; empty if there is none. The parts are
/// compared apart, since a long domain would make any two short names look alike.
std::string entry_mistyped_as(std::string_view entry, const Vocabulary& known) {
  const auto parts_of = [](std::string_view text) {
    return std::pair(text.substr(0, text.find('/')), text.substr(text.find('/') + 1));
  };
  const auto [domain, name] = parts_of(entry);
  Vocabulary names_in_domain;
  Vocabulary domains_with_name;
  for (const std::string& each : known) {
    const auto [known_domain, known_name] = parts_of(each);
    if (known_domain == domain) names_in_domain.emplace(known_name);
    if (known_name == name) domains_with_name.emplace(known_domain);
  }
  if (const auto names = similar_words(name, names_in_domain); !names.empty())
    return fmt::format("{}/{}", domain, names.front());
  const auto domains = similar_words(domain, domains_with_name);
  return domains.empty() ? "" : fmt::format("{}/{}", domains.front(), name);
}

}  // namespace

std::vector<std::string> unknown_names_in(const fleet::Fleet& fleet, const api::DeviceSelector& selector) {
  std::vector<std::string> warnings;
  const auto has_the_labels = [&](const api::Node& node) {
    return api::matches(selector.node_labels, node.meta.labels);
  };
  if (!selector.node_labels.empty() && std::ranges::none_of(fleet.nodes() | std::views::values, has_the_labels))
    warnings.push_back("no node has the labels " + api::text_of(selector.node_labels));
  if (!selector.is_local() && selector.filter.driver.empty()) return warnings;
  const SelectableNames known(fleet);
  for (const std::string& id : selector.ids) {
    if (!known.lowered_ids.contains(to_lower(id))) warnings.push_back(unknown_id_warning(id, known.ids));
  }
  const auto check = [&](std::string_view what, const std::string& name, const Vocabulary& names) {
    if (!name.empty() && !names.contains(name))
      warnings.push_back(fmt::format("there is no {} {}{}", what, name, suggestion(name, names)));
  };
  check("node", selector.node, known.nodes);
  check("driver", selector.filter.driver, known.drivers);
  check("pool", selector.filter.pool, known.pools);
  check("device", selector.filter.device, known.devices);
  return warnings;
}

std::vector<std::string> misspelt_entries_in(const fleet::Fleet& fleet, const api::Patch& patch,
                                             std::span<const fleet::Device> devices) {
  std::vector<std::string> warnings;
  if (devices.empty()) return warnings;
  const Vocabulary known = entry_names_beside(fleet, patch, devices);
  const auto check = [&](const std::string& name, bool hides) {
    if (known.contains(name)) return;
    const std::string meant = entry_mistyped_as(name, known);
    if (meant.empty() && !hides) return;
    warnings.push_back(fmt::format("none of its devices has {}, so {}{}", name,
                                   hides ? "there is nothing to hide" : "that is added as a new entry",
                                   meant.empty() ? "" : "; did you mean " + meant + "?"));
  };
  for (const auto& [name, value] : patch.spec.attributes) check(name, !value);
  for (const auto& [name, amount] : patch.spec.capacity) check(name, false);
  return warnings;
}

}  // namespace dray::plan
