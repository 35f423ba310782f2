#include "explain/replay.h"

#include "base/lookup.h"

namespace dray::explain {
namespace {

constexpr std::size_t most_slices_to_reorder = 4;

/// The allocator of Kubernetes 1.32 to 1.36, on offers in one order.
class Replay {
 public:
  Replay(Site site, Effort& effort) : site_(std::move(site)), ledger_(site_), effort_(effort) {}

  Fit run() {
    effort_.begin_search();
    if (site_.any_want([&](const Want& want) { return !gather_all(want); }) || !check_sizes()) return Fit::Aborts;
    return next_slot(0);
  }

  [[nodiscard]] const std::vector<Pick>& picks() const { return ledger_.picks(); }
  [[nodiscard]] const std::optional<Obstacle>& trouble() const { return trouble_; }

 private:
  struct Position {
    std::size_t slot = 0;
    std::size_t alternative = 0;
    /// How many devices the request has so far.
    std::size_t nth = 0;
    std::size_t first_offer = 0;
  };

  /// Mode All looks at every device and pool before anything is allocated. False if that ends in an error.
  bool gather_all(const Want& want) {
    if (!want.is_for_all()) return true;
    const auto* broken =
        find_by(site_.stocks, true, [](const Stock* stock) { return !stock->complete || !stock->flaw.empty(); });
    const auto* failing =
        find_by(site_.offers, Suitability::Fails, [&](const Offer* offer) { return want.of(*offer); });
    if (failing) selector_fails(want, **failing);
    if (broken) abort(broken_pool(**broken));
    all_[&want] = ledger_.all_for(want);
    return !broken && !failing;
  }

  bool check_sizes() {
    std::map<const Need*, std::size_t> least;
    for (const Slot* slot : site_.slots) {
      const Want& smallest = *std::ranges::min_element(*slot, {}, [&](const Want& want) { return size_of(want); });
      least[smallest.need] += size_of(smallest);
      if (least[smallest.need] <= most_devices_per_claim) continue;
      abort({Cause::Count,
             fmt::format("{} would get more than the {} devices that a claim can hold", smallest.need->label,
                         most_devices_per_claim),
             "ask for fewer, or split the claim"});
      return false;
    }
    return true;
  }

  [[nodiscard]] std::size_t size_of(const Want& want) const {
    return want.is_for_all() ? all_.at(&want).size() : want.count();
  }

  Fit next_slot(std::size_t slot) {
    if (slot == site_.slots.size()) return Fit::Yes;
    for (std::size_t alternative = 0; alternative < site_.slots[slot]->size(); ++alternative) {
      if (const Fit fit = next_device({slot, alternative}); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  Fit next_device(Position at) {
    const Want& want = (*site_.slots[at.slot])[at.alternative];
    if (size_of(want) == 0 && site_.minor() > 32) return Fit::No;
    if (at.nth >= size_of(want)) return next_slot(at.slot + 1);
    if (ledger_.exceeds_limit(want, size_of(want) - at.nth)) return Fit::No;
    if (want.is_for_all()) return attempt({&want, all_.at(&want)[at.nth]}, at);

    for (std::size_t index = at.first_offer; index < site_.offers.size(); ++index) {
      const Offer& offer = *site_.offers[index];
      if (!ledger_.sees(offer)) continue;
      if (!offer.stock->flaw.empty()) return abort(broken_pool(*offer.stock));
      if (want.of(offer) == Suitability::Fails && !ledger_.is_taken({&want, &offer}))
        return selector_fails(want, offer);
      if (!want.is_suited_by(offer)) continue;
      at.first_offer = site_.minor() >= 36 ? index + 1 : 0;
      if (const Fit fit = attempt({&want, &offer}, at); fit != Fit::No) return fit;
    }
    return Fit::No;
  }

  Fit attempt(Pick pick, Position at) {
    if (!effort_.spend()) return Fit::TooHard;
    if (const Objection objection = ledger_.objection(pick); objection != Objection::None)
      return turn_down(pick, objection);
    if (repeats_the_latest(pick)) return turn_down(pick, Objection::Constraint);
    if (const Fit fit = check_wrong_device(pick, at.nth); fit != Fit::Yes) return fit;
    ++at.nth;
    if (pick.want->is_for_all() && at.alternative > 0 && site_.minor() < 36) {
      at.alternative = 0;
      flaw(fmt::format("after the first device of {}, goes on with the first alternative", pick.want->label()),
           "put the alternative with mode All first, or upgrade to Kubernetes 1.36");
    }
    const std::pair request(pick.want->need, pick.want->request->main_name());
    ledger_.add(pick);
    latest_[request] = pick;
    if (const Fit fit = next_device(at); fit != Fit::No) return fit;
    latest_.erase(request);
    ledger_.undo();
    if (pick.offer->device->shareable && !pick.offer->draws.empty())
      leak_counters(*pick.offer, "trying it as a shared device");
    return Fit::No;
  }

  /// All that 1.34 enforces of distinctAttribute: a device differs from the latest one of each request.
  [[nodiscard]] bool repeats_the_latest(Pick pick) const {
    return site_.minor() == 34 && std::ranges::any_of(latest_, [&](const auto& entry) {
             const auto binds_both = [&](const api::Constraint* each) {
               return each->distinct && contains(entry.second.want->constraints, each);
             };
             return entry.second.offer == pick.offer && std::ranges::any_of(pick.want->constraints, binds_both);
           });
  }

  void leak_counters(const Offer& offer, std::string_view after) {
    ledger_.leak_counters(offer);
    flaw(fmt::format("keeps the shared counters of {} booked after {}", offer.key.short_text(), after),
         "add a selector that leaves that device out");
  }

  Fit turn_down(Pick pick, Objection objection) {
    const auto& [want, offer] = pick;
    if (objection == Objection::Constraint && want->is_for_all()) {
      return abort({Cause::Constraint,
                    fmt::format("{} asks for all devices, and {} breaks its constraints", want->label(),
                                offer->key.short_text()),
                    "narrow the request with a selector, or drop the constraint"});
    }
    if (objection >= Objection::Tainted && !offer->draws.empty()) {
      leak_counters(
          *offer, objection == Objection::Tainted ? "turning it down for a taint" : "turning it down for a constraint");
    }
    return Fit::No;
  }

  /// With consumable capacity on, 1.34 also weighs a request's nth device against the nth device of the slice.
  Fit check_wrong_device(Pick pick, std::size_t nth) {
    const auto& [want, offer] = pick;
    if (site_.minor() != 34 || (!site_.supply->has_shareable_devices() && want->request->capacity.empty()))
      return Fit::Yes;
    const std::string remedy = "upgrade to Kubernetes 1.35";
    if (nth >= offer->slice->spec.devices.size()) {
      flaw(fmt::format("crashes when {} gets more devices than their slice has", want->label()), remedy);
      return Fit::Aborts;
    }
    const Offer& other = site_.supply->offers()[offer->index - offer->place + nth];
    const auto share = fleet::share_of(*other.device, want->request->capacity);
    if (share && ledger_.has_room(other, *share)) return Fit::Yes;
    ledger_.leak_pick(pick);
    flaw(fmt::format("turns {} down because {} lacks the capacity", offer->key.short_text(), other.key.short_text()),
         remedy);
    return Fit::No;
  }

  Fit selector_fails(const Want& want, const Offer& offer) {
    return abort(
        {Cause::SelectorFails,
         fmt::format("{}: its selectors fail on {}", want.label(), failure_on(want, offer, site_.supply->fleet())),
         "one such device stops the scheduler; guard the attribute with has(), or use a narrower class"});
  }

  Fit abort(Obstacle obstacle) {
    trouble_ = std::move(obstacle);
    return Fit::Aborts;
  }

  void flaw(std::string_view what, std::string remedy) {
    if (trouble_) return;
    trouble_ = {
        Cause::SchedulerBug,
        fmt::format("devices on {} would do, but this version of the scheduler {}", site_.node->meta.name, what),
        std::move(remedy)};
  }

  Site site_;
  Ledger ledger_;
  Effort& effort_;
  std::map<const Want*, std::vector<const Offer*>> all_;
  std::map<std::pair<const Need*, std::string_view>, Pick> latest_;
  std::optional<Obstacle> trouble_;
};

bool may_stop_at(const Site& site, const Offer& offer) {
  return !offer.stock->flaw.empty() ||
         site.any_want([&](const Want& want) { return want.of(offer) == Suitability::Fails; });
}

/// Whether the scheduler may do other than fail where no combination of devices will do.
bool may_stray(const Site& site) {
  return site.any_want(&Want::is_for_all) ||
         std::ranges::any_of(site.offers, [&](const Offer* offer) { return may_stop_at(site, *offer); });
}

bool order_matters(const Site& site) {
  const bool constrained = site.any_want([](const Want& want) { return !want.constraints.empty(); });
  const bool wants_capacity = site.any_want([](const Want& want) { return !want.request->capacity.empty(); });
  if (site.minor() == 34 && (site.supply->has_shareable_devices() || wants_capacity)) return true;
  if (constrained && site.any_want(&Want::is_for_all)) return true;
  return std::ranges::any_of(site.offers, [&](const Offer* offer) {
    return may_stop_at(site, *offer) ||
           (!offer->draws.empty() && (constrained || !offer->taints.empty() || offer->device->shareable) &&
            site.wants(*offer));
  });
}

/// From 1.35 the scheduler compares a device only with the latest one of each request.
bool may_slip_past_distinctness(const Site& site, Effort& effort) {
  const bool is_loose = site.any_want([&](const Want& want) {
    const bool is_many = want.is_for_all() || want.count() > (want.need->requests.size() == 1 ? 2 : 1);
    return is_many && std::ranges::any_of(want.constraints, &api::Constraint::distinct);
  });
  return site.minor() >= 35 && is_loose && search(site, {.distinctness = true}, effort).fit != Fit::No;
}

std::vector<const api::Slice*> slices_that_matter(const Site& site) {
  std::vector<const api::Slice*> slices;
  for (const Offer* offer : site.offers) {
    if (offer->withheld || contains(slices, offer->slice)) continue;
    if (site.wants(*offer) || may_stop_at(site, *offer)) slices.push_back(offer->slice);
  }
  return slices;
}

Site in_order(Site site, const std::vector<const api::Slice*>& slices) {
  std::erase_if(site.offers, [&](const Offer* offer) { return offer->withheld || !contains(slices, offer->slice); });
  std::ranges::stable_sort(site.offers, {},
                           [&](const Offer* offer) { return std::ranges::find(slices, offer->slice); });
  return site;
}

Prospect in_doubt(const Site& site, Fit ideal, std::string_view why) {
  Prospect prospect{.outcomes = {Fit::No}, .doubt = fmt::format("on {}, {}", site.node->meta.name, why)};
  if (ideal != Fit::No) prospect.outcomes.insert(Fit::Yes);
  if (std::ranges::any_of(site.offers, [&](const Offer* offer) { return may_stop_at(site, *offer); }) ||
      site.any_want([](const Want& want) { return want.is_for_all() && !want.constraints.empty(); })) {
    prospect.outcomes.insert(Fit::Aborts);
  }
  return prospect;
}

}  // namespace

Obstacle broken_pool(const Stock& stock) {
  return {Cause::BrokenPool,
          fmt::format("pool {} is {}", stock.pool->key.text(),
                      stock.flaw.empty() ? "incomplete" : "invalid: " + stock.flaw),
          "if that lasts, restart its driver (see: dray doctor)"};
}

Prospect predict(const Site& site, Effort& effort) {
  const Fit ideal = search(site, {}, effort).fit;
  if (ideal == Fit::No && may_slip_past_distinctness(site, effort)) {
    return in_doubt(site, Fit::Yes, "the answer depends on how strictly the scheduler takes distinctAttribute");
  }
  if (ideal == Fit::No && !may_stray(site)) return {.outcomes = {Fit::No}};

  std::vector<const api::Slice*> slices = slices_that_matter(site);
  const std::string by_order = "the answer depends on the order in which the scheduler meets the slices";
  const bool reorder = order_matters(site);
  if (reorder && slices.size() > most_slices_to_reorder) return in_doubt(site, ideal, by_order);
  const auto by_name = [](const api::Slice* slice) { return std::string_view(slice->meta.name); };
  std::ranges::sort(slices, {}, by_name);

  Prospect prospect;
  do {
    Replay replay(in_order(site, slices), effort);
    const Fit fit = replay.run();
    if (fit == Fit::TooHard) return in_doubt(site, ideal, "there are too many combinations to try");
    prospect.outcomes.insert(fit);
    if (fit == Fit::Yes) prospect.picks = replay.picks();
    if (fit == Fit::Aborts || (fit == Fit::No && ideal == Fit::Yes))
      prospect.trouble = replay.trouble().value_or(
          Obstacle{Cause::Constraint, "a distinctAttribute keeps a shared device from serving twice",
                   "drop the constraint, or ask for fewer devices"});
  } while (reorder && std::ranges::next_permutation(slices, {}, by_name).found);
  if (prospect.outcomes.size() > 1) prospect.doubt = fmt::format("on {}, {}", site.node->meta.name, by_order);
  return prospect;
}

}  // namespace dray::explain
