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
  /// Why the updates may be out of date; nothing if they are current. It is NotServed while the server has no such
  /// kind.
  std::optional<Error> problem;
};

struct WatchHandlers {
  std::function<void(api::Update)> on_update;
  /// Called with the first outcome, and whenever the watch fails with another fault or recovers.
  std::function<void(WatchHealth)> on_health;
};

struct WatchOptions {
  /// The server is asked to end each watch after this long. One that is silent for `lifetime` plus `grace` counts as
  /// dead.
  std::chrono::seconds lifetime{60};
  Duration grace = std::chrono::seconds(15);
  Duration first_retry{200};
  /// The longest wait between retries, which is also how often a kind that is not served is looked for.
  Duration longest_retry = std::chrono::seconds(10);
  /// After an outage, list again instead of replaying the missed events. That costs more, but the watch is then never
  /// reported as healthy while it is catching up.
  bool relist_after_outage = false;
  /// On a relist, deliver only the names of the objects that have not changed, so that the kind is never in memory
  /// twice.
  bool omits_unchanged = false;
  /// When the server forbids the kind, deliver a Listing that says so, in place of what was delivered before.
  bool delivers_forbidden = false;
  /// The namespace to watch; empty for all namespaces.
  std::string ns;
  ListSelector only;
  Filter keep = nullptr;
  /// Called on each object before it is delivered, so that the caller can drop fields that it does not need.
  void (*trim)(api::Object&) = [](api::Object&) {};
};

/// Watches one kind until a stop is requested. It delivers a Listing and then single changes, and a new Listing
/// whenever the watch cannot be resumed. An object that `options.keep` rejects is reported as deleted.
void watch(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
           const std::stop_token& stop);

}  // namespace dray::kube
