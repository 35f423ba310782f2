#pragma once

// Which card each device of a device plugin belongs to, and which devices a node has.

#include <set>
#include <span>

#include "api/plugin_report.h"
#include "base/quantity.h"
#include "gpu/card.h"

namespace dray::gpu {

/// Null if there is none.
[[nodiscard]] const api::PluginDevice* find_plugin_device(std::span<const api::PluginDevice> devices,
                                                          std::string_view resource, std::string_view id);

/// A healthy device with its card. That comes from `cards`, else from what was `known` before, else from the ID alone.
[[nodiscard]] api::PluginDevice identify_plugin_device(const std::string& resource, const std::string& id,
                                                       std::span<const Card> cards,
                                                       std::span<const api::PluginDevice> known);

/// Whether the device is of one of these cards. A MIG instance whose card is not known may be of any NVIDIA card that
/// is not among the `known` devices as a whole.
[[nodiscard]] bool may_belong_to(const api::PluginDevice& device, std::span<const api::WithheldCard> cards,
                                 std::span<const api::PluginDevice> known);

/// Why no card of these devices can be withheld whole; empty if each can.
[[nodiscard]] std::string why_cards_are_unclear(std::span<const api::PluginDevice> devices);

/// Brings a status's devices and cards up to date, sorted, with no holders and none withheld.
///
/// Kubelet shows only the `healthy` devices of each resource, so a device that the status had and that is now missing
/// is kept as unhealthy. It is forgotten when its resource has gone, when its resource has a device that was not there
/// before, when the Node's `capacity` leaves no room for it, or when its card has been partitioned anew.
void update_plugin_devices(api::PluginReportStatus& status, const api::Named<std::set<std::string>>& healthy,
                           const api::Entries<Quantity>& capacity, std::span<const Card> cards);

}  // namespace dray::gpu
