#include "gpu/health.h"

#include "base/lookup.h"

namespace dray::gpu {
namespace {

/// An ailment stays as it began, unless this one is graver.
void fall_ill(HealthRecord& record, Ailment news, const HealthPolicy& policy) {
  record.well_since.reset();
  news.energy = record.energy;
  if (record.ailment) {
    Ailment& known = *record.ailment;
    if (!news.needs_reset || known.needs_reset) return;
    std::tie(known.cause, known.xid, known.energy) = std::tie(news.cause, news.xid, news.energy);
    known.needs_reset = true;
    return;
  }
  // An XID that is not known to be fatal may be an application's doing, which must not retire a card.
  if (news.cause != Cause::XidError || news.needs_reset) {
    std::erase_if(record.strikes, [&](Time strike) { return strike + strike_window < news.since; });
    record.strikes.push_back(news.since);
    news.is_chronic = policy.strikes > 0 && record.strikes.size() >= policy.strikes;
  }
  record.ailment = std::move(news);
}

std::optional<double> reading_of(const Card& card, Field field) {
  const double* value = find_in(card.readings, field);
  return value ? std::optional(*value) : std::nullopt;
}

/// What is wrong with the card right now.
std::optional<Cause> condition_of(const Card& card) {
  if (reading_of(card, Field::RemapFailure) > 0) return Cause::RowRemap;
  if (reading_of(card, Field::RecoveryAction) > 0) return Cause::RecoveryAction;
  return std::nullopt;
}

/// An error that the driver has contained counts too. Its XID may come after the sample, so the next one decides.
bool has_new_ecc_errors(HealthRecord& record, const Card& card) {
  const std::optional<double> errors = reading_of(card, Field::UncorrectedEcc);
  const bool has_risen = record.ecc_errors && errors > record.ecc_errors;
  const std::optional<Time> first_seen = std::exchange(record.ecc_rose, std::nullopt);
  if (has_risen && !first_seen) {
    record.ecc_rose = card.sampled;
    return false;
  }
  if (errors) record.ecc_errors = errors;
  return has_risen && first_seen && record.contained < *first_seen - std::chrono::minutes(1);
}

void convalesce(HealthRecord& record, Ailment& ailment, bool needs_no_action, const HealthPolicy& policy, Time now) {
  if (ailment.is_chronic || (ailment.needs_reset && !needs_no_action)) return record.well_since.reset();
  record.well_since = record.well_since.value_or(now);
  if (now < *record.well_since + policy.recovery_period) return;
  record.ailment.reset();
  record.well_since.reset();
}

}  // namespace

std::string Ailment::code() const {
  return cause == Cause::XidError ? fmt::format("xid-{}", xid) : std::string(cause_names.at(std::to_underlying(cause)));
}

std::string Ailment::text() const {
  constexpr std::array descriptions{"", "Uncorrectable ECC error", "A memory row could not be remapped",
                                    "The GPU does not answer", "NVML asks for a reset or a reboot"};
  return fmt::format("{} at {}{}",
                     cause == Cause::XidError ? fmt::format("XID {} ({})", xid, meaning_of(xid))
                                              : descriptions.at(std::to_underlying(cause)),
                     format_time(since),
                     is_chronic ? "; the card keeps failing, so this stays until it is removed" : "");
}

void note_boot(HealthRecord& record, const std::string& boot_id) {
  if (record.boot_id == boot_id) return;
  record = {.ailment = std::move(record.ailment), .strikes = std::move(record.strikes), .boot_id = boot_id};
  if (record.ailment) record.ailment->needs_reset = false;
}

void note_xid(HealthRecord& record, Xid xid, const HealthPolicy& policy, Time now) {
  if (xid == contained_ecc_xid) record.contained = now;
  const XidClass gravity = policy.fatal_xids.contains(xid) ? XidClass::Fatal : class_of(xid);
  if (gravity == XidClass::Harmless || policy.harmless_xids.contains(xid)) return;
  if (gravity == XidClass::Suspect && record.has_recovery_action) return;
  fall_ill(record, {.cause = Cause::XidError, .xid = xid, .since = now, .needs_reset = gravity == XidClass::Fatal},
           policy);
}

void note_loss(HealthRecord& record, const HealthPolicy& policy, Time now) {
  fall_ill(record, {.cause = Cause::Lost, .since = now}, policy);
}

void note_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy) {
  record.index = card.index;
  if (!card.bus_id.empty()) record.bus_id = card.bus_id;
  if (card.is_lost) return note_loss(record, policy, card.sampled);

  const std::optional<double> action = reading_of(card, Field::RecoveryAction);
  record.has_recovery_action = action.has_value();
  const std::optional<double> energy_before = std::exchange(record.energy, reading_of(card, Field::Energy));
  if (record.ailment && record.energy) {
    Ailment& ailment = *record.ailment;
    if (record.energy < std::max(ailment.energy, energy_before)) ailment.needs_reset = false;
    if (!ailment.energy) ailment.energy = record.energy;
  }

  if (has_new_ecc_errors(record, card)) {
    fall_ill(record, {.cause = Cause::Ecc, .since = card.sampled, .needs_reset = true}, policy);
  } else if (const auto cause = condition_of(card)) {
    fall_ill(record, {.cause = *cause, .since = card.sampled}, policy);
  } else if (record.ailment && !card.readings.empty()) {
    convalesce(record, *record.ailment, action == 0, policy, card.sampled);
  }
}

}  // namespace dray::gpu
