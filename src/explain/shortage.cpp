#include "explain/shortage.h"

#include "base/lookup.h"
#include "base/text.h"
#include "explain/misspelling.h"
#include "fleet/matching.h"

namespace dray::explain {
namespace {

using Offers = std::vector<const Offer*>;

template <class Predicate>
Offers offers_where(const Supply& supply, Predicate predicate) {
  Offers offers;
  for (const Offer& offer : supply.offers()) {
    if (predicate(offer)) offers.push_back(&offer);
  }
  return offers;
}

std::size_t suitable_at(const Site& site, const Want& want) {
  return static_cast<std::size_t>(
      std::ranges::count_if(site.offers, [&](const Offer* offer) { return want.is_suited_by(*offer); }));
}

std::string or_else(std::string advice, std::string_view otherwise) {
  return advice.empty() ? std::string(otherwise) : std::move(advice);
}

Obstacle too_small(const Want& want, const Offers& selected) {
  Vocabulary names;
  for (const Offer* offer : selected) {
    for (const auto& [name, amount] : offer->device->capacity) names.insert(name);
  }
  std::vector<std::string> limits;
  for (const auto& [name, amount] : want.request->capacity) {
    if (!names.contains(name)) {
      const std::string bare = name.substr(name.find('/') + 1);
      return {Cause::Capacity, fmt::format("{}: no matching device has a capacity named {}", want.label(), name),
              "spell it exactly as the driver does" +
                  (names.contains(bare) ? "; did you mean " + bare + "?" : suggestion(name, names))};
    }
    Quantity most;
    for (const Offer* offer : selected) {
      const api::Amount* capacity = find_in(offer->device->capacity, name);
      if (!capacity) continue;
      const api::RequestPolicy policy = capacity->policy.value ? *capacity->policy.value : api::RequestPolicy{};
      most = std::max(most, policy.values.empty() ? policy.max.value_or(capacity->value) : policy.values.back());
    }
    limits.push_back(fmt::format("{} {} where the most on offer is {}", amount.text(), name, most.text()));
  }
  return {Cause::Capacity, fmt::format("{} asks for {}", want.label(), join(limits, ", and ")), "request less"};
}

/// Where no device at all suits the want.
Obstacle nothing_suits(const Want& want, const Supply& supply) {
  const api::DeviceRequest& request = *want.request;
  if (const Offers selected = offers_where(supply, [&](const Offer& o) { return want.of(o) == Suitability::TooSmall; });
      !selected.empty()) {
    return too_small(want, selected);
  }
  for (const api::CelSelector& selector : request.selectors) {
    const auto compiled = supply.fleet().expressions().get(selector.expression, fleet::Expression::Dialect::Lenient);
    if (!compiled)
      return {Cause::SelectorFails,
              fmt::format("{}: invalid selector: {}", want.label(), split(compiled.error().message, '\n').front()),
              "correct it"};
  }
  const Offers in_class = offers_where(supply, [&](const Offer& offer) {
    return fleet::passes(supply.fleet(), {.device_class = request.device_class}, offer.key.pool.driver,
                         *offer.device) == true;
  });
  const Offers failing = offers_where(supply, [&](const Offer& offer) { return want.of(offer) == Suitability::Fails; });
  const std::string advice = in_class.empty() ? advice_on(supply.fleet().classes().at(request.device_class).selectors,
                                                          offers_where(supply, [](const Offer&) { return true; }))
                                              : advice_on(request.selectors, in_class);
  if (!failing.empty()) {
    return {Cause::SelectorFails,
            fmt::format("{}: its selectors fail on {}, such as {}", want.label(), counted(failing.size(), "device"),
                        failure_on(want, *failing.front(), supply.fleet())),
            or_else(advice, "guard the attribute with has(), or use another class")};
  }
  if (in_class.empty()) {
    return {Cause::EmptyClass, fmt::format("{}: no device is in DeviceClass {}", want.label(), request.device_class),
            "check that its driver runs and publishes ResourceSlices (see: dray doctor)" +
                (advice.empty() ? "" : "; " + advice)};
  }
  return {Cause::NoMatch, fmt::format("{}: no device in its class matches its selectors", want.label()),
          or_else(advice, "change the selectors")};
}

Obstacle too_few(const Want& want, const Supply& supply, std::span<const Site> sites) {
  if (supply.offers().empty())
    return {Cause::NoSlices, "no ResourceSlice lists any device", "check that a DRA driver runs (see: dray doctor)"};
  if (!contains(want.suitability, Suitability::Suits)) return nothing_suits(want, supply);
  const auto best = std::ranges::max_element(sites, {}, [&](const Site& site) { return suitable_at(site, want); });
  const std::size_t most = best == sites.end() ? 0 : suitable_at(*best, want);
  if (most == 0)
    return {Cause::Node, want.label() + ": the matching devices are on no node that exists", "see: dray doctor"};
  if (want.is_for_all() ? most > most_devices_per_claim : want.count() > most_devices_per_claim) {
    return {
        Cause::Count,
        fmt::format("{} asks for more than the {} devices that a claim can hold", want.label(), most_devices_per_claim),
        "ask for fewer, or split the claim"};
  }
  if (most >= want.count()) {
    return {Cause::Counters,
            fmt::format("{}: the matching devices overlap in their shared counters, so not {} can be used at once",
                        want.label(), want.is_for_all() ? "all" : std::to_string(want.count())),
            "ask for fewer, or for smaller ones"};
  }
  return {Cause::Count,
          fmt::format("{} needs {} devices on one node, and {} has the most, {}", want.label(), want.count(),
                      best->node->meta.name, most),
          fmt::format("ask for at most {}, and spread the work over several pods", most)};
}

Obstacle unmet(const api::Constraint& constraint, const Want& want, const Site& site) {
  const std::string subject =
      fmt::format("{}: {} {}", want.need->label, constraint.distinct ? "distinctAttribute" : "matchAttribute",
                  constraint.attribute);
  std::map<std::string, std::size_t> tally;
  for (const Offer* offer : site.offers) {
    const bool wanted = site.any_want(
        [&](const Want& each) { return contains(each.constraints, &constraint) && each.is_suited_by(*offer); });
    const api::Attribute* value = constrained_value(*offer, constraint);
    if (wanted) ++tally[value ? api::text_of(*value) : "<absent>"];
  }
  if (tally.size() == 1 && tally.contains("<absent>")) {
    return {Cause::Constraint, subject + " names an attribute that the devices lack",
            "correct its name" + suggestion(constraint.attribute, attribute_names(site.offers))};
  }
  std::vector<std::string> groups;
  groups.reserve(tally.size());
  for (const auto& [value, count] : tally) groups.push_back(fmt::format("{} with {}", count, value));
  return {Cause::Constraint,
          fmt::format("{} cannot be met with the devices left; {} has {} in all", subject, site.node->meta.name,
                      join_some(groups, ", ", 6)),
          "drop the constraint, or ask for fewer devices"};
}

}  // namespace

std::vector<Obstacle> shortages(std::span<const Slot> slots, const Supply& supply, std::span<const Site> sites,
                                Effort& effort) {
  std::vector<Obstacle> obstacles;
  for (const Slot& slot : slots) {
    const auto could_do = [&](Site site) {
      if (!contains(site.slots, &slot)) return true;
      site.slots = {&slot};
      return search(site, {.taints = true, .users = true, .constraints = true}, effort).fit != Fit::No;
    };
    if (std::ranges::any_of(sites, could_do)) continue;
    for (const Want& want : slot) {
      Obstacle obstacle = too_few(want, supply, sites);
      if (!contains(obstacles, obstacle)) obstacles.push_back(std::move(obstacle));
    }
  }
  return obstacles;
}

std::vector<Obstacle> binding_constraints(std::span<const Site> sites, Waivers waivers, Effort& effort) {
  Waivers unconstrained = waivers;
  unconstrained.constraints = true;
  for (const Site& site : sites) {
    if (!site.any_want([](const Want& want) { return !want.constraints.empty(); })) continue;
    const Solution solution = search(site, unconstrained, effort);
    if (solution.fit != Fit::Yes || search(site, waivers, effort).fit != Fit::No) continue;
    Ledger ledger(site, waivers);
    for (const Pick& pick : solution.picks) {
      if (const api::Constraint* broken = ledger.broken_by(pick)) return {unmet(*broken, *pick.want, site)};
      ledger.add(pick);
    }
  }
  return {};
}

Obstacle no_common_node(std::span<const Slot> slots, std::span<const Site> sites) {
  const auto where = [&](const Slot& slot) {
    std::vector<std::string> nodes;
    for (const Site& site : sites) {
      const auto enough = [&](const Want& want) { return suitable_at(site, want) >= want.count(); };
      if (std::ranges::any_of(slot, enough)) nodes.push_back(site.node->meta.name);
    }
    const Want& first = slot.front();
    return fmt::format("{} needs {}, which it could have on {}", first.label(),
                       first.is_for_all() ? "all" : std::to_string(first.count()),
                       join_some(std::move(nodes), ", ", 3));
  };
  std::size_t most = 0;
  for (const Site& site : sites) {
    const auto is_wanted = [&](const Offer* offer) { return site.wants(*offer); };
    most = std::max(most, static_cast<std::size_t>(std::ranges::count_if(site.offers, is_wanted)));
  }
  return {Cause::NoCommonNode,
          fmt::format("no one node can meet all the requests at once, and none has more than {} for them: {}",
                      counted(most, "device"), join(slots, "; ", where)),
          "ask for less, or split the work into several pods"};
}

}  // namespace dray::explain
