// Idle GPUs in get, summary and map, on files; and the bad input of top.

#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// On DRA, the notebook's GPU has been idle for two days, and "mig" has one that tells nothing. Behind the plugin,
/// "render" has been idle for two hours.
constexpr std::string_view idle_fleet = R"(
{kind: List, dray: {format: 1, taken: "2027-01-10T00:00:00Z", refused: []}, items: [
 {kind: Node, metadata: {name: n1}},
 {kind: Node, metadata: {name: p1}, status: {capacity: {nvidia.com/gpu: 1}, allocatable: {nvidia.com/gpu: 1}}},
 {kind: ResourceSlice, metadata: {name: a}, spec: {driver: gpu.nvidia.com, nodeName: n1,
  pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0, attributes: {uuid: {string: GPU-a}}},
  {name: gpu-1, attributes: {uuid: {string: GPU-b}}}, {name: gpu-2, attributes: {uuid: {string: GPU-c}}}]}},
 {kind: ResourceClaim, metadata: {name: nb, namespace: web}, status: {reservedFor: [{resource: pods, name: nb-0, uid: nb-uid}],
  allocation: {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: n1, device: gpu-0}]}}}},
 {kind: Pod, metadata: {name: nb-0, namespace: web, uid: nb-uid, ownerReferences: [{kind: StatefulSet, name: nb, controller: true}]},
  spec: {nodeName: n1, resourceClaims: [{name: c, resourceClaimName: nb}]}, status: {phase: Running}},
 {kind: ResourceClaim, metadata: {name: mig, namespace: ml}, status: {reservedFor: [{resource: pods, name: mig, uid: m}],
  allocation: {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: n1, device: gpu-1}]}}}},
 {kind: Pod, metadata: {name: render, namespace: ml, uid: r}, status: {phase: Running},
  spec: {nodeName: p1, containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]}},
 {kind: Pod, metadata: {name: agent, namespace: dray, uid: agent-uid, labels: {dray.dev/agent: "true"}}, spec: {nodeName: n1},
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}},
 {kind: PluginReport, metadata: {name: p1}, status: {cards: [{id: GPU-p, index: 0}],
  devices: [{resource: nvidia.com/gpu, id: GPU-p, card: GPU-p, healthy: true, holders: [{podUID: r, container: main}]}]}},
 {kind: HealthReport, metadata: {name: n1}, status: {agentPod: {namespace: dray, name: agent, uid: agent-uid, port: 9400},
  idle: {delay: 10m, confirmedAt: "2027-01-09T23:50:00Z", devices: [
   {driver: gpu.nvidia.com, pool: n1, name: gpu-0, podUIDs: [nb-uid], since: "2027-01-08T00:00:00Z"},
   {driver: gpu.nvidia.com, pool: n1, name: gpu-1, podUIDs: [m], since: "2027-01-08T00:00:00Z", unmeasured: true}]}}},
 {kind: HealthReport, metadata: {name: p1}, status: {idle: {delay: 10m, confirmedAt: "2027-01-09T23:59:00Z", devices: [
   {driver: nvidia.com/gpu, name: GPU-p, podUIDs: [r], since: "2027-01-09T22:00:00Z"}]}}}]})";

/// Runs a command on that fleet, with one text in it replaced by another.
Outcome on_idle_fleet(std::vector<std::string> arguments, std::string_view text = "", std::string_view by = "") {
  std::string fleet(idle_fleet);
  fleet.replace(fleet.find(text), text.size(), by);
  arguments.insert(arguments.end(), {"--from", "-"});
  return dray(std::move(arguments), fleet);
}

TEST(IdleGpus, AreListedWithTheirOwnersTheLongestFirst) {
  const Outcome listed = on_idle_fleet({"get", "--idle", "1h"});
  EXPECT_EQ(listed.out, R"(POOL   DEVICE   ID      IDLE   USERS       OWNER
n1     gpu-0    GPU-a   2d     web/nb-0    StatefulSet/nb
p1     gpu-0    GPU-p   2h     ml/render   <none>
)");
  EXPECT_EQ(listed.err,
            "note: whether 1 held GPU is idle is not known, since the agent cannot read the utilisation: n1\n");
  EXPECT_EQ(on_idle_fleet({"get", "--idle", "1d", "-o", "jsonpath={.items[*].idleSince}"}).out, "2027-01-08T00:00:00Z");
  EXPECT_EQ(on_idle_fleet({"get", "--idle", "1h", "-n", "ml", "-o", "jsonpath={.items[*].id}"}).out, "GPU-p");
  EXPECT_THAT(on_idle_fleet({"get", "--idle", "1m"}).err, HasSubstr("once it has been idle for 10m"));
}

TEST(IdleGpus, UnknownIsNotIdle) {
  const auto verdict = [](std::string_view text, std::string_view by) {
    return on_idle_fleet({"get", "GPU-a", "-o", "jsonpath={.items[0].idleSince}{.items[0].idleUnknown}"}, text, by).out;
  };
  EXPECT_EQ(verdict("23:50:00Z", "23:29:00Z"), "the node's agent has stopped reporting");
  EXPECT_EQ(verdict(R"(status: "True")", R"(status: "False")"), "the node's agent has stopped reporting");
  EXPECT_EQ(verdict("HealthReport, metadata: {name: n1}", "HealthReport, metadata: {name: n9}"),
            "no dray-agent reports on the node");
  EXPECT_EQ(verdict("refused: []", "refused: [HealthReport]"), "listing healthreports is forbidden");
  EXPECT_EQ(verdict("podUIDs: [nb-uid]", "podUIDs: [its-predecessor]"), "");
}

TEST(IdleGpus, AreCountedByNamespaceInALastColumnAndDrawnOnTheMap) {
  EXPECT_EQ(on_idle_fleet({"summary", "--by", "namespace"}).out,
            R"(NAMESPACE   TOTAL   IN-USE   CORDONED   UNAVAILABLE   FREE   MOST-ON-ONE-NODE   IDLE
ml          2       2        0          0             0      0                  1+
web         1       1        0          0             0      0                  1
<none>      1       0        0          0             1      1 (n1)             0
(all)       4       3        0          0             1      1 (n1)             2+
)");
  EXPECT_THAT(on_idle_fleet({"summary"}).out, Not(HasSubstr("IDLE")));
  EXPECT_EQ(on_idle_fleet({"map"}).out, "n1 z#.\np1 z\n\n. Free 1   # InUse 3   z InUse but idle 2\n");
  EXPECT_THAT(on_idle_fleet({"map"}).err, HasSubstr("whether 1 held GPU is idle is not known"));
  EXPECT_THAT(on_idle_fleet({"describe", "GPU-b"}).out, HasSubstr("<unknown> (the agent cannot read the utilisation)"));
  EXPECT_THAT(on_idle_fleet({"map", "-o", "html"}).out, HasSubstr("in use, but has done nothing for 2d"));
}

TEST(TopCommand, RefusesBadInputBeforeItAsksAnyone) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"top", "--by", "rack"}, "card, pod, namespace, node"},
      {{"top", "--sort-by", "cpu"}, "utilization, memory, power"},
      {{"top", "pods", "--by", "node"}, "either \"pods\" or --by"},
      {{"top", "--interval", "1s"}, "needs --watch"},
      {{"top", "--prometheus", "ann:secret@localhost"},
       "--prometheus: give an address such as http://localhost:9090\n"},
      {{"top", "ns/ml"}, "write: -n ml"},
      {{"top", ""}, "empty"},
      {{"get", "--idle", "soon"}, "--idle"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = dray(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace dray::test
