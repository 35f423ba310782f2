#pragma once

// The words and colours with which the commands refer to devices and to their uses.

#include <span>
#include <string>

#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "fleet/view.h"

namespace dray::cli {

/// "n1/gpu-3 (GPU-20f3...)", or a summary for several devices.
[[nodiscard]] std::string name_of(std::span<const fleet::Device> devices);

[[nodiscard]] Colour colour_of(fleet::State state);

/// Prints DRIVER/POOL/DEVICE for each device, a line each.
void print_names(std::span<const fleet::DeviceView> views);

/// Says that no device was found, and why if that is known.
void note_no_devices(const Snapshot& snapshot);

/// "ml/train-0", or "claim:ml/shared" if no pod uses the claim.
[[nodiscard]] std::string name_of(const fleet::DeviceUse& use);

/// Empty for a request to a device plugin.
[[nodiscard]] std::string claim_name_of(const fleet::DeviceUse& use);

/// "train (allows 0)", for each disruption budget that selects the pod.
[[nodiscard]] std::string budgets_of(const Snapshot& snapshot, const fleet::DeviceUse& use);

/// "Deployment/train", "<none>" for a bare pod, or "<unknown>" if the pod was not read.
[[nodiscard]] std::string owner_of(const fleet::DeviceUse& use);

/// "main", "init" or "sidecar"
[[nodiscard]] std::string_view role_name(api::ContainerRole role);

/// "setup(init),main"
[[nodiscard]] std::string container_names(const fleet::DeviceUse& use, const fleet::Device& device);

}  // namespace dray::cli
