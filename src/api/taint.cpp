#include "api/taint.h"

#include <algorithm>

#include "api/labels.h"
#include "base/text.h"

namespace dray::api {

std::string_view name_of(Effect effect) { return effect_names.at(std::to_underlying(effect)); }

std::string Taint::text() const {
  return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, name_of(effect));
}

bool Taint::same_as(const Taint& other) const {
  return key == other.key && value == other.value && effect == other.effect;
}

Result<Effect> parse_effect(std::string_view text) {
  for (const Effect effect : {Effect::None, Effect::NoSchedule, Effect::NoExecute}) {
    if (equals_ignoring_case(text, name_of(effect))) return effect;
  }
  return fail(Fault::BadInput, "invalid effect \"{}\": use None, NoSchedule or NoExecute", text);
}

Result<Taint> parse_taint(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) {
    return fail(Fault::BadInput, "taint \"{}\" has no effect: write KEY[=VALUE]:EFFECT to add it, or KEY- to remove it",
                text);
  }
  const std::string_view pair = text.substr(0, colon);
  Taint taint{.key = std::string(pair.substr(0, pair.find('=')))};
  if (taint.key.size() < pair.size()) taint.value = pair.substr(taint.key.size() + 1);
  DRAY_TRY(check_key(taint.key));
  DRAY_TRY(check_value(taint.value));
  taint.effect = DRAY_TRY(parse_effect(text.substr(colon + 1)));
  return taint;
}

bool tolerates(const Toleration& toleration, const Taint& taint) {
  if (toleration.effect && *toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  return toleration.op == Toleration::Operator::Exists ||
         (toleration.op == Toleration::Operator::Equal && toleration.value == taint.value);
}

bool tolerates(std::span<const Toleration> tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& each) { return tolerates(each, taint); });
}

std::optional<Duration> toleration_period(const Taint& taint, std::span<const Toleration> tolerations) {
  if (taint.effect != Effect::NoExecute) return std::nullopt;
  std::optional<Duration> shortest;
  for (const Toleration& toleration : tolerations) {
    if (!tolerates(toleration, taint)) continue;
    // The API ignores the period of a toleration that does not name NoExecute.
    if (!toleration.period || !toleration.effect) return std::nullopt;
    const Duration period = std::clamp(*toleration.period, std::chrono::seconds{}, longest_duration);
    shortest = std::min(shortest.value_or(period), period);
  }
  return shortest.value_or(Duration{});
}

}  // namespace dray::api
