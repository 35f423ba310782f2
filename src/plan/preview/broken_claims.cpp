#include "plan/preview/broken_claims.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "scheduler/node_index.h"
#include "scheduler/search.h"

namespace dray::plan {
namespace {

using scheduler::Alternatives;
using scheduler::DeviceInfo;
using scheduler::Fit;
using scheduler::NodeInfo;
using scheduler::PendingClaim;
using scheduler::RequestInfo;
using scheduler::Snapshot;

/// Equal for claims that ask for the same. Most claims are copies of a few templates.
std::string signature_of(std::span<const api::DeviceRequest> requests, std::span<const api::Constraint> constraints) {
  std::string signature;
  const auto add = [&](const auto&... fields) { ((signature += fmt::format("{}", fields), signature += '\0'), ...); };
  for (const api::DeviceRequest& request : requests) {
    add("request", request.name, request.device_class, request.count.value_or(-1), request.admin_access);
    for (const api::CelSelector& selector : request.selectors) add("selector", selector.expression);
    for (const auto& [name, amount] : request.capacity) add("capacity", name, amount.text());
    for (const api::Toleration& each : request.tolerations)
      add("toleration", each.key, std::to_underlying(each.op), each.value, each.effect ? name_of(*each.effect) : "");
  }
  for (const api::Constraint& each : constraints)
    add("constraint", each.attribute, each.distinct, join(each.requests, ","));
  return signature;
}

/// Whether two snapshots' entries for one device look the same to every request.
bool is_unchanged(const DeviceInfo& before, const DeviceInfo& after) {
  const auto same_taint = [](const auto& a, const auto& b) { return a.taint.same_as(b.taint); };
  return std::ranges::equal(before.taints, after.taints, same_taint) &&
         (before.spec == after.spec || *before.spec == *after.spec);
}

/// A fleet with all devices free, on one side of the change. Cordoned nodes count, since they come back.
class IdleFleet {
 public:
  IdleFleet(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now)
      : snapshot_(fleet, provenance, now, Snapshot::View::IdleAndEnforced),
        nodes_(snapshot_.reach_of_possible_nodes()),
        index_(snapshot_, nodes_, &scheduler::NodeReach::node) {}

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }

  /// Whether `predicate` holds for some node on which the requests are worth trying. It gets each with them.
  template <class Predicate>
  [[nodiscard]] bool any_node(std::span<const Alternatives> requests, Predicate predicate) const {
    std::vector<const Alternatives*> all;
    for (const Alternatives& alternatives : requests) all.push_back(&alternatives);
    return std::ranges::any_of(index_.places_for(requests), [&](std::size_t place) {
      return predicate(NodeInfo{snapshot_.devices_in(nodes_[place]), &snapshot_, nullptr, all});
    });
  }

  /// Yes if the requests fit on one of the nodes that `is_candidate` accepts.
  template <class Predicate>
  [[nodiscard]] Fit fit_of(std::span<const Alternatives> requests, scheduler::Ignore ignore,
                           Predicate is_candidate) const {
    scheduler::SearchBudget budget;
    bool ran_out = false;
    const bool fits = any_node(requests, [&](const NodeInfo& node) {
      if (!is_candidate(node) || !has_devices_for_each_request(node)) return false;
      const Fit fit = search(node, ignore, budget).fit;
      ran_out |= fit == Fit::OutOfBudget;
      return fit == Fit::Yes;
    });
    if (fits) return Fit::Yes;
    return ran_out ? Fit::OutOfBudget : Fit::No;
  }

  [[nodiscard]] Fit fit_of(std::span<const Alternatives> requests, scheduler::Ignore ignore) const {
    return fit_of(requests, ignore, [](const NodeInfo&) { return true; });
  }

 private:
  /// Some schedulers meet allocationMode All with no device at all, which is of no use to the pod.
  static bool has_devices_for_each_request(const NodeInfo& node) {
    const auto has_devices = [&](const RequestInfo& request) { return node.count_matching(request) > 0; };
    return std::ranges::all_of(node.requests,
                               [&](const Alternatives* each) { return std::ranges::any_of(*each, has_devices); });
  }

  Snapshot snapshot_;
  std::vector<scheduler::NodeReach> nodes_;
  scheduler::NodeIndex index_;
};

/// For the scheduler an error in a selector is not "no match": it gives up on the pod. Empty if there is no new one.
std::string new_selector_error(const RequestInfo& before, const RequestInfo& after, const Snapshot& snapshot) {
  const auto devices_failing = [](const RequestInfo& request) {
    std::vector<const DeviceInfo*> failing = request.devices.candidates;
    std::erase_if(failing, [&](const DeviceInfo* device) { return !request.fails_on(*device); });
    return failing;
  };
  const std::vector<const DeviceInfo*> failing = devices_failing(after);
  if (failing.size() <= devices_failing(before).size()) return "";
  const DeviceInfo& first = *std::ranges::min(failing, {}, &DeviceInfo::key);
  return fmt::format("its selectors would fail on {}/{}", first.key.pool.driver,
                     selector_error_on(after, first, snapshot.fleet()));
}

/// What the first alternative of a request that no node can meet is short of.
std::string shortfall_of(const Alternatives& alternatives, const IdleFleet& fleet) {
  const RequestInfo& request = alternatives.front();
  if (request.is_mode_all()) return "it needs all matching devices of a node, and no node would have them";
  std::size_t most_selected = 0;
  const bool has_enough_large_ones = fleet.any_node({&alternatives, 1}, [&](const NodeInfo& node) {
    std::size_t selected = 0;
    std::size_t large_enough = 0;
    for (const DeviceInfo* device : node.devices) {
      if (!is_selected(request.match_of(*device)) || !device->untolerated_taints(*request.spec).empty()) continue;
      ++selected;
      large_enough += request.matches(*device) ? 1 : 0;
    }
    most_selected = std::max(most_selected, selected);
    return large_enough >= request.count();
  });
  const std::string needed = counted(request.count(), "device");
  if (has_enough_large_ones)
    return fmt::format("it needs {} on one node, and those that would be left lack the shared counters", needed);
  if (most_selected < request.count())
    return fmt::format("it needs {} on one node, and at most {} would be left", needed, most_selected);
  const auto amount = [](const auto& entry) { return fmt::format("{} {}", entry.second.text(), entry.first); };
  return fmt::format(
      "it needs {} with {} on one node, and no node would have that", needed,
      request.spec->capacity.empty() ? "room for a share" : join(request.spec->capacity, " and ", amount));
}

/// Why no node can meet a claim whose requests are not lost one by one.
std::string conflict_in(const PendingClaim& claim, std::span<const Alternatives> requests, const IdleFleet& fleet) {
  if (claim.constraints.empty() || fleet.fit_of(requests, {.constraints = true}) == Fit::No)
    return "no node would have the devices for all of its requests together";
  return "no node would have devices that satisfy " + join(claim.constraints, " and ", [](const api::Constraint& each) {
           return fmt::format("{} {}", each.distinct ? "distinctAttribute" : "matchAttribute", each.attribute);
         });
}

enum class ClaimState : std::uint8_t { Unharmed, Broken, Undecided };

struct ClaimResult {
  ClaimState state = ClaimState::Unharmed;
  /// Only for Broken.
  std::string reason;
};

/// Compares what claims can get before and after one change.
class ClaimComparison {
 public:
  ClaimComparison(const fleet::Fleet& before, const fleet::Fleet& after, const api::Provenance& provenance, Time now)
      : before_(before, provenance, now), after_(after, provenance, now) {
    for (const DeviceInfo& device : before_.snapshot().devices()) {
      if (!is_unchanged(device, after_.snapshot().devices().at(device.index))) changed_.push_back(device.index);
    }
  }

  [[nodiscard]] ClaimResult compare(const PendingClaim& claim) const {
    if (std::ranges::none_of(claim.requests, [&](const auto& request) { return selects_changed_device(request); }))
      return {};
    const std::vector<Alternatives> before = match_requests({&claim, 1}, before_.snapshot());
    const std::vector<Alternatives> after = match_requests({&claim, 1}, after_.snapshot());
    const auto broken_request = [](const RequestInfo& request, std::string_view why) {
      return ClaimResult{ClaimState::Broken, fmt::format("request {}: {}", request.spec->main_name(), why)};
    };
    std::map<std::string_view, std::size_t> indexes_by_name;
    for (std::size_t index = 0; index < after.size(); ++index) {
      indexes_by_name.emplace(after[index].front().spec->main_name(), index);
      for (std::size_t sub = 0; sub < after[index].size(); ++sub) {
        const std::string error = new_selector_error(before[index][sub], after[index][sub], after_.snapshot());
        if (!error.empty()) return broken_request(after[index][sub], error);
      }
    }
    for (const auto& [name, index] : indexes_by_name) {
      const ClaimState alone = state_of({&before[index], 1}, {&after[index], 1}, {.constraints = true});
      if (alone == ClaimState::Broken) return broken_request(after[index].front(), shortfall_of(after[index], after_));
      if (after.size() == 1 && claim.constraints.empty()) return {alone};  // That request is the whole claim.
    }
    const ClaimState whole = state_of(before, after, {});
    return {whole, whole == ClaimState::Broken ? conflict_in(claim, after, after_) : ""};
  }

 private:
  /// Most changes touch few devices, so this spares most claims an evaluation of their selectors on the whole fleet.
  /// An error in a selector counts as selecting.
  [[nodiscard]] bool selects_changed_device(const api::DeviceRequest& request) const {
    return before_.snapshot().matcher().has_candidate_among(request, changed_) ||
           after_.snapshot().matcher().has_candidate_among(request, changed_);
  }

  [[nodiscard]] ClaimState state_of(std::span<const Alternatives> before, std::span<const Alternatives> after,
                                    scheduler::Ignore ignore) const {
    // A node with no changed device that could meet the requests still can, so only the others need a search before.
    const Fit was = before_.fit_of(before, ignore, [&](const NodeInfo& node) {
      return std::ranges::any_of(
          node.devices, [&](const DeviceInfo* device) { return std::ranges::binary_search(changed_, device->index); });
    });
    if (was == Fit::No) return ClaimState::Unharmed;
    const Fit is = after_.fit_of(after, ignore);
    if (is == Fit::Yes) return ClaimState::Unharmed;
    return was == Fit::Yes && is == Fit::No ? ClaimState::Broken : ClaimState::Undecided;
  }

  IdleFleet before_;
  IdleFleet after_;
  /// The indexes of the devices whose taints, attributes or capacities differ, in ascending order.
  std::vector<std::size_t> changed_;
};

}  // namespace

ClaimImpact broken_claims(const fleet::Fleet& before, const fleet::Fleet& after, const api::Provenance& provenance,
                          Time now) {
  const ClaimComparison comparison(before, after, provenance, now);
  api::Named<ClaimResult> by_signature;
  ClaimImpact impact;
  const auto add = [&](const auto& claim) {
    const auto [entry, is_new] = by_signature.try_emplace(signature_of(*claim.requests, claim.constraints));
    ClaimResult& result = entry->second;
    if (is_new) result = comparison.compare({.requests = *claim.requests, .constraints = claim.constraints});
    if (result.state == ClaimState::Broken) impact.broken.push_back({{claim.kind, claim.meta.ref()}, result.reason});
    if (result.state == ClaimState::Undecided) impact.undecided.push_back({claim.kind, claim.meta.ref()});
  };
  for (const auto& [ref, claim_template] : before.claim_templates()) add(claim_template);
  for (const auto& [ref, claim] : before.claims()) add(claim);
  return impact;
}

}  // namespace dray::plan
