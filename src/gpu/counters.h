#pragma once

// dcgm-exporter's counters file: which readings to export, and under what names.

#include <string_view>
#include <variant>

#include "base/result.h"
#include "gpu/card.h"

namespace dray::gpu {

enum class MetricType : std::uint8_t { Gauge, Counter, Untyped };

struct Metric {
  std::string name;
  MetricType type = MetricType::Gauge;
  std::string help;
  Field field{};
  /// The factor from the field's unit to the unit of this metric.
  double scale = 1;
};

/// A row that becomes a label on all the metrics.
struct LabelRow {
  std::string name;
  std::variant<TextField, Field> field;
};

struct Counters {
  std::vector<Metric> metrics;
  std::vector<LabelRow> labels;
  /// One warning for each row that is not honoured as written.
  std::vector<std::string> warnings;
};

/// Errors and warnings name the line.
[[nodiscard]] Result<Counters> parse_counters(std::string_view csv);
[[nodiscard]] Counters default_counters();

}  // namespace dray::gpu
