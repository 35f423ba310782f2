// What the agent of release 0.1.0 has stored, on its node and in its DeviceTaints, is still read and still in force.

#include <string>

#include "agent/plugins/guard_state.h"
#include "support/agent.h"
#include "support/fields.h"
#include "support/format_1.h"

namespace dray::test {
namespace {

/// Today's dray-agent on n4, during the boot in which the release's agent saw XID 79 on the first card.
class Format1Agent : public testing::Test {
 protected:
  /// Without a recovery period, so a fault that was not known to need a reset would end at the first sample.
  void start_with(const std::string& health_file) {
    agent.files.write("state/health.json", health_file);
    agent.start_sampling({"--recovery-period", "0s"});
    agent.await_sample();
  }

  [[nodiscard]] testing::AssertionResult has_the_fault() const {
    return agent.shows("dray_gpu_fault", {"GPU-n4-0", "fault='xid-79'"}, {1});
  }

  Agent agent{"n4"};
};

TEST_F(Format1Agent, AFaultInTheHealthFileLastsUntilTheCardIsReset) {
  const std::string stored = format_1::content("health.json");
  start_with(stored);
  EXPECT_TRUE(has_the_fault());
  EXPECT_THAT(agent.values("dray_gpu_unhealthy"), ElementsAre(1, 0));

  // Only the stored energy counter can show that the card was reset while no agent ran.
  agent.process.reset();
  agent.script("gpu0.field83 4000");
  start_with(stored);
  EXPECT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {0, 0}));
}

TEST_F(Format1Agent, NoFieldOfTheHealthFileIsLostWhenItIsWrittenAgain) {
  const json::value stored = must(api::parse_json(format_1::content("health.json")));
  start_with(format_1::content("health.json"));
  agent.script("xid 1 79");
  json::value rewritten;
  ASSERT_TRUE(eventually([&] {
    rewritten = must(api::parse_json(must(os::read_file(agent.files.path("state/health.json")))));
    return rewritten.at("cards").at("GPU-n4-1").as_object().contains("ailment");
  }));
  for (const auto& [name, value] : stored.at("cards").at("GPU-n4-0").as_object())
    EXPECT_EQ(api::to_compact_json(rewritten.at("cards").at("GPU-n4-0").at(name)), api::to_compact_json(value));
}

TEST_F(Format1Agent, TheAnnotationOfItsTaintStillDescribesTheFault) {
  std::string annotation;
  for (const json::value& object : format_1::objects(format_1::cluster_with_rules))
    annotation += Fields(object)["metadata"]["annotations"][api::keys::health].view();
  // The annotation has the format of the health file. An agent that has lost that file restores it from there.
  start_with(annotation);
  EXPECT_TRUE(has_the_fault());
}

TEST(Format1Guard, StillOwesThePluginItsResourceAndLosesNoField) {
  const std::string stored = format_1::content("guard.json");
  const auto state = must(agent::decode_guard_state(stored));
  EXPECT_THAT(state.pending_hand_backs, ElementsAre("nvidia.com/gpu"));
  EXPECT_EQ(state.plugins.at("nvidia.com/gpu").socket, "nvidia-gpu.sock");
  EXPECT_EQ(encode(state), stored);
}

}  // namespace
}  // namespace dray::test
