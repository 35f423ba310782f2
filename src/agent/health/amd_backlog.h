#pragma once

#include <map>
#include <vector>

#include "gpu/kernel_message.h"

namespace dray::agent {

/// The lasting errors that the kernel has logged about AMD cards before the agent could judge them: before it started,
/// or before the card's first sample. No file of the driver shows these errors.
class AmdBacklog {
 public:
  /// Ignores an error that does not last, or that is not AMD's.
  void note(const gpu::LoggedFault& logged);
  void note_successful_reset(const std::string& card);
  /// Removes and returns the latest of each of the card's errors, in the order of the log. Each has an event.
  [[nodiscard]] std::vector<gpu::LoggedFault> take(const std::string& card);

 private:
  std::map<std::string, std::vector<gpu::LoggedFault>> by_card_;
};

}  // namespace dray::agent
