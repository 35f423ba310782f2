#pragma once

// Prometheus' text format.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dray::telemetry {

struct Counter {
  std::string_view name;
  std::string_view help;
};

struct Gauge {
  std::string_view name;
  std::string_view help;
};

/// Labels' names and values, in the order in which they are written. A value may be any text, since it is escaped.
using Labels = std::vector<std::pair<std::string, std::string>>;

/// The labels as they stand between a sample's braces: a="1",b="2"
[[nodiscard]] std::string label_text(const Labels& labels);

/// A page of metrics, written family by family. A family without samples is left out.
class Exposition {
 public:
  explicit Exposition(std::size_t expected_bytes = 0) { text_.reserve(expected_bytes); }

  void family(std::string_view name, std::string_view type, std::string_view help);
  void family(const Counter& counter) { family(counter.name, "counter", counter.help); }
  void family(const Gauge& gauge) { family(gauge.name, "gauge", gauge.help); }
  /// Adds a sample to the family that was begun last. The labels come from `label_text`.
  void sample(std::string_view labels, double value);

  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  std::string name_;
  /// The HELP and TYPE lines of the current family, until its first sample has written them.
  std::string heading_;
};

}  // namespace dray::telemetry
