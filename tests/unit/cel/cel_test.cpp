#include "api/encoding/field.h"
#include "api/encoding/yaml.h"
#include "base/text.h"
#include "fleet/expression.h"
#include "os/files.h"
#include "support/builders.h"
#include "support/corpus.h"
#include "support/fields.h"
#include "support/property.h"

namespace dray::test {
namespace {

using fleet::Expression;

api::Device h100() {
  return {.name = "gpu-0",
          .attributes = {{"model", "H100"},
                         {"index", std::int64_t{3}},
                         {"driverVersion", api::Version{"580.95.5"}},
                         {"links", api::ScalarList{{std::int64_t{1}, std::int64_t{2}}}},
                         {"example.com/healthy", true}},
          .capacity = {{"memory", {Quantity::parse("80Gi").value()}}}};
}

/// "true", "false", or the error after the phase in which it came. `g` stands for the driver's attributes.
std::string outcome(const std::string& source) {
  const auto expression = Expression::compile(
      source.contains("g.") ? fmt::format("cel.bind(g, device.attributes['{}'], {})", driver, source) : source);
  if (!expression) return "compile: " + expression.error().message;
  const auto result = expression->test(driver, h100());
  return result ? fmt::format("{}", *result) : "run: " + result.error().message;
}

void expect_all(std::string_view prefix, std::initializer_list<const char*> sources) {
  for (const char* source : sources) EXPECT_THAT(outcome(source), StartsWith(std::string(prefix))) << source;
}

TEST(Cel, SeesTheDeviceAsKubernetesDoes) {
  expect_all("true",
             {"device.driver == 'gpu.example.com' && !device.allowMultipleAllocations",
              "device.attributes['example.com'].healthy",
              "!('x' in device.attributes) && has(device.attributes.x) && device.attributes[?'x'].hasValue()",
              "device.attributes.size() == 2 && device.attributes['x'].size() == 0", "g.index < 3.5 && g.index != '3'",
              "g.links.includes(2) && 1 in g.links && g.model.includes('H100')",
              "g.driverVersion.compareTo(semver('580.095.05', true)) == 0",
              "'580.95.5' != g.driverVersion && g.driverVersion != '580.95.5'"});
  expect_all("run", {"g.driverVersion == '580.95.5'", "g.index < 'a'", "g.model", "g.absent == 1",
                     "quantity('2') == quantity('1').add(1)"});
  expect_all("compile", {"device.name == 'x'", "device.capacity['d'].memory == '40Gi'",
                         "device.capacity['d'].memory > quantity('1')", "g.links.all(l, l > 0)", "1 == 1.0",
                         "[1, 'a'] == []", "math.abs(1) == 1", "quantity('1').sign() == 1", "1 + 1"});
  EXPECT_EQ(must(Expression::compile("device.attributes['gpu.example.com'].links.all(l, l > 0)",
                                     Expression::Dialect::Lenient))
                .test(driver, h100()),
            true);
}

TEST(Cel, ADecidingOperandAbsorbsAnError) {
  expect_all("true", {"g.absent || true", "!(g.absent && false)", "[0, 1].exists(x, 1 / x == 1)",
                      "optional.of(true).orValue(1 / 0 == 1)"});
  expect_all("run", {"g.absent && true", "[0, 1].exists_one(x, 1 / x == 1)", "9223372036854775807 + g.index > 0"});
}

TEST(Cel, QuantitiesAreExact) {
  expect_all("true",
             {"device.capacity['gpu.example.com'].memory == quantity('81920Mi')",
              "quantity('0.1').add(quantity('0.2')) == quantity('300m')",
              "quantity('1e40').add(1).isGreaterThan(quantity('1e40'))",
              "quantity('0.1n') == quantity('1n') && sign(quantity('-1m')) == -1",
              "['1.5k', '99Ti'].all(q, quantity(q).isInteger())",
              "!['1.0', '1000m', '1.5Gi', '100Ti', '1Pi'].exists(q, quantity(q).isInteger())", "!isQuantity('1K')"});
}

TEST(Cel, VersionsFollowSemver2) {
  const auto ascending = split("1.0.0-2 1.0.0-10 1.0.0-alpha 1.0.0-alpha.1 1.0.0-beta 1.0.0 1.9.0 1.10.0", ' ');
  for (std::size_t i = 1; i < ascending.size(); ++i) {
    EXPECT_EQ(outcome(fmt::format("semver('{}').isLessThan(semver('{}+build'))", ascending[i - 1], ascending[i])),
              "true")
        << ascending[i];
  }
  expect_all("false",
             {"isSemver('580.95.05')", "isSemver('1.0.0-01')", "isSemver('1.0-rc', true)", "isSemver('1.0.0+')"});
}

TEST(Cel, HasEveryLibraryOfKubernetes) {
  expect_all(
      "true",
      {"url('https://[::1]:80/a b?k=1&k=2').getHostname() == '::1' && url('https://h:80/').getPort() == '80'",
       "url('/a b?k=1&k=%32').getEscapedPath() == '/a%20b' && url('/?k=1&k=%32').getQuery() == {'k': ['1', '2']}",
       "isURL('https://example.com') && !isURL('../relative') && !isURL('https://a:b:c/')",
       "ip('::1').isLoopback() && ip('192.0.2.1').family() == 4 && ip('192.0.2.1').isGlobalUnicast()",
       "!isIP('::ffff:192.0.2.1') && !isIP('192.0.02.1') && !ip.isCanonical('2001:DB8::1')",
       "cidr('192.0.2.0/24').containsIP('192.0.2.9') && !cidr('192.0.2.0/25').containsCIDR('192.0.2.0/24')",
       "string(cidr('192.0.2.9/24').masked()) == '192.0.2.0/24' && cidr('::/8').prefixLength() == 8",
       "!format.dns1123Label().validate('a-1').hasValue() && format.named('uuid').value().validate('x').hasValue()",
       "!format.named('nonsense').hasValue()", "sets.intersects([1, 2], [2]) && sets.equivalent([1, 1], [1])",
       "{'a': 1}.transformMapEntry(k, v, {v: k}) == {1: 'a'} && [optional.of(1), optional.none()].unwrapOpt() == [1]",
       "[3, 1].sort().first() == optional.of(1) && 'a1b22'.findAll('[0-9]+') == ['1', '22']",
       "timestamp('2026-03-01T00:30:00Z').getDate('-01:00') == 28",
       "timestamp('2026-01-04T00:00:00Z').getDayOfWeek() == 0",
       "string(timestamp('2026-01-01T00:00:00.25+01:00') + duration('1.5s')) == '2026-01-01T00:00:01.75+01:00'",
       "duration('1h30m').getMinutes() == 90 && string(duration('-1ms')) == '-0.001s'"});
}

TEST(Cel, ErrorsPointAtThePlace) {
  EXPECT_EQ(outcome("device.driver = 'x'"),
            "compile: column 15: unexpected '='; to compare, use ==\n  device.driver = 'x'\n                ^");
  EXPECT_THAT(outcome("true &&\n  device.pool == 'x'"),
              StartsWith("compile: line 2, column 10: device has no field 'pool' (it has: driver,"));
  EXPECT_EQ(outcome("device.attributes['gpu.example.com'].modle == 'x'"),
            "run: column 38: no such key: modle (present: driverVersion, index, links, model)");
  EXPECT_THAT(outcome("device.attributes['gpu.exmaple.com'].model == 'x'"), HasSubstr("gpu.example.com/model"));
}

TEST(Cel, DeepHugeAndCostlyExpressionsAreRefused) {
  const auto repeated = [](std::string_view text, std::size_t times) { return join(std::vector(times, text), ""); };
  EXPECT_THAT(outcome(repeated("(", 5000)), HasSubstr("nested too deeply"));
  EXPECT_THAT(outcome("1" + repeated("+1", 4000) + " > 0"), HasSubstr("nested too deeply"));
  EXPECT_THAT(outcome("true" + repeated(" ", 20'000)), HasSubstr("the limit is 10240"));
  EXPECT_EQ(outcome("false" + repeated("||false", 1000)), "false");
  EXPECT_THAT(outcome(repeated("lists.range(50).all(x, ", 6) + "true" + repeated(")", 6) + " || true"),
              HasSubstr("costs more than"));
  EXPECT_THAT(outcome("cel.bind(s, 'ab', " + repeated("cel.bind(s, s + s, ", 60) + "s == ''" + repeated(")", 61)),
              HasSubstr("costs more than"));
  EXPECT_THAT(
      outcome("cel.bind(l, dyn(1), " + repeated("cel.bind(l, dyn([l, l]), ", 60) + "l == l" + repeated(")", 61)),
      HasSubstr("costs more than"));
  EXPECT_THAT(outcome("cel.bind(m, 1, " + repeated("cel.bind(m, {m: m}, ", 60) + "true" + repeated(")", 61)),
              HasSubstr("too complex"));
  EXPECT_THAT(outcome(R"(lists.range(100).all(i, !'a'.matches(r'\pL{50}' + string(i))))"),
              HasSubstr("costs more than"));
  EXPECT_THAT(outcome("false" + repeated(R"(||device.driver.matches(r'\pL{50}'))", 250)), HasSubstr("costs more than"));
  EXPECT_EQ(outcome(R"(lists.range(100).all(i, string(i).matches('^' + string(i))) && g.model.matches(r'^\pL\d{3}$'))"),
            "true");
}

/// How many of so many cards, each with its own ID, an expression is evaluated on before it runs out of budget.
int cards_within_budget(const std::string& source, int cards) {
  const Expression expression = must(Expression::compile(source));
  int within = 0;
  for (int index = 0; index < cards; ++index) {
    const api::Device card = gpu("gpu", fmt::format("GPU-00000000-0000-4000-8000-{:012}", index));
    within += error_of(Expression(expression).test(driver, card)).contains("too costly") ? 0 : 1;
  }
  return within;
}

TEST(Cel, ACostlyExpressionIsEvaluatedOnAFewDevicesOnly) {
  EXPECT_EQ(cards_within_budget("lists.range(1000).all(a, lists.range(1000).all(b, a >= 0))", 4000), 5);
  // An expression that stays under the cost limit for a single device.
  EXPECT_THAT(cards_within_budget("device.attributes['gpu.example.com'].uuid != '' && "
                                  "lists.range(300).all(a, lists.range(300).all(b, a >= 0))",
                                  4000),
              AllOf(testing::Gt(5), testing::Lt(20)));
}

TEST(Cel, AnAnswerThatServesEveryDeviceIsPaidForOnce) {
  EXPECT_EQ(cards_within_budget("lists.range(300).all(a, lists.range(300).all(b, a >= 0))", 4000), 4000);
}

TEST(Cel, TheLongestListOfIdsNeverRunsOutOfBudget) {
  const std::string ids = join(std::vector<std::string>(235, "'GPU-ffffffff-0000-4000-8000-000000000000'"), ",");
  // Enough cards to use up the reserve, were there no allowance.
  EXPECT_EQ(cards_within_budget(fmt::format("[{}].exists(i, i == device.attributes['{}'].uuid)", ids, driver), 1500),
            1500);
}

TEST_F(Corpus, SelectorsThatPeopleWroteCostATenthOfTheAllowanceAtMost) {
  const Fields entries(must(api::parse_documents(must(os::read_file(folder / "cel-selectors.yaml")))).at(0));
  ASSERT_FALSE(entries.items().empty());
  const api::Device card{.attributes = {{"type", "gpu"}, {"productName", "NVIDIA A100"}, {"index", std::int64_t{7}}}};
  // Repeated this often, a selector that cost more would exceed the limit for one evaluation.
  const std::size_t rounds = cel::cost_limit / (fleet::cost_allowance_per_device / 10);
  for (const api::Field& entry : entries.items()) {
    const std::string source = fmt::format("lists.range({}).all(n, ({}) || true)", rounds, entry["expression"].view());
    EXPECT_EQ(must(Expression::compile(source)).test("gpu.nvidia.com", card), true) << source;
  }
}

TEST(Cel, TellsAnErrorInTheExpressionFromOneThatOtherValuesWouldAvoid) {
  const auto is_hopeless = [](std::string_view source) {
    const Expression expression =
        must(Expression::compile(fmt::format("cel.bind(g, device.attributes['{}'], {})", driver, source)));
    return !expression.check_constants() || !expression.check_against(driver, h100());
  };
  for (const char* source :
       {"g.newOne == semver('580.65.06')", "true || quantity('80GB').isInteger()", "g.driverVersion == '580.95.5'",
        "g.model > 3", "['1.2.3', '580.65.06'].exists(v, g.driverVersion == semver(v))", "g.model"})
    EXPECT_TRUE(is_hopeless(source)) << source;
  for (const char* source :
       {"g.driverVersion == semver('590.1.2')", "g.newOne == 1", "semver(g.model).major() > 1",
        "[g.model].exists(v, semver(v).major() > 1)", "g.driverVersion == semver('580.65.06', true)"})
    EXPECT_FALSE(is_hopeless(source)) << source;
}

RC_GTEST_PROP(Cel, IntegerArithmeticIsExactOrAnError, (std::int64_t a, std::int64_t b)) {
  const auto product = cel::Int128{a} * b;
  const std::string result = outcome(fmt::format("{} * {} == {}", a, b, static_cast<std::int64_t>(product)));
  const bool fits = product == static_cast<std::int64_t>(product);
  RC_ASSERT(result.ends_with(fits ? "true" : "integer overflow"));
}

RC_GTEST_PROP(Cel, SplittingAndJoiningUndoEachOther, ()) {
  const auto word = rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab-")));
  const std::string text = *word;
  const std::string separator = (*word).substr(0, 2);
  RC_ASSERT(outcome(fmt::format("'{0}'.split('{1}').join('{1}') == '{0}'", text, separator)) == "true");
}

}  // namespace
}  // namespace dray::test
