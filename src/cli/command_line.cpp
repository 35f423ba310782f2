#include "cli/command_line.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/commands.h"

namespace dray::cli {
namespace {

/// What a command accepts.
struct Syntax {
  /// By each of their names, short and long.
  std::map<std::string, Flag::Type> flags;
  bool takes_arguments = false;

  void add(const FlagSet& declared) {
    for (const Flag& flag : declared.all()) {
      for (const std::string_view name : split(flag.names, ',')) flags.emplace(name, flag.type);
    }
    takes_arguments = takes_arguments || declared.positional();
  }

  /// For a command that has actions, adds what any of them accepts.
  void add(const Command& command) {
    for (const Command& action : command.actions) add(action);
    if (!command.actions.empty()) return;
    FlagSet declared;
    const CommandRunner owner_of_the_fields = command.declare(declared);
    add(declared);
  }
};

/// The flags that every command takes, and what `command` adds unless it is null.
Syntax syntax_of(const Command* command) {
  Syntax syntax{
      .flags = {{"-h", Flag::Type::Toggle}, {"--help", Flag::Type::Toggle}, {"--version", Flag::Type::Toggle}}};
  GlobalFlags global;
  FlagSet declared;
  global.declare(declared);
  syntax.add(declared);
  if (command) syntax.add(*command);
  return syntax;
}

/// Neither "-", which stands for standard input, nor a negative number is a flag.
bool looks_like_flag(std::string_view word) { return word.size() > 1 && word.front() == '-' && !is_digit(word[1]); }

std::string flag_suggestion(std::string_view mistyped, const Syntax& syntax) {
  Vocabulary long_names;
  for (const std::string& name : syntax.flags | std::views::keys) {
    if (name.starts_with("--")) long_names.insert(name.substr(2));
  }
  const std::string_view bare = mistyped.substr(std::min(mistyped.find_first_not_of('-'), mistyped.size()));
  if (long_names.contains(bare)) return fmt::format("; did you mean --{}?", bare);
  const std::vector<std::string> similar =
      bare.size() > 1 ? similar_words(bare, long_names) : std::vector<std::string>{};
  return similar.empty() ? "" : fmt::format("; did you mean --{}?", similar.front());
}

class CommandLineReader {
 public:
  explicit CommandLineReader(std::span<const std::string> words) : unread_(words) {}

  Result<CommandLine> read() && {
    const bool starts_with_help = !unread_.empty() && unread_.front() == "help";
    if (starts_with_help) {
      take();
      DRAY_TRY(read_flag("--help"));
    }
    while (!unread_.empty()) DRAY_TRY(read_word(take()));
    if (!asks_for_help_or_version()) DRAY_TRY(check_is_complete());
    return std::move(line_);
  }

 private:
  const std::string& take() {
    const std::string& word = unread_.front();
    unread_ = unread_.subspan(1);
    return word;
  }

  [[nodiscard]] bool awaits_action() const { return !line_.command->actions.empty() && !line_.action; }

  [[nodiscard]] bool asks_for_help_or_version() const {
    return contains(flags_given_, "-h") || contains(flags_given_, "--help") || contains(flags_given_, "--version");
  }

  Result<> read_word(const std::string& word) {
    if (word == "--" && !are_flags_over_) {
      are_flags_over_ = true;
      line_.rest.push_back(word);
      return {};
    }
    if (!are_flags_over_ && looks_like_flag(word)) return read_flag(word);
    if (!line_.command) return choose_command(word);
    if (awaits_action()) return choose_action(word);
    if (!syntax_.takes_arguments)
      return refuse(fmt::format("{} takes no arguments, but got \"{}\"", line_.title(), word));
    line_.rest.push_back(word);
    return {};
  }

  /// Reads --name, --name=VALUE, or short flags such as -w, -Aw and -ojson. Takes the next word too, if it is the
  /// value.
  Result<> read_flag(const std::string& word) {
    line_.rest.push_back(word);
    const std::string name = word.substr(0, word.find('='));
    bool is_value_next = false;
    if (name.starts_with("--")) {
      const Flag::Type type = DRAY_TRY(note_flag(name, name));
      is_value_next = type == Flag::Type::Value && name == word;
    } else {
      for (std::size_t at = 1; at < name.size(); ++at) {
        const Flag::Type type = DRAY_TRY(note_flag({'-', name[at]}, name));
        is_value_next = type == Flag::Type::Value && at + 1 == word.size();
        if (type != Flag::Type::Toggle) break;
      }
    }
    if (is_value_next && !unread_.empty()) line_.rest.push_back(take());
    return {};
  }

  Result<Flag::Type> note_flag(const std::string& name, std::string_view as_typed) {
    const Flag::Type* type = find_in(syntax_.flags, name);
    if (!type) return refuse(why_not_a_flag(name, as_typed));
    flags_given_.push_back(name);
    return *type;
  }

  [[nodiscard]] std::string why_not_a_flag(const std::string& name, std::string_view as_typed) const {
    const auto has_it = [&](const Command* command) { return syntax_of(command).flags.contains(name); };
    if (!line_.command && std::ranges::any_of(all_commands, has_it))
      return fmt::format("{0} belongs after the command: dray COMMAND {0}", as_typed);
    std::vector<std::string_view> actions;
    for (const Command& action : line_.command ? line_.command->actions : std::span<const Command>()) {
      if (has_it(&action)) actions.push_back(action.name);
    }
    if (!actions.empty()) return fmt::format("{} applies only to {}", name, join(actions, ", "));
    return fmt::format("{} has no flag {}{}", line_.title(), as_typed, flag_suggestion(as_typed, syntax_));
  }

  Result<> choose_command(const std::string& word) {
    if (const auto* command = find_by(all_commands, word, &Command::name)) {
      line_.command = *command;
      syntax_ = syntax_of(line_.command);
      return {};
    }
    Vocabulary names;
    for (const Command* command : all_commands) names.emplace(command->name);
    std::string hint = suggestion(word, names);
    if (hint.empty() && !unread_.empty() && names.contains(unread_.front()))
      hint = fmt::format("; the command comes first: dray {} {}", unread_.front(), word);
    return refuse(fmt::format("\"{}\" is not a command{}", word, hint));
  }

  Result<> choose_action(const std::string& word) {
    line_.action = find_by(line_.command->actions, to_lower(word), &Command::name);
    Vocabulary names;
    for (const Command& action : line_.command->actions) names.emplace(action.name);
    const std::string hint = suggestion(word, names);
    if (!line_.action && hint.empty() && line_.command->first_action_is_default) {
      line_.action = &line_.command->actions.front();
      line_.rest.push_back(word);
    } else if (!line_.action) {
      return refuse(fmt::format("\"{}\" is not an action of {}{}", word, line_.title(),
                                hint.empty() ? "; " + request_for_action() : hint));
    }
    syntax_ = syntax_of(line_.action);
    for (const std::string& name : flags_given_) {
      if (!syntax_.flags.contains(name)) return refuse(why_not_a_flag(name, name));
    }
    return {};
  }

  [[nodiscard]] std::string request_for_action() const {
    const std::string_view request = line_.command->first_action_is_default ? "name a target, or say" : "say";
    return fmt::format("{} what to do: {}", request, join(line_.command->actions, ", ", &Command::name));
  }

  [[nodiscard]] Result<> check_is_complete() const {
    if (!line_.command) return fail(Fault::BadInput, "no command; dray --help lists them");
    if (awaits_action()) return refuse(request_for_action());
    return {};
  }

  [[nodiscard]] std::unexpected<Error> refuse(std::string_view problem) const {
    return fail(Fault::BadInput, "{} (see: {} --help)", problem, line_.title());
  }

  std::span<const std::string> unread_;
  CommandLine line_;
  Syntax syntax_ = syntax_of(nullptr);
  std::vector<std::string> flags_given_;
  /// After "--", a word that starts with a dash is an argument.
  bool are_flags_over_ = false;
};

}  // namespace

std::string CommandLine::title() const {
  std::string text = "dray";
  for (const Command* part : {command, action}) {
    if (part) text += fmt::format(" {}", part->name);
  }
  return text;
}

Result<CommandLine> read_command_line(std::span<const std::string> words) { return CommandLineReader(words).read(); }

}  // namespace dray::cli
