// tests/cluster/output_formats_test.cpp compares the same code with the real kubectl.

#include "api/jsonpath/evaluator.h"
#include "api/jsonpath/parser.h"
#include "base/text.h"
#include "support/property.h"

namespace dray::test {
namespace {

namespace jsonpath = api::jsonpath;

const json::value& devices() {
  static const json::value document = must(api::parse_json(R"({"items": [
      {"name": "a", "size": 1, "users": [], "free": null},
      {"name": "b", "size": 2, "users": [{"pod": "p"}, {"pod": "q"}], "labels": {"z": 1, "x.io/y": "<v>"}},
      {"name": "c", "size": 3, "users": [{"pod": "r"}], "reason": "one\ntwo \u001b[2J\u009b"}]})"));
  return document;
}

Result<std::string> rendered(std::string_view text, const json::value& document = devices()) {
  return jsonpath::render(DRAY_TRY(jsonpath::parse_template(text)), document);
}

std::string cell(std::string_view path, std::size_t item) {
  const auto columns = must(jsonpath::parse_columns(fmt::format("H:{}", path)));
  return must(jsonpath::render(columns.at(0), devices().at("items").at(item)));
}

using Cases = std::vector<std::pair<const char*, const char*>>;

TEST(JsonPath, FindsWhatKubectlWould) {
  for (const auto& [text, expected] :
       Cases{{"{.items[*].name}", "a b c"},
             {"{.items[-1].name} {.items[:2].name} {.items[::2].name} {.items[2,0].name}", "c a b a c c a"},
             {"{.items[*]['name','size']}", "a b c 1 2 3"},
             {R"({range .items[*]}{.name}{"\t"}{range .users[*]}{.pod},{end}{'\n'}{end})", "a\t\nb\tp,q,\nc\tr,\n"},
             {R"({.items[?(@.name!="b")].size} {.items[?(@.size >= 2)].name} {.items[?(@.labels)].name})", "1 3 b c b"},
             {"{..pod}", "p q r"},
             {R"({.items[1].labels.x\.io/y} {.items[1].labels['x\.io/y']})", "<v> <v>"},
             {"{.items[1].labels}", R"({"x.io/y":"\u003cv\u003e","z":1})"},
             {"[{.missing}{.missing[3].deeper}{.items[0].free[*]}] {.items[0].free}", "[] null"}})
    EXPECT_EQ(must(rendered(text)), expected) << text;
}

TEST(JsonPath, DiffersFromKubectlWhereThatHidesOrInventsAResult) {
  EXPECT_EQ(must(rendered("{.items[*].users[*].pod}")), "p q r") << "kubectl stops at the first empty list";
  EXPECT_EQ(must(rendered("{.items[?(@.users[1])].name}")), "b") << "kubectl keeps them all";
  EXPECT_EQ(must(rendered("{.items[?(@.size>1.5)].name}")), "b c") << "kubectl refuses";
}

TEST(JsonPath, WhatCannotBeEvaluatedIsAnErrorAndNotAnEmptyResult) {
  for (const auto& [text, problem] : Cases{{"{.items[3]}", "index 3 is outside a list of 3 elements"},
                                           {"{.items[1:9]}", "index 9 is outside"},
                                           {"{.items[2:1]}", "after its end"},
                                           {"{.items[0][*]}", "needs a list, but is applied to an object"},
                                           {"{.items[?(@.free>0)]}", "cannot compare null with a number"},
                                           {"{.items[?(@.users[*].pod=='p')]}", "its path finds 2"}})
    EXPECT_THAT(error_of(rendered(text)), HasSubstr(problem)) << text;
}

TEST(JsonPath, ASyntaxErrorSaysWhereAndWhat) {
  for (const auto& [text, problem] :
       Cases{{"", "the template is empty"},
             {"é{.a", "at character 5: expected }, but the text ends"},
             {"{items}", "at character 2: expected a path that starts with a dot"},
             {"{.a[x]}", "expected an index"},
             {"{.a[99999999999999999999]}", "expected an index"},
             {"{.a[::0]}", "at least 1"},
             {"{end}", "this {end} has no {range}"},
             {"{.a[?(@.b=1)]}", "expected ==, !=, <, <=, >, >= or )], but found \"=1)]}\""},
             {"{.a[?(@.b==)]}", "expected a path such as @.name, or a value"},
             {"{.a[?(@.b==Free)]}", "a text in quotes"},
             {"{'a}", "the closing '"},
             {R"({"\ud800"})", "no character with this code"}})
    EXPECT_THAT(error_of(jsonpath::parse_template(text)), HasSubstr(problem)) << text;
  const auto repeated = [](const char* text) { return join(std::vector<std::string>(10'000, text), ""); };
  EXPECT_THAT(error_of(jsonpath::parse_template(repeated("{range @}"))), HasSubstr("nested too deeply"));
  EXPECT_THAT(error_of(jsonpath::parse_template("{" + repeated("[?(@"))), HasSubstr("nested too deeply"));
}

TEST(CustomColumns, AreWrittenAsKubectlWritesThem) {
  EXPECT_EQ(cell("users[*].pod", 1), "p,q");
  EXPECT_EQ(cell("{.users[*].pod}", 0), "<none>");
  EXPECT_EQ(cell(".users", 1), "[map[pod:p] map[pod:q]]");
  EXPECT_EQ(cell(".free", 0), "<nil>");
  EXPECT_THAT(error_of(jsonpath::parse_columns("A:.a,B")), HasSubstr("\"B\" is not HEADER:PATH"));
  EXPECT_THAT(error_of(jsonpath::parse_columns("A:")), HasSubstr("has no path"));
  EXPECT_THAT(error_of(jsonpath::parse_columns_file("A B\n.a\n")), HasSubstr("2 headers and 1 path"));
  EXPECT_THAT(must(jsonpath::parse_columns_file("A\tB\r\n.a  .b\r\n")), SizeIs(2));
}

RC_GTEST_PROP(JsonPath, AnyTemplateIsRefusedOrPrintsNoControlCharacter, ()) {
  constexpr std::array steps{".items",        "[*]", ".reason", "..",      ".*", "[-1]", "[1:]", "['name','reason']",
                             "[?(@.size>1)]", "@",   "}{",      "}{range "};
  constexpr std::array fragments{"}{end}{", "[", "]", "[?(", ")]", "'", "==", "\\.", " ", ",", "7"};
  std::string text = "{";
  for (int left = pick(7); left > 0; --left) text += pick(6) == 0 ? pick_from(fragments) : pick_from(steps);
  const std::string out = rendered(text + "}").value_or("");
  RC_ASSERT(printable(out) == out);
}

RC_GTEST_PROP(JsonPath, AnyKeyCanBeNamedAndItsValueStaysText, (const std::string& key, const std::string& value)) {
  const std::string escaped = join(key, "", [](char c) { return std::string{'\\', c}; });
  const json::value document = json::object{{key, value}};
  RC_ASSERT(must(rendered("{." + escaped + "}", document)) == printable(value));
  const std::string whole = must(rendered("{@}", document));
  RC_ASSERT(printable(whole) == whole);
}

RC_GTEST_PROP(JsonPath, TwoSlicesAtAnyPlaceMakeTheWholeList, (const std::vector<int>& numbers)) {
  const json::value list = json::array(numbers.begin(), numbers.end());
  const int size = static_cast<int>(numbers.size());
  const int cut = pick((2 * size) + 1) - size;
  RC_ASSERT(must(rendered(fmt::format("{{[:{0},{0}:]}}", cut), list)) ==
            join(numbers, " ", [](int number) { return std::to_string(number); }));
}

}  // namespace
}  // namespace dray::test
