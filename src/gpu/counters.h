#pragma once

// dcgm-exporter's counters file: which readings to export, and under what names.

#include <set>
#include <string_view>

#include "base/result.h"
#include "gpu/card.h"
#include "gpu/counter_names.h"

namespace dray::gpu {

enum class MetricType : std::uint8_t { Gauge, Counter, Untyped };

struct Metric {
  std::string name;
  MetricType type = MetricType::Gauge;
  std::string help;
  Field field{};
  Scale scale;
};

/// A row that becomes a label on all the metrics.
struct LabelRow {
  std::string name;
  AnyField field;
  Scale scale;
};

struct Counters {
  std::vector<Metric> metrics;
  std::vector<LabelRow> labels;
  /// One warning for each row that is not honoured as written.
  std::vector<std::string> warnings;

  /// The fields of the metrics and the labels.
  [[nodiscard]] std::set<AnyField> fields() const;
};

/// The last version of dcgm-exporter with the old default names, and the first with new names and base units.
enum class ExporterVersion : std::uint8_t { V48, V49 };

/// Errors and warnings name the line.
[[nodiscard]] Result<Counters> parse_counters(std::string_view csv);
[[nodiscard]] Counters default_counters(ExporterVersion version = ExporterVersion::V48);

}  // namespace dray::gpu
