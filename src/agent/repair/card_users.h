#pragma once

// Who keeps a card from being reset, or a node from being rebooted. Each answer is a message, and is empty for nobody.

#include <filesystem>
#include <span>

#include "gpu/card.h"
#include "gpu/container_devices.h"

namespace dray::agent {

/// A container that has one of the `targets`, or an NVIDIA device that may be one. `cards` are all of the node's.
[[nodiscard]] std::string container_with(std::span<const gpu::Card> targets, std::span<const gpu::Card> cards,
                                         std::span<const gpu::ContainerDevice> devices);

/// A container that has any accelerator, unless its pod is one of the `daemon_pods`.
[[nodiscard]] std::string container_with_any_card(std::span<const gpu::Card> cards,
                                                  std::span<const gpu::ContainerDevice> devices,
                                                  const std::set<api::ObjectRef>& daemon_pods);

/// A process that the sample shows on the card or on one of its instances.
[[nodiscard]] std::string process_on(const gpu::Card& card, const std::filesystem::path& proc);

/// A process that has the device file of one of the `targets` open, other than this one, nvidia-persistenced and Fabric
/// Manager. A process whose files cannot be listed may be one.
[[nodiscard]] std::string process_holding(std::span<const gpu::Card> targets, const std::filesystem::path& proc);

}  // namespace dray::agent
