// GPUs and other devices in summary and map, the keys of --by, and why a device is out of service.

#include "api/encoding/json.h"
#include "base/text.h"
#include "support/corpus.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// The one GPU of n1 is taken, and n2 has two that are free. n1 also has a NIC and two channels, which are free.
constexpr std::string_view gpus_and_others = R"(
{kind: Node, metadata: {name: n1, labels: {example.com/rack: r1, pool: train, a.io/row: "1", b.io/row: "2"}}}
---
{kind: Node, metadata: {name: n2}}
---
{kind: ResourceSlice, metadata: {name: a}, spec: {driver: gpu.nvidia.com, nodeName: n1,
 pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0, attributes: {model: {string: B200}}}]}}
---
{kind: ResourceSlice, metadata: {name: b}, spec: {driver: gpu.nvidia.com, nodeName: n2,
 pool: {name: n2, generation: 1, resourceSliceCount: 1},
 devices: [{name: gpu-0, attributes: {model: {string: B200}}}, {name: gpu-1, attributes: {model: {string: L4}}}]}}
---
{kind: ResourceSlice, metadata: {name: c}, spec: {driver: compute-domain.nvidia.com, nodeName: n1,
 pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: channel-0}, {name: channel-1}]}}
---
{kind: ResourceSlice, metadata: {name: d}, spec: {driver: dra.net, nodeName: n1,
 pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: eth1}]}}
---
{kind: ResourceClaim, metadata: {name: c, namespace: ml},
 status: {allocation: {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: n1, device: gpu-0}]}}}}
)";

Outcome on_gpus_and_others(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--from", "-"});
  return dray(std::move(arguments), gpus_and_others);
}

TEST(GpusLead, InTheSummary) {
  EXPECT_EQ(on_gpus_and_others({"summary", "--by", "node"}).out,
            R"(NODE    TOTAL   IN-USE   CORDONED   UNAVAILABLE   FREE   MOST-ON-ONE-NODE
n1      1       1        0          0             0      0
n2      2       0        0          0             2      2 (n2)
(all)   3       1        0          0             2      2 (n2)

OTHER-DEVICES               TOTAL   IN-USE   CORDONED   UNAVAILABLE   FREE   MOST-ON-ONE-NODE
compute-domain.nvidia.com   2       0        0          0             2      2 (n1)
dra.net                     1       0        0          0             1      1 (n1)
)");
  EXPECT_THAT(on_gpus_and_others({"summary", "--no-headers"}).out, AllOf(StartsWith("B200 "), HasSubstr("\ndra.net ")));
  EXPECT_THAT(on_gpus_and_others({"summary", "--no-headers", "--by", "node"}).out, Not(HasSubstr("dra.net")));
  EXPECT_THAT(on_gpus_and_others({"summary", "--no-headers", "--by", "node", "--driver", "dra.net"}).out,
              StartsWith("n1   1 "));
}

TEST(GpusLead, AndJsonKeepsItsCountsOfAllDevices) {
  const std::string format =
      "jsonpath={.gpus.free}/{.all.free} {.items[0].gpus.free}/{.items[0].free} {.otherDevices[*].driver}";
  EXPECT_EQ(on_gpus_and_others({"summary", "--by", "node", "-o", format}).out,
            "2/5 0/3 compute-domain.nvidia.com dra.net");
}

TEST(GpusLead, InTheMap) {
  const Outcome map = on_gpus_and_others({"map"});
  EXPECT_EQ(map.out, "n1 #\nn2 ..\n\n. Free 2   # InUse 1\n");
  EXPECT_THAT(map.err, HasSubstr("not GPUs: 2 of compute-domain.nvidia.com, 1 of dra.net"));
  EXPECT_THAT(on_gpus_and_others({"map", "-o", "html"}).out, Not(HasSubstr("channel-0")));
  EXPECT_EQ(on_gpus_and_others({"map", "node/n1", "--state", "Free"}).out, "") << "n1 has no free GPU";
  const Outcome nics = on_gpus_and_others({"map", "--driver", "dra.net"});
  EXPECT_EQ(nics.out, "n1 .\n\n. Free 1\n");
  EXPECT_THAT(nics.err, HasSubstr("none of these devices is a GPU"));
}

TEST_F(Corpus, ChannelsDoNotCountAsFreeGpus) {
  const std::string file = folder / "faults/channels-count-as-free.yaml";
  EXPECT_THAT(dray({"summary", "--from", file}).out, testing::ContainsRegex("\\(all\\) +2 +2 +0 +0 +0 +0\n"));
  EXPECT_EQ(dray({"map", "--from", file}).out, "n1 ##\n\n# InUse 2\n");
}

TEST(SummaryBy, SeveralKeysAndNodeLabels) {
  const std::string table = on_gpus_and_others({"summary", "--driver", "gpu.nvidia.com", "--by", "rack,model"}).out;
  EXPECT_EQ(table, R"(RACK     MODEL   TOTAL   IN-USE   CORDONED   UNAVAILABLE   FREE   MOST-ON-ONE-NODE
r1       B200    1       1        0          0             0      0
<none>   B200    1       0        0          0             1      1 (n2)
<none>   L4      1       0        0          0             1      1 (n2)
(all)    (all)   3       1        0          0             2      2 (n2)
)");
  EXPECT_EQ(
      on_gpus_and_others({"summary", "--driver", "gpu.nvidia.com", "--by", "example.com/rack", "--by", "model"}).out,
      table);
  EXPECT_EQ(on_gpus_and_others(
                {"summary", "--by", "pool,label:pool", "-o", "jsonpath={.by} {.items[0].key} {.items[0].keys}"})
                .out,
            R"(pool,label:pool n1,train {"label:pool":"train","pool":"n1"})");
}

TEST(SummaryBy, RefusesAKeyThatItCannotPlace) {
  for (const auto& [key, problem] :
       std::vector<std::pair<std::string, std::string>>{{"row", "several node labels; use one of: a.io/row, b.io/row"},
                                                        {"node,rakc", "did you mean rack?"},
                                                        {"label:model", "no node has the label \"model\""},
                                                        {"node,", "a key is empty"}}) {
    const Outcome outcome = on_gpus_and_others({"summary", "--by", key});
    EXPECT_EQ(outcome.status, 2) << key;
    EXPECT_THAT(outcome.err, HasSubstr(problem));
  }
}

TEST(OutOfService, TheWideTableSaysSinceWhenAndWhy) {
  const auto on_a_terminal = [](std::string_view target, std::string_view file) {
    std::string out = output_of(shell(fmt::format(
        R"(NO_COLOR=1 script -qec "dray get {} -o wide --from '{}' 2>/dev/null" /dev/null)", target, file)));
    std::erase(out, '\r');
    return out;
  };
  const std::string table = on_a_terminal("", dump);
  EXPECT_THAT(split(trim(table), '\n'),
              ElementsAre(testing::MatchesRegex("POOL +DEVICE +DRIVER +ID +STATE +USERS +NODE +PARENT +TAINTS +MODEL "
                                                "+PCI-ADDRESS +SERIAL +SINCE +REASON"),
                          testing::EndsWith(" 10m      Xid 79 \\u001b[2J"), testing::EndsWith(" <none>   <none>"),
                          testing::EndsWith(" <none>   <none>")));
  EXPECT_THAT(on_a_terminal("n2/0000:47:00.0", examples), testing::ContainsRegex("2g.10gb +0000:47:00.0 "));
}

TEST(OutOfService, EachCauseIsNamedOnceAndTheEarliestTimeCounts) {
  const auto outage = [](std::string_view node, std::string_view device) {
    const std::string objects = fmt::format(
        "{{kind: Node, {}}}\n---\n{{kind: ResourceSlice, metadata: {{name: s}}, spec: {{driver: d.example.com, "
        "nodeName: n1, "
        "pool: {{name: n1, generation: 1, resourceSliceCount: 1}}, devices: [{{name: d, {}}}]}}}}",
        node, device);
    return dray({"get", "--from", "-", "-o", "jsonpath={.items[0].outOfService['since','reason']}"}, objects).out;
  };
  constexpr std::string_view open = "metadata: {name: n1}";
  constexpr std::string_view cordoned = R"(
    metadata: {name: n1, annotations: {dray.dev/cordoned-by: admin, dray.dev/reason: new fans}}, spec: {unschedulable: true,
    taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: "2026-01-02T00:00:00Z"}]})";
  constexpr std::string_view tainted =
      R"(taints: [{key: xid, value: "79", effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}])";
  EXPECT_EQ(outage(open, "taints: [{key: note, effect: None}]"), "");
  EXPECT_EQ(outage(cordoned, "taints: []"), "2026-01-02T00:00:00Z its node is cordoned: new fans");
  EXPECT_EQ(outage(cordoned, tainted),
            "2026-01-01T00:00:00Z xid=79:NoSchedule from ResourceSlice/s; its node is cordoned: new fans");
  EXPECT_EQ(outage("metadata: {name: n1}, status: {conditions: [{type: Ready, status: Unknown}]}", "taints: []"),
            "null its node is not ready");
}

TEST(WideTable, EndsInTheModelWhenItIsPiped) {
  EXPECT_THAT(dray({"get", "n1/gpu-0", "--from", examples, "-o", "wide"}).out,
              AllOf(HasSubstr(" MODEL\n"), testing::EndsWith(" NVIDIA H100 80GB HBM3\n")));
}

}  // namespace
}  // namespace dray::test
