#include "agent/metrics/sampler.h"

#include "base/lookup.h"
#include "base/text.h"
#include "gpu/locate.h"
#include "os/clock.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using os::Steady;

constexpr Duration tick = 200ms;
constexpr Duration longest_retry_interval = 5s;
/// An event brings the next sample forward, but no closer to the last than this, since events can come in storms.
constexpr Duration interval_after_event = 1s;
constexpr Duration longest_wait_for_node = 30s;

constexpr telemetry::Gauge released_gauge{
    "dray_agent_nvml_released", "1 while the agent keeps off the driver, for a drain, an upgrade or a reset."};

}  // namespace

Sampler::Sampler(const Options& options, gpu::BackendFactory factory, SharedState& shared, HealthMonitor& monitor)
    : options_(options),
      factory_(std::move(factory)),
      shared_(shared),
      monitor_(monitor),
      source_(shared, to_lower(factory_.name), "there are no GPU metrics; trying again"),
      cards_source_(shared, to_lower(factory_.name) + "-cards", "that card has no metrics"),
      events_source_(shared, to_lower(factory_.name) + "-events", "GPU errors come from the kernel log alone") {
  status_.set(factory_.name + " is being loaded");
}

bool Sampler::must_release_driver() const {
  const plan::DriverWork work = *shared_.driver_work.get();
  // The cards are away while their driver is replaced, and must not be missed.
  if (!factory_.holds_driver) return work == plan::DriverWork::Replacing;
  if (shared_.driver_access.is_barred()) return true;
  if (const auto requests = shared_.requests.get(); *requests && (*requests)->others_need_cards) return true;
  if (work != plan::DriverWork::Clearing) return work == plan::DriverWork::Replacing;
  // During a drain, the driver is kept until the last GPU pod has left, so that those pods keep their metrics.
  // No card is known once the driver is released, so the answer then stays true.
  const auto container_devices = shared_.container_devices.get();
  return std::ranges::none_of(*container_devices,
                              [&](const gpu::ContainerDevice& each) { return gpu::locate(each, cards_).has_value(); });
}

bool Sampler::try_take_driver() {
  if (must_release_driver()) return false;
  if (!factory_.holds_driver) return true;
  if (!shared_.driver_access.try_hold()) return false;
  shared_.metrics.set(released_gauge, {}, 0);
  return true;
}

void Sampler::wait_while_released(const std::stop_token& stop) {
  const std::string status =
      factory_.name +
      (factory_.holds_driver
           ? " is unloaded while the node is drained, its driver is upgraded, or a GPU is reset or reconfigured"
           : " is not read while the node's driver is upgraded");
  log::info("{}", status);
  if (factory_.holds_driver) shared_.metrics.set(released_gauge, {}, 1);
  status_.set(status);
  library_may_be_outdated_ = true;
  while (os::sleep_for(tick, stop)) {
    if (!must_release_driver()) return log::info("loading {} again", factory_.name);
  }
}

void Sampler::run(const std::stop_token& stop) {
  const auto deadline = Steady::now() + longest_wait_for_node;
  while (shared_.is_node_awaited && Steady::now() < deadline && os::sleep_for(20ms, stop)) {
  }
  while (!stop.stop_requested()) {
    if (!try_take_driver()) {
      wait_while_released(stop);
      continue;
    }
    heartbeat_ = Steady::now();
    const Result<> outcome = run_backend(stop);
    heartbeat_ = Steady::time_point::max();
    cards_.clear();
    shared_.cards.set(factory_.vendor, {});
    if (factory_.holds_driver) shared_.driver_access.release();
    if (outcome) continue;
    source_.report(outcome);
    // A container runtime mounts the library once, so only a new container gets the library of a new driver.
    // Likewise, only a new container gets back the devices that this one has lost.
    const bool needs_restart = (library_may_be_outdated_ && failed_with(outcome, Fault::Conflict)) ||
                               (has_read_a_card_ && failed_with(outcome, Fault::Rejected));
    status_.set(needs_restart ? Result<std::string>(std::unexpect, outcome.error())
                              : fmt::format("{} is not available: {}", factory_.name, outcome.error().message));
    os::sleep_for(std::min(options_.interval, longest_retry_interval), stop);
  }
}

Result<> Sampler::run_backend(const std::stop_token& stop) {
  const std::unique_ptr<gpu::Backend> backend = DRAY_TRY(factory_.open());
  library_may_be_outdated_ = true;
  Steady::time_point sampled = Steady::now();
  DRAY_TRY(sample_cards(*backend));
  const std::string* version = cards_.empty() ? nullptr : find_in(cards_.front().texts, gpu::TextField::DriverVersion);
  const std::string found = fmt::format("{} shows {}{}", factory_.name, counted(cards_.size(), "GPU"),
                                        version ? ", with driver " + *version : "");
  source_.set(std::nullopt);
  status_.set(found);
  log::info("{}", found);

  bool has_event = false;
  while (!stop.stop_requested() && !must_release_driver()) {
    heartbeat_ = Steady::now();
    has_event |= monitor_.take_error_flag(factory_.vendor) || shared_.needs_fresh_samples;
    const auto due = sampled + (has_event ? std::min(options_.interval, interval_after_event) : options_.interval);
    if (Steady::now() >= due) {
      sampled = Steady::now();
      has_event = false;
      DRAY_TRY(sample_cards(*backend));
    }
    const Duration timeout = std::clamp(std::chrono::ceil<Duration>(due - Steady::now()), Duration(1), tick);
    const auto waited = backend->wait_for_event(timeout);
    if (factory_.has_events) events_source_.report(waited);
    if (!waited) os::sleep_for(timeout, stop);
    if (const auto event = waited.value_or(std::nullopt)) {
      has_event = true;
      if (event->fault) monitor_.on_error(event->uuid, *event->fault, ErrorSource::Backend);
    }
  }
  return {};
}

Result<> Sampler::sample_cards(gpu::Backend& backend) {
  Round round{.vendor = factory_.vendor,
              .started = Steady::now(),
              .labelled_cards = shared_.requests.get()->value_or(NodeRequests{}).labelled_cards,
              .is_passed_through = std::bind_front(&Sampler::is_passed_through, this)};
  const unsigned count = DRAY_TRY(backend.card_count());
  round.listed = count;
  std::map<unsigned, Error> refusals;
  std::erase_if(cards_, [&](const gpu::Card& card) { return card.index >= count; });
  std::optional<Error> problem;
  for (unsigned index = 0; index < count; ++index) {
    card_being_read_ = index;
    Result<gpu::Card> card = within(fmt::format("GPU {}", index), backend.read(index, os::now()));
    heartbeat_ = Steady::now();
    card_being_read_ = std::nullopt;
    if (!card) {
      problem = card.error();
      round.silent.insert(index);
    }
    std::erase_if(cards_, [&](const gpu::Card& old) { return old.index == index || (card && old.uuid == card->uuid); });
    if (card) {
      find_pods_of_processes(*card);
      for (gpu::Instance& instance : card->instances) find_pods_of_processes(instance);
      monitor_.on_sample(*card);
      round.answered.insert(card->uuid);
      has_read_a_card_ = true;
      cards_.insert(std::ranges::upper_bound(cards_, index, {}, &gpu::Card::index), *std::move(card));
    } else if (failed_with(card, Fault::Gone)) {
      monitor_.on_loss(factory_.vendor, index);
    } else if (failed_with(card, Fault::Rejected)) {
      refusals.emplace(index, card.error());
    } else {
      round.is_complete = false;
    }
    shared_.cards.set(factory_.vendor, cards_);  // Published card by card, since reading the next card may hang.
  }
  if (count == 0) shared_.cards.set(factory_.vendor, {});
  DRAY_TRY(judge_refusals(backend, refusals, count));
  monitor_.on_round(round);
  // If no card can be read, as after a reload of the driver, the backend must be opened anew.
  if (problem && cards_.empty()) return std::unexpected(*problem);
  cards_source_.set(problem);
  return {};
}

Result<> Sampler::judge_refusals(gpu::Backend& backend, const std::map<unsigned, Error>& refusals, unsigned count) {
  if (refusals.empty()) return {};
  // The container may have lost its devices in the middle of the round, so a card that has answered is asked again.
  const bool is_only_some =
      cards_.empty() ? refusals.size() < count : backend.read(cards_.front().index, os::now()).has_value();
  // A new container has its devices, so a node's only card is then at fault itself.
  if (!is_only_some && (count > 1 || has_read_a_card_))
    return within("every GPU fails, as when a container has lost its devices",
                  Result<>(std::unexpect, refusals.begin()->second));
  for (const auto& [index, error] : refusals) monitor_.on_loss(factory_.vendor, index);
  return {};
}

bool Sampler::is_passed_through(const std::string& pci_address) const {
  std::error_code unbound;
  const std::filesystem::path driver = read_symlink(options_.sys / "bus/pci/devices" / pci_address / "driver", unbound);
  return !unbound && driver.filename() != (factory_.vendor == gpu::Vendor::Amd ? "amdgpu" : "nvidia");
}

void Sampler::find_pods_of_processes(gpu::DeviceSample& sample) const {
  if (!sample.processes || !options_.uses_kubernetes) return;
  for (gpu::Process& process : *sample.processes) {
    if (const auto cgroups = os::read_file(options_.proc / std::to_string(process.pid) / "cgroup"))
      process.pod_uid = gpu::pod_uid_in(*cgroups);
  }
}

bool Sampler::is_hanging() const { return heartbeat_.load() < Steady::now() - options_.hang_timeout; }

void Sampler::watch_for_hangs(const std::stop_token& stop) const {
  SourceStatus source(shared_, to_lower(factory_.name) + "-calls", "no card is sampled until it does");
  while (os::sleep_for(tick, stop)) {
    const std::optional<unsigned> index = card_being_read_;
    if (!is_hanging()) {
      source.set(std::nullopt);
      continue;
    }
    const std::string subject = index ? fmt::format(" about GPU {}", *index) : "";
    source.set(Error{Fault::Unavailable, fmt::format("a call{} does not return", subject)});
    if (index) monitor_.on_loss(factory_.vendor, *index);
  }
}

Result<std::string> Sampler::status() const {
  if (!is_hanging()) return *status_.get();
  if (factory_.holds_driver && *shared_.driver_work.get() == plan::DriverWork::Replacing)
    return fail(Fault::Unavailable, "a call to {} hangs, and keeps the driver from being upgraded", factory_.name);
  return fmt::format("a call to {} hangs", factory_.name);
}

}  // namespace dray::agent
