#pragma once

// The remedies that several checks share. Each looks at the cluster, so that it advises only what can work there.

#include <span>
#include <string>
#include <string_view>

#include "explain/doctor/checks.h"

namespace dray::explain {

/// The text as one word of a shell command. IDs and reasons are other people's text.
[[nodiscard]] std::string shell_word(std::string_view text);

/// "kubectl delete devicetaint inc-4412", for the verb "delete".
[[nodiscard]] std::string kubectl(std::string_view verb, const api::ObjectId& id);
/// The command that merges a JSON patch into an object.
[[nodiscard]] std::string kubectl_patch(const api::ObjectId& id, std::string_view patch);

/// The command that adds this consent to a DeviceTaint's.
[[nodiscard]] std::string command_to_consent(const api::ObjectId& taint, const api::Consent& consent);

[[nodiscard]] std::string command_to_list_pods_on(const std::string& node);

/// The card of one of the fleet's devices, as a target of `dray cordon`.
[[nodiscard]] std::string target_for(const api::DeviceIdentity& device);
/// The same for a card that may be only remembered; empty if `dray cordon` would accept no name for it.
[[nodiscard]] std::string target_for_remembered(const fleet::Fleet& fleet, const api::DeviceIdentity& card);
/// The DeviceTaint that keeps new pods off the device's card; null if there is none.
[[nodiscard]] const api::DeviceTaint* cordon_of(const CheckContext& context, const api::DeviceIdentity& device);

/// Drains the device's card, with the flags that its pods need. The advice says what those flags give up.
[[nodiscard]] Remedy remedy_by_draining(const CheckContext& context, const fleet::Device& device, std::string advice,
                                        std::string_view reason);
/// Deletes the pods of these claims, so that the claims are released.
[[nodiscard]] Remedy remedy_by_deleting_pods(const CheckContext& context, std::span<const api::Claim* const> claims,
                                             std::string advice);
/// For what a controller should have undone or brought up to date.
[[nodiscard]] Remedy remedy_for_leftover(const CheckContext& context);

}  // namespace dray::explain
