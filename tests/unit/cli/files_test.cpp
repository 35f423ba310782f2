// Files as people save them.

#include "os/files.h"

#include "api/codec/codec.h"
#include "api/encoding/yaml.h"
#include "api/files/dump.h"
#include "base/text.h"
#include "support/program.h"
#include "support/property.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

json::value the_dump() { return must(api::parse_documents(must(os::read_file(dump)))).at(0); }

std::string as_powershell_saves(std::string_view text) {
  std::string bytes = "\xff\xfe";
  for (const char c : join(split(text, '\n'), "\r\n")) bytes.append({c, '\0'});
  return bytes;
}

std::string error_in(std::string_view text) { return error_of(read_snapshot(text)); }

TEST(Files, ReadTheSameHoweverTheyWereSaved) {
  const json::value list = the_dump();
  const json::array& items = list.at("items").as_array();
  const std::string expected = dray({"get", "--from", dump, "-o", "json"}).out;
  const std::string pretty = api::to_pretty_json(list);
  Scratch files;
  for (const std::string& text :
       {pretty, api::to_compact_json(list), "\xef\xbb\xbf" + pretty, as_powershell_saves(pretty),
        as_powershell_saves(api::to_yaml(list)), api::to_pretty_json(items), join(items, "\n", api::to_compact_json),
        "# saved by hand\n---\n" + join(items, "---\n", api::to_yaml) + "---\n",
        join(items, "\n---\n", api::to_compact_json), pretty + "# a comment\n"}) {
    EXPECT_EQ(dray({"get", "--from", files.write("file", text), "-o", "json"}).out, expected) << text;
    EXPECT_EQ(dray({"get", "--from", "-", "-o", "json"}, text).out, expected);
  }
  Scratch folder;
  for (const json::value& item : items)
    folder.write(fmt::format("{}.JSON", &item - items.data()), api::to_pretty_json(item));
  folder.write("empty.yaml", "");
  EXPECT_EQ(dray({"get", "--from", folder.path(), "-o", "json"}).out, expected);
  EXPECT_EQ(shell(fmt::format("dray get -o json --from <(cat '{}')", dump)).out, expected);
}

TEST(Files, AListMayNameItsItemsKindAfterThem) {
  const Snapshot snapshot = must(read_snapshot(
      R"({"items": [{"metadata": {"name": "n1"}}, {"kind": "Basket", "items": [1]}], "kind": "NodeList"})"));
  EXPECT_THAT(snapshot.objects, SizeIs(1));
}

TEST(Files, OnlyAListOfOneKindSaysWhatItsItemsAre) {
  EXPECT_THAT(
      must(
          read_snapshot(
              R"({"apiVersion": "v1", "kind": "List", "items": [{"kind": "DeviceClass", "metadata": {"name": "c"}}]})"))
          .objects,
      SizeIs(1));
  EXPECT_THAT(must(read_snapshot("kind: Menu\nitems: [{kind: Pod, name: a}, {a: b}]")).objects, IsEmpty());
}

TEST(Files, AnErrorNamesTheFileTheLineAndTheField) {
  Scratch files;
  const std::string path = files.write("bad.json", R"({
  "items": [
    {"kind": "Node", "metadata": {"name": "n1"}},
    {"kind": "ResourceSlice", "metadata": {"name": "s"},
     "spec": {"driver": "d", "pool": {"name": "p"}, "devices": [
       {"name": "a"},
       {"name": "b",
        "capacity": {"example.com/memory": {"value": "lots"}}}]}}],
  "kind": "List"})");
  const Outcome outcome = dray({"summary", "--from", path});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              StartsWith("error: " + path + ": line 8: items[1].spec.devices[1].capacity.example.com/memory.value: "));
  EXPECT_EQ(error_in("---\n---\nkind: Node\nmetadata:\n  name: n1\nspec:\n  unschedulable: 3\n"),
            "line 7: spec.unschedulable: expected true or false, found number");
  EXPECT_THAT(error_in("{\"items\": [" + std::string(300, '[')), HasSubstr("nested too deeply"));
}

TEST(Files, AClaimIsReadWhateverItsOpaqueParametersHold) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + R"("]\"", {})" + std::string(depth, ']');
  };
  const auto claim_with = [](const std::string& value) {
    return fmt::format(
        R"({{"kind": "ResourceClaim", "metadata": {{"name": "c", "labels": {{"a": "\ud83d\ude00 \\ud800"}}}}, "spec": {{"devices": {{
      "config": [{{"opaque": {{"parameters": {}}}}}], "requests": [{{"name": "gpu"}}]}}}}}})",
        value);
  };
  for (const std::string& value :
       {nested(200), nested(5000), nested(1'000'000), std::string(R"("\ud800\ud800 \udc00")"), std::string("\"\xff\""),
        std::string("1e-99999999999")}) {
    const std::string claim = claim_with(value);
    for (const std::string& text : {claim + claim, fmt::format(R"({{"items": [{0}, {0}], "kind": "List"}})", claim)}) {
      const Snapshot snapshot = must(read_snapshot(text));
      ASSERT_THAT(snapshot.objects, SizeIs(2));
      EXPECT_THAT(*std::get<api::Claim>(snapshot.objects.back()).requests, SizeIs(1));
      EXPECT_EQ(api::meta_of(snapshot.objects.back()).label("a"), "\xf0\x9f\x98\x80 \\ud800");
    }
  }
  const Snapshot from_yaml = must(read_snapshot(fmt::format(
      "kind: ResourceClaim\nmetadata: {{name: c}}\nspec:\n devices:\n  config: {}\n  requests: [{{name: gpu}}]",
      nested(500))));
  EXPECT_THAT(*std::get<api::Claim>(from_yaml.objects.at(0)).requests, SizeIs(1));
  EXPECT_THAT(error_in(fmt::format(R"({{"kind": "ResourceSlice", "metadata": {{"name": "s"}},
      "spec": {{"driver": "d", "pool": {{"name": "p"}}, "future": {}}}}})",
                                   nested(300))),
              HasSubstr("cannot be represented"))
      << "an overlay would have to copy it";
}

TEST(Files, AnObjectFromAServerThatCannotBeDecodedIsSetAsideWithItsNode) {
  constexpr std::string_view text = R"(
kind: List
dray: {format: 1, taken: "2026-01-01T00:00:00Z"}
items:
- {kind: Node, metadata: {name: n1, uid: u, labels: [odd]}}
- {kind: Pod, metadata: {name: p, namespace: ml, uid: u}, spec: {nodeName: n2, containers: 3}}
- {kind: ResourceSlice, metadata: {name: s, uid: u}, spec: {nodeName: n3}}
- kind: ResourceClaim
  metadata: {name: c, uid: u}
  status:
    reservedFor: 3
    allocation: {nodeSelector: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n4]}]}]}}
- {kind: Pod, metadata: {name: q, uid: u}, spec: 3}
- {kind: Node, metadata: {name: sound, uid: u}})";
  const auto unreadable_in = [](const Snapshot& snapshot) {
    std::vector<std::string> lines;
    for (const api::Object& object : snapshot.objects) {
      if (const auto* each = std::get_if<api::Unreadable>(&object))
        lines.push_back(fmt::format("{} on '{}': {}", api::id_of(object).text(), each->node, each->problem));
    }
    return lines;
  };
  const Snapshot snapshot = must(read_snapshot(text));
  EXPECT_THAT(unreadable_in(snapshot), ElementsAre("Node/n1 on 'n1': metadata.labels: expected an object, found array",
                                                   StartsWith("Pod/ml/p on 'n2': spec.containers"),
                                                   "ResourceSlice/s on 'n3': spec: pool is missing",
                                                   StartsWith("ResourceClaim/default/c on 'n4': status.reservedFor"),
                                                   StartsWith("Pod/default/q on '': spec")));
  EXPECT_TRUE(std::holds_alternative<api::Node>(snapshot.objects.back()));

  json::array items;
  for (const api::Object& object : snapshot.objects) {
    if (const auto* each = std::get_if<api::Unreadable>(&object)) items.push_back(api::dump_item(*each, "v1"));
  }
  EXPECT_EQ(unreadable_in(must(read_snapshot(api::to_pretty_json(api::make_dump(items, {}))))),
            unreadable_in(snapshot));

  api::Provenance provenance;
  api::TextWindow file(text);
  EXPECT_THAT(error_of(api::read_objects(file, api::Origin::Manifest, {provenance, [](const api::Object&) {}})),
              StartsWith("line 5: items[0].metadata.labels"));
}

TEST(Files, OutsideADumpOnlyWhatAServerCouldHaveWrittenIsSetAside) {
  const auto budget = [](std::string_view uid, std::string_view op) {
    return fmt::format(
        "kind: PodDisruptionBudget\nmetadata: {{name: b, uid: '{}'}}\nspec: {{selector: {{matchExpressions: [{{key: k, "
        "operator: {}}}]}}}}",
        uid, op);
  };
  EXPECT_TRUE(std::holds_alternative<api::Unreadable>(must(read_snapshot(budget("u", "Matches"))).objects.at(0)));
  EXPECT_THAT(error_in(budget("", "Matches")), StartsWith("line 3: spec.selector"));
  EXPECT_THAT(error_in(budget("u", "[]")), StartsWith("line 3: spec.selector"));
}

TEST(Files, AnInputThatHoldsNoObjectsForAReasonIsNoEmptyCluster) {
  for (const auto& [script, cause] : std::map<std::string, std::string>{
           {"dray summary --from - </", "Is a directory"},
           {"dray summary --from - <&-", "Bad file descriptor"},
           {"echo {} | gzip | dray summary --from -", "compressed"},
           {"printf 'Warning: old API\\n{\\n}' | dray summary --from -", "line 1: \"Warning: old API\" is a message"},
           {R"(printf 'items: []\nkind: List\nError from server (Forbidden): no pods\n' | dray summary --from -)",
            "line 3: \"Error from server (Forbidden): no pods\" is an error of kubectl"},
           {R"(printf 'items: []\nkind: List\nerror: timed out\n' | dray summary --from -)", "is an error of kubectl"},
           {R"(printf '\357\273\277\357\273\277kind: Node' | dray summary --from -)", "a stray byte order mark"},
           {"echo '{kind: Status, status: Failure, message: pods is forbidden}' | dray summary --from -",
            "pods is forbidden"}}) {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 2) << script;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST(Files, AValidInputThatMayLackObjectsGetsAWarning) {
  const auto notes_on = [](std::string_view text) {
    const Outcome outcome = dray({"get", "--from", "-"}, text);
    EXPECT_EQ(outcome.status, 0) << text;
    return outcome.err;
  };
  for (const char* nothing : {"", "\r\n", "\xef\xbb\xbf"})
    EXPECT_THAT(notes_on(nothing), HasSubstr("standard input is empty, so objects may be missing"));
  for (const char* page : {R"({"kind": "PodList", "metadata": {"continue": "abc"}, "items": []})",
                           "items: []\nkind: List\nmetadata: {continue: abc}\n"})
    EXPECT_THAT(notes_on(page), HasSubstr("standard input is one page of a longer list"));
  for (const char* whole : {R"({"kind": "PodList", "metadata": {"continue": ""}, "items": []})", "# nothing\n---\n"})
    EXPECT_THAT(notes_on(whole), Not(HasSubstr("may be missing")));
}

TEST(Files, AYamlListIsCalledCutShortOnlyIfItsEndIsMissing) {
  const std::string cut = "apiVersion: v1\nitems:\n- kind: ResourceSlice\n  metadata: {name: s}\n";
  EXPECT_THAT(error_in(cut), HasSubstr("cut short"));
  EXPECT_EQ(error_in(cut + "kind: List\n"), "line 3: items[0]: spec is missing");
  EXPECT_EQ(error_in(cut + "- {kind: Node, metadata: {name: n1}}\nkind: List\n"), "line 3: items[0]: spec is missing");
}

RC_GTEST_PROP(Files, AListThatIsCutShortIsRefusedWithALine, (bool as_yaml)) {
  const json::object list{{"apiVersion", "v1"}, {"items", the_dump().at("items")}, {"kind", "List"}};
  const std::string whole = as_yaml ? api::to_yaml(list) : api::to_pretty_json(list);
  const std::size_t length = 1 + static_cast<std::size_t>(pick(static_cast<int>(whole.rfind("List")) - 1));
  RC_ASSERT(error_in(whole.substr(0, length)).starts_with("line "));
}

}  // namespace
}  // namespace dray::test
