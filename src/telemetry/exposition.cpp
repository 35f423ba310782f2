#include "telemetry/exposition.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/text.h"

namespace dray::telemetry {
namespace {

enum class Quotes : bool { Keep, Escape };

/// Escapes a label value or a help text. That includes invalid UTF-8, for which Prometheus would drop the whole page.
std::string escaped(std::string_view text, Quotes quotes) {
  std::string out;
  for (const char c : is_utf8(text) ? std::string(text) : printable(text)) {
    if (c == '\\' || c == '\n' || (c == '"' && quotes == Quotes::Escape)) out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  return out;
}

}  // namespace

std::string label_text(const Labels& labels) {
  return join(labels, ",", [](const auto& label) {
    return fmt::format("{}=\"{}\"", label.first, escaped(label.second, Quotes::Escape));
  });
}

void Exposition::family(std::string_view name, std::string_view type, std::string_view help) {
  name_ = name;
  heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(help, Quotes::Keep), type);
}

void Exposition::sample(std::string_view labels, double value) {
  text_ += heading_;
  heading_.clear();
  text_ += labels.empty() ? fmt::format("{} {}\n", name_, value) : fmt::format("{}{{{}}} {}\n", name_, labels, value);
}

}  // namespace dray::telemetry
