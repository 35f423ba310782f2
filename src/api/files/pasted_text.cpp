#include "api/files/pasted_text.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace dray::api {
namespace {

/// "$ kubectl get nodes", "me@host:~$", "PS C:\> kubectl get nodes", or a command without its prompt.
bool is_prompt_line(std::string_view line) {
  constexpr std::string_view starts_of_yaml = " \t#-{}[]\"'";
  if (line.empty() || starts_of_yaml.contains(line.front()) || line.contains(": ")) return false;
  constexpr auto signs = std::to_array<std::string_view>({"$ ", "kubectl ", "dray dump"});
  return trim(line).ends_with('$') || std::ranges::any_of(signs, [&](auto sign) { return line.contains(sign); });
}

/// Web pages and chat programs put no-break spaces where the spaces that give YAML its structure were.
bool has_no_break_space(std::string_view line) {
  const std::size_t first = line.find("\u00a0");
  if (first == std::string_view::npos) return false;
  const std::string_view before = trim(line.substr(0, first));
  return before.empty() || before == "-" || before.find(':') == before.size() - 1;
}

/// What is wrong with the line, and what to do; empty if it is none of the things that pasting leaves.
std::string_view pasting_flaw_in(std::string_view line, bool is_json) {
  if (line.starts_with("```") || line.starts_with("~~~"))
    return "is a Markdown fence, not YAML or JSON; remove that line";
  if (line.starts_with("//") || (is_json && trim(line).starts_with("//")))
    return "is a kind of comment that neither JSON nor YAML has; remove that line";
  if (is_prompt_line(line)) return "is a shell's command line, not YAML or JSON; remove that line";
  if (line.starts_with("Warning: ")) return "is a message of kubectl, not YAML or JSON; remove that line";
  if (is_kubectl_error(line)) return kubectl_error_flaw;
  if (line.starts_with("\ufeff")) return "starts with a stray byte order mark (U+FEFF); remove that character";
  if (has_no_break_space(line)) return "has a no-break space (U+00A0); replace each with a plain space";
  if (!is_json && line.starts_with('\t') && !trim(line).empty()) return "is indented with a tab; YAML needs spaces";
  return "";
}

}  // namespace

bool is_kubectl_error(std::string_view text) {
  return text.starts_with("Error from server") || text.starts_with("error:");
}

Result<> check_for_pasted_lines(std::string_view text, std::size_t first_line, bool is_json) {
  constexpr std::size_t most_quoted = 60;
  std::size_t number = first_line - 1;
  for (const auto characters : std::views::split(text, '\n')) {
    const std::string_view line(characters.begin(), characters.end());
    ++number;
    if (const std::string_view flaw = pasting_flaw_in(line, is_json); !flaw.empty())
      return fail(Fault::BadInput, "line {}: \"{}\" {}", number, truncate(trim(line), most_quoted), flaw);
  }
  return {};
}

}  // namespace dray::api
