#include "explain/search.h"

#include "base/lookup.h"

namespace dray::explain {
namespace {

class Search {
 public:
  Search(const Site& site, Waivers waivers, Effort& effort) : site_(site), ledger_(site, waivers), effort_(effort) {}

  Solution run() && {
    effort_.begin_search();
    const Fit fit = fill(0);
    return {fit, ledger_.picks()};
  }

 private:
  using Offers = std::span<const Offer* const>;

  /// Meets this slot and all that follow.
  Fit fill(std::size_t slot) {
    if (slot == site_.slots.size()) return Fit::Yes;
    for (const Want& want : *site_.slots[slot]) {
      const std::vector<const Offer*> offers = want.is_for_all() ? ledger_.all_for(want) : candidates_for(want);
      const std::size_t count = want.is_for_all() ? offers.size() : want.count();
      if ((count == 0 && site_.minor() > 32) || ledger_.exceeds_limit(want, count)) continue;
      if (const Fit fit = choose(slot, want, offers, count); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  [[nodiscard]] std::vector<const Offer*> candidates_for(const Want& want) const {
    std::vector<const Offer*> offers;
    std::ranges::copy_if(site_.offers, std::back_inserter(offers), [&](const Offer* offer) {
      return want.is_suited_by(*offer) && ledger_.sees(*offer) && ledger_.objection({&want, offer}) == Objection::None;
    });
    return offers;
  }

  Fit choose(std::size_t slot, const Want& want, Offers offers, std::size_t count) {
    if (count == 0) return fill(slot + 1);
    const auto repeats = [&](const Offer* offer) { return !want.is_for_all() && ledger_.may_repeat({&want, offer}); };
    const std::size_t at_least = std::ranges::any_of(offers, repeats) ? 1 : count;
    const Offer* last_tried = nullptr;
    for (; offers.size() >= at_least; offers = offers.subspan(1)) {
      if (!effort_.spend()) return Fit::TooHard;
      const Offer* offer = offers.front();
      if ((last_tried && are_twins(*last_tried, *offer)) || ledger_.objection({&want, offer}) != Objection::None)
        continue;
      last_tried = offer;
      ledger_.add({&want, offer});
      if (const Fit fit = choose(slot, want, offers.subspan(repeats(offer) ? 0 : 1), count - 1); fit != Fit::No)
        return fit;
      ledger_.undo();
    }
    return Fit::No;
  }

  /// Whether swapping two offers could change nothing, so that where one has failed the other need not be tried.
  [[nodiscard]] bool are_twins(const Offer& a, const Offer& b) const {
    const auto is_plain = [&](const Offer& offer) {
      return offer.draws.empty() && !offer.device->shareable && offer.taints.empty() &&
             !find_by(ledger_.picks(), &offer, &Pick::offer);
    };
    const auto tells_apart = [&](const api::Constraint* constraint) {
      const api::Attribute* of_a = constrained_value(a, *constraint);
      const api::Attribute* of_b = constrained_value(b, *constraint);
      return of_a && of_b ? *of_a != *of_b : of_a != of_b;
    };
    return is_plain(a) && is_plain(b) && a.taken == b.taken && !site_.any_want([&](const Want& want) {
      return want.of(a) != want.of(b) || std::ranges::any_of(want.constraints, tells_apart);
    });
  }

  const Site& site_;
  Ledger ledger_;
  Effort& effort_;
};

}  // namespace

Solution search(const Site& site, Waivers waivers, Effort& effort) { return Search(site, waivers, effort).run(); }

}  // namespace dray::explain
