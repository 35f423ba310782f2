#include "fleet/plugin_pools.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "vendors/plugin_labels.h"

namespace dray::fleet {
namespace {

/// A larger amount of a resource measures something, such as memory, and does not count devices.
constexpr std::size_t most_plugin_devices = 4096;

/// The start of a UUID such as MIG-4b5c6d7e-..., or all of any other ID, in a form that can stand in a device's name.
std::string name_from_id(std::string_view id) {
  constexpr std::size_t prefixed_uuid = 40;
  return join(split(to_lower(id.size() == prefixed_uuid ? id.substr(0, 12) : id), '/'), "-");
}

/// "gpu-3", "gpu-3-mig-4b5c6d7e" or "gpu-3-share-0"
std::string name_of(const api::PluginDevice& device, const api::PluginCard* card, std::string_view partition) {
  std::string name = card && card->index ? fmt::format("gpu-{}", *card->index) : name_from_id(device.card);
  if (!partition.empty()) name += "-" + name_from_id(partition);
  if (!device.replica_of.empty()) name += "-share-" + device.id.substr(device.id.find_last_not_of("0123456789") + 1);
  return name;
}

std::size_t divide_rounding_up(std::size_t count, std::size_t by) { return (count + by - 1) / by; }

/// Builds the pools of one vendor's resources on a node.
class VendorPools {
 public:
  VendorPools(const PluginSources& sources, const vendors::Vendor& vendor)
      : sources_(sources), vendor_(vendor), labels_(vendor, sources.node ? sources.node->meta.labels : no_labels_) {}

  std::vector<Pool> assemble(std::vector<std::string> resources) && {
    // Whole cards come first, since the partitions are on the cards that are left.
    std::ranges::stable_partition(resources, [&](const std::string& each) { return labels_.profile_of(each).empty(); });
    for (const std::string& resource : resources) {
      Pool& pool = pools_.emplace_back(Pool{.key = {resource, sources_.node_name}, .node = sources_.node_name});
      add_named_devices(pool);
    }
    for (Pool& pool : pools_) add_anonymous_devices(pool);
    for (const api::DeviceIdentity& device : sources_.listed_by_taints) add_if_absent(device);
    std::erase_if(pools_, [](const Pool& pool) { return pool.devices.empty(); });
    std::ranges::for_each(pools_, index_cards);
    return std::move(pools_);
  }

 private:
  [[nodiscard]] std::size_t capacity_of(const std::string& resource) const {
    return sources_.node ? count_in(sources_.node->extended_capacity, resource) : 0;
  }

  [[nodiscard]] std::size_t requested_of(const std::string& resource) const {
    std::size_t count = 0;
    for (const PluginRequest& request : sources_.requests) count += request.resource == resource ? request.gpus() : 0;
    return count;
  }

  /// How many devices the pool has, going by the Node and its pods. While a plugin is down, only the pods tell.
  [[nodiscard]] std::size_t size_of(const std::string& resource) const {
    const std::size_t requested = requested_of(resource);
    // Another name for the same cards is worth showing only while a pod uses it.
    if (requested == 0 && vendors::fits_any(resource, vendor_.overlapping_resources)) return 0;
    const std::size_t size = std::max(capacity_of(resource), requested);
    return size > most_plugin_devices ? 0 : size;
  }

  [[nodiscard]] std::shared_ptr<const api::Device> describe(const Pool& pool, const std::string& model,
                                                            const api::PluginCard* card = nullptr) const {
    api::Device device;
    const auto set = [&](const char* name, const std::string& value) {
      if (!value.empty()) device.attributes.edit().emplace(name, value);
    };
    set("productName", model);
    set("profile", labels_.profile_of(pool.key.driver));
    if (card) set("serial", card->serial);
    if (card && card->index) device.attributes.edit().emplace("index", *card->index);
    return std::make_shared<api::Device>(std::move(device));
  }

  /// The card's place among the vendor's cards on the node. A card without an ID always gets a new one.
  std::uint16_t number_card(std::string_view id) {
    const auto known = id.empty() ? card_ids_.end() : std::ranges::find(card_ids_, to_lower(id));
    if (known != card_ids_.end()) return static_cast<std::uint16_t>(known - card_ids_.begin());
    card_ids_.push_back(to_lower(id));
    return static_cast<std::uint16_t>(card_ids_.size() - 1);
  }

  void add_named_devices(Pool& pool) {
    // A report that outlives its plugin must not keep devices alive.
    if (!sources_.report || (sources_.node && size_of(pool.key.driver) == 0)) return;
    const api::PluginReportStatus& status = sources_.report->status;
    for (const api::PluginDevice& listed : status.devices) {
      if (listed.resource != pool.key.driver) continue;
      const api::PluginCard* card = find_by(status.cards, listed.card, &api::PluginCard::id);
      const std::string& id = listed.replica_of.empty() ? listed.id : listed.replica_of;
      const bool is_partition = !equals_ignoring_case(id, listed.card);
      Device device{{.key = {pool.key, name_of(listed, card, is_partition ? id : "")},
                     .node = pool.node,
                     .id = id,
                     .parent_id = is_partition ? listed.card : "",
                     .pci_address = card ? card->pci_address : std::nullopt,
                     // The label comes first, so that nodes with and without an agent share one safety limit.
                     .model = labels_.model().empty() && card ? card->model : labels_.model()}};
      device.published = device.effective = describe(pool, device.model, card);
      device.reported = {sources_.report, &listed};
      device.role = is_partition ? Role::Partition : Role::Whole;
      device.is_share = !listed.replica_of.empty();
      device.card_number = number_card(listed.card);
      pool.devices.push_back(std::move(device));
    }
  }

  /// The cards on which so many anonymous partitions lie. Labels do not say, so this is the fewest that would do.
  std::vector<std::uint16_t> cards_for_partitions(const std::string& resource, std::size_t partitions) {
    if (vendors::fits_any(resource, vendor_.overlapping_resources) && !card_ids_.empty()) {
      const auto all = std::views::iota(std::uint16_t{0}, static_cast<std::uint16_t>(card_ids_.size()));
      return {all.begin(), all.end()};
    }
    const std::size_t labelled = labels_.card_count();
    if (labelled > 0 && !partitioned_cards_.empty()) return partitioned_cards_;
    const std::size_t cards =
        labelled > card_ids_.size()
            ? labelled - card_ids_.size()
            : divide_rounding_up(partitions, vendors::most_partitions_per_card(labels_.profile_of(resource)));
    partitioned_cards_.clear();
    while (partitioned_cards_.size() < std::min(cards, most_plugin_devices))
      partitioned_cards_.push_back(number_card(""));
    return partitioned_cards_;
  }

  /// Adds as many devices as the Node has beyond those that the agent reports.
  void add_anonymous_devices(Pool& pool) {
    const std::string& resource = pool.key.driver;
    const std::size_t size = size_of(resource);
    if (size <= pool.devices.size()) return;
    const std::size_t count = size - pool.devices.size();
    const std::size_t replicas = labels_.replicas_of(resource, capacity_of(resource));
    const std::size_t units = divide_rounding_up(count, replicas);
    const bool are_partitions = !labels_.profile_of(resource).empty();
    const std::vector<std::uint16_t> cards =
        are_partitions ? cards_for_partitions(resource, units) : std::vector<std::uint16_t>{};
    const std::string model = pool.devices.empty() ? labels_.model() : pool.devices.front().model.str();

    Device device{{.key = {pool.key}, .node = pool.node, .model = model}};
    device.published = device.effective = describe(pool, model);
    device.role = are_partitions ? Role::Partition : Role::Whole;
    device.is_share = replicas > 1;
    for (std::size_t ordinal = 0; ordinal < count; ++ordinal) {
      if (ordinal % replicas == 0)
        device.card_number = are_partitions ? cards[next_partition_++ % cards.size()] : number_card("");
      device.key.name = fmt::format("{}#{}", resource.substr(resource.find('/') + 1), ordinal);
      device.ordinal = static_cast<std::uint16_t>(ordinal);
      pool.devices.push_back(device);
    }
  }

  /// Keeps a tainted card that no plugin lists now, so that it is withheld from the moment it returns.
  void add_if_absent(const api::DeviceIdentity& identity) {
    Pool* pool = find_by(pools_, identity.key.pool, &Pool::key);
    if (!pool || identity.card().empty() || contains(card_ids_, to_lower(identity.card()))) return;
    Device device{identity};
    if (find_by(pool->devices, identity.key, &Device::key)) device.key.name = "absent-" + digest(identity.card());
    device.role = identity.parent_id.empty() ? Role::Whole : Role::Partition;
    device.card_number = number_card(identity.card());
    pool->devices.push_back(std::move(device));
  }

  static void index_cards(Pool& pool) {
    std::ranges::sort(pool.devices, {}, [](const Device& device) { return std::string_view(device.key.name); });
    std::map<std::uint16_t, std::uint32_t> first_of_card;
    for (std::uint32_t index = 0; Device& device : pool.devices)
      device.card_index = first_of_card.try_emplace(device.card_number, index++).first->second;
  }

  const PluginSources& sources_;
  const vendors::Vendor& vendor_;
  const api::Labels no_labels_;
  const vendors::PluginLabels labels_;
  std::vector<Pool> pools_;
  /// In lower case, by card number; empty for an anonymous card.
  std::vector<std::string> card_ids_;
  std::vector<std::uint16_t> partitioned_cards_;
  std::size_t next_partition_ = 0;
};

}  // namespace

std::vector<Pool> assemble_plugin_pools(const PluginSources& sources) {
  std::map<const vendors::Vendor*, std::set<std::string>> resources;
  const auto add = [&](const std::string& resource) {
    const vendors::Vendor* vendor = vendors::vendor_of_resource(resource);
    if (vendor && vendor->counts_devices(resource)) resources[vendor].insert(resource);
  };
  if (sources.node) std::ranges::for_each(sources.node->extended_capacity | std::views::keys, add);
  if (sources.report) std::ranges::for_each(sources.report->status.devices, add, &api::PluginDevice::resource);
  std::ranges::for_each(sources.requests, add, &PluginRequest::resource);
  for (const api::DeviceIdentity& device : sources.listed_by_taints) add(device.key.pool.driver);

  std::vector<Pool> pools;
  for (const auto& [vendor, names] : resources)
    std::ranges::move(VendorPools(sources, *vendor).assemble({names.begin(), names.end()}), std::back_inserter(pools));
  return pools;
}

}  // namespace dray::fleet
