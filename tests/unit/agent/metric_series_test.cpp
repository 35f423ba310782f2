// Reading back the text format that the agent writes.

#include "api/metric_series.h"

#include <cmath>

#include "support/property.h"
#include "telemetry/exposition.h"

namespace dray::test {
namespace {

RC_GTEST_PROP(MetricsPage, GivesBackWhatWasWritten, ()) {
  const auto text = rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab \"\\\n{}=,#n")));
  const api::Series series{"a_metric", {{"a", *text}, {"b", *text}}, *rc::gen::arbitrary<double>()};
  telemetry::Exposition page;
  page.family(series.name, "gauge", *text);
  page.sample(telemetry::label_text({series.labels.begin(), series.labels.end()}), series.value);
  RC_ASSERT(must(api::parse_metrics_page(std::move(page).text())) == std::vector{series});
}

TEST(MetricsPage, TakesOrdinaryVariationsAndNamesABadLine) {
  const auto series = must(api::parse_metrics_page("# HELP a b\r\n\r\na 1e3 1700000000\r\nb{x=\"1\",} +Inf\nc{} NaN"));
  ASSERT_THAT(series, SizeIs(3));
  EXPECT_EQ(series[0], (api::Series{"a", {}, 1000}));
  EXPECT_TRUE(std::isinf(series[1].value));
  EXPECT_EQ(error_of(api::parse_metrics_page("a 1\nb{x=\"1")), "line 2: a quote is not closed");
  EXPECT_EQ(error_of(api::parse_metrics_page("<html>")), "line 1: expected a number");
  EXPECT_EQ(error_of(api::parse_metrics_page("a{")), "line 1: expected a label");
}

TEST(QueryAnswer, GivesTheSeriesOrPrometheusOwnError) {
  EXPECT_THAT(
      must(api::parse_query_answer(
          R"({"status": "success", "data": {"result": [{"metric": {"__name__": "a", "x": "1"}, "value": [5, "0.5"]}]}})")),
      ElementsAre(api::Series{"a", {{"x", "1"}}, 0.5}));
  EXPECT_EQ(error_of(api::parse_query_answer(R"({"status": "error", "error": "too many samples"})")),
            "too many samples");
  EXPECT_THAT(error_of(api::parse_query_answer("<html>")), HasSubstr("not from Prometheus"));
}

}  // namespace
}  // namespace dray::test
