#include "api/metric_series.h"

#include <charconv>

#include "api/encoding/field.h"
#include "base/text.h"

namespace dray::api {
namespace {

Result<double> parse_sample_value(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return fail(Fault::Rejected, "expected a number");
  return value;
}

/// Takes a label's value, and its closing quote, off the start of `rest`.
Result<std::string> take_label_value(std::string_view& rest) {
  std::string value;
  for (std::size_t at = 0; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return value;
    }
    const bool is_escape = rest[at] == '\\' && at + 1 < rest.size();
    if (is_escape) ++at;
    value += is_escape && rest[at] == 'n' ? '\n' : rest[at];
  }
  return fail(Fault::Rejected, "a quote is not closed");
}

Result<Series> parse_series(std::string_view rest) {
  Series series{.name = std::string(rest.substr(0, rest.find_first_of("{ ")))};
  rest.remove_prefix(series.name.size());
  if (rest.starts_with('{')) {
    rest.remove_prefix(1);
    while (!rest.starts_with('}')) {
      const std::size_t equals = rest.find("=\"");
      if (equals == std::string_view::npos) return fail(Fault::Rejected, "expected a label");
      const std::string name(trim(rest.substr(0, equals)));
      rest.remove_prefix(equals + 2);
      series.labels[name] = DRAY_TRY(take_label_value(rest));
      if (rest.starts_with(',')) rest.remove_prefix(1);
    }
    rest.remove_prefix(1);
  }
  rest = trim(rest);
  series.value = DRAY_TRY(parse_sample_value(rest.substr(0, rest.find(' '))));
  return series;
}

Series read_queried_series(const Field& field) {
  const std::vector<Field> time_and_value = field["value"].items();
  if (time_and_value.size() != 2) field.refuse("expected one value");
  Series series{.name = field["metric"]["__name__"].text(),
                .labels = field["metric"].map(&Field::shared),
                .value = field.unwrap(parse_sample_value(time_and_value.back().view()))};
  series.labels.erase("__name__");
  return series;
}

}  // namespace

Result<std::vector<Series>> parse_metrics_page(std::string_view text) {
  std::vector<Series> all;
  std::size_t number = 0;
  for (const std::string_view untrimmed : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    Result<Series> series = parse_series(line);
    if (!series) return fail(Fault::Rejected, "line {}: {}", number, series.error().message);
    all.push_back(*std::move(series));
  }
  return all;
}

Result<std::vector<Series>> parse_query_answer(std::string_view text) {
  using Answer = Result<std::vector<Series>>;
  const Answer no_answer = fail(Fault::Rejected, "the answer is not from Prometheus' query API");
  return read_json(text,
                   [](const Field& root) -> Answer {
                     if (root.required("status") != "success") return fail(Fault::Rejected, "{}", root["error"].view());
                     return root["data"]["result"].list(read_queried_series);
                   })
      .value_or(no_answer);
}

}  // namespace dray::api
