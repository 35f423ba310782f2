#include "cli/top/usage_filter.h"

#include "support/plugin_nodes.h"
#include "support/testing.h"

namespace dray::test {
namespace {

TEST(UsageFilter, ASilentNodeThatIsNamedIsShownOnlyIfTheNamespaceHoldsAGpuThere) {
  cli::Snapshot snapshot;
  snapshot.fleet.apply({plugin_node("n1", 1), plugin_node("n2", 1), plugin_pod("train", "n1")});
  cli::UsageFilter filter({"node/n1", "node/n2"}, std::nullopt, "ml");
  EXPECT_THAT(must(filter.resolve(snapshot)), SizeIs(2));
  cli::FleetUsage usage{.silent_nodes = {{"n1", "no answer"}, {"n2", "no answer"}}};
  must(filter.apply(usage));
  EXPECT_THAT(usage.silent_nodes, ElementsAre(testing::Key("n1")));
}

}  // namespace
}  // namespace dray::test
