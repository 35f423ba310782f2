// dray repair and --auto-repair on the real control plane, with the chart's roles and simulated agents.

#include "cluster/upgrades.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/simulated_agent.h"

namespace dray::test {
namespace {

using api::FaultAction;

class Repairing : public Upgrades {
 protected:
  void TearDown() override {
    if (HasFailure()) std::cerr << plane.kubectl({"get", "devicerepairs,devicetaints", "-o", "yaml"}).out;
    agents_ = {};
    Upgrades::TearDown();
  }

  void add_nodes_with_reports(int count) {
    add_nodes(count);
    for (int index = 0; index < count; ++index)
      must(kube::put(plane.client(), health_report(fmt::format("n{}", index), 2)));
  }

  void start_agents() {
    agents_ = std::jthread([this](const std::stop_token& stop) { simulate_agents(plane.config(), stop); });
  }

  template <class Change>
  void edit_report(const std::string& node, Change change) {
    auto report = std::get<api::HealthReport>(must(kube::get(plane.client(), {api::Kind::HealthReport, {"", node}})));
    change(report.status);
    must(kube::put(plane.client(), report));
  }

  void break_card(const std::string& node, FaultAction action = FaultAction::Reset) {
    edit_report(node,
                [&](auto& status) { status.cards.at(0).fault = xid_fault(48, action, whole_seconds(os::now())); });
  }

  [[nodiscard]] bool reaches(api::Step step) {
    return eventually(
        [&] { return std::ranges::any_of(repairs(), [&](const auto& each) { return each.status.step == step; }); },
        60s);
  }

  [[nodiscard]] std::vector<api::Repair> repairs() { return all<api::Repair>(plane.client()); }

 private:
  std::jthread agents_;
};

INSTANTIATE_TEST_SUITE_P(Repairs134, Repairing, testing::Values(plain_134));

TEST_P(Repairing, SaysWhatItWouldDoAndChangesNothingThatWouldBeRefused) {
  add_nodes_with_reports(1);
  add_node("bare", gpus("bare", 1));
  run({.kind = "Pod", .spec = "nodeSelector: {host: n0}"});
  const std::string card = "GPU-n0-" + allocated().at(0).substr(7);
  const auto refusal = [&](std::vector<std::string> arguments, int status) {
    arguments.insert(arguments.begin(), "repair");
    const Outcome outcome = dray(std::move(arguments));
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(refusal({card}, 1), HasSubstr("To go ahead, add: --force"));
  EXPECT_THAT(must_dray({"repair", card, "--force", "--dry-run"}),
              AllOf(HasSubstr("would evict pod ml/app"), HasSubstr("is drained and rebooted")));
  EXPECT_THAT(refusal({"GPU-bare-0"}, 1), HasSubstr("no agent reports"));
  EXPECT_THAT(refusal({"node/n0"}, 2), HasSubstr("for one card"));
  EXPECT_THAT(refusal({"GPU-n0"}, 1), HasSubstr("ambiguous"));
  EXPECT_THAT(refusal({"stauts"}, 2), HasSubstr("did you mean"));
  EXPECT_THAT(refusal({card, "--action", "rm -rf"}, 2), HasSubstr("auto, reset, reboot"));
  EXPECT_THAT(refusal({card, "--window", "nightly"}, 2), HasSubstr("--window"));
  edit_report("n0", [](auto& status) { status.allows_reboot = false; });
  EXPECT_THAT(refusal({card, "--action", "reboot", "--force"}, 1), HasSubstr("without --allow-reboot"));
  const std::string manifest = must_dray({"repair", card, "--force", "--start-at", "2d", "--dry-run", "-o", "yaml"});
  EXPECT_THAT(writes(), IsEmpty());

  output_of(plane.kubectl({"apply", "-f", "-"}, manifest));
  start_controller();
  EXPECT_TRUE(eventually([&] { return must_dray({"repair", "status", card}).contains("Planned"); }));
  EXPECT_NE(plane
                .kubectl({"patch", "drepair", repairs().at(0).meta.name, "--type=merge", "-p",
                          R"({"spec": {"node": "bare"}})"})
                .status,
            0);
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(Repairing, TakesTheConsentOfASecondCommandAndLeavesAPersonsCordon) {
  add_nodes_with_reports(1);
  run({.kind = "Pod"});
  const std::string card = "GPU-n0-" + allocated().at(0).substr(7);
  start_controller();
  start_agents();
  must_dray({"cordon", card, "--reason", "ticket 4412"});
  must(kube::put(plane.client(), api::Repair{.meta = {.name = "r"}, .spec = {.card = card, .node = "n0"}}));
  EXPECT_TRUE(eventually([&] { return must_dray({"repair", "status"}).contains("Drain(blocked)"); }));
  EXPECT_THAT(must_dray({"repair", card, "--force", "--wait"}),
              AllOf(HasSubstr("changed DeviceRepair/r"), HasSubstr("Repaired"), HasSubstr("still tainted by"),
                    HasSubstr("ticket 4412")));
  EXPECT_THAT(marked_nodes(), IsEmpty());
  EXPECT_EQ(the_taint().spec.taint.key, api::keys::cordoned);
}

TEST_P(Repairing, AnAbortNeedsNoControllerAndLeavesTheCardClosedUntilAPersonReturnsIt) {
  add_nodes_with_reports(1);
  start_controller();
  must_dray({"repair", "GPU-n0-0"});
  ASSERT_TRUE(reaches(api::Step::Reset));
  EXPECT_THAT(dray({"uncordon", "node/n0"}).err, HasSubstr("dray repair abort"));
  controller.reset();
  ASSERT_TRUE(eventually([&] { return dray({"repair", "status"}).err.contains("no controller"); }));
  EXPECT_THAT(must_dray({"repair", "abort", "n0/gpu-0"}), HasSubstr("GPU-n0-0 stays closed"));
  EXPECT_THAT(marked_nodes(), IsEmpty());

  start_controller();
  output_of(plane.kubectl({"wait", "drepair", "--all", "--for=condition=Complete", "--timeout=30s"}));
  must_dray({"uncordon", "--driver", driver});
  EXPECT_THAT(must_dray({"get", "GPU-n0-0"}), HasSubstr("Cordoned"));
  must_dray({"uncordon", "GPU-n0-0"});
  EXPECT_THAT(traces(), IsEmpty());
}

TEST_P(Repairing, DeletionAndCleanupUndoItAndLeaveTheBadCardClosed) {
  add_nodes_with_reports(1);
  break_card("n0");
  start_controller();
  for (const bool is_cleanup : {false, true}) {
    must_dray({"repair", "GPU-n0-0"});
    ASSERT_TRUE(reaches(api::Step::Reset));
    if (is_cleanup) {
      EXPECT_THAT(must_dray({"cleanup", "--yes"}), HasSubstr("GPU-n0-0 stays closed"));
    } else {
      output_of(plane.kubectl({"delete", "drepair", "--all"}));
    }
    EXPECT_TRUE(eventually([&] { return marked_nodes().empty() && the_taint().spec.taint.value == "unrepaired"; }));
    EXPECT_THAT(repairs(), IsEmpty());
    EXPECT_THAT(must_dray({"get", "GPU-n0-0"}), HasSubstr("Cordoned"));
  }
  controller.reset();
  is_admin = true;
  EXPECT_THAT(must_dray({"cleanup", "--yes", "--uninstall", "app=none", "-n", "web"}), HasSubstr("cordoned node/n0"));
  EXPECT_THAT(traces(), IsEmpty());
  EXPECT_THAT(marked_nodes(), ElementsAre("n0"));
}

TEST_P(Repairing, TheSameFaultOnEveryNodeAtOnceStaysWithinTheLimit) {
  constexpr int nodes = 8;
  add_nodes_with_reports(nodes);
  for (int index = 0; index < nodes; ++index) break_card(fmt::format("n{}", index));
  start_agents();
  start_controller({"--auto-repair", "reset"});
  const auto is_in_force = [](const api::DeviceTaint& taint) { return taint.status.admitted.has_value(); };
  std::size_t most_nodes = 0;
  std::ptrdiff_t most_cards = 0;
  const auto all_are_repaired = [&] {
    most_nodes = std::max(most_nodes, marked_nodes().size());
    most_cards = std::max(most_cards, std::ranges::count_if(all<api::DeviceTaint>(plane.client()), is_in_force));
    return std::ranges::count_if(repairs(), [](const auto& each) { return each.status.is(api::conditions::ready); }) ==
           nodes;
  };
  EXPECT_TRUE(eventually(all_are_repaired, 3min));
  EXPECT_EQ(most_cards, 4);
  EXPECT_EQ(most_nodes, 2);
  EXPECT_TRUE(eventually([&] { return must(scrape("/metrics")).contains(R"(dray_repairs{state="repaired"} 8)"); }));
}

}  // namespace
}  // namespace dray::test
