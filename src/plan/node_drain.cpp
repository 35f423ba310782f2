#include "plan/node_drain.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/budgets.h"

namespace dray::plan {
namespace {

using api::Hold;

constexpr auto default_resources =
    std::to_array<std::string_view>({"nvidia.com/gpu*", "nvidia.com/mig-*", "amd.com/gpu*", "gpu.intel.com/*",
                                     "habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron*"});
constexpr auto default_runtime_classes = std::to_array<std::string_view>({"nvidia*"});

bool fits_any(std::string_view text, const std::vector<std::string>& patterns,
              std::span<const std::string_view> defaults) {
  const auto fits = [&](std::string_view pattern) { return fits_pattern(text, pattern); };
  return patterns.empty() ? std::ranges::any_of(defaults, fits) : std::ranges::any_of(patterns, fits);
}

/// What one pod has of the node's devices.
struct Use {
  const api::Pod* pod = nullptr;
  /// Allocated to it, or requested of a device plugin.
  std::set<std::string> devices;
  /// Other ways in which it reaches the driver.
  std::set<std::string> access;
  /// A driver that must release one of its claims, and publishes nothing.
  std::string absent_driver;
  /// Whatever it has is part of a compute domain.
  bool is_domain_only = true;
};

class Planner {
 public:
  Planner(const fleet::Fleet& fleet, const NodeDrainRequest& request, const Setbacks& setbacks, Time now)
      : fleet_(fleet), request_(request), setbacks_(setbacks), now_(now), ledger_(fleet) {}

  NodeDrain plan() && {
    for (const fleet::User& user : users_on(fleet_, request_.node)) add(user);
    for (const api::Pod* pod : fleet_.pods_on(request_.node)) {
      if (pod->phase != api::Phase::Finished) add(*pod);
    }
    for (const auto& [key, use] : uses_) judge(key.first, use);
    std::ranges::stable_sort(drain_.holders, {}, &Holder::hold);
    if (drain_.needs_consent()) drain_.evictions.clear();
    return std::move(drain_);
  }

 private:
  /// From claims to pods, which finds those that are yet to be bound.
  void add(const fleet::User& user) {
    const api::Meta& claim = user.claim->meta;
    // A claim for the fabric may have pods on other nodes too.
    if (user.pod && !user.pod->node.empty() && user.pod->node != request_.node) return;
    Use& use = uses_[{{claim.ns, user.pod_name}, user.pod_name.empty() ? claim.name : ""}];
    use.pod = user.pod;
    add(use, *user.claim, *user.allocation);
  }

  void add(Use& use, const api::Claim& claim, const api::Allocation& allocation) const {
    const api::PoolKey& pool = allocation.device.pool;
    if (!is_drained_driver(request_.rules, pool.driver)) {
      if (may_be_meant(pool.driver))
        use.access.insert(fmt::format("claim {} of driver {}, which was not named", claim.meta.name, pool.driver));
      return;
    }
    use.is_domain_only = use.is_domain_only && pool.driver.starts_with("compute-domain.");
    if (allocation.admin_access) {
      use.access.insert("admin access through claim " + claim.meta.name);
    } else {
      use.devices.insert("claim " + claim.meta.name);
    }
    if (fleet_.pools().at(pool).current.empty()) use.absent_driver = pool.driver;
  }

  /// A driver that was left out may be the same vendor's, or the one behind a name that matches nothing here.
  [[nodiscard]] bool may_be_meant(const std::string& driver) const {
    const auto pools = fleet_.pools_near(request_.node);
    const auto is_named = [&](const fleet::Pool* pool) { return is_drained_driver(request_.rules, pool->key.driver); };
    const std::string vendor = api::vendor_of(driver);
    return std::ranges::none_of(pools, is_named) ||
           std::ranges::any_of(request_.rules.drivers, [&](const std::string& each) { return each.ends_with(vendor); });
  }

  /// From pods to claims, which finds those whose claim has not been seen.
  void add(const api::Pod& pod) {
    if (pod.meta.label(api::keys::agent) == "true") return;  // It lets go of the driver by itself.

    Use& use = uses_[{pod.meta.ref(), ""}];
    use.pod = &pod;
    for (const api::PodClaim& named : pod.claims) {
      const api::Claim* claim = find_in(fleet_.claims(), api::ObjectRef{pod.meta.ns, named.name});
      if (!claim || claim->allocations.empty()) {
        use.is_domain_only = false;
        use.devices.insert(named.name.empty() ? "a claim from template " + named.from_template : "claim " + named.name);
        continue;
      }
      for (const api::Allocation& allocation : claim->allocations) add(use, *claim, allocation);
    }
    for (const auto& [resource, amount] : pod.requests) {
      if (!is_device_resource(request_.rules, resource)) continue;
      use.devices.insert(fmt::format("{} {}", amount.text(), resource));
      use.is_domain_only = false;
    }
    if (!pod.runtime_class.empty() &&
        fits_any(pod.runtime_class, request_.rules.runtime_classes, default_runtime_classes)) {
      use.access.insert("runtime class " + pod.runtime_class);
    }
    if (!pod.side_door.empty()) use.access.insert(pod.side_door);
  }

  void judge(const api::ObjectRef& ref, const Use& use) {
    const api::Pod* pod = use.pod;
    const auto daemon_set = pod ? api::daemon_set_of(*pod) : std::nullopt;
    if ((use.devices.empty() && use.access.empty()) || (daemon_set && request_.spared.contains(*daemon_set))) return;
    Holder holder{.ns = ref.ns, .pod = ref.name, .holds = join(use.devices.empty() ? use.access : use.devices, ", ")};
    std::tie(holder.hold, holder.message) = hold_on(use);
    if (holder.hold == Hold::Evicting) evict(*pod, holder);
    drain_.is_deadlocked |= holder.hold == Hold::Stuck && !use.absent_driver.empty();
    (holder.hold == Hold::Exempt ? drain_.bystanders : drain_.holders).push_back(std::move(holder));
  }

  [[nodiscard]] Judgement hold_on(const Use& use) const {
    const api::NodeDrainRules& rules = request_.rules;
    const api::Pod* pod = use.pod;
    if (!pod || pod->phase == api::Phase::Finished)
      return {use.devices.empty() ? Hold::Exempt : Hold::Releasing, "waiting for Kubernetes to release the claim"};
    const api::Owner* owner = pod->meta.controller();
    const bool is_fixed = owner && (owner->kind == "DaemonSet" || owner->kind == "Node");
    if (use.devices.empty()) return {Hold::Exempt, is_fixed ? belongs_to(*owner) : "it is not among the pods to evict"};
    if (!api::matches(request_.pod_selector, pod->meta.labels))
      return {Hold::Exempt, "it does not match the pod selector"};
    if (pod->meta.deleting) return terminating(use, *pod->meta.deleting);
    if (is_fixed) return fixed(use, *owner);
    if (pod->node.empty()) return {Hold::Releasing, "the scheduler is binding it to this node"};
    if (auto loss = loss_without_consent(*pod, rules.consent)) return *std::move(loss);
    if (owner && came_in_spite_of_the_cordon(*pod))
      return {Hold::Refused,
              "it tolerates the cordon, so a replacement would come here too; scale down " + fleet::workload_of(*pod)};
    return {Hold::Evicting, "evicting"};
  }

  static std::string belongs_to(const api::Owner& owner) {
    return fmt::format("it belongs to {} {}", owner.kind, owner.name);
  }

  /// For a pod that eviction would not keep away.
  [[nodiscard]] Judgement fixed(const Use& use, const api::Owner& owner) const {
    if (use.is_domain_only) return {Hold::Releasing, "a compute domain's daemon, which leaves after the domain's pods"};
    if (request_.rules.consent.ignore_daemon_sets) return {Hold::Exempt, belongs_to(owner)};
    return {Hold::DaemonSet, belongs_to(owner) + "; stop it yourself, or leave it with --ignore-daemonsets"};
  }

  [[nodiscard]] Judgement terminating(const Use& use, Time end_of_grace) const {
    const std::string cause =
        use.absent_driver.empty()
            ? ""
            : fmt::format("; kubelet needs driver {} to release its device, and that publishes nothing here",
                          use.absent_driver);
    if (now_ < end_of_grace + stuck_after) return {Hold::Terminating, "terminating" + cause};
    return {Hold::Stuck, fmt::format("it should have ended by {}{}", format_time(end_of_grace),
                                     cause.empty() ? "; check the node's kubelet and DRA driver" : cause)};
  }

  [[nodiscard]] bool came_in_spite_of_the_cordon(const api::Pod& pod) const {
    return pod.meta.created > request_.cordoned_at + binding_lag &&
           api::tolerates(pod.tolerations, api::cordon_taint());
  }

  void evict(const api::Pod& pod, Holder& holder) {
    const Refusal* refusal = find_in(setbacks_.evictions, pod.meta.uid);
    if (std::string objection = ledger_.spend(std::array{&pod}); !objection.empty()) {
      holder.hold = Hold::Budget;
      holder.message = std::move(objection);
      holder.budget =
          join(fleet_.budgets_of(pod), ", ", [](const api::Budget* budget) { return budget->meta.ref().text(); });
      return;
    }
    if (refusal) std::tie(holder.hold, holder.message) = std::pair(Hold::Refused, refusal->message);
    if (!refusal || refusal->retry_at <= now_)
      drain_.evictions.push_back(
          {.pod = pod.meta.ref(), .uid = pod.meta.uid, .grace_period = request_.rules.grace_period});
  }

  const fleet::Fleet& fleet_;
  const NodeDrainRequest& request_;
  const Setbacks& setbacks_;
  Time now_;
  BudgetLedger ledger_;
  /// By pod or, where there is none, by claim.
  std::map<std::pair<api::ObjectRef, std::string>, Use> uses_;
  NodeDrain drain_;
};

}  // namespace

std::string Holder::text() const {
  return pod.empty() ? fmt::format("{} in {}: {}", holds, ns, message)
                     : fmt::format("pod {}/{} ({}): {}", ns, pod, holds, message);
}

std::string Holder::forecast() const {
  return hold == Hold::Evicting ? fmt::format("would evict pod {}/{} ({})", ns, pod, holds) : text();
}

bool is_drained_driver(const api::NodeDrainRules& rules, std::string_view driver) {
  return rules.drivers.empty() || fits_any(driver, rules.drivers, {});
}

bool is_device_resource(const api::NodeDrainRules& rules, std::string_view resource) {
  // nvidia.com/gpu goes with gpu.nvidia.com.
  const std::string domain(resource.substr(0, resource.find('/')));
  const auto is_vendors = [&](const std::string& driver) {
    return driver == domain || driver.ends_with("." + domain) || driver.ends_with('*');
  };
  const bool is_meant =
      !rules.resources.empty() || rules.drivers.empty() || std::ranges::any_of(rules.drivers, is_vendors);
  return is_meant && fits_any(resource, rules.resources, default_resources);
}

std::vector<fleet::User> users_on(const fleet::Fleet& fleet, const std::string& node) {
  std::vector<fleet::User> users;
  for (const fleet::Pool* pool : fleet.pools_near(node)) {
    for (const api::DeviceKey& key : fleet.claimed_in(pool->key)) {
      const bool is_here = pool->find(key.name)->node == node;
      std::ranges::copy_if(fleet::users_of(fleet, key), std::back_inserter(users),
                           [&](const fleet::User& user) { return is_here || user.claim->node == node; });
    }
  }
  return users;
}

NodeDrain plan_node_drain(const fleet::Fleet& fleet, const NodeDrainRequest& request, const Setbacks& setbacks,
                          Time now) {
  return Planner(fleet, request, setbacks, now).plan();
}

}  // namespace dray::plan
