#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "base/result.h"

namespace dray::api {

/// Effects compare by severity, so std::max gives the harsher one. An unknown effect reads as None, as Kubernetes asks.
enum class Effect : std::uint8_t { None, NoSchedule, NoExecute };
inline constexpr std::array<std::string_view, 3> effect_names{"None", "NoSchedule", "NoExecute"};
[[nodiscard]] std::string_view name_of(Effect effect);

/// A taint on a device or a node.
struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::None;
  std::optional<Time> time_added;
  UnknownFields rest;

  /// KEY[=VALUE]:EFFECT
  [[nodiscard]] std::string text() const;
  /// Whether the two taints have the same key, value and effect.
  [[nodiscard]] bool same_as(const Taint& other) const;
  bool operator==(const Taint&) const = default;
};

/// Parses KEY[=VALUE]:EFFECT, with the effect in any letter case.
[[nodiscard]] Result<Taint> parse_taint(std::string_view text);
[[nodiscard]] Result<Effect> parse_effect(std::string_view text);

struct Toleration {
  enum class Operator : std::uint8_t { Equal, Exists, Other };

  std::string key;  ///< Empty matches every key.
  Operator op = Operator::Equal;
  std::string value;
  std::optional<Effect> effect;  ///< Nothing matches every effect.
  std::optional<std::chrono::seconds> period;
};

[[nodiscard]] bool tolerates(const Toleration& toleration, const Taint& taint);
/// Whether any of the tolerations tolerates the taint.
[[nodiscard]] bool tolerates(std::span<const Toleration> tolerations, const Taint& taint);

/// How long a pod may stay on a device that has this taint; nothing if it may stay for good.
[[nodiscard]] std::optional<Duration> toleration_period(const Taint& taint, std::span<const Toleration> tolerations);

}  // namespace dray::api
