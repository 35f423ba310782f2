#pragma once

// Deleting and evicting pods. `evict` is declared with the other writes, in kube/write.h.

#include "api/meta.h"
#include "kube/write.h"

namespace dray::kube {

/// Deletes the pod, with its usual grace period, unless it has changed since `pod` was read. One that is gone, or was
/// replaced by a new pod of the same name, counts as deleted.
[[nodiscard]] Result<> delete_pod(Client& client, const api::Meta& pod, const WriteOptions& options);

}  // namespace dray::kube
