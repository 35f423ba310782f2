#pragma once

#include <filesystem>

#include "base/result.h"
#include "gpu/tenancy.h"
#include "kubelet/device_plugin.h"

namespace dray::kubelet {

/// Kubelet leaves out init containers, and claims that no container mentions.
[[nodiscard]] Result<std::vector<gpu::Tenancy>> list_tenancies(const std::filesystem::path& socket);

/// By resource: the devices that kubelet holds to be healthy now.
[[nodiscard]] Result<api::Named<Offer>> list_offers(const std::filesystem::path& socket);

}  // namespace dray::kubelet
