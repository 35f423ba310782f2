#pragma once

#include <span>

#include "agent/monitor.h"
#include "agent/options.h"

namespace dray::agent {

/// The metrics of GPUs and their pods. Their names and labels are a public interface.
[[nodiscard]] std::string render_page(const Options& options, std::span<const gpu::Card> cards,
                                      std::span<const gpu::Tenancy> tenancies, const HealthReport& health, Time now);

}  // namespace dray::agent
