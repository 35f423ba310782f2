// -o jsonpath and -o custom-columns: against the real kubectl, and live.

#include <array>
#include <random>

#include "base/encoding.h"
#include "base/text.h"
#include "cluster/scenario.h"
#include "support/program.h"

namespace dray::test {
namespace {

/// kubectl pads a row whose last cells are empty, and dray does not.
std::string without_trailing_spaces(std::string_view table) {
  return join(split(table, '\n'), "\n",
              [](std::string_view line) { return line.substr(0, line.find_last_not_of(' ') + 1); });
}

/// The items of `dray get -o json` are stored as custom resources, so that kubectl and dray print the same data.
class AgainstKubectl : public Scenario {
 protected:
  void SetUp() override {
    Scenario::SetUp();
    plane.create(R"({apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
      metadata: {name: copies.test.example.com},
      spec: {group: test.example.com, scope: Cluster, names: {kind: Copy, plural: copies},
             versions: [{name: v1, served: true, storage: true,
                         schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}})");
    ASSERT_TRUE(eventually([&] { return plane.kubectl({"get", "copies"}).status == 0; }));
    json::array items = must(api::parse_json(get("json").out)).at("items").as_array();
    for (std::size_t at = 0; at < items.size(); ++at) {
      items[at].as_object().insert({{"apiVersion", "test.example.com/v1"},
                                    {"kind", "Copy"},
                                    {"metadata", json::object{{"name", fmt::format("d{:02}", at)}}}});
    }
    plane.create(api::to_compact_json(json::object{{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}}));
  }

  void TearDown() override {
    EXPECT_EQ(plane.kubectl({"delete", "crd", "copies.test.example.com"}).status, 0);
    Scenario::TearDown();
  }

  static Outcome get(const std::string& format, const std::string& no_headers = "--no-headers=false") {
    constexpr std::string_view more = R"({kind: ResourceSlice, metadata: {name: s}, spec: {driver: gpu.example.com,
      nodeName: n1, pool: {name: p, generation: 1, resourceSliceCount: 1}, devices: [
        {name: a, attributes: {index: {int: 0}, note: {string: "a<b> & é \"q\""}, fast: {bool: true}}},
        {name: b, attributes: {index: {int: 1}, fast: {bool: false}}},
        {name: c, attributes: {index: {int: 12}}}]}})";
    return test::dray({"get", "--from", dump, "--from", "-", "-o", format, no_headers}, more);
  }

  /// Returns whether kubectl has accepted the format.
  bool expect_the_same(const std::string& format, const std::string& no_headers = "--no-headers=false") {
    const Outcome theirs = plane.kubectl({"get", "copies", "-o", format, no_headers});
    const Outcome ours = get(format, no_headers);
    EXPECT_EQ(ours.status == 0, theirs.status == 0) << format << "\ndray: " << ours << "kubectl: " << theirs;
    const std::string expected = format.starts_with("jsonpath") ? theirs.out : without_trailing_spaces(theirs.out);
    EXPECT_EQ(ours.out, theirs.status == 0 ? expected : "") << format;
    return theirs.status == 0;
  }
};
INSTANTIATE_TEST_SUITE_P(Plain134, AgainstKubectl, testing::Values(plain_134));

/// Paths within a device.
constexpr auto device_paths = std::to_array<std::string_view>({".name",
                                                               ".id",
                                                               ".missing",
                                                               ".missing.deeper",
                                                               ".name.deeper",
                                                               ".capacity",
                                                               ".attributes",
                                                               ".users",
                                                               "['name','pool']",
                                                               "['users']",
                                                               "..pod",
                                                               "..bool",
                                                               ".capacity.*.value",
                                                               ".users[*].pod",
                                                               ".users[*].containers[*].name",
                                                               ".users[0].claim",
                                                               ".users[?(@.adminAccess==true)].pod",
                                                               R"(.attributes.gpu\.example\.com/note)",
                                                               R"(.attributes.gpu\.example\.com/note.string)",
                                                               R"(.attributes['gpu\.nvidia\.com/uuid'].string)",
                                                               ".attributes['gpu.nvidia.com/uuid']",
                                                               ".taints[*].effect",
                                                               ".name[0]"});

class TemplateGenerator {
 public:
  std::string next() {
    const std::string devices = ".items" + selection();
    if (number(0, 2) == 0) return fmt::format("{{{}.name}} and {{${}['state','pool']}}", devices, devices);
    return fmt::format(R"({{range {}}}{{{}}}{{"\t"}}{{@{}}}{{'\n'}}{{end}}.)", devices, one_of(device_paths),
                       one_of(device_paths));
  }

 private:
  int number(int least, int most) { return std::uniform_int_distribution(least, most)(random_); }
  std::string bound() { return number(0, 2) == 0 ? "" : std::to_string(number(-7, 7)); }

  template <class Words>
  std::string_view one_of(const Words& words) {
    return words.at(static_cast<std::size_t>(number(0, static_cast<int>(words.size()) - 1)));
  }

  std::string selection() {
    const std::string_view relation = one_of(std::array{"==", "!=", "<", "<=", ">", ">="});
    const std::array choices{
        std::string("[*]"),
        fmt::format("[{}]", number(-7, 7)),
        fmt::format("[{}:{}]", bound(), bound()),
        fmt::format("[{}::{}]", bound(), number(1, 3)),
        fmt::format("[{}, {}:]", number(-3, 3), number(0, 6)),
        fmt::format("[?(@.state{}{})]", relation, one_of(std::array{"\"Free\"", "'InUse'", "3", "@.name"})),
        fmt::format(R"([?(@.attributes.gpu\.example\.com/index.int {} {})])", relation, number(-1, 2)),
        fmt::format("[?(@{})]", one_of(std::array{".outOfService", ".users[*]", ".missing", "..bool"}))};
    return std::string(one_of(choices));
  }

  std::mt19937 random_{test_seed()};
};

TEST_P(AgainstKubectl, JsonPathPrintsTheSame) {
  for (const char* text : {"plain text}",
                           ".items",
                           R"({"\u00e9\x41\\\101"}{'it\'s'}{12}{-1.5}{true})",
                           "{ .items[0].name }",
                           "{.items[].name}",
                           "{.items[0].users[0]}",
                           "{.items[*]..pod}",
                           "{range .items[*]}{.name}",
                           "{range .missing[*]}a{end}b",
                           "{range .items[*]}[{range .users[*]}{.pod}:{range .containers[*]}{.role},{end}{end}]{end}",
                           "{.items[0].name",
                           "{.items[0}",
                           "{.items[x]}",
                           R"({.items[0]["name"]})",
                           "{end}",
                           "{name}",
                           "{.items[::0]}",
                           R"({"\q"})",
                           "{\"a}",
                           "{.items[?(@.state=Free)]}",
                           "{.items[?(@.state==Free)]}",
                           "{.items[0][*]}",
                           "{....name}",
                           ""})
    expect_the_same(std::string("jsonpath=") + text);

  TemplateGenerator templates;
  int accepted = 0;
  for (int round = 0; round < 100; ++round) accepted += expect_the_same("jsonpath=" + templates.next()) ? 1 : 0;
  EXPECT_GT(accepted, 50) << "the comparison says little if most templates fail";
}

TEST_P(AgainstKubectl, CustomColumnsPrintTheSame) {
  for (const std::string_view path : device_paths) {
    // A comma ends a column, and kubectl puts a dot before a bracket.
    if (!path.contains(',') && !path.starts_with('['))
      expect_the_same(fmt::format("custom-columns=A:{},POOL:.pool", path));
  }
  for (const char* columns : {"NAME:name,A B:{.state},C:{pool}", ":.name,:.state", "NAME", "", "A:.name,", "A:{.name"})
    expect_the_same(std::string("custom-columns=") + columns);
  expect_the_same("custom-columns=N:.name,STATE:.state", "--no-headers");

  Scratch files;
  expect_the_same("custom-columns-file=" + files.write("columns", "NAME    PODS\nname    .users[*].pod\n"));
  expect_the_same("jsonpath-file=" + files.write("template", "{range .items[*]}{.name}\n{end}\n"));
}

TEST_P(Anywhere, AWatchAppliesATemplateToEachDevice) {
  add_node("n1", gpus("n1", 1));
  const auto columns = start({"get", "-w", "-o", "custom-columns=DEVICE:.name,STATE:.state"});
  const auto lines = start({"get", "-w", "-o", R"(jsonpath={.name} is {.state}{"\n"})"});
  const auto both_print = [&](std::string_view text) {
    return eventually([&] { return columns->so_far().out.contains(text) && lines->so_far().out.contains(text); });
  };
  ASSERT_TRUE(both_print("Free"));
  run({.kind = "Pod"});
  ASSERT_TRUE(both_print("InUse"));
  EXPECT_THAT(columns->so_far().out, StartsWith("DEVICE   STATE\ngpu-0    Free\ngpu-0    InUse\n"));
  EXPECT_THAT(lines->so_far().out, StartsWith("gpu-0 is Free\ngpu-0 is InUse\n"));

  const Outcome failed = dray({"get", "-w", "-o", "jsonpath={.taints[0]}"});
  EXPECT_EQ(failed.status, 1) << "a template that fails ends the watch";
}

TEST_P(Anywhere, AWatchOnATerminalKeepsItsColumnsWithinTheWidth) {
  add_node("a-node-with-a-rather-long-name", gpus("n1", 1));
  const Process watch(
      {"/bin/bash", "-c", "exec script -qec \"stty cols 70; exec '" DRAY_PROGRAM "' get -w 2>/dev/null\" /dev/null"},
      {{"KUBECONFIG", plane.file("kubeconfig")}, {"NO_COLOR", "1"}});
  const auto prints = [&](std::string_view text) {
    return eventually([&] { return watch.so_far().out.contains(text); });
  };
  ASSERT_TRUE(prints("Free"));
  run({.kind = "Pod"});
  ASSERT_TRUE(prints("ml/app"));
  const std::string out = watch.so_far().out;
  const std::vector<std::string_view> lines = split(trim(out), '\n');
  const auto column_of = [](std::string_view line, std::string_view word) {
    return count_characters(line.substr(0, line.find(word)));
  };
  EXPECT_EQ(column_of(lines.back(), "ml/app"), column_of(lines.front(), "USERS")) << out;
  for (const std::string_view line : lines) EXPECT_LE(count_characters(trim(line)), 70) << out;
}

TEST_P(Anywhere, ACordonedNodeSaysWhyInTheWideTable) {
  add_node("n1", gpus("n1", 1));
  must_dray({"cordon", "node/n1", "--reason", "new fans"});
  EXPECT_THAT(output_of(plane.start_shell("NO_COLOR=1 script -qec 'dray get -o wide' /dev/null")->wait()),
              HasSubstr(" its node is cordoned: new fans\r\n"));
}

}  // namespace
}  // namespace dray::test
