// What the agent's registrations look like to kubelet. The tests have no kubelet that tracks plugins by socket.

#include "agent/plugins/stand_in.h"

#include "node/grpc_servers.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

using agent::takeover::Action;

TEST(Withhold134WithoutANode, NoLiveSocketIsRegisteredUnderAPathThatKubeletHasSeen) {
  const Scratch folder;
  std::vector<Registration> registrations;
  const auto kubelet = serve_registrations(folder.path(), registrations);
  const DevicePlugin plugin(folder.path(), {});
  ASSERT_TRUE(eventually([&] { return plugin.calls("Register") == 1; }));

  agent::SharedState shared;
  const agent::FolderWatch watch(folder.path());
  agent::StandIn stand_in(folder.path(), "example.com/gpu", {.socket = "plugin.sock"}, {}, shared, watch);
  for (const Action action : {Action::RegisterProxy, Action::RegisterProxy, Action::RegisterPlugin,
                              Action::UnregisterProxy, Action::RegisterPlugin})
    stand_in.perform(action);

  const auto leads_to = [](const auto& socket) { return testing::Field(&Registration::socket, socket); };
  const auto to_plugin = leads_to(testing::Eq("plugin.sock"));
  const auto to_proxy = leads_to(testing::MatchesRegex("dray-guard-.*\\.sock"));
  EXPECT_THAT(registrations,
              ElementsAre(to_plugin, to_proxy, to_proxy, to_plugin, leads_to(testing::EndsWith(".decoy")), to_plugin));
  std::set<std::string> endpoints;
  for (const Registration& each : registrations) EXPECT_TRUE(endpoints.insert(each.endpoint).second) << each.endpoint;

  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) files.push_back(entry.path().filename());
  EXPECT_THAT(files, UnorderedElementsAre("kubelet.sock", "plugin.sock"));
}

}  // namespace
}  // namespace dray::test
