#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace dray::telemetry {

struct Counter {
  std::string_view name;
  std::string_view help;
};

struct Gauge {
  std::string_view name;
  std::string_view help;
};

using Labels = std::map<std::string, std::string>;

/// Prometheus metrics, safe from any thread. A series exists from its first use.
class Metrics {
 public:
  Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void add(const Counter& counter, const Labels& labels, double amount = 1);
  void set(const Gauge& gauge, const Labels& labels, double value);

  /// In the text exposition format.
  [[nodiscard]] std::string text() const;

 private:
  struct Registry;
  std::unique_ptr<Registry> registry_;
};

}  // namespace dray::telemetry
