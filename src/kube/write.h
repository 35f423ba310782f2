#pragma once

#include <stop_token>

#include "kube/client.h"
#include "plan/drain.h"
#include "plan/write.h"

namespace dray::kube {

struct WriteOptions {
  /// The server checks the write and stores nothing.
  bool rehearse = false;
  std::stop_token stop;
};

/// Returns the object as the server now has it. Unknown fields are an error, never dropped.
[[nodiscard]] Result<api::Object> put(Client& client, const api::Object& object, const WriteOptions& options = {});

/// Fails if the server stored a slice other than as sent, as it does when a feature gate is off.
/// Removing what is already gone succeeds.
[[nodiscard]] Result<> perform(Client& client, const plan::Write& write, const WriteOptions& options = {});

/// Asks once. A pod that is gone, or was replaced by a namesake, gives NotFound; a budget gives Throttled.
[[nodiscard]] Result<> evict(Client& client, const plan::Eviction& eviction, const std::stop_token& withdraw,
                             const std::stop_token& stop);

[[nodiscard]] Result<> record(Client& client, const api::Event& event, const std::stop_token& stop);

/// Finds out by dry runs, since the server silently drops the fields of a feature that is off.
[[nodiscard]] Result<plan::Features> probe_features(Client& client, const std::stop_token& stop = {});

}  // namespace dray::kube
