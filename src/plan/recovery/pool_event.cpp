#include "plan/recovery/pool_event.h"

namespace dray::plan {

api::Event pool_event(const api::Node& node, std::string reason, const api::PoolKey& pool, std::string_view message,
                      Time now) {
  return {.about_kind = api::Kind::Node,
          .about = node.meta.ref(),
          .about_uid = node.meta.uid,
          .reason = std::move(reason),
          .message = fmt::format("pool {}: {}", pool.text(), message),
          .time = now};
}

}  // namespace dray::plan
