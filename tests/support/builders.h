#pragma once

// Small objects for scenarios. Devices belong to one driver, and pools are named after their nodes.

#include <string>
#include <vector>

#include "api/object.h"

namespace dray::test {

inline constexpr const char* driver = "gpu.example.com";
inline constexpr const char* nvidia = "gpu.nvidia.com";
inline constexpr Time start_of_test{std::chrono::days(20'000)};

/// "n1/gpu-0"
[[nodiscard]] api::DeviceKey key(std::string_view pool_and_device);

[[nodiscard]] api::Device gpu(SharedString name, SharedString id);
/// Without an ID of its own, as with dynamic MIG.
[[nodiscard]] api::Device partition(SharedString name, SharedString parent_id);
/// The device, consuming this much memory from a counter set.
[[nodiscard]] api::Device consuming(api::Device device, SharedString set, std::string_view memory);
[[nodiscard]] api::CounterSet memory_counter(SharedString set, std::string_view memory);

/// The device, with this much memory. `policy` is its requestPolicy, as JSON.
[[nodiscard]] api::Device shareable(api::Device device, std::string_view memory, std::string_view policy = "");

/// gpu-0, gpu-1, ... with IDs GPU-NODE-0, GPU-NODE-1, ...
[[nodiscard]] std::vector<api::Device> gpus(std::string_view node, int count);

[[nodiscard]] api::Slice slice(const std::string& node, std::vector<api::Device> devices, int index = 0, int of = 1);
/// The slice, as that of another driver.
[[nodiscard]] api::Slice of_driver(SharedString name, api::Slice slice);
/// The device, with one more attribute.
[[nodiscard]] api::Device with(api::Device device, SharedString attribute, SharedString value);
/// As NVIDIA's driver lists the card in slot `index`: gpu-0 at 0000:10:00.0, and so on.
[[nodiscard]] api::Device h100(std::string_view node, int index);
/// The same card, for a virtual machine.
[[nodiscard]] api::Device vfio_twin(int index);
/// A slice of NVIDIA's driver with so many of those.
[[nodiscard]] api::Slice h100s(const std::string& node, int count);
/// A slice of a network driver.
[[nodiscard]] api::Slice nics(const std::string& node, int count);
[[nodiscard]] api::Node node(const std::string& name);

/// A running pod of ReplicaSet "app" in namespace "ml", labelled app=app, that uses a claim.
[[nodiscard]] api::Pod pod(const std::string& name, const std::string& claim);
/// Allocated and reserved. With one pod it is that pod's own claim; with more it is shared.
[[nodiscard]] api::Claim claim(const std::string& name, std::string_view device, const std::vector<std::string>& pods);
/// Likewise, for a share of the device's memory.
[[nodiscard]] api::Claim share(const std::string& name, std::string_view device, std::string_view memory);

[[nodiscard]] api::Budget budget(int disruptions_allowed);

[[nodiscard]] api::DeviceTaint device_taint(const std::string& name, api::DeviceSelector selector,
                                            api::Effect effect = api::Effect::NoSchedule);

/// Sets example.com/tier.
[[nodiscard]] api::Patch tier_patch(const std::string& name, std::string tier, api::DeviceSelector filter = {});

/// A selector of one CEL expression, in which `g` stands for the driver's attributes.
[[nodiscard]] api::DeviceSelector by_cel(std::string_view expression);

}  // namespace dray::test
