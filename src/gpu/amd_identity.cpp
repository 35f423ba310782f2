#include "gpu/amd_identity.h"

namespace dray::gpu {

bool are_different_cards(const AmdIdentity& one, const AmdIdentity& other) {
  const auto differ = [](const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; };
  return differ(one.serial_number, other.serial_number) || differ(one.unique_id, other.unique_id);
}

AmdIdentity completed(AmdIdentity latest, const AmdIdentity& known) {
  if (are_different_cards(latest, known)) return latest;
  if (latest.serial_number.empty()) latest.serial_number = known.serial_number;
  if (latest.unique_id.empty()) latest.unique_id = known.unique_id;
  return latest;
}

}  // namespace dray::gpu
