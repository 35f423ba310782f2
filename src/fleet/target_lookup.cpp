#include "fleet/target_lookup.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/lookup.h"
#include "base/pci_address.h"
#include "base/spelling.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/claim_uses.h"
#include "fleet/device_plugins.h"
#include "fleet/device_uses.h"
#include "fleet/hardware_id.h"
#include "fleet/plugin_reports.h"
#include "fleet/select.h"
#include "fleet/stable_selector.h"

namespace dray::fleet {
namespace {

/// The end of a message about a pod that was not found: one of that name in another namespace, or a similar name.
std::string pod_suggestion(const Fleet& fleet, const api::ObjectRef& wanted) {
  std::vector<std::string> namesakes;
  Vocabulary neighbours;
  for (const api::ObjectRef& pod : fleet.pods() | std::views::keys) {
    if (pod.name == wanted.name) namesakes.push_back("pod/" + pod.text());
    if (pod.ns == wanted.ns) neighbours.insert(pod.name);
  }
  if (namesakes.empty()) return suggestion(wanted.name, neighbours);
  return fmt::format("; did you mean {}?", join_some(std::move(namesakes), " or ", 3));
}

/// The end of a message about a node without devices; empty if the node exists, or no name is close.
std::string node_suggestion(const Fleet& fleet, std::string_view name) {
  Vocabulary nodes;
  for (const std::string& node : fleet.nodes() | std::views::keys) nodes.insert(node);
  for (const Pool& pool : fleet.pools() | std::views::values) {
    if (!pool.node.empty()) nodes.insert(pool.node);
  }
  const std::vector<std::string> similar =
      nodes.contains(name) ? std::vector<std::string>{} : similar_words(name, nodes);
  return similar.empty() ? "" : fmt::format("; did you mean node/{}?", similar.front());
}

/// For a target that matches nothing. It corrects a node, a pool or a driver, and never a device's name or ID: those
/// differ by a character from one card to the next, so a near miss tells nothing.
std::string target_suggestion(const Fleet& fleet, std::string_view target) {
  const std::size_t slash = target.find('/');
  if (slash == std::string_view::npos) return node_suggestion(fleet, target);
  Vocabulary starts{"node", "pod"};
  for (const api::PoolKey& pool : fleet.pools() | std::views::keys) starts.insert({pool.name, pool.driver});
  const std::string start = to_lower(target.substr(0, slash));
  const std::vector<std::string> similar =
      starts.contains(start) ? std::vector<std::string>{} : similar_words(start, starts);
  return similar.empty() ? "" : fmt::format("; did you mean {}{}?", similar.front(), target.substr(slash));
}

/// The devices that a query's filters leave, and the targets that can be found among them.
class TargetFinder {
 public:
  TargetFinder(const Fleet& fleet, const Query& query) : fleet_(fleet), query_(query) {
    for (const auto& [key, pool] : fleet.pools()) {
      for (const Device& device : pool.devices) {
        if ((query.driver.empty() || query.driver == key.driver) && has_labels(device.node))
          devices_.push_back(&device);
      }
    }
  }

  [[nodiscard]] Result<std::vector<api::DeviceSelector>> by_target(std::string_view target) const {
    const auto named = matching([&](const Device& device) { return is_named(device.key, target); });
    const std::string lowered = to_lower(target);
    const auto parts = split(lowered, '/');
    if (named.empty() && parts.size() > 1 && means_pod(parts.front())) return by_pod(parts);
    api::DeviceSelector selector = DRAY_TRY(by_one_target(target, named));
    return std::vector{std::move(selector)};
  }

  [[nodiscard]] std::vector<api::DeviceSelector> by_filters() const {
    if (!query_.node_labels) return {{.filter = {.driver = query_.driver}, .all = query_.driver.empty()}};
    std::set<std::string> nodes;
    for (const Device* device : devices_) {
      if (!device->is_anonymous() || !query_.whole_cards) nodes.insert(device->node);
    }
    std::vector<api::DeviceSelector> selectors;
    selectors.reserve(nodes.size());
    for (const std::string& node : nodes) selectors.push_back({.node = node, .filter = {.driver = query_.driver}});
    return selectors;
  }

 private:
  using Devices = std::vector<const Device*>;

  [[nodiscard]] Result<api::DeviceSelector> by_one_target(std::string_view target, const Devices& named) const {
    if (const auto node = node_named(target)) return by_node(*node);
    if (named.size() == 1 && named.front()->is_anonymous() && query_.whole_cards)
      return fail(Fault::Rejected, "{} is no particular card{}", target, plugin_hint(named.front()->node));
    // A node that offers its cards both through DRA and through a plugin may have one card under one name twice.
    const bool is_one_card = named.size() == 2 &&
                             named[0]->key.pool.is_device_plugin() != named[1]->key.pool.is_device_plugin() &&
                             !named[0]->id.empty() && equals_ignoring_case(named[0]->id, named[1]->id);
    if (named.size() == 1 || is_one_card) return selector_for(*named.front());
    if (named.size() > 1) return ambiguous(target, named, "DRIVER/POOL/DEVICE");
    // A card behind a device plugin that is shared or partitioned has no entry of its own, but theirs begin alike.
    const std::string prefix = fmt::format("{}-", target);
    const auto parts = matching([&](const Device& device) {
      return device.reported && starts_with_ignoring_case(device.key.short_text(), prefix);
    });
    if (!parts.empty()) return by_single_card(target, parts, "its whole name");

    const std::size_t slash = target.rfind('/');
    const bool has_node = slash != std::string_view::npos;
    if (const auto address = PciAddress::parse(has_node ? target.substr(slash + 1) : target))
      return by_address(target, has_node ? target.substr(0, slash) : "", *address);
    const auto with_serial =
        matching([&](const Device& device) { return equals_ignoring_case(serial_of(device), target); });
    return with_serial.empty() ? by_id(target)
                               : by_single_card(target, with_serial, "POOL/DEVICE, since this serial repeats");
  }

  [[nodiscard]] Result<api::DeviceSelector> by_address(std::string_view target, std::string_view node,
                                                       PciAddress address) const {
    const auto found = matching([&](const Device& device) {
      return (device.pci_address == address || PciAddress::parse(device.id) == address) &&
             (node.empty() || equals_ignoring_case(device.node, node));
    });
    if (!found.empty()) return by_single_card(target, found, "NODE/PCI-ADDRESS or DRIVER/POOL/DEVICE");
    if (node.empty()) return by_id(target);
    for (const api::DeviceIdentity& card : inventory_cards_of(to_lower(node))) {
      if (query_.whole_cards && card.pci_address == address) return selector_by_id(fleet_, card.card(), card);
    }
    if (const std::string hint = node_suggestion(fleet_, to_lower(node)); !hint.empty())
      return fail(Fault::NotFound, "there is no node named \"{}\"{}", node, hint);
    return fail(Fault::NotFound, "no device{} is at PCI address {} on a node named \"{}\" (see: dray get node/{}){}",
                filters(), address.text(), node, node, plugin_hint(to_lower(node)));
  }

  [[nodiscard]] std::vector<api::DeviceIdentity> inventory_cards_of(const std::string& node) const {
    std::vector<api::DeviceIdentity> cards;
    if (const api::Inventory* inventory = find_in(fleet_.inventories(), node)) {
      for (const api::PoolRecord& record : inventory->pools) std::ranges::copy(record.cards, std::back_inserter(cards));
    }
    return cards;
  }

  /// Fails if the entries are of several cards. A card that is present is preferred to an absent one that had its
  /// place.
  [[nodiscard]] Result<api::DeviceSelector> by_single_card(std::string_view target, Devices entries,
                                                           std::string_view remedy) const {
    const auto is_absent = [](const Device* entry) { return !entry->published; };
    if (!std::ranges::all_of(entries, is_absent)) std::erase_if(entries, is_absent);
    Devices cards;
    for (const Device* entry : entries) {
      if (!find_by(cards, card_key_of(*entry), [](const Device* card) { return card_key_of(*card); }))
        cards.push_back(&card_of(*entry));
    }
    if (cards.size() > 1) return ambiguous(target, cards, remedy);
    return selector_for_card(fleet_, *cards.front());
  }

  /// Selects the pod's accelerators, and not its NICs.
  [[nodiscard]] Result<std::vector<api::DeviceSelector>> by_pod(const std::vector<std::string_view>& parts) const {
    if (parts.size() != 3) {
      return fail(Fault::BadInput, "name a pod with its namespace, as pod/NAMESPACE/NAME or pod/NAME -n NAMESPACE{}",
                  pod_suggestion(fleet_, {.name = std::string(parts.back())}));
    }
    const api::ObjectRef ref{std::string(parts[1]), std::string(parts[2])};
    std::vector<api::DeviceSelector> selectors;
    const api::Pod* pod = find_in(fleet_.pods(), ref);
    const auto is_by_pod = [&](const DeviceUse& use) { return use.ns() == ref.ns && use.pod_name == ref.name; };
    std::set<std::string> resources_found;
    for (const Device* device : devices_) {
      const bool is_elsewhere = device->key.pool.is_device_plugin() && (!pod || pod->node != device->node);
      if (is_elsewhere || (device->is_anonymous() && query_.whole_cards)) continue;
      if ((is_accelerator(device->key.pool) || !query_.driver.empty()) &&
          std::ranges::any_of(uses_of(fleet_, *device), is_by_pod)) {
        selectors.push_back(selector_for(*device));
        resources_found.insert(device->key.pool.driver);
      }
    }
    for (const PluginRequest& request : pod ? plugin_requests_of(*pod) : std::vector<PluginRequest>{}) {
      const bool is_holding = request.gpus() > 0 && !pod->node.empty() && pod->phase != api::Phase::Finished;
      if (!is_holding || resources_found.contains(request.resource) || !query_.driver.empty()) continue;
      const std::string hint = plugin_hint(pod->node);
      return fail(Fault::NotFound, "pod {} has {} from a device plugin, and dray cannot tell which cards those are{}",
                  ref.text(), request.text(), hint.empty() ? "; try again once the pod has started" : hint);
    }
    if (!selectors.empty()) return selectors;
    if (pod) return fail(Fault::NotFound, "pod {} has not been given a GPU", ref.text());
    const std::string hint = pod_suggestion(fleet_, ref);
    return fail(Fault::NotFound, "pod {} does not exist, or asks for no device{}", ref.text(),
                hint.empty() ? "; if it has left, name its card instead (see: dray get)" : hint);
  }

  [[nodiscard]] const Device& card_of(const Device& device) const {
    return fleet_.pools().at(device.key.pool).card_of(device);
  }

  /// The end of a message about a card that cannot be singled out on a node; empty if the node is not to blame.
  [[nodiscard]] std::string plugin_hint(const std::string& name) const {
    const api::Node* node = find_in(fleet_.nodes(), name);
    const std::string offer = node ? plugin_offer_of(fleet_, *node) : "";
    const std::string why = why_cannot_withhold(fleet_, name);
    if (offer.empty() || why.empty()) return "";
    return fmt::format(
        ". Node {0} offers {1} through a device plugin, and {2}. Start the agent there, or work on the whole node, as "
        "in: dray cordon node/{0}",
        name, offer, why);
  }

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
      return fail(Fault::NotFound, "no device{} is on a node named \"{}\"{} (see: dray get)", filters(), node,
                  node_suggestion(fleet_, node));
    }
    const auto can_be_tainted = [&](const Device* device) { return device->node == node && !device->is_anonymous(); };
    if (query_.whole_cards && std::ranges::none_of(devices_, can_be_tainted) &&
        std::ranges::none_of(fleet_.taints(), taints_it))
      return fail(Fault::NotFound, "no device on node {} can be tainted{}", node, plugin_hint(node));
    return api::DeviceSelector{.node = node, .filter = {.driver = query_.driver}};
  }

  /// The distinct IDs that start with a text, or just the one that equals it. Those of absent cards that a DeviceTaint
  /// names count too, so that they can be uncordoned.
  [[nodiscard]] api::Named<std::string> ids_starting_with(std::string_view text) const {
    api::Named<std::string> ids;
    const auto consider = [&](const std::string& id) {
      if (starts_with_ignoring_case(id, text) || starts_with_ignoring_case(without_id_prefix(id), text))
        ids.emplace(to_lower(id), id);
    };
    for (const Device* device : devices_) {
      consider(device->id);
      consider(device->parent_id);
    }
    for (const auto& [name, taint] : fleet_.taints()) {
      if (filters().empty()) std::ranges::for_each(taint.spec.selector.ids, consider);
    }
    if (ids.empty() && query_.whole_cards && filters().empty()) std::ranges::for_each(remembered_ids(), consider);
    if (const auto exact = ids.find(to_lower(text)); exact != ids.end()) return {*exact};
    return ids;
  }

  /// The cards that nodes have had. A PCI address names no card by itself once the card is gone.
  [[nodiscard]] std::vector<std::string> remembered_ids() const {
    std::vector<std::string> ids;
    for (const auto& [node, inventory] : fleet_.inventories()) {
      for (const api::PoolRecord& record : inventory.pools) {
        for (const api::DeviceIdentity& card : record.cards) ids.emplace_back(card.card());
      }
    }
    std::erase_if(ids, [](const std::string& id) { return PciAddress::parse(id).has_value(); });
    return ids;
  }

  [[nodiscard]] Result<api::DeviceSelector> by_id(std::string_view text) const {
    const auto ids = ids_starting_with(text);
    // "gpu-2" is a device's name on every node, and only by accident the start of GPU-20f3...
    const auto namesakes = matching([&](const Device& device) { return device.key.name == text; });
    if (!namesakes.empty() && !ids.contains(text)) {
      return fail(Fault::NotFound, "\"{}\" is a device's name, which is unique only in its pool; use POOL/DEVICE:{}",
                  text, device_list(namesakes));
    }
    if (ids.empty() && query_.whole_cards && is_uuid(without_id_prefix(text))) return by_absent_id(text);
    if (ids.empty()) return not_found(text);
    if (ids.size() > 1) {
      std::vector<std::string> candidates;
      for (const std::string& id : ids | std::views::values) {
        const Devices with_id = devices_with_id(id);
        candidates.push_back(id + (with_id.empty() ? "" : "  " + with_id.front()->key.text()));
      }
      return fail(Fault::NotFound, "\"{}\" is ambiguous; it starts {} IDs. Give more of one:\n  {}", text, ids.size(),
                  join_some(std::move(candidates), "\n  ", 10));
    }
    const std::string& id = ids.begin()->second;
    Devices with_id = devices_with_id(id);
    std::ranges::stable_partition(with_id, [](const Device* device) { return device->published != nullptr; });
    if (on_several_nodes(with_id)) return ambiguous(text, with_id, "POOL/DEVICE, since this ID repeats");
    if (with_id.empty()) return api::DeviceSelector{.ids = {id}};
    if (card_id_of(*with_id.front()).empty() && with_id.size() > 1 && !is_named_by_a_taint(id))
      return ambiguous(text, with_id, "POOL/DEVICE, since all these cards have that ID");
    const bool stands_for_card = query_.whole_cards && !card_id_of(*with_id.front()).empty();
    return stands_for_card ? selector_for(*with_id.front()) : selector_by_id(fleet_, id, *with_id.front());
  }

  [[nodiscard]] static api::DeviceSelector by_absent_id(std::string_view text) {
    const std::string_view uuid = without_id_prefix(text);
    return {.ids = {(uuid == text ? "GPU-" : to_upper(text.substr(0, 4))) + to_lower(uuid)}};
  }

  [[nodiscard]] bool is_named_by_a_taint(const std::string& id) const {
    return std::ranges::any_of(fleet_.taints(),
                               [&](const auto& entry) { return contains(entry.second.spec.selector.ids, id); });
  }

  [[nodiscard]] Devices devices_with_id(std::string_view id) const {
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

  [[nodiscard]] api::DeviceSelector selector_for(const Device& device) const {
    const bool means_card = query_.whole_cards || device.role == Role::Passthrough;
    return means_card ? selector_for_card(fleet_, card_of(device)) : selector_for_device(fleet_, device);
  }

  [[nodiscard]] std::string_view filters() const {
    return query_.driver.empty() && !query_.node_labels ? "" : " that passes the filters";
  }

  static std::string device_list(const Devices& devices) {
    std::vector<std::string> lines;
    for (const Device* device : devices) lines.emplace_back(trim(device->key.text() + "  " + device->id));
    return "\n  " + join_some(std::move(lines), "\n  ", 10);
  }

  static std::unexpected<Error> ambiguous(std::string_view text, const Devices& devices, std::string_view remedy) {
    return fail(Fault::NotFound, "\"{}\" is ambiguous; use {}:{}", text, remedy, device_list(devices));
  }

  /// While its slice is gone, a device that a claim holds is known only by its name.
  [[nodiscard]] std::string unlisted_device_hint() const {
    for (const Device* device : devices_) {
      if (!device->published && device->id.empty() && !device->key.pool.is_device_plugin())
        return fmt::format(". It may be {}, whose ID is unknown while no ResourceSlice lists it",
                           device->key.short_text());
    }
    return "";
  }

  [[nodiscard]] std::unexpected<Error> not_found(std::string_view text) const {
    if (fleet_.pools().empty()) {
      return fail(Fault::NotFound,
                  "no device matches \"{}\": there are no ResourceSlices, and no node offers GPUs; is a DRA driver or "
                  "a device plugin running?",
                  text);
    }
    if (find_by(devices_, text, &Device::node) || fleet_.nodes().contains(text)) {
      return fail(Fault::NotFound, "no device matches \"{0}\"; for that node's devices, use node/{0}", text);
    }
    if (const std::string hint = plugin_hint(std::string(text.substr(0, text.find('/')))); !hint.empty())
      return fail(Fault::NotFound, "no device{} matches \"{}\"{}", filters(), text, hint);
    if (const std::string hint = target_suggestion(fleet_, text); !hint.empty())
      return fail(Fault::NotFound, "no device{} matches \"{}\"{} (see: dray get)", filters(), text, hint);
    return fail(Fault::NotFound,
                "no device{} matches \"{}\"; use a hardware ID or its prefix, NODE/PCI-ADDRESS, POOL/DEVICE or "
                "node/NAME (see: dray get){}{}",
                filters(), text, unlisted_device_hint(),
                anonymous_plugin_nodes_of(fleet_).empty()
                    ? ""
                    : ". It may be behind a device plugin on a node without dray's agent, where dray sees no IDs and "
                      "can take out only the whole node: dray cordon node/NAME");
  }

  const Fleet& fleet_;
  const Query& query_;
  Devices devices_;
};

}  // namespace

Result<std::vector<api::DeviceSelector>> selectors_for(const Fleet& fleet, const Query& query) {
  const TargetFinder finder(fleet, query);
  if (query.targets.empty()) return finder.by_filters();
  std::vector<api::DeviceSelector> selectors;
  for (const std::string& target : query.targets) {
    for (api::DeviceSelector& selector : DRAY_TRY(finder.by_target(trim(target)))) {
      if (!contains(selectors, selector)) selectors.push_back(std::move(selector));
    }
  }
  return selectors;
}

bool means_pod(std::string_view kind) { return contains(std::array{"pod", "pods", "po"}, to_lower(kind)); }

std::string with_namespace(const Fleet& fleet, std::string_view target, std::string_view ns) {
  const auto parts = split(trim(target), '/');
  if (ns.empty() || parts.size() != 2 || !means_pod(parts.front())) return std::string(target);
  const auto has_that_device = [&](const Pool& pool) {
    return pool.key.name == parts.front() && pool.find(parts.back());
  };
  if (std::ranges::any_of(fleet.pools() | std::views::values, has_that_device)) return std::string(target);
  return fmt::format("pod/{}/{}", ns, parts.back());
}

}  // namespace dray::fleet
