#include "kube/watch.h"

#include "api/codec.h"
#include "base/encoding.h"
#include "base/text.h"

namespace dray::kube {
namespace {

class Watcher {
 public:
  Watcher(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
          const std::stop_token& stop)
      : client_(client), kind_(kind), handlers_(handlers), options_(options), stop_(stop) {}

  void run() {
    Backoff backoff(options_.first_retry, options_.longest_retry);
    while (!stop_.stop_requested()) {
      const bool listing = position_.empty();
      const Steady::time_point start = Steady::now();
      const Result<> outcome = listing ? relist() : follow();
      if (stop_.stop_requested()) return;
      if (!outcome) recover_from(outcome.error());
      // A server that ends every watch at once must not be asked in a tight loop.
      const bool lasted = Steady::now() - start > options_.longest_retry;
      if (!listing && lasted) backoff.reset();
      if (!outcome || (!listing && !lasted)) pause_for(backoff.next(), stop_);
    }
  }

 private:
  Result<> relist() {
    Listed listed = DRAY_TRY(
        list(client_, {.kind = kind_, .ns = options_.ns, .only = options_.only, .keep = options_.keep, .stop = stop_}));
    position_ = std::move(listed.resource_version);
    handlers_.on_update(api::Listing{.kind = kind_, .objects = std::move(listed.objects)});
    return {};
  }

  /// Returns when the stream ends.
  Result<> follow() {
    const std::string path = DRAY_TRY(path_of(client_, kind_, {.ns = options_.ns}, stop_));
    std::string pending;
    Result<> outcome;
    const auto on_data = [&](std::string_view data) {
      if (data.empty()) report(std::nullopt);
      pending += data;
      std::size_t start = 0;
      for (auto end = pending.find('\n', pending.size() - data.size()); outcome && end != std::string::npos;
           end = pending.find('\n', start)) {
        outcome = handle(std::string_view(pending).substr(start, end - start));
        start = end + 1;
      }
      pending.erase(0, start);
      return outcome.has_value();
    };
    DRAY_TRY(client_.send(
        {.path = fmt::format("{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}{}", path,
                             options_.lifetime.count(), escape_for_url(position_), options_.only.query()),
         .stop = stop_,
         .on_data = on_data,
         .timeout = options_.lifetime + options_.grace}));
    return outcome;
  }

  Result<> handle(std::string_view line) {
    if (trim(line).empty()) return {};
    auto outcome = api::read_json(line, [&](const api::Field& event) -> Result<> {
      const std::string type = event.required("type");
      const api::Field body = event["object"];
      if (!body) event.refuse("object is missing");
      if (type == "ERROR")
        return std::unexpected(error_from_status(body["code"].integer(), api::to_compact_json(*body.raw())));
      if (type != "BOOKMARK") {
        api::Object object = api::read_object(kind_, body);
        const bool present = type != "DELETED" && (!options_.keep || options_.keep(object));
        handlers_.on_update(present ? api::Update(std::move(object)) : api::Update(api::id_of(object)));
      }
      position_ = body["metadata"].required("resourceVersion");
      return {};
    });
    if (!outcome) return fail(Fault::Rejected, "cannot read a watch event: {}", outcome.error().message);
    return *std::move(outcome);
  }

  void recover_from(const Error& error) {
    // After a mere outage the stream resumes where it was; anything else may mean that it never can.
    const bool outage = error.fault == Fault::Unavailable || error.fault == Fault::Throttled;
    if (!outage || options_.relist_after_outage || error.message.contains("Too large resource version"))
      position_.clear();
    if (error.fault == Fault::NotFound || error.fault == Fault::NotServed) client_.rediscover(kind_);
    report(error);
  }

  void report(std::optional<Error> problem) {
    const std::optional<Fault> fault = problem ? std::optional(problem->fault) : std::nullopt;
    if (std::exchange(has_reported_, true) && fault == reported_) return;
    reported_ = fault;
    handlers_.on_health({.kind = kind_, .problem = std::move(problem)});
  }

  Client& client_;
  api::Kind kind_;
  const WatchHandlers& handlers_;
  const WatchOptions& options_;
  const std::stop_token& stop_;
  /// The resource version to resume from; empty when a list is needed.
  std::string position_;
  bool has_reported_ = false;
  std::optional<Fault> reported_;
};

}  // namespace

void watch(Client& client, api::Kind kind, const WatchHandlers& handlers, const WatchOptions& options,
           const std::stop_token& stop) {
  Watcher(client, kind, handlers, options, stop).run();
}

}  // namespace dray::kube
