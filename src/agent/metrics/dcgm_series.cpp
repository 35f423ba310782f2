#include "agent/metrics/dcgm_series.h"

#include <ranges>

#include "agent/metrics/labels.h"
#include "base/lookup.h"
#include "gpu/xid.h"

namespace dray::agent {
namespace {

/// By bit of Field::ClockReasons.
constexpr std::array clock_event_names{"gpu_idle",   "clocks_setting", "power_cap",      "hw_slowdown",   "sync_boost",
                                       "sw_thermal", "hw_thermal",     "hw_power_brake", "display_clocks"};
/// By value of Field::PeerStatus. The last also stands for any higher value.
constexpr std::array peer_status_names{
    "OK",     "ChipsetNotSupported", "GPUNotSupported", "TopologyNotSupported", "DisabledByRegKey", "NotSupported",
    "Unknown"};

/// These two XIDs only follow another: the cleanup after it, and the change of the recovery action.
bool is_aftermath(gpu::Xid xid) { return xid == 45 || xid == 154; }

/// The XID of the card's fault while that lasts, and otherwise the latest XID that is a cause.
std::optional<gpu::Xid> xid_to_show(const HealthSnapshot& health, const std::string& uuid) {
  if (const gpu::HealthRecord* record = find_in(health.records, uuid); record && record->fault) {
    const gpu::GpuFault& fault = *record->fault;
    if (fault.cause == gpu::FaultCause::DriverError && fault.error.scheme == gpu::ErrorScheme::Xid)
      return fault.error.number;
  }
  std::vector<gpu::ErrorCode> latest_first;
  if (const ErrorHistory* history = find_in(health.errors, uuid)) {
    for (const auto& [time, error] : history->recent | std::views::reverse) latest_first.push_back(error);
  }
  std::erase_if(latest_first, [](const gpu::ErrorCode& error) { return error.scheme != gpu::ErrorScheme::Xid; });
  if (latest_first.empty()) return std::nullopt;
  const auto cause = std::ranges::find_if_not(latest_first, is_aftermath, &gpu::ErrorCode::number);
  return (cause == latest_first.end() ? latest_first.front() : *cause).number;
}

/// Stands in for the sample of a card that gives none. It has the card's labels, and no readings.
gpu::Card remembered_card(const std::string& uuid, unsigned index, const gpu::HealthRecord& record) {
  using enum gpu::TextField;
  const api::CardFacts& facts = record.past.facts;
  gpu::Card card;
  card.index = index;
  card.minor = record.minor;
  card.uuid = uuid;
  card.bus_id = record.bus_id;
  card.texts = {
      {Model, facts.model}, {Serial, facts.serial}, {Vbios, facts.firmware}, {DriverVersion, facts.driver_version},
      {Uuid, uuid},         {BusId, record.bus_id}};
  return card;
}

bool is_chosen(const DeviceFilter& choice, const gpu::Location& location) {
  const gpu::Card& card = *location.card;
  if (location.instance) return choice.is_flexible || choice.instances;
  if (choice.is_flexible) return card.instances.empty();
  return std::ranges::any_of(
      choice.cards, [&](const auto& range) { return range.first <= card.index && card.index <= range.second; });
}

const char* type_name(gpu::MetricType type) {
  switch (type) {
    case gpu::MetricType::Gauge:
      return "gauge";
    case gpu::MetricType::Counter:
      return "counter";
    case gpu::MetricType::Untyped:
      return "untyped";
  }
  std::unreachable();
}

class DcgmWriter {
 public:
  DcgmWriter(telemetry::Exposition& page, const Options& options, const HealthSnapshot& health, Time now)
      : page_(page), options_(options), health_(health), now_(now) {}

  /// Adds the subjects of those of the cards that `is_shown` accepts. The cards must outlive the writer.
  void add_cards(std::span<const gpu::Card> cards, std::span<const gpu::ContainerDevice> container_devices,
                 const std::function<bool(const gpu::Card&)>& is_shown) {
    Holders holders;
    for (const gpu::ContainerDevice& container_device : container_devices) {
      if (const auto location = gpu::locate(container_device, cards)) holders[*location].push_back(&container_device);
    }
    for (const gpu::Card& card : cards | std::views::filter(is_shown)) {
      add_subjects({&card}, holders);
      for (const gpu::Instance& instance : card.instances) add_subjects({&card, &instance}, holders);
    }
  }

  void write(const gpu::Metric& metric) {
    page_.family(metric.name, type_name(metric.type), metric.help);
    for (const Subject& subject : subjects_) write_samples(metric, subject);
  }

 private:
  using Holders = std::map<gpu::Location, std::vector<const gpu::ContainerDevice*>>;

  /// A card or a MIG instance, once for each container that has it.
  struct Subject {
    gpu::Location location;
    std::string labels;
  };

  void add_subjects(const gpu::Location& location, const Holders& holders) {
    if (!is_chosen(options_.metrics.devices, location)) return;
    std::set<std::string> label_sets;  // A set, since two replicas in one container can have the same labels.
    for (const auto& [place, container_devices] : holders) {
      if (place.card != location.card || (place.instance && location.instance && place != location)) continue;
      for (const gpu::ContainerDevice* container_device : container_devices)
        label_sets.insert(dcgm_labels(options_, location, container_device));
    }
    if (label_sets.empty()) label_sets.insert(dcgm_labels(options_, location, nullptr));
    for (const std::string& labels : label_sets) subjects_.push_back({location, labels});
  }

  void write_samples(const gpu::Metric& metric, const Subject& subject) {
    const gpu::Card& card = *subject.location.card;
    switch (metric.field) {
      case gpu::Field::LastXid:
        return write_last_xid(card, subject.labels);
      case gpu::Field::RecentXids:
        return write_recent_xids(card, subject.labels);
      case gpu::Field::XidTotals:
        return write_xid_totals(card, subject.labels);
      case gpu::Field::RecentClockEvents:
        return write_recent_clock_events(card, subject.labels);
      case gpu::Field::ClockEvents:
        return write_counts(subject.labels, "clock_event", clock_events(card, gpu::Field::ClockEvents));
      case gpu::Field::PeerStatus:
        return write_peers(card, subject.labels);
      default:
        if (const double* value = reading_at(subject.location, metric.field))
          page_.sample(subject.labels, metric.scale(*value));
    }
  }

  void write_last_xid(const gpu::Card& card, const std::string& labels) {
    const std::optional<gpu::Xid> shown = xid_to_show(health_, card.uuid);
    if (!shown && !card.reports_errors) return;
    const gpu::Xid xid = shown.value_or(0);
    page_.sample(fmt::format(R"({},err_code="{}",err_msg="{}")", labels, xid, gpu::xid_meaning(xid)), xid);
  }

  void write_recent_xids(const gpu::Card& card, const std::string& labels) {
    const ErrorHistory* history = find_in(health_.errors, card.uuid);
    if (!history && !card.reports_errors) return;
    const Duration window = options_.metrics.xid_window;
    std::map<gpu::Xid, double> counts;
    if (history) {
      for (const auto& [time, error] : history->recent) {
        if (time + window >= now_) ++counts[error.number];
      }
    }
    write_window(labels, window, "xid", counts);
  }

  void write_xid_totals(const gpu::Card& card, const std::string& labels) {
    const ErrorHistory* history = find_in(health_.errors, card.uuid);
    if (!history) return;
    std::map<gpu::Xid, double> counts;
    for (const auto& [error, count] : history->totals) counts[error.number] = static_cast<double>(count);
    write_counts(labels, "xid", counts);
  }

  [[nodiscard]] static std::map<std::string_view, double> clock_events(const gpu::Card& card, gpu::Field field) {
    std::map<std::string_view, double> counts;
    for (std::size_t bit = 0; bit < clock_event_names.size(); ++bit) {
      if (const auto count = card.reading(part_of(field, bit))) counts[clock_event_names.at(bit)] = *count;
    }
    return counts;
  }

  void write_recent_clock_events(const gpu::Card& card, const std::string& labels) {
    if (!card.reading(gpu::Field::ClockReasons)) return;
    write_window(labels, options_.sampling.clock_event_window, "clock_event",
                 clock_events(card, gpu::Field::RecentClockEvents));
  }

  void write_peers(const gpu::Card& card, const std::string& labels) {
    for (unsigned peer = 0; peer < gpu::most_parts; ++peer) {
      const auto status = card.reading(part_of(gpu::Field::PeerStatus, peer));
      if (!status) continue;
      const char* name =
          peer_status_names.at(std::min(static_cast<std::size_t>(*status), peer_status_names.size() - 1));
      page_.sample(fmt::format(R"({},peer_gpu="{}",link_status="{}")", labels, peer, name), *status);
    }
  }

  /// A window without events has one series, of 0, without the label of their kind.
  void write_window(const std::string& labels, Duration window, std::string_view kind, const auto& counts) {
    const std::string series = fmt::format(R"({},window_size_in_ms="{}")", labels, window.count());
    if (counts.empty()) page_.sample(series, 0);
    write_counts(series, kind, counts);
  }

  void write_counts(const std::string& labels, std::string_view kind, const auto& counts) {
    for (const auto& [name, count] : counts) page_.sample(fmt::format(R"({},{}="{}")", labels, kind, name), count);
  }

  telemetry::Exposition& page_;
  const Options& options_;
  const HealthSnapshot& health_;
  Time now_;
  std::vector<Subject> subjects_;
};

}  // namespace

void write_dcgm_series(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                       std::span<const gpu::ContainerDevice> container_devices, const HealthSnapshot& health,
                       Time now) {
  std::vector<gpu::Card> silent_cards;
  for (const auto& [uuid, record] : health.records) {
    const gpu::Card* card = find_by(cards, uuid, &gpu::Card::uuid);
    const bool is_silent =
        record.past.whereabouts == gpu::Whereabouts::Here && !(card && is_fresh(options, *card, now));
    if (is_silent && record.index && xid_to_show(health, uuid))
      silent_cards.push_back(remembered_card(uuid, *record.index, record));
  }
  DcgmWriter writer(page, options, health, now);
  writer.add_cards(cards, container_devices, [&](const gpu::Card& card) {
    return card.vendor == gpu::Vendor::Nvidia && is_fresh(options, card, now);
  });
  writer.add_cards(silent_cards, container_devices, [](const gpu::Card& /*card*/) { return true; });
  for (const gpu::Metric& metric : options.metrics.counters.metrics) writer.write(metric);
}

}  // namespace dray::agent
