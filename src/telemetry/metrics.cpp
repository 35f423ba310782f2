#include "telemetry/metrics.h"

namespace dray::telemetry {

std::map<Labels, double>& Metrics::series_of(std::string_view name, std::string_view type, std::string_view help) {
  return families_.try_emplace(name, Family{type, help}).first->second.series;
}

void Metrics::add(const Counter& counter, const Labels& labels, double amount) {
  const std::scoped_lock lock(mutex_);
  series_of(counter.name, "counter", counter.help)[labels] += amount;
}

void Metrics::set(const Gauge& gauge, const Labels& labels, double value) {
  const std::scoped_lock lock(mutex_);
  series_of(gauge.name, "gauge", gauge.help)[labels] = value;
}

void Metrics::replace(const Gauge& gauge, const std::map<Labels, double>& series) {
  const std::scoped_lock lock(mutex_);
  series_of(gauge.name, "gauge", gauge.help) = series;
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  Exposition page;
  for (const auto& [name, family] : families_) {
    page.family(name, family.type, family.help);
    for (const auto& [labels, value] : family.series) page.sample(label_text(labels), value);
  }
  return std::move(page).text();
}

}  // namespace dray::telemetry
