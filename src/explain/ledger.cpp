#include "explain/ledger.h"

#include "base/lookup.h"

namespace dray::explain {
namespace {

/// A single value counts as a list of one.
std::vector<api::Scalar> items_of(const api::Attribute& attribute) {
  using Items = std::vector<api::Scalar>;
  return std::visit(
      Match{[](const api::ScalarList& list) { return list.items; }, [](const api::Unmodelled&) { return Items{}; },
            [](const auto& scalar) { return Items{scalar}; }},
      attribute);
}

}  // namespace

const api::Attribute* constrained_value(const Offer& offer, const api::Constraint& constraint) {
  return fleet::find_entry(offer.device->attributes, offer.key.pool.driver, constraint.attribute);
}

Ledger::Ledger(const Site& site, Waivers waivers) : site_(site), waivers_(waivers) {
  // 1.34 compares the values' addresses, which always differ.
  if (site.minor() == 34) waivers_.distinctness = true;
}

template <class Predicate>
bool Ledger::any_booked(Predicate predicate) const {
  return std::ranges::any_of(picks_, predicate) || std::ranges::any_of(leaked_, predicate);
}

bool Ledger::sees(const Offer& offer) const {
  return waivers_.taints || (!offer.withheld && !site_.supply->skips(*offer.stock));
}

bool Ledger::is_taken(Pick pick) const {
  const bool admin = pick.want->request->admin_access;
  if (!admin && pick.offer->taken && !waivers_.users) return true;
  if (pick.offer->device->shareable) return false;
  const bool admin_books = site_.minor() >= 34;
  return any_booked([&](Pick earlier) {
    if (earlier.offer != pick.offer) return false;
    if (admin) return admin_books && earlier.want->need == pick.want->need;
    return admin_books || !earlier.want->request->admin_access;
  });
}

bool Ledger::has_room(const Offer& offer, const api::Entries<Quantity>& share) const {
  if (!offer.device->shareable) return true;
  return std::ranges::all_of(share, [&](const auto& entry) {
    const auto& [name, amount] = entry;
    Quantity::Nanos left = (waivers_.users ? offer.device->capacity.at(name).value : offer.room.at(name)).nanos();
    for (const Pick& earlier : picks_) {
      if (earlier.offer == &offer) left -= earlier.want->shares.at(&offer).at(name).nanos();
    }
    return amount.nanos() <= left;
  });
}

bool Ledger::draws(const Offer& offer) const {
  if (offer.draws.empty()) return false;
  if (!offer.device->shareable || site_.minor() <= 34) return true;
  const bool has_drawn = site_.minor() >= 36 && !offer.users.empty() && !waivers_.users;
  return !has_drawn && !find_by(picks_, &offer, &Pick::offer);
}

fleet::Counters& Ledger::counters_of(const Offer& offer) const {
  const Stock& stock = *offer.stock;
  return counters_.try_emplace(&stock, waivers_.users ? stock.idle_counters : stock.counters).first->second;
}

bool Ledger::satisfies(Pick pick, const api::Constraint& constraint) const {
  if (waivers_.constraints) return true;
  const api::Attribute* value = constrained_value(*pick.offer, constraint);
  if (!value) return false;
  if (constraint.distinct && waivers_.distinctness) return true;
  const auto is_acceptable = [&](const api::Scalar& item) {
    return !any_booked([&](Pick earlier) {
      return contains(earlier.want->constraints, &constraint) &&
             contains(items_of(*constrained_value(*earlier.offer, constraint)), item) == constraint.distinct;
    });
  };
  const auto items = items_of(*value);
  return constraint.distinct ? std::ranges::all_of(items, is_acceptable) : std::ranges::any_of(items, is_acceptable);
}

Objection Ledger::objection(Pick pick) const {
  const auto& [want, offer] = pick;
  if (is_taken(pick)) return Objection::Taken;
  if (offer->device->shareable && !has_room(*offer, want->shares.at(offer))) return Objection::NoRoom;
  if (draws(*offer) && !counters_of(*offer).cover(offer->draws)) return Objection::Counters;
  if (!waivers_.taints && !untolerated(*offer, *want->request).empty()) return Objection::Tainted;
  return broken_by(pick) ? Objection::Constraint : Objection::None;
}

const api::Constraint* Ledger::broken_by(Pick pick) const {
  const auto* broken =
      find_by(pick.want->constraints, false, [&](const api::Constraint* each) { return satisfies(pick, *each); });
  return broken ? *broken : nullptr;
}

std::vector<const Offer*> Ledger::all_for(const Want& want) const {
  const Ledger fresh(site_, waivers_);
  std::vector<const Offer*> all;
  std::ranges::copy_if(site_.offers, std::back_inserter(all), [&](const Offer* offer) {
    return sees(*offer) && want.is_suited_by(*offer) &&
           (!offer->device->shareable || fresh.has_room(*offer, want.shares.at(offer)));
  });
  return all;
}

bool Ledger::may_repeat(Pick pick) const {
  return pick.offer->device->shareable ? site_.minor() < 36 : pick.want->request->admin_access && site_.minor() < 34;
}

bool Ledger::exceeds_limit(const Want& want, std::size_t more) const {
  const auto so_far = std::ranges::count(picks_, want.need, [](Pick pick) { return pick.want->need; });
  return static_cast<std::size_t>(so_far) + more > most_devices_per_claim;
}

void Ledger::add(Pick pick) {
  if (draws(*pick.offer)) counters_of(*pick.offer).take(pick.offer->draws);
  picks_.push_back(pick);
}

void Ledger::undo() {
  const Offer& offer = *picks_.back().offer;
  picks_.pop_back();
  if (draws(offer)) counters_of(offer).give_back(offer.draws);
}

void Ledger::leak_counters(const Offer& offer) {
  if (draws(offer)) counters_of(offer).take(offer.draws);
}

void Ledger::leak_pick(Pick pick) {
  leak_counters(*pick.offer);
  const auto same = [&](Pick earlier) { return earlier.offer == pick.offer && earlier.want == pick.want; };
  if (std::ranges::none_of(leaked_, same)) leaked_.push_back(pick);
}

}  // namespace dray::explain
