#include "explain/top/usage_rows.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/text.h"

namespace dray::explain {
namespace {

/// One reading of several GPUs, some of which may not give it.
class Tally {
 public:
  void add(std::optional<double> reading) {
    if (reading) known_.push_back(*reading);
    lacks_some_ |= !reading;
  }
  void add(const Figure& figure) {
    add(figure.value);
    lacks_some_ |= figure.is_partial;
  }

  [[nodiscard]] Figure sum() const {
    return figure([&] { return total(); });
  }
  [[nodiscard]] Figure mean() const {
    return figure([&] { return total() / static_cast<double>(known_.size()); });
  }
  [[nodiscard]] Figure highest() const {
    return figure([&] { return std::ranges::max(known_); });
  }

 private:
  [[nodiscard]] double total() const { return std::accumulate(known_.begin(), known_.end(), 0.0); }
  [[nodiscard]] Figure figure(const auto& compute) const {
    return known_.empty() ? Figure{} : Figure{compute(), lacks_some_};
  }

  std::vector<double> known_;
  bool lacks_some_ = false;
};

std::vector<const GpuUsage*> gpus_of(const CardUsage& card) {
  std::vector<const GpuUsage*> gpus{&card.whole};
  for (const GpuUsage& partition : card.partitions | std::views::values) gpus.push_back(&partition);
  return gpus;
}

class UsageRowBuilder {
 public:
  void add_card(const CardUsage& card) {
    note_card(card);
    utilization_.add(card.whole.utilization);
    memory_used_.add(card.whole.memory_used);
    memory_total_.add(card.whole.memory_total);
    power_.add(card.power);
    for (const GpuUsage* gpu : gpus_of(card)) {
      const auto pods = gpu->pods | std::views::keys;
      if (!pods.empty()) note_pods(*gpu, std::vector(pods.begin(), pods.end()));
    }
    if (!card.pods().empty()) ++row_.held;
    row_.lacks_pods |= !card.names_its_pods;
  }

  /// Adds what some of the pods on a GPU use of it. If no others are there, that is all that the GPU shows.
  void add_share(const CardUsage& card, const GpuUsage& gpu, std::span<const api::ObjectRef> pods) {
    const auto sum = [&](std::optional<double> PodUsage::* figure) {
      Tally parts;
      for (const api::ObjectRef& pod : pods) parts.add(gpu.pods.at(pod).*figure);
      return parts.sum();
    };
    const bool has_gpu_alone = pods.size() == gpu.pods.size();
    const bool has_card_alone = has_gpu_alone && &gpu == &card.whole;
    note_card(card);
    utilization_.add(has_gpu_alone ? Figure{gpu.utilization} : sum(&PodUsage::utilization));
    memory_used_.add(has_gpu_alone ? Figure{gpu.memory_used} : sum(&PodUsage::memory_used));
    memory_total_.add(gpu.memory_total);
    power_.add(has_card_alone ? Figure{card.power} : sum(&PodUsage::power));
    note_pods(gpu, pods);
    ++row_.held;
  }

  [[nodiscard]] UsageRow finish() && {
    row_.utilization = utilization_.mean();
    row_.memory_used = memory_used_.sum();
    row_.memory_total = memory_total_.sum();
    row_.power = power_.sum();
    row_.temperature = temperature_.highest();
    if (const Figure idle = idle_seconds_.highest(); idle.value && (*idle.value > 0 || !idle.is_partial)) {
      const double seconds = std::clamp(*idle.value, 0.0, static_cast<double>(longest_duration.count()));
      row_.idle = std::chrono::seconds(static_cast<std::int64_t>(seconds));
    }
    return std::move(row_);
  }

 private:
  void note_card(const CardUsage& card) {
    ++row_.gpus;
    row_.nodes.insert(card.node);
    row_.health = std::max(row_.health, card.health);
    temperature_.add(card.temperature);
  }

  void note_pods(const GpuUsage& gpu, std::span<const api::ObjectRef> pods) {
    row_.pods.insert(pods.begin(), pods.end());
    const auto idle_seconds_of = [&](const api::ObjectRef& pod) { return gpu.pods.at(pod).idle_seconds; };
    const std::optional<double> seconds = idle_seconds_of(std::ranges::min(pods, {}, idle_seconds_of));
    idle_seconds_.add(seconds);
    if (seconds >= 1) ++row_.idle_gpus;
  }

  UsageRow row_{.health = {Health::Healthy}};
  Tally utilization_;
  Tally memory_used_;
  Tally memory_total_;
  Tally power_;
  Tally temperature_;
  Tally idle_seconds_;
};

std::vector<UsageRow> rows_by_card(std::span<const CardUsage> cards) {
  std::vector<UsageRow> rows;
  for (const CardUsage& card : cards) {
    UsageRowBuilder builder;
    builder.add_card(card);
    rows.emplace_back(std::move(builder).finish()).card = &card;
  }
  return rows;
}

std::vector<UsageRow> rows_by_node(std::span<const CardUsage> cards) {
  api::Named<UsageRowBuilder> builders;
  for (const CardUsage& card : cards) builders[card.node].add_card(card);
  std::vector<UsageRow> rows;
  for (UsageRowBuilder& builder : builders | std::views::values) rows.push_back(std::move(builder).finish());
  return rows;
}

std::vector<UsageRow> rows_by_owner(std::span<const CardUsage> cards, UsageGrouping grouping,
                                    const std::function<bool(const api::ObjectRef&)>& is_wanted) {
  std::map<api::ObjectRef, UsageRowBuilder> builders;
  for (const CardUsage& card : cards) {
    for (const GpuUsage* gpu : gpus_of(card)) {
      std::map<api::ObjectRef, std::vector<api::ObjectRef>> pods_by_owner;
      for (const api::ObjectRef& pod : gpu->pods | std::views::keys) {
        if (is_wanted(pod))
          pods_by_owner[grouping == UsageGrouping::Pod ? pod : api::ObjectRef{.ns = pod.ns}].push_back(pod);
      }
      for (const auto& [owner, pods] : pods_by_owner) builders[owner].add_share(card, *gpu, pods);
    }
  }
  std::vector<UsageRow> rows;
  rows.reserve(builders.size());
  for (auto& [owner, builder] : builders) rows.emplace_back(std::move(builder).finish()).owner = owner;
  return rows;
}

std::optional<double> size_in(const UsageRow& row, UsageOrder order) {
  switch (order) {
    case UsageOrder::Name:
      return std::nullopt;
    case UsageOrder::Gpus:
      return static_cast<double>(row.gpus);
    case UsageOrder::Utilization:
      return row.utilization.value;
    case UsageOrder::Memory:
      return row.memory_used.value;
    case UsageOrder::Power:
      return row.power.value;
    case UsageOrder::Temperature:
      return row.temperature.value;
    case UsageOrder::Health:
      return std::to_underlying(row.health.health);
    case UsageOrder::Idle:
      return row.idle ? std::optional(static_cast<double>(row.idle->count())) : std::nullopt;
  }
  std::unreachable();
}

}  // namespace

std::vector<UsageRow> usage_rows(std::span<const CardUsage> cards, UsageGrouping grouping,
                                 const std::function<bool(const api::ObjectRef&)>& is_wanted) {
  if (grouping == UsageGrouping::Card) return rows_by_card(cards);
  return grouping == UsageGrouping::Node ? rows_by_node(cards) : rows_by_owner(cards, grouping, is_wanted);
}

void sort_usage_rows(std::vector<UsageRow>& rows, UsageOrder order) {
  std::ranges::stable_sort(rows, [](const UsageRow& a, const UsageRow& b) {
    if (a.owner.ns != b.owner.ns) return natural_less(a.owner.ns, b.owner.ns);
    if (a.owner.name != b.owner.name) return natural_less(a.owner.name, b.owner.name);
    return std::ranges::lexicographical_compare(a.nodes, b.nodes, natural_less);
  });
  std::ranges::stable_sort(rows, std::greater{}, [&](const UsageRow& row) { return size_in(row, order); });
}

}  // namespace dray::explain
