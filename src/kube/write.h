#pragma once

#include <stop_token>

#include "api/write.h"
#include "kube/client.h"

namespace dray::kube {

struct WriteOptions {
  /// The server checks the write and stores nothing.
  bool dry_run = false;
  std::stop_token stop;
};

/// Creates or replaces an object, and returns it as stored. A field that the server does not know is an error.
[[nodiscard]] Result<api::Object> put(Client& client, const api::Object& object, const WriteOptions& options = {});

/// Carries out a write. Fails if the server stored a slice other than as sent, as it does when a feature gate is off.
/// Removing what is already gone succeeds. A pod gets the condition DisruptionTarget before it is removed.
[[nodiscard]] Result<> perform(Client& client, const api::Write& write, const WriteOptions& options = {});

/// Tries an eviction once. A pod that is gone or replaced gives NotFound; a disruption budget, or a namespace that is
/// being deleted, gives Throttled. A pod that is deleted past its budget gets the condition DisruptionTarget first.
[[nodiscard]] Result<> evict(Client& client, const api::Eviction& eviction, const std::stop_token& withdraw,
                             const std::stop_token& stop);

[[nodiscard]] Result<> record(Client& client, const api::Event& event, const std::stop_token& stop);

}  // namespace dray::kube
