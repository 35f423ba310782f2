// Files as people save them.

#include "api/list_cuts.h"
#include "api/yaml.h"
#include "base/text.h"
#include "kube/host.h"
#include "support/property.h"
#include "support/snapshot.h"
#include "unit/program.h"

namespace dray::test {
namespace {

json::value the_dump() { return must(api::parse_documents(must(kube::read_file(dump)))).at(0); }

std::string as_powershell_saves(std::string_view text) {
  std::string bytes = "\xff\xfe";
  for (const char c : join(split(text, '\n'), "\r\n")) bytes.append({c, '\0'});
  return bytes;
}

std::string error_in(std::string_view text) { return error_of(read_snapshot(text)); }

TEST(Files, ReadTheSameHoweverTheyWereSaved) {
  const json::value list = the_dump();
  const json::array& items = list.at("items").as_array();
  const std::string expected = dray({"get", "--from", dump, "-o", "wide"}).out;
  const std::string pretty = api::to_pretty_json(list);
  Scratch files;
  for (const std::string& text :
       {pretty, api::to_compact_json(list), "\xef\xbb\xbf" + pretty, as_powershell_saves(pretty),
        as_powershell_saves(api::to_yaml(list)), api::to_pretty_json(items), join(items, "\n", api::to_compact_json),
        "# saved by hand\n---\n" + join(items, "---\n", api::to_yaml) + "---\n",
        join(items, "\n---\n", api::to_compact_json), pretty + "# a comment\n"}) {
    EXPECT_EQ(dray({"get", "--from", files.write("file", text), "-o", "wide"}).out, expected) << text;
    EXPECT_EQ(dray({"get", "--from", "-", "-o", "wide"}, text).out, expected);
  }
  Scratch folder;
  for (const json::value& item : items)
    folder.write(fmt::format("{}.JSON", &item - items.data()), api::to_pretty_json(item));
  folder.write("empty.yaml", "");
  EXPECT_EQ(dray({"get", "--from", folder.path(), "-o", "wide"}).out, expected);
  EXPECT_EQ(shell(fmt::format("dray get -o wide --from <(cat '{}')", dump)).out, expected);
}

TEST(Files, AListMayNameItsItemsKindAfterThem) {
  const Snapshot snapshot = must(read_snapshot(
      R"({"items": [{"metadata": {"name": "n1"}}, {"kind": "Basket", "items": [1]}], "kind": "NodeList"})"));
  EXPECT_THAT(snapshot.objects, SizeIs(1));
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

TEST(Files, ALargeListReadsTheSameInPiecesAsWhole) {
  Scratch files;
  const std::string whole = shell("jq -n --indent 4 --argjson nodes 200 -f " DRAY_SOURCE_DIR "/bench/fleet.jq").out;
  ASSERT_THAT(api::cut_list(whole).runs, SizeIs(3));
  const auto get = [&](const std::string& text) { return dray({"get", "--from", files.write("fleet.json", text)}); };
  const std::string expected = dray({"get", "--from", "-"}, whole).out;
  EXPECT_EQ(get(whole).out, expected);
  EXPECT_EQ(get(whole + whole).out, expected) << "a cut may fall between two lists";
  EXPECT_THAT(get(whole.substr(0, whole.size() - 9)).err, HasSubstr("cut short"));

  std::string spoilt = whole;
  const std::size_t at = spoilt.find(R"("count": 1)", spoilt.size() / 2);
  spoilt.replace(at, 10, R"("count":{})");
  EXPECT_THAT(get(spoilt).err,
              testing::ContainsRegex(fmt::format("line {}: items.[0-9]+..spec.devices", api::line_at(spoilt, at))));
}

TEST(Files, OneThatIsTooLargeIsRefusedUnread) {
  Scratch files;
  const std::string path = files.write("huge.json", "");
  std::filesystem::resize_file(path, kube::largest_input + 1);
  EXPECT_THAT(dray({"get", "--from", path}).err, HasSubstr("larger than 4 GiB"));
}

RC_GTEST_PROP(Files, AListThatIsCutShortIsRefusedWithALine, (bool as_yaml)) {
  const json::object list{{"apiVersion", "v1"}, {"items", the_dump().at("items")}, {"kind", "List"}};
  const std::string whole = as_yaml ? api::to_yaml(list) : api::to_pretty_json(list);
  const std::size_t length = 1 + static_cast<std::size_t>(pick(static_cast<int>(whole.rfind("List")) - 1));
  RC_ASSERT(error_in(whole.substr(0, length)).starts_with("line "));
}

}  // namespace
}  // namespace dray::test
