#include "agent/attribution.h"

#include <condition_variable>
#include <thread>

#include <malloc.h>

#include "base/text.h"
#include "kube/clock.h"
#include "kube/watch.h"
#include "kubelet/pod_resources.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using api::Kind;

constexpr Duration longest_between_rounds = 5s;
constexpr Duration shortest_between_rounds = 200ms;

class Attributor {
 public:
  Attributor(const Options& options, kube::Client* client, Board& board)
      : options_(options), client_(client), board_(board) {}

  void run(const std::stop_token& stop) {
    std::vector<std::jthread> watches;
    if (client_) {
      watches.push_back(watch(Kind::Pod, {.node = options_.node}, "pods are known only as far as kubelet tells"));
      watches.push_back(watch(Kind::Slice, {.node = options_.node}, "DRA devices are known only as last seen"));
      watches.push_back(watch(Kind::Node, {.name = options_.node}, "a driver upgrade will not be noticed"));
    }
    while (!stop.stop_requested()) {
      ask_kubelet();
      fetch_claims(stop);
      kube::pause_for(shortest_between_rounds, stop);
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, stop, std::min(options_.interval, longest_between_rounds),
                        [&] { return std::exchange(has_news_, false); });
    }
  }

 private:
  std::jthread watch(Kind kind, const kube::Narrowing& only, const std::string& consequence) {
    return std::jthread([=, this](const std::stop_token& stop) {
      Source source(board_, std::string(api::info(kind).plural), consequence);
      const auto on_health = [&](const kube::WatchHealth& health) {
        // A cluster without DRA is no fault.
        source.set(health.problem && health.problem->fault == Fault::NotServed ? std::nullopt : health.problem);
        if (kind == Kind::Pod) edit([&] { book_.set_pods_current(!health.problem); });
      };
      const auto on_update = [&](api::Update update) {
        if (kind == Kind::Node) return note_node(update);
        edit([&] {
          book_.apply(std::move(update));
          has_news_ = true;
        });
        changed_.notify_one();
      };
      kube::watch(*client_, kind, {on_update, on_health}, {.lifetime = 5min, .longest_retry = 30s, .only = only}, stop);
    });
  }

  void note_node(const api::Update& update) {
    const auto* listing = std::get_if<api::Listing>(&update);
    const api::Object* object =
        listing && !listing->objects.empty() ? &listing->objects.front() : std::get_if<api::Object>(&update);
    const auto* node = std::get_if<api::Node>(object);
    board_.node.set(node ? api::Meta{.name = node->meta.name, .uid = node->meta.uid} : api::Meta{});
    board_.driver_work.set(node ? plan::driver_work_on(*node) : plan::DriverWork::None);
  }

  void edit(const std::function<void()>& change) {
    const std::scoped_lock lock(mutex_);
    change();
    board_.tenancies.set(book_.settle());
  }

  void ask_kubelet() {
    auto report = kubelet::list_tenancies(options_.pod_resources);
    if (kubelet_.report(report)) edit([&] { book_.set_kubelet_report(*std::move(report)); });
    malloc_trim(0);  // The reply can be megabytes.
  }

  void fetch_claims(const std::stop_token& stop) {
    std::set<api::ObjectRef> wanted;
    edit([&] { wanted = book_.wanted_claims(); });
    for (const api::ObjectRef& ref : wanted) {
      auto claim = kube::get(*client_, {Kind::Claim, ref}, stop);
      if (failed_with(claim, Fault::NotFound) || failed_with(claim, Fault::Cancelled)) continue;
      if (!claims_.report(claim)) return;
      edit([&] { book_.apply(*std::move(claim)); });
    }
  }

  const Options& options_;
  kube::Client* client_;
  Board& board_;
  Source kubelet_{board_, "kubelet", "pods of device plugins are known only as last seen"};
  Source claims_{board_, "resourceclaims", "pods with claims are known only as far as kubelet tells"};

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_news_ = false;
  gpu::TenancyBook book_;
};

}  // namespace

void attribute(const Options& options, kube::Client* client, Board& board, const std::stop_token& stop) {
  Attributor(options, client, board).run(stop);
}

}  // namespace dray::agent
