// Files that are longer than what dray holds of them at a time.

#include "api/encoding/yaml.h"
#include "base/text.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// Long enough that the start of a pipe is forgotten.
const std::string& fleet_json() {
  static const std::string text =
      shell("jq -n --indent 4 --argjson nodes 600 -f " DRAY_SOURCE_DIR "/bench/fleet.jq").out;
  return text;
}

Outcome get_from_file(const std::string& text) {
  Scratch files;
  return dray({"get", "--from", files.write("fleet", text)});
}

Outcome get_from_pipe(const std::string& text) {
  Scratch files;
  return shell(fmt::format("cat '{}' | dray get --from -", files.write("fleet", text)));
}

std::size_t line_at(std::string_view text, std::size_t offset) { return split(text.substr(0, offset), '\n').size(); }

TEST(LargeFiles, ReadTheSameInAnyLayout) {
  const json::value list = must(api::parse_json(fleet_json()));
  const json::array& items = list.at("items").as_array();
  const std::string expected = get_from_file(fleet_json()).out;
  ASSERT_THAT(split(trim(expected), '\n'), SizeIs(1 + (600 * 8)));
  for (const std::string& text : {fleet_json() + fleet_json(), api::to_compact_json(list), api::to_yaml(list),
                                  api::to_pretty_json(items), join(items, "\n", api::to_compact_json)}) {
    EXPECT_TRUE(get_from_file(text).out == expected) << text.substr(0, 200);
    EXPECT_TRUE(get_from_pipe(text).out == expected) << text.substr(0, 200);
  }
  EXPECT_TRUE(get_from_file(fleet_json() + "# only YAML has comments\n").out == expected);
}

TEST(LargeFiles, YamlMayFollowJsonInAPipe) {
  const std::string text = fleet_json() + "---\nkind: Node\nmetadata: {name: gpu-node-0}\nspec: {unschedulable: ";
  const std::string cordoned = get_from_pipe(text + "true}\n").out;
  EXPECT_TRUE(cordoned == get_from_file(text + "true}\n").out);
  EXPECT_TRUE(cordoned != get_from_pipe(text + "false}\n").out);
  EXPECT_THAT(get_from_pipe(text + "3}\n").err, HasSubstr(fmt::format("line {}: spec", line_at(text, text.size()))));
}

TEST(LargeFiles, AnErrorNearTheEndNamesItsLine) {
  const auto expect_line = [](std::string text, std::string_view sound, std::string_view spoilt,
                              std::string_view message) {
    const std::size_t at = text.rfind(sound);
    text.replace(at, sound.size(), spoilt);
    for (const Outcome& outcome : {get_from_file(text), get_from_pipe(text)})
      EXPECT_THAT(outcome.err, testing::ContainsRegex(fmt::format("line {}: {}", line_at(text, at), message)));
  };
  const std::string yaml = api::to_yaml(must(api::parse_json(fleet_json())));
  expect_line(fleet_json(), R"("count": 1)", R"("count": {})", "items.[0-9]+..spec.devices.requests.0..exactly.count");
  expect_line(fleet_json(), R"("count": 1)", R"("count": ])", "invalid JSON");
  expect_line(fleet_json() + "END", "END", "me@host:~$ ", ".* is a shell's command line");
  expect_line(yaml, "count: 1", "count: {}", "items.[0-9]+..spec.devices.requests.0..exactly.count");
  expect_line(yaml, "kind: List", "```\nkind: List", ".* is a Markdown fence");
  EXPECT_THAT(get_from_pipe(fleet_json().substr(0, fleet_json().size() - 900)).err, HasSubstr("cut short"));
}

}  // namespace
}  // namespace dray::test
