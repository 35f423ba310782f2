#include "nvml/session.h"

#include <cmath>

#include "base/lookup.h"
#include "nvml/readings.h"

namespace dray::nvml {
namespace {

using gpu::Field;

struct GpmField {
  Field field;
  unsigned id;
  double scale;
};

constexpr double percent = 0.01;
constexpr double mebibyte = 1U << 20U;
constexpr auto gpm_fields = std::to_array<GpmField>({
    {Field::GraphicsActive, gpm::graphics, percent},
    {Field::SmActive, gpm::sm, percent},
    {Field::SmOccupancy, gpm::occupancy, percent},
    {Field::TensorActive, gpm::tensor, percent},
    {Field::DramActive, gpm::dram, percent},
    {Field::Fp64Active, gpm::fp64, percent},
    {Field::Fp32Active, gpm::fp32, percent},
    {Field::Fp16Active, gpm::fp16, percent},
    {Field::PcieSent, gpm::pcie_sent, mebibyte},
    {Field::PcieReceived, gpm::pcie_received, mebibyte},
});

struct FreeSample {
  const Library* library = nullptr;
  void operator()(GpmSample sample) const { library->gpm_free(sample); }
};
using OwnedSample = std::unique_ptr<GpmSampleHandle, FreeSample>;

/// What the next sample of a card is compared with.
struct History {
  Device device = nullptr;
  bool reports_xids = false;
  Time sampled;
  std::optional<double> nvlink_traffic;
  Count last_process_sample = 0;
  /// By the UUID of the card or the instance, since an instance's ID is soon used again.
  std::map<std::string, OwnedSample> gpm_samples;
};

}  // namespace

struct Session::State {
  explicit State(std::unique_ptr<Library> loaded) : library(std::move(loaded)) {
    if (library->create_events(&events) != Status::Success) events = nullptr;
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (events) library->free_events(events);
  }

  [[nodiscard]] bool subscribe(Device device) const {
    Count supported = 0;
    if (!events || library->supported_events(device, &supported) != Status::Success) return false;
    const Count wanted = supported & (xid_event | double_bit_event | recovery_action_event);
    return library->register_events(device, wanted, events) == Status::Success && (wanted & xid_event) != 0;
  }

  void add_gpm_metrics(const OwnedSample* earlier, const OwnedSample& later, gpu::Readings& readings) const {
    if (!earlier) return;
    const auto query = std::make_unique<GpmQuery>();
    query->earlier = earlier->get();
    query->later = later.get();
    for (const GpmField& each : gpm_fields)
      query->metrics.at(query->count++) = {.id = each.id, .status = Status::NotSupported};
    if (library->gpm_metrics(query.get()) != Status::Success) return;
    for (std::size_t index = 0; index < gpm_fields.size(); ++index) {
      const GpmMetric& metric = query->metrics.at(index);
      if (metric.status == Status::Success && std::isfinite(metric.value))
        readings[gpm_fields.at(index).field] = metric.value * gpm_fields.at(index).scale;
    }
  }

  void add_profiling(gpu::Card& card, History& history) const {
    const auto earlier = std::exchange(history.gpm_samples, {});
    if (GpmSupport support{};
        library->gpm_support(history.device, &support) != Status::Success || support.is_supported == 0)
      return;
    const auto take = [&](const std::string& uuid, gpu::Readings& readings, auto fill) {
      GpmSample handle = nullptr;
      if (library->gpm_allocate(&handle) != Status::Success) return;
      OwnedSample sample(handle, {library.get()});
      if (fill(handle) != Status::Success) return;
      add_gpm_metrics(find_in(earlier, uuid), sample, readings);
      history.gpm_samples.emplace(uuid, std::move(sample));
    };
    take(card.uuid, card.readings, [&](GpmSample sample) { return library->gpm_sample(history.device, sample); });
    for (gpu::Instance& instance : card.instances) {
      if (instance.uuids.empty()) continue;
      take(instance.uuids.front(), instance.readings,
           [&](GpmSample sample) { return library->gpm_mig_sample(history.device, instance.id, sample); });
    }
  }

  /// A process has no sample for a period in which it was idle, and may have several.
  void add_utilization(std::vector<gpu::Process>& processes, History& history) const {
    std::vector<ProcessSample> samples;
    const Status status = ask_for_list(samples, [&](unsigned* count, ProcessSample* items) {
      return library->process_samples(history.device, items, count, history.last_process_sample);
    });
    if (status != Status::Success && status != Status::NotFound) return;
    for (gpu::Process& process : processes) {
      double sum = 0;
      double count = 0;
      for (const ProcessSample& sample : samples) {
        history.last_process_sample = std::max(history.last_process_sample, sample.timestamp);
        if (sample.pid != process.pid || sample.sm > 100) continue;
        sum += sample.sm;
        ++count;
      }
      process.utilization = count > 0 ? sum / count / 100 : 0;
    }
  }

  std::unique_ptr<Library> library;
  EventSet events = nullptr;
  /// By UUID.
  std::map<std::string, History> histories;
};

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Result<Session> Session::open(const std::string& library) {
  return Session(std::make_unique<State>(DRAY_TRY(Library::load(library))));
}

Result<unsigned> Session::card_count() {
  unsigned count = 0;
  const Status status = state_->library->count(&count);
  return status == Status::Success ? Result<unsigned>(count) : failure("nvmlDeviceGetCount", status);
}

Result<gpu::Card> Session::read(unsigned index, Time now) {
  const Library& library = *state_->library;
  Device device = nullptr;
  if (const Status status = library.device(index, &device); status != Status::Success)
    return failure("nvmlDeviceGetHandleByIndex", status);
  Probe probe(library);
  gpu::Card card;
  card.uuid = probe.text(library.uuid, device);
  if (card.uuid.empty()) return failure("nvmlDeviceGetUUID", probe.latest());
  card.index = index;
  card.sampled = now;
  probe.identify(device, card);
  card.readings = probe.sensors(device);
  card.instances = probe.instances(device);
  if (card.instances.empty()) card.processes = probe.processes(device);

  History& history = state_->histories[card.uuid];
  if (std::exchange(history.device, device) != device || !history.reports_xids)
    history.reports_xids = state_->subscribe(device);
  card.reports_xids = history.reports_xids;
  const auto traffic = probe.nvlink_traffic(device);
  if (traffic && history.nvlink_traffic && *traffic >= *history.nvlink_traffic && now > history.sampled) {
    const double seconds = std::chrono::duration<double>(now - history.sampled).count();
    card.readings[Field::NvlinkRate] = std::trunc((*traffic - *history.nvlink_traffic) / seconds / 1000);
  }
  history.nvlink_traffic = traffic;
  history.sampled = now;
  state_->add_profiling(card, history);
  if (card.processes && !card.processes->empty()) state_->add_utilization(*card.processes, history);
  card.is_lost = probe.is_lost();
  return card;
}

Result<std::optional<Alarm>> Session::wait(Duration longest) {
  Event event{};
  const Status status = state_->events
                            ? state_->library->wait(state_->events, &event, static_cast<unsigned>(longest.count()))
                            : Status::NotSupported;
  if (status == Status::Timeout) return std::nullopt;
  if (status != Status::Success) return failure("nvmlEventSetWait", status);
  const auto* entry = find_by(state_->histories, event.device, [](const auto& each) { return each.second.device; });
  if (!entry) return std::nullopt;
  return Alarm{entry->first, event.type == xid_event ? std::optional(static_cast<gpu::Xid>(event.data)) : std::nullopt};
}

}  // namespace dray::nvml
