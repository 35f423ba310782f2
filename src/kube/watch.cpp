#include "kube/watch.h"

#include <cstdint>
#include <unordered_map>

#include "api/codec/codec.h"
#include "api/encoding/json.h"
#include "base/encoding.h"
#include "kube/event_stream.h"
#include "os/clock.h"

namespace dray::kube {
namespace {

/// The resource version of each delivered object. It keeps only hashes, which take a fifth of the memory.
class DeliveredVersions {
 public:
  void remember(const api::Meta& meta) { by_ref_[hash(meta.ref().text())] = hash(meta.resource_version); }
  void forget(const api::ObjectRef& ref) { by_ref_.erase(hash(ref.text())); }
  void clear() { by_ref_.clear(); }
  [[nodiscard]] bool has(const api::Meta& meta) const {
    const auto found = by_ref_.find(hash(meta.ref().text()));
    return found != by_ref_.end() && found->second == hash(meta.resource_version);
  }

 private:
  static std::size_t hash(const std::string& text) { return std::hash<std::string>()(text); }

  std::unordered_map<std::size_t, std::size_t> by_ref_;
};

class Watcher {
 public:
  Watcher(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
          const std::stop_token& stop)
      : client_(client), kind_(kind), handlers_(handlers), options_(options), stop_(stop) {}

  void run() {
    os::Backoff backoff(options_.first_retry, options_.longest_retry);
    while (!stop_.stop_requested()) {
      const bool listing = state_ == State::Listing;
      const os::Steady::time_point start = os::Steady::now();
      const Result<> outcome = listing ? relist() : watch_once();
      if (stop_.stop_requested()) return;
      if (!outcome) recover_from(outcome.error());
      // A server that ends every watch at once must not be asked in a tight loop.
      const bool lasted = os::Steady::now() - start > options_.longest_retry;
      if (!listing && lasted) backoff.reset();
      if (!outcome || (!listing && !lasted)) os::sleep_for(backoff.next(), stop_);
    }
  }

 private:
  enum class State : std::uint8_t {
    Listing,   ///< There is no resource version to watch from, so the next request is a list.
    Watching,  ///< The next request is a watch from `resource_version_`.
  };

  Result<> relist() {
    api::Listing listing;
    DeliveredVersions versions;
    const auto start = [&] {
      listing = {.kind = kind_};
      versions.clear();
    };
    const auto add = [&](const api::Field& item) {
      api::Object object = api::read_or_unreadable(kind_, item);
      if (options_.keep && !options_.keep(object)) return;
      const api::Meta& meta = api::meta_of(object);
      if (options_.omits_unchanged) versions.remember(meta);
      if (delivered_.has(meta)) {
        listing.unchanged.insert(meta.ref());
      } else {
        options_.trim(listing.objects.emplace_back(std::move(object)));
      }
    };
    resource_version_ = DRAY_TRY(
        list_into(client_, {.kind = kind_, .ns = options_.ns, .only = options_.only, .stop = stop_}, {start, add}));
    state_ = State::Watching;
    delivered_ = std::move(versions);
    has_delivered_forbidden_ = false;
    handlers_.on_update(std::move(listing));
    return {};
  }

  void deliver(api::Update update) {
    if (auto* object = std::get_if<api::Object>(&update)) {
      options_.trim(*object);
      if (options_.omits_unchanged) delivered_.remember(api::meta_of(*object));
    }
    if (const auto* gone = std::get_if<api::ObjectId>(&update)) delivered_.forget(gone->ref);
    handlers_.on_update(std::move(update));
  }

  /// Delivers events from `resource_version_` on, until the server ends the watch or it fails.
  Result<> watch_once() {
    const std::string path = DRAY_TRY(path_of(client_, kind_, {.ns = options_.ns}, stop_));
    EventStream stream(kind_, options_.keep, [&](std::optional<api::Update> update, std::string version) {
      if (update) deliver(*std::move(update));
      resource_version_ = std::move(version);
    });
    Result<> outcome;
    const auto on_data = [&](std::string_view data) {
      if (data.empty()) report_health(std::nullopt);
      outcome = stream.feed(data);
      return outcome.has_value();
    };
    DRAY_TRY(client_.send(
        {.path = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}", path,
                             options_.lifetime.count(), escape_for_url(resource_version_), options_.only.query()),
         .stop = stop_,
         .on_data = on_data,
         .timeout = options_.lifetime + options_.grace}));
    return outcome;
  }

  void recover_from(const Error& error) {
    // After a mere outage the watch can resume where it was. After any other error that may never work, so list again.
    if (!is_transient(error) || options_.relist_after_outage || error.message.contains("Too large resource version"))
      state_ = State::Listing;
    if (error.fault == Fault::NotFound || error.fault == Fault::NotServed) {
      client_.rediscover(kind_);
      delivered_.clear();
    }
    if (error.fault == Fault::Forbidden && options_.delivers_forbidden && !has_delivered_forbidden_) {
      has_delivered_forbidden_ = true;
      delivered_.clear();
      handlers_.on_update(api::Listing{.kind = kind_, .is_forbidden = true});
    }
    report_health(error);
  }

  void report_health(std::optional<Error> problem) {
    const std::optional<Fault> fault = problem ? std::optional(problem->fault) : std::nullopt;
    if (has_reported_ && fault == reported_fault_) return;
    has_reported_ = true;
    reported_fault_ = fault;
    handlers_.on_health({.kind = kind_, .problem = std::move(problem)});
  }

  Client& client_;
  api::Kind kind_;
  const WatchHandlers& handlers_;
  const WatchOptions& options_;
  const std::stop_token& stop_;
  State state_ = State::Listing;
  /// The resource version from which to resume the watch.
  std::string resource_version_;
  DeliveredVersions delivered_;
  bool has_delivered_forbidden_ = false;
  bool has_reported_ = false;
  std::optional<Fault> reported_fault_;
};

}  // namespace

void watch(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
           const std::stop_token& stop) {
  Watcher(client, kind, handlers, options, stop).run();
}

}  // namespace dray::kube
