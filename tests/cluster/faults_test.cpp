// Two controllers at work on taints, patches, upgrades and repairs while everything around them fails.
// DRAY_SEED chooses the order and the victims. DRAY_ROUNDS=N is the long form, in which stalls never end.

#include <csignal>
#include <fstream>
#include <mutex>
#include <random>

#include "base/lookup.h"
#include "base/text.h"
#include "cluster/relay.h"
#include "cluster/upgrades.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"
#include "os/environment.h"
#include "support/fields.h"
#include "support/simulated_agent.h"

namespace dray::test {
namespace {

using api::Kind;
using std::this_thread::sleep_for;

struct Period {
  Time from;
  Time to = Time::max();
};

/// Nodes n0 to n3 are upgraded and have their GPUs drained, and n6 has a card repaired. On n4 and n5 is what dray must
/// leave alone.
class Faults : public Upgrades {
 protected:
  void SetUp() override {
    // Its cache would hide a compaction from the watches.
    std::ofstream(plane.file("apiserver.command"), std::ios::app) << "--watch-cache=false\n";
    restart_api_server();
    Upgrades::SetUp();
    for (const Kind kind : {Kind::Claim, Kind::Node}) {
      witnesses_.emplace_back([this, kind](const std::stop_token& stop) {
        kube::watch(plane.client(), kind, {[this](const api::Update& update) { see(update); }, [](const auto&) {}},
                    {.longest_retry = 200ms}, stop);
      });
    }
    proxy_.emplace(std::vector<std::string>{plane.file("bin/kubectl"), "proxy", "--port=0", "--kubeconfig",
                                            plane.kubeconfig_of("dray-controller")});
    ASSERT_TRUE(eventually([&] { return proxy_->so_far().out.ends_with('\n'); }));
    relay = std::make_unique<Relay>(std::stoi(std::string(split(proxy_->so_far().out, ':').back())));
    kubeconfig_ = files_.write("kubeconfig",
                               fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: k}}}}], "
                                           "clusters: [{{name: k, cluster: {{server: 'http://127.0.0.1:{}'}}}}]}}",
                                           relay->port()));
  }

  void TearDown() override {
    for (const auto& replica : replicas_) {
      if (replica && HasFailure()) std::cerr << "replica: " << replica->so_far();
    }
    replicas_ = {};
    witnesses_.clear();
    Upgrades::TearDown();
  }

  /// Starts again, as a Deployment would, whichever replica has ended.
  std::unique_ptr<Process>& leader() {
    std::unique_ptr<Process>* found = nullptr;
    const auto is_elected = [&] {
      for (auto& replica : replicas_) {
        const std::string log = replica ? replica->so_far().err : "error: ";
        if (log.contains("\nerror: ") || log.starts_with("error: ")) {
          replica = std::make_unique<Process>(
              std::vector<std::string>{DRAY_PROGRAM, "controller", GetParam().flag, "--kubeconfig", kubeconfig_,
                                       "--max-unavailable=100%", "--leader-elect-lease-duration=4s"});
        } else if (log.contains("enforcing taints through")) {
          found = &replica;
        }
      }
      return found != nullptr;
    };
    if (!eventually(is_elected, 150s)) throw std::runtime_error("no replica leads");
    return *found;
  }

  [[nodiscard]] bool is_upgraded() {
    return all<api::Upgrade>(plane.client()).at(0).status.is(api::conditions::complete);
  }

  [[nodiscard]] bool are_repairs_done() {
    return std::ranges::all_of(all<api::Repair>(plane.client()),
                               [](const api::Repair& each) { return each.status.is(api::conditions::ready); });
  }

  /// Drains or returns a GPU, adds or removes a patch, and keeps a repair and an upgrade going.
  void give_work() {
    const std::string pool = fmt::format("n{}", random() % 4);
    const std::string device = fmt::format("gpu-{}", random() % 2);
    for (const api::DeviceTaint& taint : all<api::DeviceTaint>(plane.client())) {
      if (taint.meta.name.starts_with("drain-")) remove(api::id_of(taint));
    }
    if (!drains.empty()) drains.back().second.to = os::now();
    drains.emplace_back(pool + "/" + device, Period{os::now()});
    drain(fmt::format("drain-{}", drains.size()), fmt::format("GPU-{}-{}", pool, device.back()));
    const api::Patch tier = tier_patch(pool, "gold", {.filter = {.pool = pool}});
    if (!kube::put(plane.client(), tier)) remove(api::id_of(tier));

    if (are_repairs_done()) {
      must(kube::put(plane.client(), api::Repair{.meta = {.name = fmt::format("repair-{}", drains.size())},
                                                 .spec = {.card = "GPU-n6-0", .node = "n6"}}));
    }
    if (version > 1 && !is_upgraded()) return;
    if (version > 1) remove({Kind::Upgrade, {"", "u"}});
    set_driver(std::to_string(++version));
    EXPECT_EQ(upgrade({"-l", "group=upgraded"}).status, 0);
  }

  void drain(const std::string& name, const std::string& id) {
    must(kube::put(plane.client(),
                   api::DeviceTaint{{.name = name}, device_taint(name, {.ids = {id}}, api::Effect::NoExecute).spec}));
  }

  void restart_api_server() { output_of(run_script("control-plane", {"restart", plane.file(""), "apiserver"})); }

  /// It wakes up to find its drain called off, and another that it has no right to act on.
  void freeze_leader() {
    const std::unique_ptr<Process> frozen = std::move(leader());
    frozen->signal(SIGSTOP);
    leader();
    give_work();
    frozen->signal(SIGCONT);
    const Outcome end = frozen->wait();
    EXPECT_EQ(end.status, 1) << end;
    EXPECT_THAT(end.err, Not(testing::ContainsRegex(fmt::format("drain-{}[^0-9].*(done|Enforced)", drains.size()))));
  }

  /// A watch that is not open just then, as after a restart of the API server, lists again and notices nothing.
  void compact_etcd_until_noticed() {
    const auto is_noticed = [&] {
      leader();
      const std::size_t before = count_expired_watches();
      compact_etcd();
      relay->cut();
      return eventually([&] { return count_expired_watches() > before; }, 10s);
    };
    EXPECT_TRUE(eventually(is_noticed, 1min));
  }

  [[nodiscard]] std::size_t count_expired_watches() const {
    std::size_t count = 0;
    for (const auto& replica : replicas_) {
      const std::string log = replica ? replica->so_far().err : "";
      for (const std::string_view line : split(log, '\n')) count += line.contains("too old") ? 1U : 0U;
    }
    return count;
  }

  void compact_etcd() {
    const std::string revision = must(kube::list(plane.client(), {.kind = Kind::Node})).resource_version;
    const int port = std::stoi(std::string(split(plane.config().endpoint.url, ':').back())) + 1;
    must(kube::Client({.endpoint = {.url = fmt::format("http://127.0.0.1:{}", port)}}, {})
             .send({.method = "POST",
                    .path = "/v3/kv/compaction",
                    .body = fmt::format(R"({{"revision": {}}})", revision)}));
  }

  void refuse_requests(int status) {
    const int before = relay->refused();
    relay->refuse_with(status);
    relay->cut();
    sleep_for(3s);
    relay->refuse_with(0);
    EXPECT_GT(relay->refused(), before);
  }

  /// Whether its device was being drained then, or its node upgraded.
  [[nodiscard]] bool had_cause(const std::string& pod, Time time) {
    const std::scoped_lock lock(mutex_);
    const api::DeviceKey* device = find_in(devices_, pod);
    // Each end of a period is seen a moment late, by the controller or by this test.
    const auto covers = [&](const auto& each) {
      return (each.first == device->short_text() || each.first == device->pool.name) && each.second.from <= time + 1s &&
             time - 2s <= each.second.to;
    };
    return device && (std::ranges::any_of(drains, covers) || std::ranges::any_of(cordons_, covers));
  }

  std::mt19937 random{test_seed()};
  std::unique_ptr<Relay> relay;
  std::vector<std::pair<std::string, Period>> drains;
  int version = 1;

 private:
  void see(const api::Update& update) {
    const std::scoped_lock lock(mutex_);
    seen_.apply({update});
    for (const auto& [ref, claim] : seen_.claims()) {
      for (const api::Consumer& pod : claim.reserved_for) devices_[pod.name] = claim.allocations.at(0).device;
    }
    for (const auto& [name, each] : seen_.nodes()) {
      auto* open = find_by(cordons_, true,
                           [&](const auto& entry) { return entry.first == name && entry.second.to == Time::max(); });
      if (open && !each.unschedulable) open->second.to = os::now();
      if (!open && each.unschedulable) cordons_.emplace(name, Period{os::now()});
    }
  }

  Scratch files_;
  std::string kubeconfig_;
  std::optional<Process> proxy_;
  std::array<std::unique_ptr<Process>, 2> replicas_;
  std::mutex mutex_;
  fleet::Fleet seen_;
  /// By pod.
  api::Named<api::DeviceKey> devices_;
  std::multimap<std::string, Period> cordons_;
  std::vector<std::jthread> witnesses_;
};

INSTANTIATE_TEST_SUITE_P(FaultsWithRules, Faults, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(FaultsWithOverlays, Faults, testing::Values(plain_134));

TEST_P(Faults, NoPodIsEvictedWithoutCauseNothingOfOthersIsTouchedAndNothingIsLeft) {
  add_nodes(7);
  must(kube::put(plane.client(), health_report("n6", 2)));
  const std::jthread agents([this](const std::stop_token& stop) { simulate_agents(plane.config(), stop); });
  run({.name = "neighbour",
       .request = R"(selectors: [{cel: {expression: "device.attributes['gpu.example.com'].uuid == 'GPU-n6-1'"}}])"});
  output_of(plane.kubectl({"label", "nodes", "n0", "n1", "n2", "n3", "group=upgraded"}));
  run({.name = "held", .spec = "nodeSelector: {host: n4}"});
  run({.name = "bystander", .spec = "nodeSelector: {host: n4}"});
  plane.create(
      "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: held, namespace: ml}, spec: "
      "{maxUnavailable: 0, selector: {matchLabels: {app: held}}}}");
  output_of(plane.kubectl({"cordon", "n5"}));
  if (plane.client().version_of(Kind::Rule))
    must(kube::put(plane.client(), api::Rule{.meta = {.name = "foreign"},
                                             .selector = {.pool = "n5"},
                                             .taint = {.key = "k", .effect = api::Effect::NoSchedule}}));
  run({.replicas = 5, .spec = "nodeSelector: {group: upgraded}"});
  set_budget(2);
  drain("held", "GPU-n4-0");

  const auto rounds = parse_integer(os::Environment::of_process()["DRAY_ROUNDS"]);
  std::vector<std::pair<const char*, std::function<void()>>> faults{
      {"kill the leader", [&] { leader().reset(); }},
      {"freeze the leader", [&] { freeze_leader(); }},
      {"restart the API server", [&] { restart_api_server(); }},
      {"compact etcd and cut the watches", [&] { compact_etcd_until_noticed(); }},
      {"stall the watches",
       [&] {
         relay->stall_watches();
         sleep_for(rounds ? 80s : 3s);
         if (!rounds) relay->cut();
       }},
      {"answer 429", [&] { refuse_requests(429); }},
      {"answer 503", [&] { refuse_requests(503); }},
      {"wipe the slices", [&] {
         output_of(plane.kubectl(
             {"delete", "--raw", "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName!="}));
       }}};
  for (std::int64_t round = 0; round < rounds.value_or(1); ++round) {
    std::ranges::shuffle(faults, random);
    for (const auto& [name, inflict] : faults) {
      std::cout << name << '\n';
      leader();
      give_work();
      sleep_for(random() % 1500 * 1ms);
      inflict();
    }
  }

  const auto converges = [&](const std::function<bool()>& condition) {
    return eventually([&] { return leader() && condition(); }, 3min);
  };
  ASSERT_TRUE(converges([&] { return is_upgraded(); })) << must_dray({"upgrade", "status", "u"});
  EXPECT_EQ(versions(), fmt::format("{0} {0} {0} {0} 1 1 1", version));
  EXPECT_TRUE(converges([&] { return are_repairs_done(); })) << must_dray({"repair", "status"});
  EXPECT_TRUE(converges([&] { return !contains(allocated(), drains.back().first); }));
  output_of(plane.kubectl({"delete", "devicetaints,resourceslicepatches", "--all"}));
  EXPECT_TRUE(converges([&] { return traces().empty() && allocated().size() == 8; })) << join(traces(), " ");
  EXPECT_THAT(marked_nodes(), ElementsAre("n5"));

  std::size_t evictions = 0;
  for (const json::value& entry : plane.audit_log()) {
    const Fields event(entry);
    const std::string resource = event["objectRef"]["resource"].text();
    const std::string name = event["objectRef"]["name"].text();
    SCOPED_TRACE(api::to_compact_json(entry));
    EXPECT_NE(event["responseStatus"]["code"].integer(), 403);
    if (event["responseStatus"]["code"].integer() >= 300 || event["requestURI"].view().contains("dryRun")) continue;
    if (event["objectRef"]["subresource"].view() == "eviction") {
      ++evictions;
      EXPECT_THAT(name, StartsWith("app-"));
      EXPECT_TRUE(had_cause(name, event["requestReceivedTimestamp"].time().value_or(Time())));
    } else if (resource == "pods") {
      EXPECT_THAT(name, StartsWith("driver-")) << "only an eviction respects budgets";
    } else if (resource == "nodes") {
      EXPECT_THAT(name, testing::AnyOf("n0", "n1", "n2", "n3", "n6"));
    } else if (resource == "resourceslices" || resource == "devicetaintrules") {
      EXPECT_THAT(name, AllOf(Not("foreign"), Not(testing::EndsWith("-slice-0"))));
    }
  }
  std::cout << evictions << " evictions, " << version - 1 << " upgrades, " << all<api::Repair>(plane.client()).size()
            << " repairs\n";
  EXPECT_GT(evictions, 0);
}

}  // namespace
}  // namespace dray::test
