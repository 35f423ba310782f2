#include "gpu/health.h"

#include "base/lookup.h"

namespace dray::gpu {
namespace {

/// A card that has a fault already keeps it, unless only the new fault needs a reset.
void raise_fault(HealthRecord& record, GpuFault raised, const HealthPolicy& policy) {
  record.healthy_since.reset();
  raised.energy = record.energy;
  if (record.fault) {
    GpuFault& current = *record.fault;
    if (!raised.needs_reset || current.needs_reset) return;
    std::tie(current.cause, current.error, current.energy) = std::tie(raised.cause, raised.error, raised.energy);
    current.needs_reset = true;
    return;
  }
  // An error that is not known to be fatal may be an application's doing, so it does not count as a strike.
  if (raised.cause != FaultCause::DriverError || raised.needs_reset) {
    std::erase_if(record.strikes, [&](Time strike) { return strike + strike_window < raised.since; });
    record.strikes.push_back(raised.since);
    raised.is_chronic = policy.strikes > 0 && record.strikes.size() >= policy.strikes;
  }
  record.fault = std::move(raised);
}

std::optional<double> reading_of(const Card& card, Field field) {
  const double* value = find_in(card.readings, field);
  return value ? std::optional(*value) : std::nullopt;
}

/// What is wrong with the card right now.
std::optional<FaultCause> active_cause(const Card& card) {
  if (reading_of(card, Field::RemapFailure) > 0) return FaultCause::RowRemap;
  if (reading_of(card, Field::RecoveryAction) > 0) return FaultCause::RecoveryAction;
  return std::nullopt;
}

/// Whether the card has new uncorrectable errors that the driver did not contain. The counter includes contained
/// errors, and the driver may report the containment after the sample, so a rise is judged one sample later.
bool has_new_ecc_errors(HealthRecord& record, const Card& card) {
  const std::optional<double> errors = reading_of(card, Field::UncorrectedEcc);
  const bool has_risen = record.ecc_errors && errors > record.ecc_errors;
  const std::optional<Time> first_seen = std::exchange(record.ecc_rise_seen_at, std::nullopt);
  if (has_risen && !first_seen) {
    record.ecc_rise_seen_at = card.sampled;
    return false;
  }
  if (errors) record.ecc_errors = errors;
  return has_risen && first_seen && record.ecc_contained_at < *first_seen - std::chrono::minutes(1);
}

void recover(HealthRecord& record, GpuFault& fault, bool needs_no_action, const HealthPolicy& policy, Time now) {
  if (fault.is_chronic || (fault.needs_reset && !needs_no_action)) return record.healthy_since.reset();
  record.healthy_since = record.healthy_since.value_or(now);
  if (now < *record.healthy_since + policy.recovery_period) return;
  record.fault.reset();
  record.healthy_since.reset();
}

}  // namespace

void observe_boot(HealthRecord& record, const std::string& boot_id) {
  if (record.boot_id == boot_id) return;
  record = {.fault = std::move(record.fault), .strikes = std::move(record.strikes), .boot_id = boot_id};
  if (record.fault) record.fault->needs_reset = false;
}

void observe_error(HealthRecord& record, const FaultEvent& event, const HealthPolicy& policy, Time now) {
  if (event.is_contained_ecc) record.ecc_contained_at = now;
  const Severity severity = policy.fatal_errors.contains(event.error) ? Severity::Fatal : event.severity;
  if (severity == Severity::Harmless || policy.harmless_errors.contains(event.error)) return;
  if (severity == Severity::Suspect && record.has_recovery_action) return;
  raise_fault(record,
              {.cause = FaultCause::DriverError,
               .error = event.error,
               .since = now,
               .needs_reset = severity == Severity::Fatal},
              policy);
}

void observe_loss(HealthRecord& record, const HealthPolicy& policy, Time now) {
  raise_fault(record, {.cause = FaultCause::Lost, .since = now}, policy);
}

void observe_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy) {
  record.index = card.index;
  if (!card.bus_id.empty()) record.bus_id = card.bus_id;
  if (card.is_lost) return observe_loss(record, policy, card.sampled);

  const std::optional<double> action = reading_of(card, Field::RecoveryAction);
  record.has_recovery_action = action.has_value();
  const std::optional<double> energy_before = std::exchange(record.energy, reading_of(card, Field::Energy));
  if (record.fault && record.energy) {
    GpuFault& fault = *record.fault;
    // A reset of the card sets its energy counter back.
    if (record.energy < std::max(fault.energy, energy_before)) fault.needs_reset = false;
    if (!fault.energy) fault.energy = record.energy;
  }

  if (has_new_ecc_errors(record, card)) {
    raise_fault(record, {.cause = FaultCause::Ecc, .since = card.sampled, .needs_reset = true}, policy);
  } else if (const auto cause = active_cause(card)) {
    raise_fault(record, {.cause = *cause, .since = card.sampled}, policy);
  } else if (record.fault && !card.readings.empty()) {
    recover(record, *record.fault, action == 0, policy, card.sampled);
  }
}

}  // namespace dray::gpu
