#include "cli/shell_completion.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/flag_set.h"
#include "cli/input/global_flags.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/parser.h"
#include "os/environment.h"

namespace dray::cli {
namespace {

/// A command line up to the word that is being typed.
class PartialCommandLine {
 public:
  explicit PartialCommandLine(std::span<const std::string> words) {
    global_.declare(flags_);
    for (const std::string& word : words) {
      if (awaiting_value_) {
        read_value(*awaiting_value_, word);
        awaiting_value_ = nullptr;
      } else if (word.starts_with('-')) {
        read_flag(word);
      } else if (runner_) {
        has_argument_ = true;
      } else if (const auto* command = find_by(choices_, word, &Command::name)) {
        choose(**command);
      } else if (default_action_) {
        choose(*default_action_);
        has_argument_ = true;
      }
    }
    global_.client.timeout = std::chrono::seconds(5);
    global_.client.plugin_timeout = global_.client.timeout;
    if (!global_.finish(os::Environment::of_process())) has_bad_value_ = true;
  }

  [[nodiscard]] Completions completions_for(const std::string& word) const {
    if (awaiting_value_) return ask(awaiting_value_->complete, word);
    if (word.starts_with('-')) return word.contains('=') ? flag_with_values(word) : flag_names();
    if (runner_) {
      const auto& positional = flags_.positional();
      return positional ? ask(positional->complete, word) : Completions{};
    }
    Completions commands;
    for (const Command* command : choices_) commands.add(command->name, command->summary);
    return commands;
  }

 private:
  void choose(const Command& command) {
    choices_.clear();
    for (const Command& action : command.actions) choices_.push_back(&action);
    default_action_ = command.first_action_is_default ? &command.actions.front() : nullptr;
    if (command.actions.empty()) runner_ = command.declare(flags_);
  }

  [[nodiscard]] const Flag* flag_named(std::string_view name) const {
    return find_by(flags_.all(), true, [&](const Flag& flag) { return flag.is_named(name); });
  }

  void read_flag(const std::string& word) {
    const auto equals = word.find('=');
    const Flag* flag = flag_named(word.substr(0, equals));
    if (!flag || flag->type != Flag::Type::Value) return;
    if (equals == std::string::npos) {
      awaiting_value_ = flag;
    } else {
      read_value(*flag, word.substr(equals + 1));
    }
  }

  void read_value(const Flag& flag, std::string value) {
    // Standard input is the user's terminal, so "--from -" must not be followed.
    if (!flag.is_read_during_completion || value == "-") return;
    if (value.starts_with("~/")) value.replace(0, 1, os::Environment::of_process()["HOME"]);
    if (!flag.read(value)) has_bad_value_ = true;
  }

  [[nodiscard]] Completions flag_names() const {
    Completions names;
    names.add("--help", help_flag_description);
    names.add("--version", version_flag_description);
    for (const Flag& flag : flags_.all()) names.add(flag.long_name(), flag.help);
    return names;
  }

  /// For a word of the form --flag=VALUE.
  [[nodiscard]] Completions flag_with_values(const std::string& word) const {
    const std::string name = word.substr(0, word.find('='));
    const Flag* flag = flag_named(name);
    if (!flag) return {};
    const Completions values = ask(flag->complete, word.substr(name.size() + 1));
    Completions joined{.offers_files = values.offers_files};
    for (const auto& [value, description] : values.candidates)
      joined.add(fmt::format("{}={}", name, value), description);
    return joined;
  }

  [[nodiscard]] Completions ask(const Completer& complete, const std::string& word) const {
    if (!complete) return {};
    const auto read = [this](std::initializer_list<api::Kind> kinds) {
      Snapshot empty{.fleet = fleet::Fleet()};
      if (has_bad_value_) return empty;
      return read_snapshot(global_, flags_.input_files(), {kinds}).value_or(std::move(empty));
    };
    return complete({.word = word, .follows_argument = has_argument_, .read = read});
  }

  /// The commands or, once the line has named one that has actions, those.
  std::vector<const Command*> choices_{all_commands.begin(), all_commands.end()};
  const Command* default_action_ = nullptr;
  GlobalFlags global_;
  /// The global flags and, once the line has named a command, that command's.
  FlagSet flags_;
  /// Set once the line has named a command. It is never run, but owns the arguments that the flags are read into.
  CommandRunner runner_;
  const Flag* awaiting_value_ = nullptr;
  bool has_argument_ = false;
  bool has_bad_value_ = false;
};

}  // namespace

void print_completions(std::span<const std::string> words) {
  const std::string word = words.empty() ? "" : words.back();
  const Completions completions =
      PartialCommandLine(words.first(words.empty() ? 0 : words.size() - 1)).completions_for(word);
  std::string out;
  for (const auto& [candidate, description] : completions.candidates) {
    if (starts_with_ignoring_case(candidate, word))
      out += printable(candidate) + (description.empty() ? "" : "\t" + printable(description)) + "\n";
  }
  print_document(out + (completions.offers_files ? ":0\n" : ":4\n"));
}

}  // namespace dray::cli
