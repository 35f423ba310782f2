#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "telemetry/exposition.h"

namespace dray::telemetry {

/// Prometheus metrics, safe from any thread. A series exists from its first use.
class Metrics {
 public:
  void add(const Counter& counter, const Labels& labels, double amount = 1);
  void set(const Gauge& gauge, const Labels& labels, double value);
  /// Replaces all of a gauge's series at once. A series that is not among the new ones is no longer exported.
  void replace(const Gauge& gauge, const std::map<Labels, double>& series);

  /// All series, in Prometheus' text format.
  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string_view type;
    std::string_view help;
    std::map<Labels, double> series;
  };

  [[nodiscard]] std::map<Labels, double>& series_of(std::string_view name, std::string_view type,
                                                    std::string_view help);

  mutable std::mutex mutex_;
  std::map<std::string_view, Family> families_;
};

}  // namespace dray::telemetry
