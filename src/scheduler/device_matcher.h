#pragma once

// Requests that each name their own GPU, by its UUID for instance, would each cost an evaluation on every device. But
// on a device that has neither of two UUIDs, a selector gives the same answer for both. So a selector is evaluated on
// all devices with a blank in place of each rare text that it compares, and that is kept for the next selector of the
// same form. Only the few devices that have such a text need the selector itself.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fleet/fleet.h"

namespace dray::scheduler {

struct DeviceInfo;

/// How a device compares with a request, leaving aside whether it is tainted or allocated.
enum class DeviceMatch : std::uint8_t { NotInClass, SelectorError, NotSelected, TooSmall, Matches };

/// Whether the device passes the request's class and selectors, whatever its capacity.
[[nodiscard]] constexpr bool is_selected(DeviceMatch match) {
  return match == DeviceMatch::TooSmall || match == DeviceMatch::Matches;
}

/// How all the devices of a snapshot compare with one request.
struct DeviceMatches {
  /// By DeviceInfo::index.
  std::vector<DeviceMatch> by_index;
  /// The devices that are selected, or on which the class or a selector fails, in the snapshot's order.
  std::vector<const DeviceInfo*> candidates;
  /// How many devices are other than NotInClass.
  std::size_t in_class = 0;

  bool operator==(const DeviceMatches&) const = default;
};

/// Evaluates requests' classes and selectors. It does not look at capacities, so no device is TooSmall.
class DeviceMatcher {
 public:
  /// The devices must not change from the first call on.
  DeviceMatcher(const fleet::Fleet& fleet, const std::vector<DeviceInfo>& devices) : fleet_(fleet), devices_(devices) {}

  [[nodiscard]] DeviceMatches match(const api::DeviceRequest& request);
  /// Whether the request has a candidate at one of these indexes, which must be in ascending order.
  [[nodiscard]] bool has_candidate_among(const api::DeviceRequest& request, std::span<const std::size_t> indexes);

 private:
  class Test;
  /// Selectors with blanks for their rare texts, and the devices that have one of those.
  struct Form {
    std::vector<api::CelSelector> selectors;
    std::vector<const DeviceInfo*> exceptions;
  };
  /// For a text that is common, the list stops at the first device too many.
  using DevicesByText = std::unordered_map<std::string_view, std::vector<const DeviceInfo*>>;

  /// Nothing if the request compares no rare text.
  [[nodiscard]] std::optional<DeviceMatches> match_by_form(const api::DeviceRequest& request);
  [[nodiscard]] Form form_of(const api::DeviceRequest& request);
  [[nodiscard]] const DeviceMatches& matches_of(const std::string& device_class, const Form& form);
  [[nodiscard]] DeviceMatches match_each(const Test& test) const;
  [[nodiscard]] std::span<const DeviceInfo* const> devices_having(std::string_view text);

  const fleet::Fleet& fleet_;
  const std::vector<DeviceInfo>& devices_;
  std::optional<DevicesByText> devices_by_text_;
  api::Named<DeviceMatches> matches_by_form_;
};

}  // namespace dray::scheduler
