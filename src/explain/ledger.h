#pragma once

#include <map>
#include <vector>

#include "explain/demand.h"

namespace dray::explain {

struct Pick {
  const Want* want;
  const Offer* offer;
};

/// What to overlook, in asking what would have to change.
struct Waivers {
  /// Also pools that the scheduler skips.
  bool taints = false;
  bool users = false;
  bool constraints = false;
  /// A distinctAttribute then only has to be present.
  bool distinctness = false;
};

/// In the order in which the scheduler checks.
enum class Objection : std::uint8_t { None, Taken, NoRoom, Counters, Tainted, Constraint };

/// The devices picked so far for one pod on one node, and the rules for picking another.
class Ledger {
 public:
  explicit Ledger(const Site& site, Waivers waivers = {});

  /// Whether the scheduler would so much as look at the offer.
  [[nodiscard]] bool sees(const Offer& offer) const;

  /// To an offer that suits the want.
  [[nodiscard]] Objection objection(Pick pick) const;
  [[nodiscard]] bool is_taken(Pick pick) const;
  [[nodiscard]] const api::Constraint* broken_by(Pick pick) const;
  [[nodiscard]] bool has_room(const Offer& offer, const api::Entries<Quantity>& share) const;

  /// What mode All stands for.
  [[nodiscard]] std::vector<const Offer*> all_for(const Want& want) const;

  /// Whether one request may get the same device again.
  [[nodiscard]] bool may_repeat(Pick pick) const;
  [[nodiscard]] bool exceeds_limit(const Want& want, std::size_t more) const;

  void add(Pick pick);
  void undo();
  [[nodiscard]] const std::vector<Pick>& picks() const { return picks_; }

  // A scheduler that turns a device down halfway keeps what it has booked for it by then.
  void leak_counters(const Offer& offer);
  void leak_pick(Pick pick);

 private:
  [[nodiscard]] bool draws(const Offer& offer) const;
  [[nodiscard]] fleet::Counters& counters_of(const Offer& offer) const;
  [[nodiscard]] bool satisfies(Pick pick, const api::Constraint& constraint) const;
  template <class Predicate>
  [[nodiscard]] bool any_booked(Predicate predicate) const;

  const Site& site_;
  Waivers waivers_;
  std::vector<Pick> picks_;
  std::vector<Pick> leaked_;
  /// Copied from a stock when first needed.
  mutable std::map<const Stock*, fleet::Counters> counters_;
};

/// The attribute that a constraint compares; null if the device lacks it.
[[nodiscard]] const api::Attribute* constrained_value(const Offer& offer, const api::Constraint& constraint);

}  // namespace dray::explain
