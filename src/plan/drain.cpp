#include "plan/drain.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "fleet/users.h"
#include "plan/budgets.h"
#include "plan/fence.h"

namespace dray::plan {
namespace {

using api::Hold;

/// A pod on the drained devices, or a claim there that no known pod uses.
struct Tenant {
  api::Occupant occupant;
  const api::Pod* pod = nullptr;
  /// How long its least tolerant claim lets it stay; nothing for good.
  std::optional<Duration> time_allowed;
  bool enforced = true;
  /// Its claims on these devices that outlive it, so that a replacement would join them; each with its node.
  std::map<api::ObjectRef, std::string> shared_claims;

  void hold(Hold why, std::string message) {
    occupant.hold = why;
    occupant.message = std::move(message);
  }
  [[nodiscard]] bool is(Hold why) const { return occupant.hold == why; }
  [[nodiscard]] bool is_on_its_way() const { return is(Hold::Terminating) || is(Hold::Stuck) || is(Hold::Releasing); }
};

/// Tenants that are tied together by shared claims, which are released only when all of them have left.
using Party = std::vector<Tenant*>;

bool outlives_its_pods(const api::Claim& claim) {
  const api::Owner* owner = claim.meta.controller();
  return !claim.meta.deleting && (!owner || owner->kind != "Pod");
}

std::vector<fleet::User> users_of(const fleet::Fleet& fleet, const DrainRequest& request) {
  std::vector<fleet::User> users;
  for (const fleet::Device& device : fleet::devices_in(request.selection)) {
    std::ranges::move(fleet::users_of(fleet, device.key), std::back_inserter(users));
  }
  for (const api::Occupant& occupant : request.earlier) {
    std::ranges::copy_if(fleet::users_of(fleet, occupant.device), std::back_inserter(users),
                         [&](const fleet::User& user) { return user.pod && user.pod->meta.uid == occupant.uid; });
  }
  return users;
}

std::vector<Tenant> tenants_of(const fleet::Fleet& fleet, const DrainRequest& request) {
  std::map<std::string, Tenant> tenants;
  for (const fleet::User& user : users_of(fleet, request)) {
    const api::DeviceKey& device = user.allocation->device;
    const api::Occupant occupant{.ns = user.claim->meta.ns,
                                 .pod = user.pod_name,
                                 .uid = user.pod ? user.pod->meta.uid : "",
                                 .claim = user.claim->meta.name,
                                 .device = device};
    Tenant& tenant = tenants.try_emplace(occupant.text(), Tenant{.occupant = occupant, .pod = user.pod}).first->second;
    const auto allowed = api::time_allowed(request.spec.taint, fleet::tolerations_of(user));
    if (!allowed) continue;
    if (!tenant.time_allowed || *allowed < *tenant.time_allowed) {
      tenant.time_allowed = allowed;
      tenant.occupant = occupant;
    }
    tenant.enforced = tenant.enforced && !request.unenforced.contains(device.pool);
    if (outlives_its_pods(*user.claim)) {
      const std::string& node = fleet.pools().at(device.pool).find(device.name)->node;
      tenant.shared_claims.emplace(user.claim->meta.ref(), node.empty() ? user.claim->node : node);
    }
  }
  std::vector<Tenant> sorted;
  std::ranges::move(tenants | std::views::values, std::back_inserter(sorted));
  return sorted;
}

std::vector<Party> parties_of(std::vector<Tenant>& tenants) {
  std::map<api::ObjectRef, Party> by_claim;
  for (Tenant& tenant : tenants) {
    for (const auto& [claim, node] : tenant.shared_claims) by_claim[claim].push_back(&tenant);
  }
  std::vector<Party> parties;
  std::set<const Tenant*> placed;
  for (Tenant& first : tenants) {
    if (!placed.insert(&first).second) continue;
    Party& party = parties.emplace_back(Party{&first});
    for (std::size_t next = 0; next < party.size(); ++next) {
      for (const auto& [claim, node] : party[next]->shared_claims) {
        std::ranges::copy_if(std::exchange(by_claim[claim], {}), std::back_inserter(party),
                             [&](const Tenant* other) { return placed.insert(other).second; });
      }
    }
  }
  return parties;
}

class Planner {
 public:
  Planner(const fleet::Fleet& fleet, const DrainRequest& request, const Setbacks& setbacks, Time now)
      : fleet_(fleet), request_(request), setbacks_(setbacks), now_(now), ledger_(fleet) {}

  Drain plan() && {
    std::vector<Tenant> tenants = tenants_of(fleet_, request_);
    for (Tenant& tenant : tenants) judge_alone(tenant);
    for (const Party& party : parties_of(tenants)) judge_together(party);
    for (Tenant& tenant : tenants) drain_.occupants.push_back(std::move(tenant.occupant));
    std::ranges::stable_sort(drain_.occupants, {}, &api::Occupant::hold);
    return std::move(drain_);
  }

 private:
  void judge_alone(Tenant& tenant) {
    const api::Consent& consent = request_.spec.eviction.consent;
    const api::Pod* pod = tenant.pod;
    const auto daemon = pod ? api::daemon_set_of(*pod) : std::nullopt;
    if (!tenant.time_allowed) {
      tenant.hold(Hold::Exempt, "its claim tolerates the taint, so it stays");
    } else if (!pod || pod->phase == api::Phase::Finished) {
      tenant.hold(Hold::Releasing, fmt::format("waiting for Kubernetes to release claim {}", tenant.occupant.claim));
    } else if (pod->meta.deleting) {
      judge_terminating(tenant, *pod->meta.deleting);
    } else if (daemon && consent.ignore_daemon_sets) {
      tenant.hold(Hold::Exempt, fmt::format("it belongs to DaemonSet {}, so it stays", daemon->name));
    } else if (daemon) {
      tenant.hold(Hold::DaemonSet,
                  fmt::format("it belongs to DaemonSet {}; delete it yourself, or leave it with --ignore-daemonsets",
                              daemon->name));
    } else if (const auto loss = loss_without_consent(*pod, consent)) {
      tenant.hold(loss->first, loss->second);
    } else if (!tenant.enforced) {
      tenant.hold(Hold::NotEnforced, "the taint is not in force on its device");
    } else if (const Time due = request_.since + *tenant.time_allowed;
               *tenant.time_allowed > Duration{} && due > now_) {
      tenant.hold(Hold::Toleration, fmt::format("its claim tolerates the taint until {}", format_time(due)));
      keep_earliest(drain_.revisit, due);
    } else {
      tenant.hold(Hold::Evicting, "evicting");
    }
  }

  void judge_terminating(Tenant& tenant, Time end_of_grace) {
    if (now_ >= end_of_grace + stuck_after) {
      return tenant.hold(Hold::Stuck, fmt::format("it should have ended by {}; check its node's kubelet and DRA driver",
                                                  format_time(end_of_grace)));
    }
    tenant.hold(Hold::Terminating, "terminating");
    keep_earliest(drain_.revisit, end_of_grace + stuck_after);
  }

  void judge_together(const Party& party) {
    Party movers = party;
    std::erase_if(movers, [](const Tenant* tenant) { return !tenant->is(Hold::Evicting); });
    const auto hold_movers = [&](Hold why, const std::string& message) {
      for (Tenant* tenant : std::exchange(movers, {})) tenant->hold(why, message);
    };

    if (const std::string problem = why_replacements_would_rejoin(party); !problem.empty()) {
      hold_movers(Hold::SharedClaim, problem);
    }
    std::vector<const api::Pod*> pods;
    std::ranges::transform(movers, std::back_inserter(pods), &Tenant::pod);
    const std::string objection = ledger_.spend(pods);
    if (!objection.empty() && !budgets_are_overridden()) hold_movers(Hold::Budget, objection);

    const bool fenced = raise_fences(party, !movers.empty());
    for (Tenant* tenant : movers) {
      if (!objection.empty() && tenant->is(Hold::Evicting))
        tenant->hold(Hold::Evicting, "deleting it in spite of its budget");
      if (fenced) evict(*tenant, !objection.empty());
    }
    for (Tenant* tenant : party) mention_fence(*tenant);
  }

  void mention_fence(Tenant& tenant) const {
    for (const auto& [claim, node] : tenant.shared_claims) {
      if (!drain_.fences.contains(node) || !(tenant.is(Hold::Evicting) || tenant.is_on_its_way())) continue;
      tenant.occupant.message +=
          fmt::format("; node {} is closed to new pods until claim {} is released", node, claim.name);
    }
  }

  /// The nodes on which the party's replacements could join its claims. An empty name stands for any node.
  static std::set<std::string> nodes_to_fence(const Party& party) {
    std::set<std::string> nodes;
    for (const Tenant* tenant : party) {
      if (tenant->pod && !tenant->pod->meta.controller()) continue;
      for (const auto& [claim, node] : tenant->shared_claims) nodes.insert(node);
    }
    return nodes;
  }

  [[nodiscard]] std::string why_replacements_would_rejoin(const Party& party) const {
    for (const Tenant* tenant : party) {
      if (!tenant->is(Hold::Evicting) && !tenant->is_on_its_way()) {
        return fmt::format("it shares a claim with {}, and they can only leave together", tenant->occupant.text());
      }
    }
    for (const Tenant* tenant : party) {
      if (!tenant->is(Hold::Evicting) || !tenant->pod->meta.controller()) continue;
      for (const auto& [claim, node] : tenant->shared_claims) {
        const bool has_node = fleet_.nodes().contains(node);
        if (has_node && respects_fence(*tenant->pod)) continue;
        return fmt::format("a replacement would join claim {} again, since {}; scale {} to zero and back", claim.name,
                           has_node ? "the pod tolerates every node taint" : "its device is tied to no node",
                           fleet::workload_of(*tenant->pod));
      }
    }
    return "";
  }

  bool budgets_are_overridden() {
    const auto after = request_.spec.eviction.ignore_budgets_after;
    if (!after) return false;
    if (*after == Duration{} || request_.since + *after <= now_) return true;
    keep_earliest(drain_.revisit, request_.since + *after);
    return false;
  }

  /// A fence goes up for evictions and stays while pods are on their way out, but never waits for a budget or a person.
  /// Returns whether all that are needed stand.
  bool raise_fences(const Party& party, bool evicting) {
    const bool leaving = std::ranges::any_of(party, &Tenant::is_on_its_way);
    bool standing = true;
    for (const std::string& name : nodes_to_fence(party)) {
      const api::Node* node = find_in(fleet_.nodes(), name);
      if (!node) continue;
      if (evicting || (leaving && is_fenced(*node))) drain_.fences.insert(name);
      if (is_fenced(*node)) continue;
      standing = false;
      const std::string* failure = find_in(setbacks_.fences, name);
      for (Tenant* tenant : party) {
        if (failure && tenant->is(Hold::Evicting)) tenant->hold(Hold::Refused, *failure);
      }
    }
    return standing;
  }

  void evict(Tenant& tenant, bool past_budget) {
    const api::Meta& pod = tenant.pod->meta;
    if (const Refusal* refusal = find_in(setbacks_.evictions, pod.uid)) {
      tenant.hold(Hold::Refused, refusal->message);
      if (refusal->retry_at > now_) return keep_earliest(drain_.revisit, refusal->retry_at);
    }
    drain_.evictions.push_back(
        {.pod = pod.ref(), .uid = pod.uid, .device = tenant.occupant.device, .past_budget = past_budget});
  }

  const fleet::Fleet& fleet_;
  const DrainRequest& request_;
  const Setbacks& setbacks_;
  Time now_;
  BudgetLedger ledger_;
  Drain drain_;
};

}  // namespace

std::optional<Judgement> loss_without_consent(const api::Pod& pod, const api::Consent& consent) {
  if (!pod.meta.controller() && !consent.force)
    return Judgement{Hold::NoController, "nothing would re-create it; to evict it anyway, use --force"};
  if (pod.has_empty_dir && !consent.delete_empty_dir_data)
    return Judgement{Hold::EmptyDir, "its emptyDir data would be lost; to evict it anyway, use --delete-emptydir-data"};
  return std::nullopt;
}

Drain plan_drain(const fleet::Fleet& fleet, const DrainRequest& request, const Setbacks& setbacks, Time now) {
  return Planner(fleet, request, setbacks, now).plan();
}

}  // namespace dray::plan
