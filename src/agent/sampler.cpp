#include "agent/sampler.h"

#include "base/lookup.h"
#include "base/text.h"
#include "gpu/locate.h"
#include "kube/host.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using kube::Steady;

constexpr Duration tick = 200ms;
constexpr Duration longest_between_attempts = 5s;
/// A storm of XIDs must not become one of samples.
constexpr Duration shortest_between_samples = 1s;

constexpr const char* released_status = "NVML is let go while the node is drained or its driver is upgraded";
constexpr telemetry::Gauge released_gauge{"dray_agent_nvml_released",
                                          "1 while the agent keeps off the driver of a drained node."};

}  // namespace

Sampler::Sampler(const Options& options, Board& board, Monitor& monitor)
    : options_(options),
      board_(board),
      monitor_(monitor),
      source_(board, "nvml", "there are no GPU metrics; trying again"),
      cards_source_(board, "nvml-cards", "that card has no metrics"),
      events_source_(board, "nvml-events", "XIDs come from the kernel log alone") {
  status_.set(options.uses_nvml ? "NVML is being loaded" : "NVML is not used");
}

bool Sampler::must_let_go() const {
  const plan::DriverWork work = *board_.driver_work.get();
  if (work != plan::DriverWork::Clearing) return work == plan::DriverWork::Replacing;
  // Pods that are yet to leave keep their metrics. No card is known while NVML is let go, so this stays true.
  const auto cards = board_.cards.get();
  const auto tenancies = board_.tenancies.get();
  return std::ranges::none_of(*tenancies,
                              [&](const gpu::Tenancy& each) { return gpu::locate(each, *cards).has_value(); });
}

Result<nvml::Session> Sampler::open() const {
  std::optional<Error> problem;
  for (const std::string& library : options_.libraries) {
    auto session = nvml::Session::open(library);
    if (session) return session;
    if (!problem || problem->fault == Fault::NotFound) problem = session.error();
  }
  return std::unexpected(problem.value_or(Error{}));
}

void Sampler::run(const std::stop_token& stop) {
  bool may_be_outdated = false;
  bool is_released = false;
  while (!stop.stop_requested()) {
    if (const bool lets_go = must_let_go(); std::exchange(is_released, lets_go) != lets_go)
      log::info("{}", lets_go ? released_status : "the node is back in service; loading NVML");
    board_.metrics.set(released_gauge, {}, is_released ? 1 : 0);
    if (is_released) {
      may_be_outdated = true;
      status_.set(released_status);
      kube::pause_for(tick, stop);
      continue;
    }
    const auto attempt = [&]() -> Result<> {
      nvml::Session session = DRAY_TRY(open());
      may_be_outdated = true;
      return use(session, stop);
    };
    heartbeat_ = Steady::now();
    const Result<> outcome = attempt();
    heartbeat_ = Steady::time_point::max();
    board_.cards.set({});
    if (outcome) continue;
    source_.report(outcome);
    // A container runtime mounts the library once, so only a new container gets the new driver's.
    const bool needs_restart = may_be_outdated && failed_with(outcome, Fault::Conflict);
    status_.set(needs_restart ? Result<std::string>(std::unexpect, outcome.error())
                              : "NVML is not available: " + outcome.error().message);
    kube::pause_for(std::min(options_.interval, longest_between_attempts), stop);
  }
}

Result<> Sampler::use(nvml::Session& session, const std::stop_token& stop) {
  Steady::time_point sampled = Steady::now();
  DRAY_TRY(sample(session));
  const auto cards = board_.cards.get();
  const std::string* version = cards->empty() ? nullptr : find_in(cards->front().texts, gpu::TextField::DriverVersion);
  const std::string found =
      fmt::format("NVML shows {}{}", counted(cards->size(), "GPU"), version ? ", with driver " + *version : "");
  source_.set(std::nullopt);
  log::info("{}", found);
  status_.set(found);

  bool is_alarmed = false;
  while (!stop.stop_requested() && !must_let_go()) {
    heartbeat_ = Steady::now();
    is_alarmed |= monitor_.take_alarm();
    const auto due = sampled + (is_alarmed ? std::min(options_.interval, shortest_between_samples) : options_.interval);
    if (Steady::now() >= due) {
      sampled = Steady::now();
      is_alarmed = false;
      DRAY_TRY(sample(session));
    }
    const Duration patience = std::clamp(std::chrono::ceil<Duration>(due - Steady::now()), Duration(1), tick);
    const auto alarm = session.wait(patience);
    if (!events_source_.report(alarm)) kube::pause_for(patience, stop);
    if (const auto news = alarm.value_or(std::nullopt)) {
      is_alarmed = true;
      if (news->xid) monitor_.on_xid(news->uuid, *news->xid, XidSource::Nvml);
    }
  }
  return {};
}

Result<> Sampler::sample(nvml::Session& session) {
  const unsigned count = DRAY_TRY(session.card_count());
  std::vector<gpu::Card> cards = *board_.cards.get();
  std::erase_if(cards, [&](const gpu::Card& card) { return card.index >= count; });
  std::optional<Error> problem;
  for (unsigned index = 0; index < count; ++index) {
    reading_ = index;
    Result<gpu::Card> card = within(fmt::format("GPU {}", index), session.read(index, kube::now()));
    heartbeat_ = Steady::now();
    reading_ = std::nullopt;
    if (!card) problem = card.error();
    std::erase_if(cards, [&](const gpu::Card& old) { return old.index == index || (card && old.uuid == card->uuid); });
    if (card) {
      place_processes(*card);
      for (gpu::Instance& instance : card->instances) place_processes(instance);
      monitor_.on_sample(*card);
      cards.insert(std::ranges::upper_bound(cards, index, {}, &gpu::Card::index), *std::move(card));
    } else if (failed_with(card, Fault::Gone)) {
      monitor_.on_loss(index);
    }
    board_.cards.set(cards);  // Card by card, since the next may hang.
  }
  if (count == 0) board_.cards.set({});
  // As when the driver has been reloaded under the session.
  if (problem && cards.empty()) return std::unexpected(*problem);
  cards_source_.set(problem);
  return {};
}

void Sampler::place_processes(gpu::Engine& engine) const {
  if (!engine.processes || !options_.uses_kubernetes) return;
  for (gpu::Process& process : *engine.processes) {
    if (const auto cgroups = kube::read_file(options_.proc / std::to_string(process.pid) / "cgroup"))
      process.pod_uid = gpu::pod_uid_in(*cgroups);
  }
}

bool Sampler::hangs() const { return heartbeat_.load() < Steady::now() - options_.hang_timeout; }

void Sampler::watch_for_hangs(const std::stop_token& stop) const {
  Source source(board_, "nvml-calls", "the readings of all cards age until it does");
  while (kube::pause_for(tick, stop)) {
    const std::optional<unsigned> index = reading_;
    const bool is_hanging = hangs();
    source.report(is_hanging ? fail(Fault::Unavailable, "a call{} does not return",
                                    index ? fmt::format(" about GPU {}", *index) : "")
                             : Result<>());
    if (is_hanging && index) monitor_.on_loss(*index);
  }
}

Result<std::string> Sampler::status() const {
  if (!hangs()) return *status_.get();
  if (*board_.driver_work.get() == plan::DriverWork::Replacing)
    return fail(Fault::Unavailable, "a call to NVML hangs, and keeps the driver from being upgraded");
  return "a call to NVML hangs";
}

}  // namespace dray::agent
