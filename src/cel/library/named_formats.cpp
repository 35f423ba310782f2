// Kubernetes' named formats, such as format.dns1123Label().validate(text).

#include <re2/re2.h>

#include "base/lookup.h"
#include "base/text.h"
#include "base/time.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using View = std::string_view;

bool fits(View text, std::size_t longest, const RE2& pattern) {
  return text.size() <= longest && RE2::FullMatch({text.data(), text.size()}, pattern);
}

bool is_label(View text) {
  static const RE2 pattern("[a-z0-9]([-a-z0-9]*[a-z0-9])?");
  return fits(text, 63, pattern);
}

bool is_1035_label(View text) { return is_label(text) && !is_digit(text.front()); }

bool is_subdomain(View text) {
  static const RE2 pattern(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)");
  return fits(text, 253, pattern);
}

bool is_label_value(View text) {
  static const RE2 pattern("([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?");
  return fits(text, 63, pattern);
}

bool is_qualified_name(View text) {
  const auto parts = split(text, '/');
  return !parts.back().empty() && is_label_value(parts.back()) &&
         (parts.size() == 1 || (parts.size() == 2 && is_subdomain(parts.front())));
}

/// Whether the text is valid as the prefix of a generated name, which may end in a dash.
template <bool (*Valid)(View)>
bool is_prefix(View text) {
  return text.size() > 1 && text.ends_with('-') ? Valid(std::string(text.substr(0, text.size() - 2)) + "a")
                                                : Valid(text);
}

bool is_uuid(View text) {
  static const RE2 pattern("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}");
  return fits(text, 36, pattern);
}

bool is_base64(View text) {
  static const RE2 pattern("([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})");
  return fits(text, max_value_weight, pattern);
}

struct NamedFormat {
  static constexpr View type_name = "kubernetes.NamedFormat";
  [[nodiscard]] static std::size_t weight() { return 0; }
  bool operator==(const NamedFormat&) const = default;

  View name;
  bool (*accepts)(View);
};

constexpr auto formats = std::to_array<NamedFormat>({
    {"dns1123Label", is_label},
    {"dns1123Subdomain", is_subdomain},
    {"dns1035Label", is_1035_label},
    {"dns1123LabelPrefix", is_prefix<is_label>},
    {"dns1123SubdomainPrefix", is_prefix<is_subdomain>},
    {"dns1035LabelPrefix", is_prefix<is_1035_label>},
    {"qualifiedName", is_qualified_name},
    {"labelValue", is_label_value},
    {"uri", is_url},
    {"uuid", is_uuid},
    {"byte", is_base64},
    {"date", [](View text) { return parse_time(std::string(text) + "T00:00:00Z").has_value(); }},
    {"datetime", [](View text) { return parse_time(text).has_value(); }},
});

}  // namespace

void add_named_formats(Library& library) {
  for (const NamedFormat& format : formats) {
    library.function(fmt::format("format.{}", format.name),
                     Overload{{}, type_of<NamedFormat>(), [format](Arguments) { return format; }});
  }
  library.function("format.named", [](View name) {
    const NamedFormat* format = find_by(formats, name, &NamedFormat::name);
    return format ? std::optional(*format) : std::nullopt;
  });
  library.method("validate", [](const NamedFormat& format, View text) -> std::optional<std::vector<std::string>> {
    if (format.accepts(text)) return std::nullopt;
    return std::vector{fmt::format("not a valid {}", format.name)};
  });
}

}  // namespace dray::cel
