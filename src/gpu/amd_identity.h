#pragma once

// What tells an AMD card from another that takes its slot.

#include <string>

namespace dray::gpu {

/// A card may lack either value, for good or for one sample. That one is then empty.
struct AmdIdentity {
  std::string serial_number;
  std::string unique_id;

  /// The serial by which dray shows the card.
  [[nodiscard]] const std::string& serial() const { return serial_number.empty() ? unique_id : serial_number; }
};

/// Whether two values of the same kind differ.
[[nodiscard]] bool are_different_cards(const AmdIdentity& one, const AmdIdentity& other);
/// `latest`, with what it lacks taken from `known` unless that is another card.
[[nodiscard]] AmdIdentity completed(AmdIdentity latest, const AmdIdentity& known);

}  // namespace dray::gpu
