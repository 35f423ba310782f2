// The only file that includes CLI11, which is slow to compile. It hands CLI11 the flags that the commands declare.

#include "cli/parser.h"

#include <deque>
#include <map>

#include <CLI/CLI.hpp>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "cli/command.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/input/flag_set.h"
#include "cli/input/global_flags.h"
#include "os/environment.h"

namespace dray::cli {
namespace {

constexpr std::string_view program_summary =
    "See GPUs, take one out of service and bring it back, on Kubernetes with DRA or device plugins.";

constexpr std::string_view program_footer = R"(Examples:
  dray summary
  dray why pod/train-0 -n ml
  dray doctor

When an alert names a GPU:
  dray who GPU-20f3
  dray cordon GPU-20f3 --reason "Xid 79"
  dray drain GPU-20f3 --timeout 10m
  dray uncordon GPU-20f3

Exit status: 0 done; 1 failed, refused, timed out or found a fault; 2 bad usage or unreadable input.)";

/// CLI11 takes the words last first. It would read "--flag=" as a flag that takes the next word, and "-o=x" as the
/// value "=x", so those are split here.
std::vector<std::string> words_for_cli11(const CommandLine& line) {
  std::vector<std::string> words;
  for (const Command* part : {line.command, line.action}) {
    if (part) words.emplace_back(part->name);
  }
  for (const std::string& word : line.rest) {
    const auto equals = word.find('=');
    if (word.starts_with('-') && equals != std::string::npos && (equals == 2 || equals + 1 == word.size())) {
      words.push_back(word.substr(0, equals));
      words.push_back(word.substr(equals + 1));
    } else {
      words.push_back(word);
    }
  }
  return {words.rbegin(), words.rend()};
}

class Parser {
 public:
  Parser() {
    app_.footer(std::string(program_footer));
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    app_.set_help_flag("-h,--help", std::string(help_flag_description));
    app_.set_version_flag("--version", "dray " DRAY_VERSION, std::string(version_flag_description));
    global_.declare(global_flags_);
    add_flags(app_, global_flags_);
    for (const Command* command : all_commands) add_command(app_, *command);
  }

  Result<> run(const CommandLine& line) {
    try {
      app_.parse(words_for_cli11(line));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return {};
    } catch (const CLI::ParseError& error) {
      return fail(Fault::BadInput, "{} (see: {} --help)", error.what(), line.title());
    }
    // As with --version=false, which passes for a request for the version until CLI11 has read it.
    const Subcommand* chosen = find_in(subcommands_, line.action ? line.action : line.command);
    if (!chosen) return fail(Fault::BadInput, "say what to do (see: {} --help)", line.title());
    DRAY_TRY(first_bad_value_);
    for (const Binding& binding : bindings_) {
      binding.flag->was_given = binding.option->count() > 0;
      if (binding.flag->was_given && binding.flag->type == Flag::Type::Toggle) binding.flag->set(binding.is_on);
    }
    DRAY_TRY(global_.finish(os::Environment::of_process()));
    return chosen->run(global_);
  }

 private:
  struct Subcommand {
    FlagSet flags;
    CommandRunner run;
  };

  /// A declared flag, and what CLI11 knows of it.
  struct Binding {
    Flag* flag = nullptr;
    CLI::Option* option = nullptr;
    bool is_on = false;
  };

  CLI::App& add_command(CLI::App& parent, const Command& command) {
    CLI::App& app = *parent.add_subcommand(std::string(command.name), std::string(command.summary));
    app.footer(
        fmt::format("Examples:{}\n\nFor the flags that every command takes, see: dray --help", command.examples));
    if (command.actions.empty()) {
      Subcommand& subcommand = subcommands_[&command];
      subcommand.run = command.declare(subcommand.flags);
      add_flags(app, subcommand.flags);
    } else {
      add_actions(app, command);
    }
    return app;
  }

  void add_actions(CLI::App& app, const Command& command) {
    for (const Command& action : command.actions) add_command(app, action).group("Actions");
    app.require_subcommand(1);
    const auto formatter = std::make_shared<CLI::Formatter>();
    formatter->label("SUBCOMMAND", "ACTION");
    app.formatter(formatter);
  }

  void add_flags(CLI::App& app, FlagSet& flags) {
    if (const auto& positional = flags.positional())
      app.add_option(positional->name, *positional->words, positional->help)->type_name("");
    for (Flag& flag : flags.all()) {
      Binding& binding = bindings_.emplace_back(Binding{.flag = &flag});
      if (flag.type == Flag::Type::Toggle) {
        binding.option = app.add_flag(flag.names, binding.is_on, flag.help);
        binding.option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
        continue;
      }
      const CLI::callback_t read_each = flag_callback(flag.names, flag.read, first_bad_value_);
      binding.option = app.add_option(flag.names, read_each, flag.help)->type_name(flag.value_name);
      binding.option->required(flag.is_required);
      if (flag.type == Flag::Type::OptionalValue) binding.option->expected(0);
    }
  }

  GlobalFlags global_;
  FlagSet global_flags_;
  // CLI11 keeps references to the elements of these two.
  std::map<const Command*, Subcommand> subcommands_;
  std::deque<Binding> bindings_;
  Result<> first_bad_value_;
  CLI::App app_{std::string(program_summary), "dray"};
};

}  // namespace

Result<> run_command_line(const std::vector<std::string>& arguments) {
  const CommandLine line = DRAY_TRY(read_command_line(arguments));
  return Parser().run(line);
}

}  // namespace dray::cli
