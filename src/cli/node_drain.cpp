#include "plan/node_drain.h"

#include <algorithm>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/node.h"
#include "kube/read.h"
#include "kube/write.h"

namespace dray::cli {
namespace {

using api::Kind;
using namespace std::chrono_literals;

class Drainer {
 public:
  Drainer(const Cluster& cluster, const std::string& node, const Options& options)
      : cluster_(cluster),
        request_{.node = node,
                 .rules = options.nodes.rules,
                 .pod_selector = options.nodes.pod_selector,
                 .cordoned_at = kube::now()} {}

  Result<> rehearse() {
    const plan::NodeDrain drain = DRAY_TRY(look(true));
    name_bystanders(drain);
    for (const plan::Holder& holder : drain.holders) say(holder.forecast());
    if (drain.holders.empty()) say(fmt::format("no pod would have to leave node/{}", request_.node));
    return check_consent(drain);
  }

  Result<> run(const Deadline& deadline) {
    // All claims are listed only at the start and to confirm the end, since a cluster may have very many.
    for (bool thorough = true;;) {
      const bool has_settled = kube::now() >= request_.cordoned_at + plan::binding_lag;
      const Result<plan::NodeDrain> drain = look(thorough);
      if (!drain && !is_passing(drain.error())) return std::unexpected(drain.error());
      if (!drain) {
        warn(drain.error().message + "; trying again");
        DRAY_TRY(deadline.wait("the API server"));
        continue;
      }
      DRAY_TRY(act_on(*drain));
      if (drain->holders.empty() && has_settled && thorough) return finish(*drain);
      thorough = drain->holders.empty();
      if (thorough) {
        std::this_thread::sleep_until(request_.cordoned_at + plan::binding_lag);
      } else {
        DRAY_TRY(
            deadline.wait(fmt::format("{}; node/{} stays cordoned", drain->holders.front().text(), request_.node)));
      }
    }
  }

 private:
  /// What the server does not have counts as empty, and so does what is `dispensable` and forbidden.
  Result<> relist(const kube::ListRequest& request, bool dispensable = false) {
    auto listed = kube::list(cluster_.client(), request);
    if (failed_with(listed, Fault::NotServed) || (dispensable && failed_with(listed, Fault::Forbidden))) return {};
    std::list<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
    fleet_.apply({api::Listing{request.kind, std::move(objects)}});
    return {};
  }

  Result<> refresh_claims() {
    std::set<api::ObjectRef> claims;
    for (const fleet::User& user : plan::users_on(fleet_, request_.node)) claims.insert(user.claim->meta.ref());
    for (const api::Pod* pod : fleet_.pods_on(request_.node)) {
      for (const api::PodClaim& use : pod->claims) {
        if (!use.name.empty()) claims.insert({pod->meta.ns, use.name});
      }
    }
    for (const api::ObjectRef& ref : claims) {
      auto listed = kube::list(cluster_.client(), {.kind = Kind::Claim, .ns = ref.ns, .only = {.name = ref.name}});
      if (failed_with(listed, Fault::NotServed)) break;
      std::list<api::Object> found = DRAY_TRY(std::move(listed)).objects;
      fleet_.apply(
          {found.empty() ? api::Update(api::ObjectId{Kind::Claim, ref}) : api::Update(std::move(found.front()))});
    }
    return {};
  }

  Result<plan::NodeDrain> look(bool thorough) {
    DRAY_TRY(relist({.kind = Kind::Pod, .only = {.node = request_.node}, .keep = nullptr}));
    DRAY_TRY(thorough ? relist({.kind = Kind::Claim}) : refresh_claims());
    DRAY_TRY(relist({.kind = Kind::Slice, .only = {.node = request_.node}}));
    DRAY_TRY(relist({.kind = Kind::Budget}, true));
    DRAY_TRY(relist({.kind = Kind::Node, .only = {.name = request_.node}}));
    return plan::plan_node_drain(fleet_, request_, setbacks_, kube::now());
  }

  Result<> act_on(const plan::NodeDrain& drain) {
    const api::Node* node = find_in(fleet_.nodes(), request_.node);
    if (node && !node->unschedulable)
      return fail(Fault::Cancelled, "called off: someone has uncordoned node/{}", request_.node);
    name_bystanders(drain);
    for (const plan::Holder& holder : drain.holders) {
      if (holder.hold != api::Hold::Evicting || !drain.needs_consent()) say_once(holder.text());
    }
    DRAY_TRY(check_consent(drain));
    if (drain.is_deadlocked) {
      return fail(Fault::Rejected,
                  "the pods cannot end while their DRA driver is down; bring it back first. node/{} stays cordoned",
                  request_.node);
    }
    for (const plan::Eviction& eviction : drain.evictions) {
      const Result<> evicted = kube::evict(cluster_.client(), eviction, {}, {});
      if (evicted || failed_with(evicted, Fault::NotFound)) continue;
      if (evicted.error().fault == Fault::Forbidden && !evicted.error().message.contains("being terminated"))
        return within("cannot evict " + eviction.pod.text(), evicted);
      setbacks_.evictions[eviction.uid] = {.message = evicted.error().message, .retry_at = kube::now() + 3s};
    }
    return {};
  }

  [[nodiscard]] Result<> check_consent(const plan::NodeDrain& drain) const {
    if (!drain.needs_consent()) return {};
    return fail(Fault::Rejected, "node/{} cannot be drained without the flags named above", request_.node);
  }

  static void name_bystanders(const plan::NodeDrain& drain) {
    for (const plan::Holder& holder : drain.bystanders) warn("will still hold the driver: " + holder.text());
  }

  [[nodiscard]] Result<> finish(const plan::NodeDrain& drain) const {
    const std::size_t left = drain.bystanders.size();
    say(fmt::format("drained node/{}{}", request_.node,
                    left == 0 ? "" : fmt::format(", but for {} named above", counted(left, "holder"))));
    return {};
  }

  void say_once(const std::string& line) {
    if (said_.insert(line).second) say(line);
  }

  const Cluster& cluster_;
  plan::NodeDrainRequest request_;
  fleet::Fleet fleet_;
  plan::Setbacks setbacks_;
  std::set<std::string> said_;
};

}  // namespace

Result<> drain_node(const Cluster& cluster, const std::string& name, const Options& options, const Deadline& deadline) {
  Drainer drainer(cluster, name, options);
  return options.dry_run == DryRun::None ? drainer.run(deadline) : drainer.rehearse();
}

}  // namespace dray::cli
