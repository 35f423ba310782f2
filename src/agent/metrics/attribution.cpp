#include "agent/metrics/attribution.h"

#include <condition_variable>
#include <thread>

#include <malloc.h>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/fleet.h"
#include "kube/unreadable.h"
#include "kube/watch.h"
#include "kubelet/pod_resources.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using api::Kind;

constexpr Duration longest_poll_interval = 5s;
constexpr Duration shortest_poll_interval = 200ms;

class AttributionLoop {
 public:
  AttributionLoop(const Options& options, kube::Client* client, SharedState& shared)
      : options_(options), client_(client), shared_(shared) {}

  void run(const std::stop_token& stop) {
    std::vector<std::jthread> watches;
    if (client_) {
      watches.push_back(watch(Kind::Pod, {.node = options_.node}, "pod details come from kubelet alone"));
      watches.push_back(watch(Kind::Slice, {.node = options_.node}, "using the DRA devices that were seen last"));
      watches.push_back(watch(Kind::Node, {.name = options_.node}, "a driver upgrade will not be noticed"));
    }
    while (!stop.stop_requested()) {
      const Result<os::Steady::time_point> asked_at = ask_kubelet();
      fetch_claims(stop);
      shared_.kubelet_asked_at.set(asked_at);
      os::sleep_for(shortest_poll_interval, stop);
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, std::min(options_.interval, longest_poll_interval), [&] { return has_updates_; });
      has_updates_ = false;
    }
  }

 private:
  std::jthread watch(Kind kind, const kube::ListSelector& only, const std::string& consequence) {
    return std::jthread([=, this](const std::stop_token& stop) {
      SourceStatus source(shared_, std::string(api::info(kind).plural), consequence);
      const auto on_health = [&](const kube::WatchHealth& health) {
        // A cluster that does not serve DRA is not a failure of this source.
        source.set(health.problem && health.problem->fault == Fault::NotServed ? std::nullopt : health.problem);
        if (kind == Kind::Pod) edit([&] { tracker_.set_pods_current(!health.problem); });
        if (kind == Kind::Node && health.problem) shared_.is_node_awaited = false;
      };
      kube::UnreadableObjects unreadable;
      const auto on_update = [&](api::Update update) {
        for (const Error& problem : unreadable.observe(update)) log::warn("{}", problem.message);
        if (kind == Kind::Node) {
          update_node(update);
          shared_.is_node_awaited = false;
          return;
        }
        if (kind == Kind::Pod) update_daemon_pods(update);
        edit([&] {
          tracker_.apply(std::move(update));
          has_updates_ = true;
        });
        changed_.notify_one();
      };
      kube::watch(*client_, kind, {on_update, on_health},
                  {.lifetime = 5min, .longest_retry = 30s, .only = only, .keep = fleet::is_relevant}, stop);
    });
  }

  void update_node(const api::Update& update) {
    const auto* listing = std::get_if<api::Listing>(&update);
    const api::Object* object =
        listing && !listing->objects.empty() ? &listing->objects.front() : std::get_if<api::Object>(&update);
    // An unreadable Node leaves `driver_work` as it is, or an upgrade that is under way would seem to have ended.
    if (const auto* unreadable = std::get_if<api::Unreadable>(object))
      return shared_.node.set(api::Meta{.name = unreadable->meta.name, .uid = unreadable->meta.uid});
    const auto* node = std::get_if<api::Node>(object);
    shared_.node.set(node ? api::Meta{.name = node->meta.name, .uid = node->meta.uid} : api::Meta{});
    shared_.capacity.set(node ? node->extended_capacity : api::Entries<Quantity>{});
    shared_.driver_work.set(node ? driver_work_for_agent(*node) : plan::DriverWork::None);
    shared_.requests.set(node ? requests_of(*node) : NodeRequests{});
  }

  void update_daemon_pods(const api::Update& update) {
    std::set<api::ObjectRef> pods = *shared_.daemon_pods.get();
    const auto put = [&](const api::Object& object) {
      const auto* pod = std::get_if<api::Pod>(&object);
      pods.erase(api::meta_of(object).ref());
      if (pod && api::daemon_set_of(*pod)) pods.insert(pod->meta.ref());
    };
    std::visit(Match{put, [&](const api::ObjectId& id) { pods.erase(id.ref); },
                     [&](const api::Listing& listing) {
                       pods.clear();
                       std::ranges::for_each(listing.objects, put);
                     }},
               update);
    shared_.daemon_pods.set(std::move(pods));
  }

  void edit(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    shared_.container_devices.set(tracker_.resolve());
    shared_.pods.set(tracker_.unfinished_pods());
  }

  Result<os::Steady::time_point> ask_kubelet() {
    const auto asked_at = os::Steady::now();
    auto report = kubelet::list_container_devices(options_.pod_resources);
    malloc_trim(0);  // The reply can be megabytes.
    if (!kubelet_.report(report)) return std::unexpected(report.error());
    edit([&] { tracker_.set_kubelet_report(*std::move(report)); });
    return asked_at;
  }

  void fetch_claims(const std::stop_token& stop) {
    std::set<api::ObjectRef> wanted;
    edit([&] { wanted = tracker_.claims_to_fetch(); });
    for (const api::ObjectRef& ref : wanted) {
      auto claim = kube::get(*client_, {Kind::Claim, ref}, stop);
      if (failed_with(claim, Fault::NotFound) || failed_with(claim, Fault::Cancelled)) continue;
      if (!claims_.report(claim)) return;
      edit([&] { tracker_.apply(*std::move(claim)); });
    }
  }

  const Options& options_;
  kube::Client* client_;
  SharedState& shared_;
  SourceStatus kubelet_{shared_, "kubelet", "using the device-plugin allocations that were seen last"};
  SourceStatus claims_{shared_, "resourceclaims", "the devices of pods with claims come from kubelet alone"};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_updates_ = false;
  gpu::ContainerDeviceTracker tracker_;
};

}  // namespace

void track_container_devices(const Options& options, kube::Client* client, SharedState& shared,
                             const std::stop_token& stop) {
  AttributionLoop(options, client, shared).run(stop);
}

}  // namespace dray::agent
