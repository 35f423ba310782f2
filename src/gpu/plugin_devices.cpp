#include "gpu/plugin_devices.h"

#include "base/lookup.h"
#include "base/text.h"
#include "gpu/locate.h"
#include "vendors/vendors.h"

namespace dray::gpu {
namespace {

constexpr std::string_view mig_prefix = "MIG-";
constexpr std::string_view nvidia_card_prefix = "GPU-";

bool is_of_vendor(std::string_view resource, std::string_view name) {
  const vendors::Vendor* vendor = vendors::vendor_of_resource(resource);
  return vendor && vendor->name == name;
}

/// "GPU-20f3" for "GPU-20f3::1", "nvidia0" for GKE's "nvidia0/vgpu1" and "card0" for Intel's "card0-3". Empty for a
/// device that is no replica.
std::string shared_device_of(std::string_view resource, const std::string& id) {
  if (is_of_vendor(resource, "Intel") && id.starts_with("card") && id.contains('-')) return id.substr(0, id.find('-'));
  const auto mark = std::min(id.find("::"), id.find("/vgpu"));
  return mark == std::string::npos ? "" : id.substr(0, mark);
}

/// The index of the card, if NVIDIA's plugin lists indexes: 2 in "2", and in "2:0" for a MIG instance.
std::optional<std::int64_t> card_index_in(std::string_view resource, std::string_view id) {
  return is_of_vendor(resource, "NVIDIA") ? parse_integer(id.substr(0, id.find(':'))) : std::nullopt;
}

const Card* card_behind(const std::string& resource, const std::string& id, std::span<const Card> cards) {
  if (const auto index = card_index_in(resource, id))
    return find_by(cards, true, [&](const Card& card) {
      return card.vendor == Vendor::Nvidia && std::cmp_equal(card.index, *index);
    });
  return locate({.device = PluginDevice{resource, id}}, cards).value_or(Location{}).card;
}

/// What the ID of a device that is no replica tells of its card.
std::string card_named_in(std::string_view resource, const std::string& id) {
  if (const auto index = card_index_in(resource, id)) return std::to_string(*index);
  // Old drivers name a MIG instance MIG-GPU-20f3/7/0, and GKE's plugin nvidia0/gi7.
  if (id.starts_with("MIG-GPU-")) return id.substr(mig_prefix.size(), id.find('/') - mig_prefix.size());
  return id.substr(0, id.find("/gi"));
}

/// Whether the device's card is there, and no longer has that MIG instance, or has instances in its place.
bool is_partitioned_away(const api::PluginDevice& device, std::span<const Card> cards) {
  const Card* card = find_by(cards, device.card, &Card::uuid);
  if (!card || card->is_lost) return false;
  if (device.id.starts_with(mig_prefix)) return card_behind(device.resource, device.id, cards) == nullptr;
  return device.id.starts_with(nvidia_card_prefix) && !card->instances.empty();
}

/// Whether the devices that a resource's list lacks are gone, and not just unhealthy.
bool is_list_replaced(const std::string& resource, const std::set<std::string>& healthy,
                      std::span<const api::PluginDevice> known, const api::Entries<Quantity>& capacity) {
  const Quantity* total = find_in(capacity, resource);
  if (!healthy.empty() && total && total->nanos() == std::ssize(healthy) * Quantity::nanos_per_unit) return true;
  return std::ranges::any_of(healthy, [&](const std::string& id) { return !find_plugin_device(known, resource, id); });
}

api::PluginCard describe_card(const api::PluginDevice& device, std::span<const Card> cards,
                              std::span<const api::PluginCard> known) {
  if (const Card* card = find_by(cards, device.card, &Card::uuid)) {
    const auto text = [&](TextField field) { return card->texts.contains(field) ? card->texts.at(field) : ""; };
    // The index names the card's devices. An AMD card's keep the name of its address, since gpu-0 may be NVIDIA's.
    const auto index = card->vendor == Vendor::Nvidia ? std::optional<std::int64_t>(card->index) : std::nullopt;
    return {card->uuid, index, PciAddress::parse(card->bus_id), text(TextField::Serial), text(TextField::Model)};
  }
  if (const api::PluginCard* card = find_by(known, device.card, &api::PluginCard::id)) return *card;
  return {device.card, card_index_in(device.resource, device.card), PciAddress::parse(device.card)};
}

}  // namespace

const api::PluginDevice* find_plugin_device(std::span<const api::PluginDevice> devices, std::string_view resource,
                                            std::string_view id) {
  return find_by(devices, true, [&](const auto& device) { return device.id == id && device.resource == resource; });
}

api::PluginDevice identify_plugin_device(const std::string& resource, const std::string& id,
                                         std::span<const Card> cards, std::span<const api::PluginDevice> known) {
  api::PluginDevice device{.resource = resource, .id = id, .replica_of = shared_device_of(resource, id)};
  const std::string& whole = device.replica_of.empty() ? id : device.replica_of;
  if (const Card* card = card_behind(resource, whole, cards)) {
    device.card = card->uuid;
  } else if (const api::PluginDevice* before = find_plugin_device(known, resource, id)) {
    device.card = before->card;
  } else {
    device.card = card_named_in(resource, whole);
  }
  return device;
}

bool may_belong_to(const api::PluginDevice& device, std::span<const api::WithheldCard> cards,
                   std::span<const api::PluginDevice> known) {
  return std::ranges::any_of(cards, [&](const api::WithheldCard& card) {
    if (card.id == device.card) return true;
    const auto is_whole_card = [&](const api::PluginDevice& each) {
      return each.id == card.id || each.replica_of == card.id;
    };
    return device.card.starts_with(mig_prefix) && card.id.starts_with(nvidia_card_prefix) &&
           std::ranges::none_of(known, is_whole_card);
  });
}

std::string why_cards_are_unclear(std::span<const api::PluginDevice> devices) {
  // AMD's plugin lists a card's first partition by its PCI address, and the others by a running number. Only a
  // sample of the card tells whose those are.
  const api::PluginDevice* partition = find_by(devices, true, [](const api::PluginDevice& each) {
    return each.id.starts_with("amdgpu_xcp") && !PciAddress::parse(each.card);
  });
  return partition ? fmt::format("it cannot tell which card the partition {} is on", partition->id) : "";
}

void update_plugin_devices(api::PluginReportStatus& status, const api::Named<std::set<std::string>>& healthy,
                           const api::Entries<Quantity>& capacity, std::span<const Card> cards) {
  std::vector<api::PluginDevice> devices;
  for (const auto& [resource, ids] : healthy) {
    if (!vendors::lists_accelerators(resource)) continue;
    for (const std::string& id : ids) devices.push_back(identify_plugin_device(resource, id, cards, status.devices));
    if (is_list_replaced(resource, ids, status.devices, capacity)) continue;
    for (const api::PluginDevice& known : status.devices) {
      if (known.resource != resource || ids.contains(known.id) || is_partitioned_away(known, cards)) continue;
      devices.push_back(identify_plugin_device(resource, known.id, cards, status.devices));
      devices.back().healthy = false;
    }
  }
  std::ranges::sort(devices, {}, [](const api::PluginDevice& device) { return std::tie(device.resource, device.id); });

  std::vector<api::PluginCard> described;
  for (const api::PluginDevice& device : devices) {
    if (!find_by(described, device.card, &api::PluginCard::id))
      described.push_back(describe_card(device, cards, status.cards));
  }
  std::ranges::sort(described, {}, &api::PluginCard::id);
  status.devices = std::move(devices);
  status.cards = std::move(described);
}

}  // namespace dray::gpu
