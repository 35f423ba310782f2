#pragma once

// How far a node's PluginReport can be trusted, and what it shows of the cards that the agent is to withhold.

#include <string>
#include <string_view>

#include "fleet/fleet.h"

namespace dray::fleet {

/// Why the report may be out of date, such as "its agent's pod dray/agent-x is not ready"; empty while the agent runs.
[[nodiscard]] std::string why_stale(const Fleet& fleet, const api::PluginReport& report);
/// Likewise for the report that names this device; empty for any other device.
[[nodiscard]] std::string why_stale(const Fleet& fleet, const Device& device);

/// Why no single card behind a device plugin can be taken out of service on this node; empty if one can.
[[nodiscard]] std::string why_cannot_withhold(const Fleet& fleet, const std::string& node);

/// The controller's order to withhold this card; null if there is none.
[[nodiscard]] const api::WithheldCard* order_to_withhold(const api::PluginReport& report, std::string_view card);
/// Whether kubelet may hand out any device of this card, going by the report.
[[nodiscard]] bool is_card_offered(const api::PluginReport& report, std::string_view card);
/// Whether the agent has carried out an order to withhold this card.
[[nodiscard]] bool is_card_withheld(const api::PluginReport& report, std::string_view card);
/// A resource that the node offers, that may include this device's card, and whose cards the agent does not tell apart;
/// empty if there is none. Withholding a card does not take it out of such a resource.
[[nodiscard]] std::string unnamed_resource_beside(const Fleet& fleet, const Device& device);
/// Whether kubelet can give the device's card to no pod, going by a live agent.
[[nodiscard]] bool is_withheld(const Fleet& fleet, const Device& device);
/// How many devices of a resource kubelet may hand out, going by the report. The Node's allocatable follows later.
[[nodiscard]] std::size_t count_offered(const api::PluginReport& report, std::string_view resource);

}  // namespace dray::fleet
