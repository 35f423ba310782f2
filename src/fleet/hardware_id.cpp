#include "fleet/hardware_id.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace dray::fleet {
namespace {

constexpr std::array<std::size_t, 5> uuid_group_sizes{8, 4, 4, 4, 12};

std::size_t length_in_common(std::string_view a, std::string_view b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

}  // namespace

std::string_view without_id_prefix(std::string_view id) {
  const bool has_prefix = starts_with_ignoring_case(id, "GPU-") || starts_with_ignoring_case(id, "MIG-");
  return id.substr(has_prefix ? 4 : 0);
}

bool is_uuid(std::string_view text) {
  return std::ranges::equal(split(text, '-'), uuid_group_sizes, {}, &std::string_view::size) &&
         to_lower(text).find_first_not_of("0123456789abcdef-") == std::string::npos;
}

ShortIds::ShortIds(const Fleet& fleet) {
  for (const Pool& pool : fleet.pools() | std::views::values) {
    for (const Device& device : pool.devices) {
      add(device.id);
      add(device.parent_id);
    }
  }
  for (const api::DeviceTaint& taint : fleet.taints() | std::views::values) {
    for (const std::string& id : taint.spec.selector.ids) add(id);
  }
  sort();
}

ShortIds::ShortIds(std::span<const std::string> ids) {
  for (const std::string& id : ids) add(id);
  sort();
}

void ShortIds::sort() {
  std::ranges::sort(spellings_);
  spellings_.erase(std::ranges::unique(spellings_).begin(), spellings_.end());
}

void ShortIds::add(std::string_view id) {
  if (id.empty()) return;
  const std::string lowered = to_lower(id);
  spellings_.emplace_back(lowered, lowered);
  spellings_.emplace_back(without_id_prefix(lowered), lowered);
}

std::string ShortIds::of(const std::string& id) const {
  const std::string_view uuid = without_id_prefix(id);
  if (!is_uuid(uuid)) return id;
  const std::string lowered = to_lower(id);
  std::size_t length = id.size() - uuid.size() + uuid_group_sizes.front();
  // In sorted order, the IDs that have the most in common with this one are its neighbours.
  const auto [first, last] = std::ranges::equal_range(spellings_, std::pair(lowered, lowered));
  if (first != spellings_.begin()) length = std::max(length, length_in_common(lowered, std::prev(first)->first) + 1);
  if (last != spellings_.end()) length = std::max(length, length_in_common(lowered, last->first) + 1);
  return id.substr(0, length);
}

}  // namespace dray::fleet
