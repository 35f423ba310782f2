#pragma once

// What a command says of how to evict. Each field is empty unless its flag is given.

#include <optional>

#include "api/device_taint.h"

namespace dray::plan {

struct ConsentRequest {
  std::optional<bool> force;
  std::optional<bool> delete_empty_dir_data;
  std::optional<bool> ignore_daemon_sets;
  std::optional<bool> ignore_other_holders;

  [[nodiscard]] api::Consent applied_to(const api::Consent& earlier) const;
};

struct EvictionRequest {
  ConsentRequest consent;
  std::optional<Duration> wait_for_jobs;
  std::optional<Duration> ignore_budgets_after;
  /// Takes back an earlier `ignore_budgets_after`.
  bool keeps_to_budgets = false;
  std::optional<bool> evict_tolerating;

  /// The earlier drain's deadlines stay unless the request has others, and with them the consent to keep them.
  /// A duration that differs from the earlier one counts from `count_from`. The same one keeps its deadline, so that
  /// running a command again changes nothing.
  [[nodiscard]] api::EvictionPolicy applied_to(api::EvictionPolicy earlier,
                                               std::optional<Time> count_from = std::nullopt) const;
};

}  // namespace dray::plan
