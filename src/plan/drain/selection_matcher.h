#pragma once

#include <map>
#include <string>
#include <vector>

#include "fleet/select.h"
#include "scheduler/snapshot.h"

namespace dray::plan {

/// Tells which of many requests the DRA devices of a selection could meet. Points into the fleet and the selection.
class SelectionMatcher {
 public:
  SelectionMatcher(const fleet::Fleet& fleet, const fleet::Selection& selection);
  SelectionMatcher(const SelectionMatcher&) = delete;
  SelectionMatcher& operator=(const SelectionMatcher&) = delete;

  /// Whether any device passes the class and the selectors. An error counts as a match, since it rules nothing out, and
  /// so does a device that no slice describes.
  [[nodiscard]] bool could_meet(const api::DeviceRequest& request);

 private:
  std::vector<scheduler::DeviceInfo> devices_;
  std::vector<std::size_t> indexes_;
  bool has_undescribed_device_ = false;
  scheduler::DeviceMatcher matcher_;
  /// By the class, followed by the selectors.
  std::map<std::vector<std::string>, bool> answers_;
};

}  // namespace dray::plan
