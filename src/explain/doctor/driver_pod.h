#pragma once

// What to do about a DRA driver that publishes less than it should.

#include <string>

#include "explain/doctor/checks.h"

namespace dray::explain {

inline constexpr std::string_view lost_card_advice =
    "drain the node and reboot it; do not restart the driver's pod, which does not start again while a card is lost";

/// A restart of the driver's pod where that can help, and else what stands in its way. `node` may be empty.
[[nodiscard]] Remedy remedy_for_driver(const CheckContext& context, const std::string& driver, const std::string& node);

}  // namespace dray::explain
