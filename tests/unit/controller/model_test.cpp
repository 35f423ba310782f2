// The real controllers decide only what a change touches. These tests drive them through random events, failed writes
// and late echoes, and compare the result with plans that are made from scratch. DRAY_ROUNDS=N tries N times as many
// seeds.

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "controller/all_controllers.h"
#include "os/environment.h"
#include "plan/node/orders.h"
#include "plan/upgrade/target.h"
#include "support/testing.h"
#include "support/world.h"
#include "unit/controller/random_cluster.h"

namespace dray::test {
namespace {

using Outcome = FakeApiServer::Outcome;

constexpr unsigned seeds = 24;
constexpr int rounds = 30;

/// One controller process on one random cluster.
class Simulation {
 public:
  explicit Simulation(unsigned seed, const controller::MakeControllers& make_controllers = controller::all_controllers)
      : cluster_(seed),
        features_{.rules = seed % 3 == 0, .slice_taints = seed % 3 != 1, .server_minor = 34},
        settings_{
            .limit = {seed % 2 == 0 ? 100 : 50}, .max_overlays = 1 + cluster_.pick(4), .deletes_rejected_pods = true},
        manager_(make_controllers, settings_, [this] { return server_.now; }, server_, metrics_, [] {}) {
    deliver_changes();
  }

  /// Empty if the controllers agreed with a plan from scratch throughout; else how they differed, and what led there.
  std::string run() {
    for (int round = 0; round < rounds && difference_.empty(); ++round) {
      const std::size_t changes = cluster_.one_in(3) ? 4 : 1;
      const bool is_chaotic = cluster_.one_in(2);
      for (std::size_t change = 0; change < changes; ++change) {
        note(cluster_.change_something());
        for (int step = 0; is_chaotic && step < 12; ++step) take_random_step();
      }
      settle();
      if (cluster_.one_in(4)) wait(std::chrono::seconds(cluster_.pick(90)));
    }
    return difference_.empty() ? "" : difference_ + "\nafter:\n" + join(history_, "\n");
  }

  [[nodiscard]] std::size_t evicted() const { return server_.evicted; }

 private:
  void note(const std::string& event) { history_.push_back(format_time(server_.now) + " " + event); }

  void take_random_step() {
    const std::vector<api::Kind> lagging = server_.lagging_kinds();
    const std::size_t choice = cluster_.pick(10);
    if (choice < 4 && !lagging.empty()) {
      deliver({server_.next_change(lagging.at(cluster_.pick(lagging.size())))});
    } else if (choice < 7 && server_.waiting_requests() > 0) {
      handle_any_request();
    } else if (choice < 9 && server_.waiting_answers() > 0) {
      server_.deliver_answer(cluster_.pick(server_.waiting_answers()));
    } else if (cluster_.one_in(8)) {
      manager_.suspend();
    } else {
      server_.now += Duration(cluster_.pick(1500));
    }
    run_controllers();
  }

  void handle_any_request() {
    constexpr std::array outcomes{Outcome::Succeeds, Outcome::Succeeds, Outcome::Fails, Outcome::LosesAnswer};
    server_.handle_request(cluster_.pick(server_.waiting_requests()), outcomes.at(cluster_.pick(outcomes.size())));
  }

  void deliver(std::vector<api::Update> updates) {
    for (const api::Update& update : updates) {
      if (const auto* object = std::get_if<api::Object>(&update))
        delivered_.insert_or_assign(api::id_of(*object), *object);
      if (const auto* id = std::get_if<api::ObjectId>(&update)) delivered_.erase(*id);
    }
    manager_.apply(std::move(updates));
  }

  void deliver_changes() {
    std::vector<api::Update> updates;
    for (const api::Kind kind : server_.lagging_kinds()) {
      while (contains(server_.lagging_kinds(), kind)) updates.push_back(server_.next_change(kind));
    }
    if (!updates.empty()) deliver(std::move(updates));
  }

  /// Nobody may be about to be evicted whom a plan from scratch, on what the watches have shown, would leave alone.
  void run_controllers() {
    do {
      next_run_ = manager_.run(features_).value_or(Time::max());
    } while (next_run_ <= server_.now);
    const std::vector<api::Eviction> waiting = server_.waiting_evictions();
    if (waiting.empty()) return;
    const World world = world_from_scratch();
    for (const api::Eviction& eviction : waiting) {
      if (!is_called_for(world, eviction) && !is_called_for(world_after_failed_writes(), eviction))
        difference_ =
            fmt::format("the eviction of {} is not called for; from scratch:{}", eviction.pod.text(), drains_in(world));
    }
  }

  static std::string drains_in(const World& world) {
    std::string text;
    for (const std::string& name : world.fleet.taints() | std::views::keys) {
      const plan::TaintPlan plan = world.plan_of(name);
      text += fmt::format("\n{}: {}; {}", name, plan.status.condition(api::conditions::enforced)->message,
                          join(plan.drain.holders, "; ", [](const plan::Holder& holder) { return holder.line(); }));
    }
    return text;
  }

  static bool is_called_for(const World& world, const api::Eviction& eviction) {
    const auto evicts_it = [&](const auto& entry) {
      const plan::TaintPlan plan = world.plan_of(entry.first);
      return find_by(plan.drain.evictions, eviction.uid, &api::Eviction::uid) != nullptr;
    };
    // An upgrade may be a round behind on its own nodes, but not when it has been called off.
    const api::Pod* pod = find_in(world.fleet.pods(), eviction.pod);
    const api::Node* node = pod ? find_in(world.fleet.nodes(), pod->node) : nullptr;
    const auto may_evict_it = [&](const api::Upgrade& upgrade) {
      return !upgrade.spec.paused && !upgrade.spec.aborted && (!node || plan::as_operation_owner(upgrade).owns(*node));
    };
    const auto is_ordered = [&] {
      const plan::OrderPlan plan = plan::plan_orders(world.fleet, *node, nullptr, {}, world.now);
      return find_by(plan.drain.evictions, eviction.uid, &api::Eviction::uid) != nullptr;
    };
    return std::ranges::any_of(world.fleet.taints(), evicts_it) || (node && is_ordered()) ||
           std::ranges::any_of(world.fleet.upgrades() | std::views::values, may_evict_it);
  }

  /// The server and the watches catch up, with no fault and no delay.
  void catch_up() {
    deliver_changes();
    run_controllers();
    for (int pass = 0; server_.waiting_requests() + server_.waiting_answers() > 0; ++pass) {
      if (pass == 100)
        throw std::runtime_error("the controllers keep writing: " + join(server_.describe_requests(), ", "));
      while (server_.waiting_requests() > 0) server_.handle_request(0, Outcome::Succeeds);
      while (server_.waiting_answers() > 0) server_.deliver_answer(0);
      deliver_changes();
      run_controllers();
    }
  }

  /// The controllers run only when they have asked to.
  void wait(Duration time) {
    const Time end = server_.now + time;
    while (server_.now < end) {
      server_.now = std::min(next_run_, end);
      catch_up();
    }
  }

  /// A difference may last only until a back-off or a pause between reports is over.
  void settle() {
    catch_up();
    const Time deadline = server_.now + 20s;
    for (auto needed = plan_from_scratch(); !needed.empty(); needed = plan_from_scratch()) {
      if (next_run_ > deadline) {
        difference_ = "a plan from scratch would still " + join(needed, ", ");
        return;
      }
      wait(next_run_ - server_.now);
    }
  }

  [[nodiscard]] std::vector<api::Update> listing() const {
    std::vector<api::Update> updates;
    updates.reserve(delivered_.size());
    for (const auto& [id, object] : delivered_) updates.emplace_back(object);
    return updates;
  }

  [[nodiscard]] World world_from_scratch() const {
    World world(features_, settings_.limit, settings_.max_overlays);
    world.now = server_.now;
    world.apply(listing());
    return world;
  }

  /// A drain waits until its taint is in force on all its pools, other than those on which a write has failed. Only the
  /// running controller knows of such failures.
  [[nodiscard]] World world_after_failed_writes() const {
    World world = world_from_scratch();
    for (const auto& [key, pool] : world.fleet.pools()) {
      (key.is_device_plugin() ? world.node_errors[pool.node] : world.overlay_errors[key]) = "failed";
    }
    for (const auto& [name, taint] : world.fleet.taints()) world.rule_errors[name] = "failed";
    return world;
  }

  /// The requests of a controller that has just started, and the writes of plans that use no work queue at all.
  [[nodiscard]] std::vector<std::string> plan_from_scratch() const {
    FakeApiServer recorder;
    telemetry::Metrics metrics;
    controller::Manager restarted(
        controller::all_controllers, settings_, [this] { return server_.now; }, recorder, metrics, [] {});
    restarted.apply(listing());
    std::ignore = restarted.run(features_);
    std::vector<std::string> needed = recorder.describe_requests();
    if (!needed.empty()) return needed;
    for (const api::Write& write : world_from_scratch().settle()) needed.push_back(api::describe(write));
    return needed;
  }

  RandomCluster cluster_;
  FakeApiServer& server_ = cluster_.server;
  api::Features features_;
  controller::Settings settings_;
  telemetry::Metrics metrics_;
  controller::Manager manager_;
  /// The cluster as the watches have shown it to the manager.
  std::map<api::ObjectId, api::Object> delivered_;
  Time next_run_;
  std::vector<std::string> history_;
  std::string difference_;
};

TEST(ControllerModel, AgreesWithAPlanFromScratchThroughRandomEventsFailuresAndDelays) {
  const std::int64_t factor = parse_integer(os::Environment::of_process()["DRAY_ROUNDS"]).value_or(1);
  std::size_t evicted = 0;
  for (unsigned seed = 1; seed <= seeds * factor; ++seed) {
    Simulation simulation(seed);
    const std::string difference = simulation.run();
    EXPECT_TRUE(difference.empty()) << "seed " << seed << ": " << difference;
    evicted += simulation.evicted();
  }
  EXPECT_GT(evicted, seeds) << "the scenarios have become too tame to test drains";
}

/// A controller with a bug: it overlooks the changes that pass a test.
class Overlooking final : public controller::Controller {
 public:
  using Test = bool (*)(const controller::Changes&);

  Overlooking(std::unique_ptr<Controller> real, Test is_overlooked)
      : real_(std::move(real)), is_overlooked_(is_overlooked) {}

  void enqueue(const controller::Changes& changes) override {
    if (!is_overlooked_(changes)) real_->enqueue(changes);
  }
  void run(Time now) override { real_->run(now); }
  [[nodiscard]] std::optional<Time> next_run(Time now) const override { return real_->next_run(now); }
  void suspend() override { real_->suspend(); }
  void note_echo(const api::ObjectId& id) override { real_->note_echo(id); }
  void note_refusal(const controller::Evictor::Attempt& attempt) override { real_->note_refusal(attempt); }

 private:
  std::unique_ptr<Controller> real_;
  Test is_overlooked_;
};

bool model_notices(Overlooking::Test is_overlooked) {
  const auto with_bug = [&](const controller::Runtime& runtime, const controller::Settings& settings) {
    controller::Controllers all = controller::all_controllers(runtime, settings);
    for (auto& each : all) each = std::make_unique<Overlooking>(std::move(each), is_overlooked);
    return all;
  };
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    if (!Simulation(seed, with_bug).run().empty()) return true;
  }
  return false;
}

TEST(ControllerModel, NoticesABrokenInvalidation) {
  using controller::Changes;
  EXPECT_TRUE(model_notices([](const Changes& c) { return c.objects.budgets && c.objects.pools.empty(); }));
  EXPECT_TRUE(model_notices([](const Changes& c) { return !c.objects.usage.empty() && c.objects.pools.empty(); }));
  EXPECT_TRUE(model_notices([](const Changes& c) { return !c.objects.patches.empty() && c.objects.nodes.empty(); }));
}

}  // namespace
}  // namespace dray::test
