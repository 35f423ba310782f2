#include "explain/funnel.h"

#include "base/text.h"
#include "explain/ledger.h"
#include "fleet/matching.h"

namespace dray::explain {
namespace {

using Type = Stage::Type;
using Reasons = std::set<std::string>;

class Sieve {
 public:
  explicit Sieve(const Supply& supply) {
    for (const Offer& offer : supply.offers()) left_.push_back(&offer);
  }

  /// Drops the offers for which `reasons` gives any. An empty reason is not reported.
  template <class Test>
  Stage pass(Type type, Test reasons) {
    api::Named<std::size_t> tally;
    std::erase_if(left_, [&](const Offer* offer) {
      const Reasons found = reasons(*offer);
      for (const std::string& reason : found) ++tally[reason];
      return !found.empty();
    });
    tally.erase("");
    std::vector<std::pair<std::string, std::size_t>> losses(tally.begin(), tally.end());
    std::ranges::stable_sort(losses, std::greater{}, [](const auto& loss) { return loss.second; });
    Stage stage{.type = type, .devices = left_.size()};
    for (const auto& [reason, count] : losses) {
      stage.losses.push_back(type == Type::Untainted ? reason : fmt::format("{} {}", reason, count));
    }
    return stage;
  }

  /// In the order of their addresses.
  [[nodiscard]] const std::vector<const Offer*>& left() const { return left_; }

 private:
  std::vector<const Offer*> left_;
};

Reasons unless(bool passes, std::string reason = "") { return passes ? Reasons{} : Reasons{std::move(reason)}; }

Reasons taints_against(const Want& want, const Offer& offer) {
  Reasons sources;
  for (const fleet::AppliedTaint* applied : untolerated(offer, *want.request)) sources.insert(applied->source.text());
  if (offer.withheld && sources.empty()) sources.emplace("left out by dray's overlay");
  return sources;
}

Reasons users_against(const Want& want, const Offer& offer, const Site& anywhere) {
  const Objection objection = Ledger(anywhere, {.taints = true, .constraints = true}).objection({&want, &offer});
  if (objection == Objection::Counters) return {"counters spent"};
  Reasons namespaces;
  for (const fleet::User& user : offer.users) {
    if (objection != Objection::None) namespaces.insert(user.claim->meta.ns);
  }
  return namespaces;
}

/// How many of the free offers a node can give together, taking the smallest first.
std::size_t at_once(const Want& want, const Site& site, const std::vector<const Offer*>& free) {
  std::multimap<Quantity::Nanos, const Offer*> by_size;
  for (const Offer* offer : site.offers) {
    Quantity::Nanos size = 0;
    for (const fleet::Counters::Draw& draw : offer->draws) size += draw.amount;
    if (std::ranges::binary_search(free, offer)) by_size.emplace(size, offer);
  }
  Ledger ledger(site, {.constraints = true});
  for (const auto& [size, offer] : by_size) {
    if (ledger.objection({&want, offer}) == Objection::None) ledger.add({&want, offer});
  }
  return ledger.picks().size();
}

}  // namespace

std::string Funnel::text() const {
  constexpr std::array<std::string_view, 7> words{
      "in class", "match selectors", "large enough", "on usable nodes", "untainted", "free", "at most on one node"};
  return join(stages, " → ", [&](const Stage& stage) {
    const std::string losses = stage.losses.empty() ? "" : " (" + join_some(stage.losses, ", ", 4) + ")";
    return fmt::format("{} {}{}", stage.devices, words.at(std::to_underlying(stage.type)), losses);
  });
}

Funnel funnel_of(const Want& want, const Supply& supply, std::span<const Site> usable) {
  const api::DeviceRequest& request = *want.request;
  Funnel funnel{
      .need = want.need->label, .request = request.name, .device_class = request.device_class, .count = request.count};
  Sieve sieve(supply);
  const auto add = [&](Type type, bool always, auto reasons) {
    const std::size_t before = sieve.left().size();
    Stage stage = sieve.pass(type, reasons);
    if (funnel.stages.empty() || (before > 0 && (always || stage.devices < before)))
      funnel.stages.push_back(std::move(stage));
  };

  std::vector<bool> reachable(supply.offers().size());
  for (const Site& site : usable) {
    for (const Offer* offer : site.offers) reachable[offer->index] = true;
  }
  const Site anywhere{{}, &supply};
  add(Type::InClass, true, [&](const Offer& offer) {
    if (want.of(offer) != Suitability::Fails) return unless(want.of(offer) != Suitability::OutOfClass);
    return unless(fleet::passes(supply.fleet(), {.device_class = request.device_class}, offer.key.pool.driver,
                                *offer.device) == true,
                  "errors");
  });
  add(Type::Selected, !request.selectors.empty(), [&](const Offer& offer) {
    return unless(want.of(offer) > Suitability::Unselected, want.of(offer) == Suitability::Fails ? "errors" : "");
  });
  add(Type::LargeEnough, !request.capacity.empty(),
      [&](const Offer& offer) { return unless(want.is_suited_by(offer)); });
  add(Type::Reachable, false, [&](const Offer& offer) {
    return supply.skips(*offer.stock) ? Reasons{"in broken pools"} : unless(reachable[offer.index]);
  });
  add(Type::Untainted, true, [&](const Offer& offer) { return taints_against(want, offer); });
  add(Type::Free, true, [&](const Offer& offer) { return users_against(want, offer, anywhere); });

  if (sieve.left().empty() || want.count() == 1) return funnel;
  Stage most{.type = Type::OnOneNode};
  for (const Site& site : usable) {
    most.devices = std::max(most.devices, at_once(want, site, sieve.left()));
  }
  funnel.stages.push_back(most);
  return funnel;
}

}  // namespace dray::explain
