// summary, map, why and doctor, as the program prints them.

#include "api/encoding/json.h"
#include "base/text.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// A dump with so many nodes of eight GPUs.
std::string generate_fleet(Scratch& files, int nodes) {
  const std::string path = files.path("fleet.json");
  const Outcome made =
      shell(fmt::format("jq -cn --argjson nodes {} -f '{}/bench/fleet.jq' > '{}'", nodes, DRAY_SOURCE_DIR, path));
  EXPECT_EQ(made.status, 0) << made;
  return path;
}

TEST(Reports, SummaryPrintsATable) {
  EXPECT_EQ(dray({"summary", "--from", dump, "--by", "namespace"}).out,
            R"(NAMESPACE   TOTAL   IN-USE   CORDONED   UNAVAILABLE   FREE   MOST-ON-ONE-NODE
ml          2       1        1          0             0      0
<none>      1       0        0          0             1      1 (n1)
(all)       3       1        1          0             1      1 (n1)
)");
}

TEST(Reports, APartialViewNeverCountsADeviceAsFree) {
  const std::string partial = "{kind: List, dray: {format: 1, refused: [ResourceClaim]}}";
  const Outcome outcome = dray({"summary", "--from", examples, "--from", "-", "-o", "json"}, partial);
  const json::value root = must(api::parse_json(outcome.out));
  EXPECT_TRUE(root.at("all").at("free").is_null());
  EXPECT_EQ(root.at("refused").at(0), "ResourceClaim");
  EXPECT_THAT(outcome.err, HasSubstr("partial view"));
  EXPECT_THAT(dray({"summary", "--from", examples, "--from", "-"}, partial).out,
              AllOf(HasSubstr("UNKNOWN"), HasSubstr(" ?\n")));
}

TEST(Reports, NodesAloneAreEnoughForAClusterWithoutDra) {
  const std::string node =
      "{kind: Node, metadata: {name: n1}, status: {capacity: {amd.com/gpu: '2'}, allocatable: {amd.com/gpu: '2'}}}";
  EXPECT_EQ(dray({"doctor", "--from", "-"}, node).status, 0);
  EXPECT_THAT(dray({"doctor", "--from", "-"}, node + "\n---\n{kind: DeviceClass, metadata: {name: gpu}}").err,
              HasSubstr("most checks could not run"));
  const json::value root = must(api::parse_json(dray({"get", "--from", "-", "-o", "json"}, node).out));
  const json::value& device = root.at("items").at(1);
  EXPECT_EQ(device.at("source"), "DevicePlugin");
  EXPECT_EQ(device.at("driver"), "amd.com/gpu");
  EXPECT_EQ(device.at("pool"), "n1");
  EXPECT_EQ(device.at("anonymous"), true);
}

TEST(Reports, GetSortsByNumbersAsNumbers) {
  EXPECT_THAT(dray({"get", "--from", dump, "--sort-by", "state", "-o", "name"}).out,
              testing::EndsWith("gpu-10\ngpu.nvidia.com/n1/gpu-2\n"));
  EXPECT_THAT(dray({"get", "--from", examples, "--sort-by=memory", "-o", "name"}).out, HasSubstr("mig"));
  EXPECT_EQ(dray({"get", "--from", dump, "--sort-by", "colour"}).status, 2);
}

TEST(Reports, WhyPrintsTheFunnelAndTheFix) {
  const std::string claim =
      "{kind: ResourceClaim, metadata: {name: c, namespace: ml}, spec: {devices: {requests: [{name: r, "
      "deviceClassName: any, count: 2}]}}}"
      "\n---\n{kind: DeviceClass, metadata: {name: any}}";
  const Outcome outcome = dray({"why", "claim/c", "--from", dump, "--from", "-"}, claim);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(StartsWith("ResourceClaim/ml/c does not fit"), HasSubstr("3 in class → "),
                                 HasSubstr("Nearest miss, on node n1:")));
  const json::value root = must(
      api::parse_json(dray({"why", "resourceclaims", "c", "--from", dump, "--from", "-", "-o", "json"}, claim).out));
  EXPECT_EQ(root.at("answer"), "DoesNotFit");
  EXPECT_EQ(root.at("nearestMiss").at("obstacles").at(0).at("cause"), "InUse");
  EXPECT_THAT(dray({"why", "pod/ml/train-0", "--from", dump}).out, HasSubstr("is allocated; it is on node n1"));
  EXPECT_EQ(dray({"why", "pod/nobody", "--from", dump}).status, 1);
  EXPECT_EQ(dray({"why", "train-0", "--from", dump}).status, 2);
}

TEST(Reports, DoctorExitsWith1OnlyOnAFault) {
  const std::string rule =
      "{kind: DeviceTaintRule, metadata: {name: r}, spec: {taint: {key: k, effect: NoExecute}, deviceSelector: ";
  const std::string fleet = std::string(examples) + "/fleet.yaml";
  const Outcome warned = dray({"doctor", "--from", fleet, "--from", "-"}, rule + "{pool: n9}}}");
  EXPECT_EQ(warned.status, 0) << warned;
  EXPECT_THAT(warned.out, AllOf(HasSubstr("Warning   MatchesNothing"), HasSubstr("Not checked: leaked claims"),
                                HasSubstr("0 faults, 1 warning.")));
  const Outcome faulty = dray({"doctor", "node/n1", "--from", fleet, "--from", "-", "-o", "json"}, rule + "{}}}");
  EXPECT_EQ(faulty.status, 1);
  EXPECT_EQ(must(api::parse_json(faulty.out)).at("items").at(0).at("code"), "MatchesEverything");
  EXPECT_THAT(dray({"doctor", "node/n9", "--from", fleet}).err, HasSubstr("no node"));
  EXPECT_EQ(dray({"doctor", "--from", "-"}, "").status, 1) << "it has checked nothing";
}

TEST(Reports, TheMapIsReadableWithoutColour) {
  EXPECT_EQ(dray({"map", "--from", dump}).out, "n1 !.#\n\n. Free 1   # InUse 1   ! Draining 1\n");
  Scratch files;
  const std::string fleet = generate_fleet(files, 400);
  const std::string compact = dray({"map", "--from", fleet}).out;
  EXPECT_THAT(compact, AllOf(StartsWith("gpu-node-0   x22"), HasSubstr("One character for each node")));
  const std::string wide = dray({"map", "--from", fleet, "-o", "wide"}).out;
  EXPECT_THAT(split(wide, '\n'), AllOf(SizeIs(testing::Lt(110)), Each(SizeIs(testing::Le(100)))));
  EXPECT_THAT(wide, StartsWith("gpu-node-0   x#####..   gpu-node-100 "));
}

/// In a real browser.
class MapPage : public testing::Test {
 protected:
  void SetUp() override {
    if (shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";
  }

  /// Runs a script on the page, and returns what it has passed to `say`.
  std::vector<std::string> run(const std::string& page, std::string_view script) {
    const std::string path = files.write("map.html", fmt::format(R"({}<pre id="said"></pre><script>
      const say = text => $('said').append(text + '|');
      const all = selector => [...document.querySelectorAll(selector)];
      const set = (id, value) => {{ $(id).value = value; $(id).dispatchEvent(new Event(id === 'search' ? 'input' : 'change')); }};
      {}</script>)",
                                                                 page, script));
    const Outcome browsed = shell(
        fmt::format("chromium --headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server "
                    "--host-resolver-rules='MAP * ~NOTFOUND' --window-size=1400,900 --dump-dom 'file://{}'",
                    path));
    constexpr std::string_view start = R"(<pre id="said">)";
    const std::string_view rest = std::string_view(browsed.out).substr(browsed.out.find(start) + start.size());
    const auto said = split(rest.substr(0, rest.find("|</pre>")), '|');
    return {said.begin(), said.end()};
  }

  Scratch files;
};

TEST_F(MapPage, FiltersAndShowsADevicesUsersAndTaintsOnClick) {
  EXPECT_THAT(run(dray({"map", "--from", dump, "-o", "html"}).out, R"(
      say(all('#nodes .cell').map(cell => cell.textContent).join(''));
      all('#nodes .cell')[0].click();
      say($('details').innerText);
      set('namespace', 'ops'); say($('count').textContent); set('namespace', '');
      set('search', 'TRAIN-0'); say($('count').textContent); set('search', '');
      all('#states button')[1].click(); say(all('#nodes .cell')[0].title);
      say(performance.getEntriesByType('resource').length);)"),
              ElementsAre("!·#",
                          AllOf(HasSubstr("ml/train-0"), HasSubstr("StatefulSet/train"),
                                HasSubstr("DeviceTaint/inc-4412"), HasSubstr("Xid 79")),
                          "1 of 3 devices", "1 of 3 devices", "n1/gpu-10: InUse", "0"));
}

TEST_F(MapPage, TextFromTheClusterStaysText) {
  const std::string taint = R"(
    {kind: DeviceTaint, metadata: {name: t}, spec: {selector: {all: true}, taint: {key: k, effect: NoSchedule},
     reason: "</script><!-- <img src=x> {{data}}"}})";
  EXPECT_THAT(run(dray({"map", "--from", dump, "--from", "-", "-o", "html"}, taint).out,
                  "all('#nodes .cell')[1].click(); say($('details').innerText); say(all('img').length);"),
              ElementsAre(HasSubstr("&lt;/script&gt;&lt;!-- &lt;img src=x&gt; {{data}}"), "0"));
}

TEST_F(MapPage, StaysLightAt40000Devices) {
  EXPECT_THAT(run(dray({"map", "--from", generate_fleet(files, 5000), "-o", "html"}).out, R"(
      say($('count').textContent); say(all('#nodes .cell').length);
      $('more').click(); say(all('#nodes .cell').length);
      const corner = $('overview').getBoundingClientRect();
      $('overview').dispatchEvent(new MouseEvent('click', {clientX: corner.left + 1, clientY: corner.top + 1}));
      say($('details').firstChild.textContent);
      set('search', 'gpu-node-4999'); say(all('#nodes .cell').length);)"),
              ElementsAre("40000 of 40000 devices", "3000", "6000", "gpu-node-0/gpu-0", "8"));
}

}  // namespace
}  // namespace dray::test
