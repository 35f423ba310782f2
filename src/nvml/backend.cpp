#include "nvml/backend.h"

#include <cmath>

#include "base/lookup.h"
#include "gpu/xid.h"
#include "nvml/card_reader.h"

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

/// What is kept from one sample of a card to compute rates at the next.
struct PreviousSample {
  Device device = nullptr;
  bool reports_errors = false;
  Time sampled;
  std::optional<double> nvlink_traffic;
  Count last_process_sample = 0;
  /// Keyed by the UUID of the card or the instance, since NVML reuses the IDs of instances.
  std::map<std::string, OwnedSample> gpm_samples;
};

/// NVML, from its initialisation to its shutdown.
class Session final : public gpu::Backend {
 public:
  explicit Session(std::unique_ptr<Library> library) : library_(std::move(library)) {
    if (library_->create_events(&events_) != Status::Success) events_ = nullptr;
  }
  ~Session() override {
    if (events_) library_->free_events(events_);
  }

  [[nodiscard]] Result<unsigned> card_count() override;
  [[nodiscard]] Result<gpu::Card> read(unsigned index, Time now) override;
  [[nodiscard]] Result<std::optional<gpu::CardEvent>> wait_for_event(Duration timeout) override;

 private:
  /// Subscribes to a card's health events, and returns whether they include its XIDs.
  [[nodiscard]] bool subscribe(Device device) const {
    Count supported = 0;
    if (!events_ || library_->supported_events(device, &supported) != Status::Success) return false;
    const Count wanted = supported & (xid_event | double_bit_event | recovery_action_event);
    return library_->register_events(device, wanted, events_) == Status::Success && (wanted & xid_event) != 0;
  }

  void add_gpm_metrics(const OwnedSample* earlier, const OwnedSample& later, gpu::Readings& readings) const {
    if (!earlier) return;
    const auto query = std::make_unique<GpmQuery>();
    query->earlier = earlier->get();
    query->later = later.get();
    for (const GpmField& each : gpm_fields)
      query->metrics.at(query->count++) = {.id = each.id, .status = Status::NotSupported};
    if (library_->gpm_metrics(query.get()) != Status::Success) return;
    for (std::size_t index = 0; index < gpm_fields.size(); ++index) {
      const GpmMetric& metric = query->metrics.at(index);
      if (metric.status == Status::Success && std::isfinite(metric.value))
        readings[gpm_fields.at(index).field] = metric.value * gpm_fields.at(index).scale;
    }
  }

  void add_profiling(gpu::Card& card, PreviousSample& previous) const {
    const auto earlier = std::exchange(previous.gpm_samples, {});
    if (GpmSupport support{};
        library_->gpm_support(previous.device, &support) != Status::Success || support.is_supported == 0)
      return;
    const auto take = [&](const std::string& uuid, gpu::Readings& readings, auto fill) {
      GpmSample handle = nullptr;
      if (library_->gpm_allocate(&handle) != Status::Success) return;
      OwnedSample sample(handle, {library_.get()});
      if (fill(handle) != Status::Success) return;
      add_gpm_metrics(find_in(earlier, uuid), sample, readings);
      previous.gpm_samples.emplace(uuid, std::move(sample));
    };
    take(card.uuid, card.readings, [&](GpmSample sample) { return library_->gpm_sample(previous.device, sample); });
    for (gpu::Instance& instance : card.instances) {
      if (instance.uuids.empty()) continue;
      take(instance.uuids.front(), instance.readings,
           [&](GpmSample sample) { return library_->gpm_mig_sample(previous.device, instance.id, sample); });
    }
  }

  /// A process has no sample for a period in which it was idle, and may have several.
  void add_utilization(std::vector<gpu::Process>& processes, PreviousSample& previous) const {
    std::vector<ProcessSample> samples;
    const Status status = ask_for_list(samples, [&](unsigned* count, ProcessSample* items) {
      return library_->process_samples(previous.device, items, count, previous.last_process_sample);
    });
    if (status != Status::Success && status != Status::NotFound) return;
    for (gpu::Process& process : processes) {
      double sum = 0;
      double count = 0;
      for (const ProcessSample& sample : samples) {
        previous.last_process_sample = std::max(previous.last_process_sample, sample.timestamp);
        if (sample.pid != process.pid || sample.sm > 100) continue;
        sum += sample.sm;
        ++count;
      }
      process.utilization = count > 0 ? sum / count / 100 : 0;
    }
  }

  std::unique_ptr<Library> library_;
  EventSet events_ = nullptr;
  /// By UUID.
  std::map<std::string, PreviousSample> previous_samples_;
};

Result<unsigned> Session::card_count() {
  unsigned count = 0;
  const Status status = library_->count(&count);
  return status == Status::Success ? Result<unsigned>(count) : failure("nvmlDeviceGetCount", status);
}

Result<gpu::Card> Session::read(unsigned index, Time now) {
  const Library& library = *library_;
  Device device = nullptr;
  if (const Status status = library.device(index, &device); status != Status::Success)
    return failure("nvmlDeviceGetHandleByIndex", status);
  CardReader reader(library);
  gpu::Card card;
  card.uuid = reader.text(library.uuid, device);
  if (card.uuid.empty()) return failure("nvmlDeviceGetUUID", reader.latest());
  card.index = index;
  card.sampled = now;
  reader.identify(device, card);
  reader.add_condition(device, card);
  card.readings = reader.sensors(device);
  card.instances = reader.instances(device);
  if (card.instances.empty()) card.processes = reader.processes(device);

  PreviousSample& previous = previous_samples_[card.uuid];
  if (previous.device != device || !previous.reports_errors) previous.reports_errors = subscribe(device);
  previous.device = device;
  card.reports_errors = previous.reports_errors;
  const auto traffic = reader.nvlink_traffic(device);
  if (traffic && previous.nvlink_traffic && *traffic >= *previous.nvlink_traffic && now > previous.sampled) {
    const double seconds = std::chrono::duration<double>(now - previous.sampled).count();
    card.readings[Field::NvlinkRate] = std::trunc((*traffic - *previous.nvlink_traffic) / seconds / 1000);
  }
  previous.nvlink_traffic = traffic;
  previous.sampled = now;
  add_profiling(card, previous);
  if (card.processes && !card.processes->empty()) add_utilization(*card.processes, previous);
  card.is_lost = reader.is_lost();
  return card;
}

Result<std::optional<gpu::CardEvent>> Session::wait_for_event(Duration timeout) {
  Event event{};
  const Status status =
      events_ ? library_->wait(events_, &event, static_cast<unsigned>(timeout.count())) : Status::NotSupported;
  if (status == Status::Timeout) return std::nullopt;
  if (status != Status::Success) return failure("nvmlEventSetWait", status);
  const auto* entry = find_by(previous_samples_, event.device, [](const auto& each) { return each.second.device; });
  if (!entry) return std::nullopt;
  if (event.type != xid_event) return gpu::CardEvent{.uuid = entry->first};
  return gpu::CardEvent{.uuid = entry->first, .fault = gpu::classify_xid(static_cast<gpu::Xid>(event.data))};
}

/// If no library loads, the error is that of the first one that exists.
Result<std::unique_ptr<gpu::Backend>> open_session(const std::vector<std::string>& libraries) {
  std::optional<Error> problem;
  for (const std::string& name : libraries) {
    auto library = Library::load(name);
    if (library) return std::make_unique<Session>(*std::move(library));
    if (!problem || problem->fault == Fault::NotFound) problem = library.error();
  }
  return std::unexpected(problem.value_or(Error{}));
}

}  // namespace

gpu::BackendFactory backend_factory(std::vector<std::string> libraries) {
  return {.name = "NVML", .open = [names = std::move(libraries)] { return open_session(names); }};
}

}  // namespace dray::nvml
