#pragma once

#include "gpu/health.h"
#include "gpu/kernel_message.h"

namespace dray::agent {

/// What is suspicious about a node, and about none of its known cards.
class NodeWarnings {
 public:
  /// For an error of an NVSwitch, or of a slot in which no card is known.
  void note(const gpu::LoggedFault& logged, Time now);
  /// A card in this slot has answered.
  void forget_slot(const std::string& slot) { dead_slots_.erase(slot); }
  /// After a round of samples: how many cards the agent can account for, the driver lists, and the node's labels count.
  void set_counts(std::size_t known, std::size_t listed, std::size_t labelled);

  [[nodiscard]] std::vector<api::HealthWarning> all(Time now) const;

 private:
  /// By PCI slot: what the kernel has said.
  api::Named<std::string> dead_slots_;
  std::map<gpu::ErrorCode, Time> switch_errors_;
  std::optional<api::HealthWarning> shortfall_;
};

}  // namespace dray::agent
