#include "kube/watch.h"

#include <cstdint>

#include <boost/unordered/unordered_flat_map.hpp>

#include "api/codec/codec.h"
#include "api/encoding/field.h"
#include "base/encoding.h"
#include "kube/event_stream.h"
#include "os/clock.h"

namespace dray::kube {
namespace {

struct HashOfRef {
  std::size_t operator()(const api::ObjectRef& ref) const {
    return boost::hash_value(std::pair(ref.ns.view(), ref.name.view()));
  }
};

/// For each delivered object, the hash of its resource version. The keys share their text with the receiver's objects.
using DeliveredVersions = boost::unordered_flat_map<api::ObjectRef, std::size_t, HashOfRef>;

std::size_t version_hash_of(const api::Meta& meta) { return std::hash<std::string>()(meta.resource_version); }

/// A watcher lists while its receiver has everything in memory, so its pages are what adds to the peak.
constexpr PageSize small_pages{.items = 50, .bytes = std::size_t{1} << 20U};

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
    std::list<api::Object> changed;
    std::vector<api::ObjectRef> unchanged;
    const auto start = [&] {
      changed.clear();
      unchanged.clear();
    };
    const auto add = [&](const api::Field& item) {
      api::Object object = api::read_or_unreadable(kind_, item);
      if (options_.keep && !options_.keep(object)) return;
      const api::Meta& meta = api::meta_of(object);
      const auto known = delivered_.find(meta.ref());
      if (known != delivered_.end() && known->second == version_hash_of(meta)) {
        unchanged.push_back(known->first);
      } else {
        options_.trim(changed.emplace_back(std::move(object)));
      }
    };
    const ListRequest request{
        .kind = kind_, .ns = options_.ns, .only = options_.only, .page_size = small_pages, .stop = stop_};
    resource_version_ = DRAY_TRY(list_into(client_, request, {start, add}));
    state_ = State::Watching;
    api::Listing listing{
        .kind = kind_, .objects = std::move(changed), .unchanged = {unchanged.begin(), unchanged.end()}};
    boost::unordered::erase_if(delivered_, [&](const auto& entry) { return !listing.unchanged.contains(entry.first); });
    for (const api::Object& object : listing.objects) remember(api::meta_of(object));
    has_delivered_forbidden_ = false;
    handlers_.on_update(std::move(listing));
    return {};
  }

  void remember(const api::Meta& meta) {
    if (options_.omits_unchanged) delivered_[meta.ref()] = version_hash_of(meta);
  }

  void deliver(api::Update update) {
    if (auto* object = std::get_if<api::Object>(&update)) {
      options_.trim(*object);
      remember(api::meta_of(*object));
    }
    if (const auto* gone = std::get_if<api::ObjectId>(&update)) delivered_.erase(gone->ref);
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
