#include "cli/top/usage_filter.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/selection.h"
#include "fleet/hardware_id.h"
#include "fleet/target_lookup.h"

namespace dray::cli {
namespace {

bool has_id_prefix(const explain::CardUsage& card, std::string_view prefix) {
  return starts_with_ignoring_case(card.id, prefix) ||
         starts_with_ignoring_case(fleet::without_id_prefix(card.id), prefix);
}

bool is_named(const api::ObjectRef& pod, const api::ObjectRef& name) {
  return pod.name == name.name && (name.ns.empty() || pod.ns == name.ns);
}

bool has_named(const std::set<api::ObjectRef>& pods, const api::ObjectRef& name) {
  return std::ranges::any_of(pods, [&](const api::ObjectRef& pod) { return is_named(pod, name); });
}

bool has_pod_named(const explain::CardUsage& card, const api::ObjectRef& name) { return has_named(card.pods(), name); }

bool is_card_of(const explain::CardUsage& card, const api::DeviceIdentity& device) {
  return card.node == device.node &&
         (equals_ignoring_case(card.id, device.card()) || (card.pci_address && card.pci_address == device.pci_address));
}

}  // namespace

UsageFilter::UsageFilter(const std::vector<std::string>& targets, std::optional<api::LabelSelector> node_labels,
                         std::optional<std::string> ns)
    : node_labels_(std::move(node_labels)), ns_(std::move(ns)) {
  for (const std::string& target : targets) {
    const auto parts = split(trim(target), '/');
    if (const auto node = fleet::node_named(target)) {
      nodes_.insert(*node);
    } else if (parts.size() == 1) {
      id_prefixes_.emplace_back(parts.front());
    } else if (parts.size() <= 3 && fleet::means_pod(parts.front())) {
      pods_.push_back({parts.size() == 3 ? std::string(parts[1]) : ns_.value_or(""), std::string(parts.back())});
    } else if (const auto address = PciAddress::parse(parts.back()); address && parts.size() == 2) {
      slots_.emplace(parts.front(), *address);
    } else {
      device_names_.push_back(target);
    }
  }
}

Result<api::Named<GpuNode>> UsageFilter::resolve(const Snapshot& snapshot) {
  devices_.clear();
  if (!device_names_.empty()) {
    for (const fleet::Device& device : DRAY_TRY(cli::resolve(snapshot, {.targets = device_names_})).devices)
      devices_.push_back(static_cast<const api::DeviceIdentity&>(device));
  }
  if (node_labels_) {
    DRAY_TRY(snapshot.require(api::Kind::Node));
    labelled_nodes_.clear();
    for (const auto& [name, node] : snapshot.fleet.nodes()) {
      if (api::matches(*node_labels_, node.meta.labels)) labelled_nodes_.insert(name);
    }
    if (labelled_nodes_.empty()) return fail(Fault::NotFound, "no node has these labels; -l selects nodes, not pods");
  }
  if (ns_) warn_if_misspelt_namespace(snapshot, *ns_);
  const bool knows_pods = snapshot.require(api::Kind::Pod) && snapshot.require(api::Kind::Claim);
  api::Named<GpuNode> nodes = gpu_nodes_in(snapshot.fleet);
  std::erase_if(nodes, [&](const auto& entry) { return !may_have_target(entry.first, entry.second, knows_pods); });
  pods_in_cluster_.clear();
  nodes_outside_ns_.clear();
  for (const auto& [name, node] : nodes) {
    pods_in_cluster_.insert(node.pods.begin(), node.pods.end());
    if (ns_ && knows_pods && !find_by(node.pods, *ns_, &api::ObjectRef::ns)) nodes_outside_ns_.insert(name);
  }
  return nodes;
}

bool UsageFilter::has_targets() const {
  return !nodes_.empty() || !pods_.empty() || !id_prefixes_.empty() || !slots_.empty() || !device_names_.empty();
}

bool UsageFilter::may_have_target(const std::string& name, const GpuNode& node, bool knows_pods) const {
  if (node_labels_ && !labelled_nodes_.contains(name)) return false;
  if (nodes_.contains(name) || find_by(devices_, name, &api::DeviceIdentity::node) ||
      find_by(slots_, name, [](const auto& slot) { return slot.first; }))
    return true;
  if (ns_ && knows_pods && !find_by(node.pods, *ns_, &api::ObjectRef::ns)) return false;
  return !has_targets() || !id_prefixes_.empty() || std::ranges::any_of(pods_, [&](const api::ObjectRef& pod) {
    return !knows_pods || has_named(node.pods, pod);
  });
}

bool UsageFilter::is_target(const explain::CardUsage& card) const {
  return nodes_.contains(card.node) || (card.pci_address && slots_.contains({card.node, *card.pci_address})) ||
         std::ranges::any_of(id_prefixes_, std::bind_front(has_id_prefix, std::cref(card))) ||
         std::ranges::any_of(pods_, std::bind_front(has_pod_named, std::cref(card))) ||
         std::ranges::any_of(devices_, std::bind_front(is_card_of, std::cref(card)));
}

bool UsageFilter::wants(const explain::CardUsage& card) const {
  const std::set<api::ObjectRef> pods = card.pods();
  return (!node_labels_ || labelled_nodes_.contains(card.node)) && (!has_targets() || is_target(card)) &&
         (!ns_ || find_by(pods, *ns_, &api::ObjectRef::ns));
}

bool UsageFilter::wants(const api::ObjectRef& pod) const {
  const bool names_only_pods =
      !pods_.empty() && nodes_.empty() && id_prefixes_.empty() && slots_.empty() && device_names_.empty();
  return (!ns_ || pod.ns == ns_) &&
         (!names_only_pods || std::ranges::any_of(pods_, std::bind_front(is_named, std::cref(pod))));
}

Result<> UsageFilter::check_found(const FleetUsage& usage) const {
  const auto any_card = [&](const auto& has, const auto& what) {
    return std::ranges::any_of(usage.cards, [&](const explain::CardUsage& card) { return has(card, what); });
  };
  const std::string caveat = usage.silent_nodes.empty()
                                 ? ""
                                 : fmt::format(", but {} gave no readings", counted(usage.silent_nodes.size(), "node"));
  for (const std::string& node : nodes_) {
    if (!usage.silent_nodes.contains(node) && !find_by(usage.cards, node, &explain::CardUsage::node))
      return fail(Fault::NotFound, "no node \"{}\" with GPUs was found (see: dray top nodes)", node);
  }
  for (const auto& [node, address] : slots_) {
    if (!usage.silent_nodes.contains(node) &&
        !any_card(is_card_of, api::DeviceIdentity{.node = node, .pci_address = address}))
      return fail(Fault::NotFound, "no GPU was found at {}/{}", node, address.text());
  }
  for (const api::ObjectRef& pod : pods_) {
    if (!any_card(has_pod_named, pod) && !has_named(pods_in_cluster_, pod))
      return fail(Fault::NotFound, "no pod {} with a GPU was found{}", pod.text(), caveat);
  }
  for (const std::string& prefix : id_prefixes_) {
    if (any_card(has_id_prefix, prefix)) continue;
    if (usage.silent_nodes.contains(prefix) || find_by(usage.cards, prefix, &explain::CardUsage::node))
      return fail(Fault::NotFound, "no GPU's ID starts with \"{0}\"; did you mean node/{0}?", prefix);
    return fail(Fault::NotFound, "no GPU's ID starts with \"{}\"{}; for a node or a pod, write node/NAME or pod/NAME",
                prefix, caveat);
  }
  return {};
}

Result<> UsageFilter::apply(FleetUsage& usage) const {
  DRAY_TRY(check_found(usage));
  std::erase_if(usage.cards, [&](const explain::CardUsage& card) { return !wants(card); });
  for (const std::string& node : nodes_outside_ns_) {
    usage.silent_nodes.erase(node);
    usage.incomplete_nodes.erase(node);
  }
  return {};
}

}  // namespace dray::cli
