#include "nvml/backend.h"

#include "base/lookup.h"
#include "gpu/xid.h"
#include "nvml/card_reader.h"
#include "nvml/clock_events.h"
#include "nvml/nvlink_rates.h"
#include "nvml/optional_fields.h"
#include "nvml/profiler.h"

namespace dray::nvml {
namespace {

/// What is kept from one sample of a card to compute rates at the next.
struct PreviousSample {
  Device device = nullptr;
  bool reports_errors = false;
  Count last_process_sample = 0;
  NvlinkRates nvlink_rates;
  ClockEventCounter clock_events;
  Profiler profiler;
};

/// NVML, from its initialisation to its shutdown.
class Session final : public gpu::Backend {
 public:
  Session(std::unique_ptr<Library> library, Sampling sampling)
      : library_(std::move(library)), sampling_(std::move(sampling)) {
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
  Sampling sampling_;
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
  CardReader reader(library, sampling_);
  gpu::Card card;
  card.uuid = reader.text(library.uuid, device);
  if (card.uuid.empty()) return failure("nvmlDeviceGetUUID", reader.latest());
  card.index = index;
  card.sampled = now;
  reader.identify(device, card);
  reader.add_condition(device, card);
  card.readings.merge(reader.sensors(device));
  add_optional_fields(library, sampling_, device, card);
  card.instances = reader.instances(device);
  if (card.instances.empty()) card.processes = reader.processes(device);

  PreviousSample& previous = previous_samples_[card.uuid];
  if (previous.device != device || !previous.reports_errors) previous.reports_errors = subscribe(device);
  previous.device = device;
  card.reports_errors = previous.reports_errors;
  previous.nvlink_rates.update(library, sampling_, device, card);
  previous.clock_events.update(sampling_.clock_event_window, card);
  previous.profiler.update(library, sampling_, device, card);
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
Result<std::unique_ptr<gpu::Backend>> open_session(const std::vector<std::string>& libraries,
                                                   const Sampling& sampling) {
  std::optional<Error> problem;
  for (const std::string& name : libraries) {
    auto library = Library::load(name);
    if (library) return std::make_unique<Session>(*std::move(library), sampling);
    if (!problem || problem->fault == Fault::NotFound) problem = library.error();
  }
  return std::unexpected(problem.value_or(Error{}));
}

}  // namespace

gpu::BackendFactory backend_factory(std::vector<std::string> libraries, Sampling sampling) {
  return {.name = "NVML", .open = std::bind_front(open_session, std::move(libraries), std::move(sampling))};
}

}  // namespace dray::nvml
