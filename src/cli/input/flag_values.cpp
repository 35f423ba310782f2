#include "cli/input/flag_values.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "base/time.h"
#include "calendar/window.h"
#include "plan/taint/edit.h"

namespace dray::cli {

Result<std::string> non_empty(const std::string& text) {
  if (trim(text).empty()) return fail(Fault::BadInput, "the value is empty; is a shell variable unset?");
  return std::string(trim(text));
}

FlagReader appending_to(std::vector<std::string>& list) {
  return [&list](const std::string& text) -> Result<> {
    list.push_back(DRAY_TRY(non_empty(text)));
    return {};
  };
}

Result<api::LabelSelector> parse_selector(const std::string& text) {
  DRAY_TRY(non_empty(text));
  return api::parse_label_selector(text);
}

Result<std::string> parse_reason(const std::string& text) {
  if (text.size() > plan::longest_reason) return fail(Fault::BadInput, "longer than {} bytes", plan::longest_reason);
  if (!is_utf8(text)) return fail(Fault::BadInput, "not valid UTF-8");
  return text;
}

Result<std::optional<Duration>> parse_timeout(std::string_view text) {
  const Duration timeout = DRAY_TRY(parse_duration(text));
  if (timeout == Duration::zero()) return std::nullopt;
  return std::min<Duration>(timeout, std::chrono::years(1));
}

Result<std::chrono::seconds> parse_step_timeout(std::string_view text) {
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(DRAY_TRY(parse_duration(text)));
  if (timeout < std::chrono::seconds(1)) return fail(Fault::BadInput, "use at least 1s");
  return timeout;
}

Result<std::string> parse_window(std::string_view text) {
  DRAY_TRY(calendar::Window::parse(text));
  return std::string(trim(text));
}

Result<std::size_t> parse_count(std::string_view text) {
  if (const auto count = parse_integer(text); count && *count >= 0) return static_cast<std::size_t>(*count);
  return fail(Fault::BadInput, "\"{}\" is not a whole number from 0", text);
}

}  // namespace dray::cli
