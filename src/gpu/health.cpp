#include "gpu/health.h"

#include "gpu/card_past.h"
#include "gpu/warnings.h"

namespace dray::gpu {
namespace {

/// NVIDIA takes back a card that has retired this many pages.
constexpr std::int64_t most_retired_pages = 63;

/// Whether a fault says something about the card itself, and not about an application or the node's switches.
bool is_strike(const GpuFault& fault) {
  if (fault.cause == FaultCause::DriverError)
    return fault.awaited != FaultAction::None && fault.error.scheme != ErrorScheme::Sxid;
  return fault.cause != FaultCause::Fabric && fault.cause != FaultCause::Verification;
}

void add_strike(HealthRecord& record, GpuFault& fault, const HealthPolicy& policy) {
  if (!is_strike(fault)) return;
  std::erase_if(record.strikes, [&](Time strike) { return strike + strike_window < fault.since; });
  record.strikes.push_back(fault.since);
  fault.is_chronic |= policy.strikes > 0 && record.strikes.size() >= policy.strikes;
}

auto gravity_of(const GpuFault& fault) {
  return std::tuple(fault.needs_replacement() && !fault.is_chronic, fault.action, fault.awaited);
}

/// dray resets no AMD card, so a reboot takes the place of a reset.
FaultAction action_for(Vendor vendor, FaultAction action) {
  return vendor == Vendor::Amd && action == FaultAction::Reset ? FaultAction::Reboot : action;
}

/// A card has one fault, which names the gravest cause and waits for all that any of them has needed.
void raise_fault(HealthRecord& record, GpuFault raised, const HealthPolicy& policy) {
  record.recent.healthy_since.reset();
  raised.energy = record.recent.energy;
  raised.action = action_for(record.past.vendor, raised.action);
  raised.awaited = action_for(record.past.vendor, raised.awaited);
  if (!record.fault) {
    add_strike(record, raised, policy);
    record.fault = std::move(raised);
    return;
  }
  GpuFault& current = *record.fault;
  const bool is_relapse = current.is_remedied && raised.awaited != FaultAction::None;
  if (gravity_of(raised) > gravity_of(current)) {
    std::tie(current.cause, current.error, current.action, current.detail) =
        std::tie(raised.cause, raised.error, raised.action, raised.detail);
  }
  if (raised.awaited > current.awaited)
    std::tie(current.awaited, current.energy) = std::tie(raised.awaited, raised.energy);
  current.is_remedied = false;
  if (is_relapse) {
    current.since = raised.since;
    add_strike(record, current, policy);
  }
}

/// Notes that `taken` has been done. A reboot also stands for an inspection, which takes the power off.
void remedy(GpuFault& fault, FaultAction taken) {
  if (taken == FaultAction::Reset && fault.awaited > FaultAction::Reset) return;
  if (fault.awaited != FaultAction::None) fault.action = FaultAction::None;
  fault.awaited = FaultAction::None;
  fault.is_remedied = true;
  fault.energy.reset();
}

void track(std::optional<Time>& since, bool holds, Time now) {
  since = holds ? std::optional(since.value_or(now)) : std::nullopt;
}

bool has_lasted(std::optional<Time> since, const HealthPolicy& policy, Time now) {
  return since && *since + policy.settle_time <= now;
}

/// The gravest of what is wrong with the card right now.
std::optional<GpuFault> active_fault(const HealthRecord& record, const Card& card, const HealthPolicy& policy) {
  using enum FaultCause;
  const auto found = [&](FaultCause cause, FaultAction action, FaultAction awaited = FaultAction::None) {
    return GpuFault{.cause = cause, .since = card.sampled, .action = action, .awaited = awaited};
  };
  if (card.reading(Field::RemapFailure) > 0) return found(RowRemap, FaultAction::Inspect);
  if (card.has_worn_memory || (card.vendor == Vendor::Nvidia && record.past.facts.retired_pages >= most_retired_pages))
    return found(WornMemory, FaultAction::Inspect);
  const FaultAction asked = action_for_recovery(static_cast<unsigned>(card.reading(Field::RecoveryAction).value_or(0)));
  if (asked == FaultAction::Reboot) return found(RecoveryAction, asked, asked);
  // The driver asks for a reset until there has been one, so the end of that request is the evidence.
  if (asked == FaultAction::Reset) return found(RecoveryAction, asked);
  if (card.reading(Field::RemapPending) > 0 || card.reading(Field::RetirementPending) > 0)
    return found(RemapPending, FaultAction::Reset);
  if (card.links.fabric == FabricState::Failed && has_lasted(record.recent.fabric_away_since, policy, card.sampled))
    return found(Fabric, FaultAction::Inspect);
  if (has_lasted(record.recent.nvlink_down_since, policy, card.sampled)) return found(NvlinkDown, FaultAction::Reset);
  return std::nullopt;
}

/// Whether the card has new uncorrectable errors that the driver did not contain. The counter includes contained
/// errors, and the driver may report the containment after the sample, so a rise is judged one sample later.
bool has_new_ecc_errors(HealthRecord& record, const Card& card) {
  const std::optional<double> errors = card.reading(Field::UncorrectedEcc);
  // AMD's driver contains none, so errors from before the first sample count too.
  if (card.vendor == Vendor::Amd && errors && !record.ecc_errors) {
    record.ecc_errors = record.awaits_ecc_baseline ? *errors : 0;
    record.awaits_ecc_baseline = false;
  }
  const bool has_risen = record.ecc_errors && errors > record.ecc_errors;
  const std::optional<Time> first_seen = std::exchange(record.recent.ecc_rise_seen_at, std::nullopt);
  if (has_risen && !first_seen) {
    record.recent.ecc_rise_seen_at = card.sampled;
    return false;
  }
  if (errors) record.ecc_errors = errors;
  return has_risen && first_seen && record.recent.ecc_contained_at < *first_seen - std::chrono::minutes(1);
}

/// A reset of the card sets its energy counter back.
void look_for_reset(HealthRecord& record, const Card& card) {
  const std::optional<double> energy = card.reading(Field::Energy);
  const std::optional<double> before = std::exchange(record.recent.energy, energy);
  if (!record.fault || !energy) return;
  GpuFault& fault = *record.fault;
  if (energy < std::max(fault.energy, before)) remedy(fault, FaultAction::Reset);
  if (!fault.energy) fault.energy = energy;
}

/// Whether the card's fault is about its links, and those are still away although not yet for the settle time.
bool are_links_still_away(const HealthRecord& record, const GpuFault& fault, const Card& card) {
  if (fault.cause == FaultCause::NvlinkDown) return nvlinks_down(record.past, card) != 0;
  return fault.cause == FaultCause::Fabric && record.recent.fabric_away_since;
}

void recover(HealthRecord& record, GpuFault& fault, const Card& card, const HealthPolicy& policy) {
  const bool is_recovering =
      !fault.is_chronic && fault.awaited == FaultAction::None && !are_links_still_away(record, fault, card);
  std::optional<Time>& since = record.recent.healthy_since;
  track(since, is_recovering, card.sampled);
  if (!since) return;
  fault.action = FaultAction::None;
  if (card.sampled < *since + policy.recovery_period) return;
  record.fault.reset();
  since.reset();
}

}  // namespace

void observe_boot(HealthRecord& record, const std::string& boot_id) {
  if (record.boot_id == boot_id) return;
  record = {.fault = std::move(record.fault),
            .strikes = std::move(record.strikes),
            .past = std::move(record.past),
            .awaits_ecc_baseline = record.awaits_ecc_baseline,
            .boot_id = boot_id};
  if (!record.fault) return;
  record.awaits_ecc_baseline = record.past.vendor == Vendor::Amd;
  remedy(*record.fault, FaultAction::Reboot);
  // Until the first sample has shown what is still wrong, nothing should reset or reboot for this fault again.
  if (record.fault->action != FaultAction::Inspect) record.fault->action = FaultAction::None;
}

void observe_reset(HealthRecord& record, const HealthPolicy& policy, Time now) {
  record.recent = {.excused_until = now + policy.settle_time};
  if (record.fault) remedy(*record.fault, FaultAction::Reset);
}

void observe_error(HealthRecord& record, const FaultEvent& event, const HealthPolicy& policy, Time now) {
  if (event.is_contained_ecc) record.recent.ecc_contained_at = now;
  const Severity severity = policy.fatal_errors.contains(event.error) ? Severity::Fatal : event.severity;
  if (severity == Severity::Harmless || policy.harmless_errors.contains(event.error)) return;
  if (severity == Severity::Warning || (severity == Severity::Suspect && record.has_recovery_action)) {
    record.recent.warning_errors[event.error] = now;
    return;
  }
  const FaultAction action = severity == Severity::Fatal ? event.action : FaultAction::None;
  raise_fault(
      record,
      {.cause = FaultCause::DriverError, .error = event.error, .since = now, .action = action, .awaited = action},
      policy);
}

void observe_loss(HealthRecord& record, const HealthPolicy& policy, Time now) {
  if (now < record.recent.excused_until) return;
  raise_fault(record, {.cause = FaultCause::Lost, .since = now, .action = FaultAction::Reset}, policy);
}

void observe_init_failure(HealthRecord& record, const HealthPolicy& policy, Time now) {
  if (now < record.recent.excused_until) return;
  raise_fault(record, {.cause = FaultCause::InitFailed, .since = now, .action = FaultAction::Reset}, policy);
}

void observe_absence(HealthRecord& record, const HealthPolicy& policy, Time now) {
  track(record.recent.absent_since, true, now);
  if (!has_lasted(record.recent.absent_since, policy, now)) return;
  // A reboot does not bring back a card that has not answered since the last one.
  const FaultAction action = !record.bus_id.empty() ? FaultAction::Reboot : FaultAction::Inspect;
  raise_fault(record, {.cause = FaultCause::Missing, .since = now, .action = action}, policy);
}

void observe_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy, Peers peers) {
  const Time now = card.sampled;
  if (are_different_cards(record.past.amd_identity, card.amd.identity))
    record = {.boot_id = record.boot_id, .next_kernel_record = record.next_kernel_record};
  record.index = card.index;
  if (card.minor) record.minor = card.minor;
  if (!card.bus_id.empty()) record.bus_id = card.bus_id;
  record.recent.absent_since.reset();
  remember(record.past, card);
  if (card.is_lost) return observe_loss(record, policy, now);

  record.is_persistent = card.is_persistent;
  record.has_recovery_action = card.readings.contains(Field::RecoveryAction);
  look_for_reset(record, card);
  track(record.recent.nvlink_down_since, peers == Peers::Sound && nvlinks_down(record.past, card) != 0, now);
  track(record.recent.fabric_away_since,
        card.links.fabric == FabricState::Joining || card.links.fabric == FabricState::Failed, now);
  update_warnings(record, card, policy);

  const bool has_ecc_errors = has_new_ecc_errors(record, card);
  if (has_ecc_errors)
    raise_fault(record,
                {.cause = FaultCause::Ecc, .since = now, .action = FaultAction::Reset, .awaited = FaultAction::Reset},
                policy);
  if (auto active = active_fault(record, card, policy)) {
    raise_fault(record, *std::move(active), policy);
  } else if (record.fault && card.has_answered()) {
    recover(record, *record.fault, card, policy);
  }
}

void observe_failed_verification(HealthRecord& record, std::string reason, FaultAction next, Time now) {
  // A fault that is still in force says best what is wrong.
  const bool is_explained = record.fault && !record.fault->is_remedied && record.fault->action != FaultAction::None;
  if (is_explained) return;
  raise_fault(record,
              {.cause = FaultCause::Verification,
               .since = now,
               .action = next,
               .awaited = FaultAction::Reset,
               .detail = std::move(reason)},
              {.strikes = 0});
}

void observe_dismissal(HealthRecord& record) {
  if (record.recent.absent_since && record.fault && record.fault->cause == FaultCause::Missing)
    record.past.whereabouts = Whereabouts::Removed;
  record.fault.reset();
  record.strikes.clear();
  record.past.nvlinks = 0;
  record.past.pcie_width = 0;
}

}  // namespace dray::gpu
