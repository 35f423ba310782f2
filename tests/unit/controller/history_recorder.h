#pragma once

#include <memory>

#include "base/lookup.h"
#include "base/text.h"
#include "controller/gpu_health.h"
#include "controller/histories.h"
#include "controller/runtime/manager.h"
#include "support/testing.h"
#include "unit/controller/fake_api_server.h"

namespace dray::test {

/// The controllers of CardHistories and of the Nodes' condition alone, so that a test writes the statuses of taints and
/// repairs itself.
class Recorder {
 public:
  Recorder() { start(); }

  /// As a new process, which knows only what the server holds.
  void start() {
    stop();
    const auto make = [](const controller::Runtime& runtime, const controller::Settings&) {
      controller::Controllers both;
      both.push_back(std::make_unique<controller::HistoryController>(runtime));
      both.push_back(std::make_unique<controller::GpuHealthController>(runtime));
      return both;
    };
    manager = std::make_unique<controller::Manager>(
        make, controller::Settings{}, [this] { return server.now; }, server, metrics_, [] {});
    std::ignore = take_changes();
    std::vector<api::Update> listing;
    for (const auto& [id, object] : server.objects()) listing.emplace_back(object);
    manager->apply(std::move(listing));
  }

  void stop() {
    answer_requests(FakeApiServer::Outcome::Fails);
    manager.reset();
  }

  /// Lets the controllers see what has changed, and make their requests.
  void decide() {
    if (!manager) return;
    manager->apply(take_changes());
    next_run_ = manager->run({}).value_or(Time::max());
  }

  void answer_requests(FakeApiServer::Outcome outcome) {
    while (server.waiting_requests() > 0) server.handle_request(0, outcome);
    while (server.waiting_answers() > 0) server.deliver_answer(0);
  }

  /// Runs the controllers whenever they ask for it. Returns how many requests they have made.
  std::size_t pass(Duration time) {
    const Time end = server.now + time;
    std::size_t requests = 0;
    while (manager) {
      decide();
      const std::size_t waiting = server.waiting_requests();
      requests += waiting;
      if (requests > 10'000) throw std::runtime_error("the controllers keep writing");
      answer_requests(FakeApiServer::Outcome::Succeeds);
      if (waiting > 0) continue;
      if (next_run_ > end) break;
      server.now = std::max(server.now, next_run_);
    }
    server.now = end;
    return requests;
  }

  void put(api::Object object, Duration then = 1min) {
    server.store(std::move(object));
    pass(then);
  }

  void remove(api::Kind kind, const std::string& name) {
    server.remove({kind, {.name = name}});
    pass(1min);
  }

  /// A DeviceTaint that has just come into force on these cards of node n1.
  [[nodiscard]] api::DeviceTaint taint_in_force(const std::string& name, const std::vector<std::string>& cards,
                                                api::Effect effect = api::Effect::NoSchedule) const {
    api::DeviceTaint taint = device_taint(name, {.ids = cards}, effect);
    taint.status.observed_generation = taint.meta.generation;
    taint.status.conditions = {{.type = "Enforced", .holds = true}};
    taint.status.admitted = api::Admission{};
    taint.status.in_force_since = server.now;
    for (const std::string& card : cards)
      taint.status.devices.push_back({.key = key("n1/" + to_lower(card)), .node = "n1", .id = card});
    return taint;
  }

  [[nodiscard]] api::CardHistory history_of(const std::string& card) const {
    const api::Object* stored =
        find_in(server.objects(), api::ObjectId{api::Kind::CardHistory, {.name = api::history_name_of(card, "n1")}});
    return stored ? std::get<api::CardHistory>(*stored) : api::CardHistory{};
  }

  /// "Repair DeviceRepair/r n1 0-5 Repaired", with minutes since the start of the test.
  [[nodiscard]] std::vector<std::string> entries_of(const std::string& card) const {
    const auto minute = [](Time time) { return std::to_string((time - start_of_test) / 1min); };
    std::vector<std::string> lines;
    for (const api::HistoryEntry& entry : history_of(card).entries) {
      lines.emplace_back(
          trim(fmt::format("{} {} {} {}-{} {}", name_of(entry.incident), entry.source, entry.node, minute(entry.began),
                           entry.ended ? minute(*entry.ended) : "", entry.outcome)));
    }
    return lines;
  }

  FakeApiServer server;

 private:
  std::vector<api::Update> take_changes() {
    std::vector<api::Update> updates;
    for (const api::Kind kind : server.lagging_kinds()) {
      while (contains(server.lagging_kinds(), kind)) updates.push_back(server.next_change(kind));
    }
    return updates;
  }

  telemetry::Metrics metrics_;
  Time next_run_;

 public:
  /// Null while no controller runs.
  std::unique_ptr<controller::Manager> manager;
};

}  // namespace dray::test
