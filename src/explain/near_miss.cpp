#include "explain/near_miss.h"

#include "base/lookup.h"
#include "base/text.h"
#include "explain/replay.h"

namespace dray::explain {
namespace {

std::string names_of(const std::vector<fleet::User>& users) {
  std::vector<std::string> names;
  for (const fleet::User& user : users) {
    const api::Meta& claim = user.claim->meta;
    std::string name =
        user.pod_name.empty() ? "claim " + claim.ref().text() : fmt::format("{}/{}", claim.ns, user.pod_name);
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  return join_some(std::move(names), ", ", 3);
}

Obstacle tainted(const Offer& offer, const fleet::AppliedTaint& applied) {
  const std::string device = offer.key.short_text();
  std::string message = fmt::format("{} has the taint {} from {}", device, applied.taint.text(), applied.source.text());
  std::string remedy = applied.source.kind == api::Kind::Slice ? "wait for its driver to lift the taint"
                                                               : "delete " + applied.source.text();
  if (const api::DeviceTaint* request = applied.request) {
    if (!request->spec.reason.empty()) message += fmt::format(" ({})", request->spec.reason);
    if (applied.taint.key == api::keys::cordoned) remedy = "once it is healthy: dray uncordon " + device;
  }
  if (offer.withheld)
    return {Cause::Tainted, message, remedy + "; this cluster has no device taints, so a toleration cannot help"};
  const bool evicts = applied.request && applied.request->spec.taint.effect == api::Effect::NoExecute;
  return {Cause::Tainted, message,
          remedy + (evicts ? "; or tolerate both NoSchedule and NoExecute, as a toleration without an effect does"
                           : "; or tolerate it in the request")};
}

/// The users of the devices that draw on the same counters as this one.
std::vector<fleet::User> rivals_of(const Offer& offer, const Site& site) {
  std::vector<fleet::User> rivals;
  for (const Offer* other : site.offers) {
    const auto shared = [&](const auto& draw) {
      return find_by(offer.draws, draw.counter, &fleet::Counters::Draw::counter) != nullptr;
    };
    if (other->stock == offer.stock && std::ranges::any_of(other->draws, shared))
      std::ranges::copy(other->users, std::back_inserter(rivals));
  }
  return rivals;
}

Obstacle occupied(Pick pick, Objection objection, const Site& site) {
  const auto& [want, offer] = pick;
  const std::string device = offer->key.short_text();
  const std::string remedy = fmt::format("wait for them, or move them (see: dray who {})",
                                         objection == Objection::Counters ? "node/" + site.node->meta.name : device);
  if (objection == Objection::Taken)
    return {Cause::InUse, fmt::format("{} is in use by {}", device, names_of(offer->users)), remedy};
  if (objection == Objection::Counters) {
    return {Cause::Counters,
            fmt::format("{} needs counters that are spent on devices in use by {}", device,
                        names_of(rivals_of(*offer, site))),
            remedy};
  }
  const auto amounts = [](const api::Entries<Quantity>& named) {
    return join(named, ", ", [](const auto& entry) { return fmt::format("{} {}", entry.second.text(), entry.first); });
  };
  return {Cause::Capacity,
          fmt::format("{} has {} left beside {}, and a share takes {}", device, amounts(offer->room),
                      names_of(offer->users), amounts(want->shares.at(offer))),
          "request less capacity, or " + remedy};
}

std::vector<Obstacle> obstacles_to(const std::vector<Pick>& picks, const Site& site) {
  std::vector<Obstacle> obstacles;
  const auto add = [&](Obstacle obstacle) {
    if (!contains(obstacles, obstacle)) obstacles.push_back(std::move(obstacle));
  };
  Ledger ledger(site, {.taints = true, .constraints = true});
  for (const Pick& pick : picks) {
    const Offer& offer = *pick.offer;
    if (site.supply->skips(*offer.stock)) add(broken_pool(*offer.stock));
    const auto taints = untolerated(offer, offer.withheld ? api::DeviceRequest{} : *pick.want->request);
    for (const fleet::AppliedTaint* applied : taints) add(tainted(offer, *applied));
    if (offer.withheld && taints.empty()) {
      add({Cause::Tainted, fmt::format("dray's overlay leaves out {}", offer.key.short_text()),
           "lift the taints on the devices that share its counters; if there are none, see: dray doctor"});
    }
    const Objection objection = ledger.objection(pick);
    objection == Objection::None ? ledger.add(pick) : add(occupied(pick, objection, site));
  }
  return obstacles;
}

/// So that the search, which prefers earlier offers, finds few obstacles.
Site with_the_best_first(Site site) {
  std::ranges::stable_sort(site.offers, {}, [&](const Offer* offer) {
    const bool blocked = offer->withheld || site.any_want([&](const Want& want) {
      return want.is_suited_by(*offer) && !untolerated(*offer, *want.request).empty();
    });
    const bool busy = !offer->users.empty() || !offer->stock->counters.cover(offer->draws);
    return std::tuple(site.supply->skips(*offer->stock), blocked && busy, blocked, offer->taken, busy);
  });
  return site;
}

/// Waiting for a device is the least to ask, and undoing another pod's allocation the most.
std::size_t weight_of(const std::vector<Obstacle>& obstacles) {
  std::size_t weight = 0;
  for (const Obstacle& obstacle : obstacles) {
    weight += 10 + (obstacle.cause == Cause::Tainted ? 1 : 0) + (obstacle.cause == Cause::Node ? 2 : 0) +
              (obstacle.cause == Cause::Pinned ? 1000 : 0);
  }
  return weight;
}

}  // namespace

std::optional<NearMiss> nearest_miss(std::span<const Site> sites, const NodeFilter& filter, Effort& effort) {
  std::optional<NearMiss> nearest;
  for (const Site& site : sites) {
    Solution solution = search(site, {}, effort);
    if (solution.fit != Fit::Yes) solution = search(with_the_best_first(site), {.taints = true, .users = true}, effort);
    if (solution.fit != Fit::Yes) continue;
    NearMiss miss{.node = site.node->meta.name, .obstacles = filter.objections_to(*site.node)};
    for (Obstacle& obstacle : miss.obstacles) obstacle.message = fmt::format("node {} {}", miss.node, obstacle.message);
    std::ranges::move(obstacles_to(solution.picks, site), std::back_inserter(miss.obstacles));
    if (!miss.obstacles.empty() && (!nearest || weight_of(miss.obstacles) < weight_of(nearest->obstacles)))
      nearest = std::move(miss);
  }
  return nearest;
}

}  // namespace dray::explain
