#pragma once

#include <functional>
#include <optional>
#include <stop_token>

#include "api/object.h"
#include "kube/read.h"

namespace dray::kube {

/// Whether the updates delivered so far describe the kind as it is now.
struct WatchHealth {
  api::Kind kind;
  /// Why not; NotServed while the server has no such kind.
  std::optional<Error> problem;
};

struct WatchHandlers {
  std::function<void(api::Update)> on_update;
  /// Called whenever the answer changes.
  std::function<void(WatchHealth)> on_health;
};

struct WatchOptions {
  /// The server ends each watch after this long, so one that stays silent for longer is dead.
  std::chrono::seconds lifetime{60};
  Duration grace = std::chrono::seconds(15);
  Duration first_retry{200};
  /// Also how often to look for a kind that is not served.
  Duration longest_retry = std::chrono::seconds(10);
  /// After an outage, list again instead of replaying what was missed. Costlier, but never healthy while behind.
  bool relist_after_outage = false;
  /// A later Listing only names what has not changed, so that the kind is never in memory twice.
  bool spares_unchanged = false;
  /// Empty for all.
  std::string ns;
  Narrowing only;
  Filter keep = fleet::is_relevant;
  /// Applied to each object that is kept.
  void (*trim)(api::Object&) = [](api::Object&) {};
};

/// Follows one kind until told to stop: a Listing first, and again whenever the position in the stream is lost, then
/// single changes. An object that is not to be kept is reported as gone.
void watch(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
           const std::stop_token& stop);

}  // namespace dray::kube
