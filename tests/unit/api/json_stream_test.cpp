// The streaming reader against Boost's parser, which takes a text in one piece.

#include "api/encoding/json_stream.h"

#include <array>

#include "support/fields.h"
#include "support/property.h"
#include "support/streamed_json.h"

namespace dray::test {
namespace {

/// Strings that look like structure.
constexpr auto tricky_texts = std::to_array<std::string_view>(
    {"", "}", "},{", "]", "\"", "\\", "\\\"}", R"(k:{"name":"a"})", "\n", "ü\U0001f600", "metadata", "items"});

json::value random_value(int depth) {
  const int choice = pick(depth == 0 ? 5 : 7);
  if (choice == 0) return nullptr;
  if (choice == 1) return pick(2) == 0;
  if (choice == 2) return pick(2000) - 1000;
  if (choice == 3) return 0.5 + pick(9);
  if (choice == 4) return json::string(pick_from(tricky_texts));
  json::object object;
  json::array array;
  for (int left = pick(4); left > 0; --left)
    object[pick_from(tricky_texts)] = array.emplace_back(random_value(depth - 1));
  return choice == 5 ? json::value(object) : json::value(array);
}

RC_GTEST_PROP(JsonStream, GivesEachItemWhereverItsBatchEnds, (bool is_indented, bool parses_ahead)) {
  const json::array some{random_value(3), json::object{{"a", random_value(3)}}, json::object{{"}", random_value(3)}}};
  // The first item moves the end of the first batch to any place in the others.
  const std::size_t batch = std::size_t{16} << 10U;
  json::array items(1, json::object{{"filler", std::string(batch - static_cast<std::size_t>(pick(400)), 'x')}});
  for (int round = 0; round < 10; ++round) items.insert(items.end(), some.begin(), some.end());
  // A long item makes the next batch long enough for a thread.
  items.insert(items.end() - 6, json::object{{"filler", std::string(5 * batch, 'x')}});
  const json::object list{{"items", items}, {"kind", "List"}};
  const std::string text = is_indented ? api::to_pretty_json(list) : api::to_compact_json(list);
  RC_ASSERT(must(items_in(text, api::ParseAhead{parses_ahead})) == items);
}

RC_GTEST_PROP(JsonStream, AgreesWithBoostOnAListThatHasATypo, ()) {
  const json::array items{json::object{{"a", random_value(3)}}, json::object{{"b", random_value(3)}}};
  std::string text = api::to_compact_json(items);
  text.at(1 + static_cast<std::size_t>(pick(static_cast<int>(text.size()) - 2))) =
      pick_from(std::string_view("{}[]\",:\\1e x"));
  const auto whole = api::parse_json_sequence(text);
  const Result<json::array> streamed = items_in(text);
  RC_ASSERT(streamed.has_value() == whole.has_value());
  if (whole && whole->size() == 1) RC_ASSERT(*streamed == whole->front());
}

TEST(JsonStream, ItsThreadStopsWhenTheSinkRefusesAnItem) {
  json::array items;
  for (int number = 0; number < 40'000; ++number)
    items.push_back({{"number", number}, {"text", std::string(100, 'x')}});
  const std::string text = api::to_compact_json(items);
  api::TextWindow window(text);
  const auto on_item = [](const api::ListItem& item) -> Result<bool> {
    if (item.value["number"].count() != item.index) return fail(Fault::BadInput, "out of order");
    if (item.index == 20'000) return fail(Fault::BadInput, "enough");
    return true;
  };
  EXPECT_EQ(error_of(api::JsonStream(window, 0, api::ParseAhead::Yes).read({on_item, nullptr})), "enough");
}

TEST(Document, SkipsManagedFieldsAndImagesButKeepsTheirText) {
  const json::value node = must(api::parse_json(
      R"({"metadata": {"managedFields": [{"manager": "]"}], "name": "n1"}, "status": {"images": [1]}, "images": [2]})"));
  const Fields fields(node);
  EXPECT_THAT(fields["metadata"]["managedFields"].items(), IsEmpty());
  EXPECT_THAT(fields["status"]["images"].items(), IsEmpty());
  EXPECT_THAT(fields["images"].items(), SizeIs(1));
  EXPECT_EQ(fields["metadata"]["name"].view(), "n1");
  EXPECT_EQ(fields["metadata"]["managedFields"].to_value(), node.at("metadata").at("managedFields"));
}

TEST(Document, TakesTheLastOfARepeatedKeyAsKubectlDoes) {
  const auto read = [](const api::Field& root) { return root["a"].text() + root.map(&api::Field::text).at("a"); };
  EXPECT_EQ(must(api::read_json(R"({"a": "1", "b": "2", "a": "3"})", read)), "33");
}

TEST(Document, HoldsExactlyOneValue) {
  for (const char* text : {"", "{} {}", "{}, {}", "{}], [{}", R"({"a": "})", R"({"a": 1}x)", R"({"a": 01})"})
    EXPECT_FALSE(api::Document::parse(text)) << text;
  for (const char* text : {" {} ", "[{}]", "7", R"({"a": 1e999})", R"({"a": 123456789012345678901234567890})"})
    EXPECT_TRUE(api::Document::parse(text)) << text;
}

}  // namespace
}  // namespace dray::test
