#include "plan/drain/drain.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "plan/drain/candidates.h"
#include "plan/drain/classify.h"
#include "plan/drain/evictions.h"

namespace dray::plan {
namespace {

using api::HoldReason;

/// A selected device, on this node if there is one: a DeviceTaint's status must name a device for each holder.
api::DeviceKey device_near(const DrainContext& context, const std::string& node) {
  if (!context.cards) return {};
  const std::vector<fleet::Device> devices = fleet::devices_in(context.cards->selection);
  const fleet::Device* device = find_by(devices, node, &fleet::Device::node);
  return device ? device->key : devices.front().key;
}

void add_arrivals(const DrainContext& context, Drain& drain, const Destination& destination,
                  const std::set<const api::Pod*>& known) {
  api::Named<api::DeviceKey> devices;
  for (const Arrival& arrival : arrivals_at(context.fleet, destination, context.now)) {
    if (known.contains(arrival.pod)) continue;
    if (!devices.contains(arrival.node)) devices.emplace(arrival.node, device_near(context, arrival.node));
    const api::Meta& pod = arrival.pod->meta;
    drain.holders.push_back({{.ns = pod.ns,
                              .pod = pod.name,
                              .uid = pod.uid,
                              .device = devices.at(arrival.node),
                              .hold = HoldReason::Arriving,
                              .message = fmt::format("it may be on its way here: {}; waiting until {} at most",
                                                     arrival.evidence, format_time(arrival.until))},
                             "no device yet"});
    keep_earliest(drain.revisit, arrival.until);
  }
}

Holder unreadable_holder(const DrainContext& context, const api::Unreadable& object, const std::string& node) {
  const bool is_a_pod = object.kind == api::Kind::Pod;
  Holder holder{{.ns = object.meta.ns,
                 .pod = is_a_pod ? object.meta.name : "",
                 .claim = is_a_pod ? "" : object.meta.name,
                 .device = device_near(context, node),
                 .hold = context.consent.ignore_other_holders ? HoldReason::Exempt : HoldReason::Unreadable,
                 .message = fmt::format("dray cannot read {}, which may hide a use: {}",
                                        api::ObjectId{object.kind, object.meta.ref()}.text(), object.problem)},
                "an unreadable object"};
  holder.lacking.ignore_other_holders = !context.consent.ignore_other_holders;
  return holder;
}

void add_unreadable(const DrainContext& context, Drain& drain, std::set<std::string> nodes) {
  if (context.cards) {
    for (const auto& [pool, devices] : context.cards->selection) {
      if (pool.is_device_plugin()) nodes.insert(pool.name);
    }
  }
  std::set<const api::Unreadable*> seen;
  for (const std::string& node : nodes) {
    for (const api::Unreadable* object : context.fleet.unreadable_on(node)) {
      const bool may_hide_a_use =
          object->kind == api::Kind::Pod || object->kind == api::Kind::Claim || object->kind == api::Kind::Slice;
      if (!may_hide_a_use || seen.contains(object)) continue;
      seen.insert(object);
      (context.consent.ignore_other_holders ? drain.bystanders : drain.holders)
          .push_back(unreadable_holder(context, *object, node));
    }
  }
}

}  // namespace

std::vector<Holder> Drain::everyone() const {
  std::vector<Holder> all = holders;
  all.insert(all.end(), bystanders.begin(), bystanders.end());
  return all;
}

Drain plan_drain(const fleet::Fleet& fleet, const DrainScope& scope, const EvictionRefusals& refusals, Time now,
                 std::set<const api::Pod*> evicted_before) {
  const CardScope* cards = std::get_if<CardScope>(&scope);
  const NodeScope* node = std::get_if<NodeScope>(&scope);
  const api::Consent& consent = cards ? cards->spec.eviction.consent : std::get<NodeScope>(scope).rules.consent;
  const DrainContext context{fleet, cards, node, consent, refusals, now};

  Drain drain;
  std::vector<DrainCandidate> candidates = candidates_of(fleet, scope);
  classify_candidates(context, drain, candidates, std::move(evicted_before));
  plan_evictions(context, drain, candidates);

  std::set<const api::Pod*> known;
  for (DrainCandidate& candidate : candidates) {
    if (!candidate.is(HoldReason::Exempt)) known.insert(candidate.pod);
    (candidate.is(HoldReason::Exempt) ? drain.bystanders : drain.holders).push_back(std::move(candidate.holder));
  }
  const Destination destination = destination_of(fleet, scope);
  add_arrivals(context, drain, destination, known);
  add_unreadable(context, drain, destination.nodes);
  sort_for_report(drain.holders);
  if (node && node->is_all_or_nothing && drain.needs_consent()) drain.evictions.clear();
  return drain;
}

std::set<const api::Pod*> pods_to_evict(const fleet::Fleet& fleet, const Drain& drain) {
  std::set<const api::Pod*> pods;
  for (const Holder& holder : drain.holders) {
    const api::Pod* pod = find_in(fleet.pods(), api::ObjectRef{holder.ns, holder.pod});
    if (pod && api::is_to_be_evicted(holder.hold)) pods.insert(pod);
  }
  return pods;
}

std::string late_card_name(const fleet::Fleet& fleet, const api::DeviceKey& device) {
  const fleet::Pool& pool = fleet.pools().at(device.pool);
  const fleet::Device& card = pool.card_of(*pool.find(device.name));
  return fmt::format("{}/{}", pool.key.text(), fleet::card_id_of(card).empty() ? card.key.name : card.card());
}

}  // namespace dray::plan
