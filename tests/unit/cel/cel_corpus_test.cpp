#include "api/codec/codec.h"
#include "api/encoding/yaml.h"
#include "fleet/expression.h"
#include "os/files.h"
#include "support/corpus.h"
#include "support/fields.h"

namespace dray::test {
namespace {

/// The cases on which dray is known to differ from Kubernetes, each with its reason.
const api::Named<std::string> exceptions{};

void expect_agreement(const api::Field& line) {
  const api::Device device{.attributes = line["attributes"].map(api::read_attribute),
                           .capacity = line["capacity"].map(api::read_amount)};
  const auto expression = fleet::Expression::compile(line["expression"].view());
  const auto result =
      expression ? expression->test(line["driver"].view(), device) : std::unexpected(expression.error());
  const std::string outcome = result ? fmt::format("{}", *result) : "error";
  const bool right_phase = !line["phase"] || (line["phase"].view() == "compile") != expression.has_value();
  const bool agrees = outcome == line["expect"].loose_text() && right_phase;
  EXPECT_NE(agrees, exceptions.contains(line["name"].view()))
      << line["name"].view() << ": " << line["expression"].view() << " gave "
      << (result ? outcome : result.error().message);
}

TEST_F(Corpus, CelAgreesWithKubernetes) {
  for (const char* file : {"cel-core.jsonl", "cel-dra.jsonl", "cel-k8s-differs.jsonl"}) {
    const auto cases = must(api::parse_json_sequence(must(os::read_file(folder / file))));
    ASSERT_THAT(cases, Not(IsEmpty())) << file;
    for (const json::value& each : cases) expect_agreement(Fields(each));
  }
}

TEST_F(Corpus, SelectorsThatPeopleWroteCompile) {
  const Fields entries(must(api::parse_documents(must(os::read_file(folder / "cel-selectors.yaml")))).at(0));
  ASSERT_FALSE(entries.items().empty());
  for (const api::Field& entry : entries.items()) {
    EXPECT_EQ(error_of(fleet::Expression::compile(entry["expression"].view())), "(succeeded)");
  }
}

}  // namespace
}  // namespace dray::test
