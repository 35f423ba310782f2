#pragma once

#include <stop_token>

#include "api/features.h"
#include "kube/client.h"

namespace dray::kube {

/// Finds the cluster's features by dry runs, since the server silently drops the fields of a feature that is off. A dry
/// run that is refused for any other reason proves nothing, and is an error.
[[nodiscard]] Result<api::Features> probe_features(Client& client, const std::stop_token& stop = {});

/// Whether an admission policy or a webhook refused the request. This goes by the message, since they choose any status
/// code.
[[nodiscard]] bool is_admission_denial(const Error& error);

}  // namespace dray::kube
