#include "cli/input/format_flag.h"

#include <memory>

#include "api/jsonpath/parser.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/input/completers.h"
#include "cli/output/document_printer.h"
#include "os/files.h"

namespace dray::cli {
namespace {

/// In the order of Format::Type.
constexpr std::array<std::string_view, 6> plain_format_names{"table", "wide", "json", "yaml", "name", "html"};

/// A format that is written NAME=ARGUMENT.
struct TemplateSyntax {
  std::string_view name;
  bool names_a_file;
  Result<OutputTemplate> (*parse)(std::string_view);
  std::string_view example;
};

template <auto Parse>
Result<OutputTemplate> parse_output_template(std::string_view text) {
  auto parsed = DRAY_TRY(Parse(text));
  return OutputTemplate{std::move(parsed)};
}

constexpr auto template_syntaxes = std::to_array<TemplateSyntax>(
    {{"jsonpath", false, parse_output_template<api::jsonpath::parse_template>,
      R"(-o jsonpath='{range .items[*]}{.name}{"\n"}{end}')"},
     {"jsonpath-file", true, parse_output_template<api::jsonpath::parse_template>,
      "-o jsonpath-file=FILE, where the file holds {.items[*].name}"},
     {"custom-columns", false, parse_output_template<api::jsonpath::parse_columns>,
      "-o custom-columns=NAME:.name,STATE:.state"},
     {"custom-columns-file", true, parse_output_template<api::jsonpath::parse_columns_file>,
      R"(-o custom-columns-file=FILE, where the file has the lines "NAME STATE" and ".name .state")"}});

bool offers_templates(std::span<const Format::Type> offered) { return contains(offered, Format::Json); }

std::vector<std::string> format_names_of(std::span<const Format::Type> offered) {
  std::vector<std::string> names;
  for (const Format::Type type : offered) names.emplace_back(plain_format_names.at(std::to_underlying(type)));
  if (!offers_templates(offered)) return names;
  for (const TemplateSyntax& syntax : template_syntaxes) names.push_back(fmt::format("{}=", syntax.name));
  return names;
}

std::string format_choices(std::span<const Format::Type> offered) {
  return join(format_names_of(offered), ", ",
              [](const std::string& name) { return name.ends_with('=') ? name + "..." : name; });
}

Result<OutputTemplate> read_output_template(const TemplateSyntax& syntax, const std::string& argument) {
  if (!syntax.names_a_file) return syntax.parse(argument);
  if (argument.empty()) return fail(Fault::BadInput, "no file is named");
  std::string bytes = DRAY_TRY(os::read_file(argument));
  const std::string content = DRAY_TRY(within(argument, to_utf8(std::move(bytes))));
  return within(argument, syntax.parse(content));
}

/// Reads the value of -o. It keeps the template that the Format points to.
class FormatReader {
 public:
  FormatReader(Format& format, std::span<const Format::Type> offered) : format_(&format), offered_(offered) {}

  Result<> operator()(const std::string& text) const {
    const std::string name = to_lower(text.substr(0, text.find('=')));
    const TemplateSyntax* syntax = find_by(template_syntaxes, name, &TemplateSyntax::name);
    if (syntax && offers_templates(offered_))
      return set_template(*syntax, text.substr(std::min(name.size() + 1, text.size())));
    const auto type = enum_named<Format::Type>(plain_format_names, to_lower(text));
    if (!type || (type != Format::Table && !contains(offered_, *type))) return unknown_format(text, name);
    format_->type = *type;
    return {};
  }

 private:
  [[nodiscard]] Result<> set_template(const TemplateSyntax& syntax, const std::string& argument) const {
    Result<OutputTemplate> parsed = read_output_template(syntax, argument);
    if (!parsed)
      return fail(Fault::BadInput, "bad {}: {}\nFor example: {}", syntax.name, parsed.error().message, syntax.example);
    *template_ = *std::move(parsed);
    format_->type = Format::Template;
    format_->output_template = template_.get();
    return {};
  }

  [[nodiscard]] std::unexpected<Error> unknown_format(std::string_view text, std::string_view name) const {
    const std::vector<std::string> names = format_names_of(offered_);
    const std::string hint = suggestion(name, {names.begin(), names.end()});
    return fail(Fault::BadInput, "unknown format \"{}\"{} one of: {}", text, hint.empty() ? "; use" : hint + " Use",
                format_choices(offered_));
  }

  Format* format_;
  std::span<const Format::Type> offered_;
  /// Shared, since a FlagReader is copied.
  std::shared_ptr<OutputTemplate> template_ = std::make_shared<OutputTemplate>();
};

}  // namespace

FlagHandle declare_format(FlagSet& flags, Format& format, std::span<const Format::Type> offered,
                          std::string no_headers_help) {
  const auto complete = [offered](const CompletionRequest&) { return completions_from(format_names_of(offered)); };
  FlagHandle output =
      flags.value("-o,--output", "FORMAT", "One of: " + format_choices(offered), FormatReader(format, offered));
  output.completed_by(complete);
  if (offers_templates(offered)) flags.toggle("--no-headers", std::move(no_headers_help), format.no_headers);
  return output;
}

}  // namespace dray::cli
