// The only file that includes CLI11, which is slow to compile. It hands CLI11 the flags that the commands declare.

#include "cli/parser.h"

#include <deque>

#include <CLI/CLI.hpp>

#include "base/flag_reader.h"
#include "cli/command.h"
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
std::vector<std::string> words_for_cli11(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& word : arguments) {
    const auto equals = word.find('=');
    if (word.starts_with('-') && equals != std::string::npos && (equals == 2 || equals + 1 == word.size())) {
      words.push_back(word.substr(0, equals));
      words.push_back(word.substr(equals + 1));
    } else {
      words.push_back(word);
    }
  }
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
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
    for (const Command* command : all_commands) add_command(*command);
  }

  Result<> run(const std::vector<std::string>& arguments) {
    try {
      app_.parse(words_for_cli11(arguments));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return {};
    } catch (const CLI::ParseError& error) {
      return fail(Fault::BadInput, "{} (see: dray {}--help)", error.what(), chosen_ ? chosen_->name + " " : "");
    }
    if (!chosen_) return fail(Fault::BadInput, "no command; dray --help lists them");
    DRAY_TRY(first_bad_value_);
    for (const Binding& binding : bindings_) {
      binding.flag->was_given = binding.option->count() > 0;
      if (binding.flag->was_given && binding.flag->type == Flag::Type::Toggle) binding.flag->set(binding.is_on);
    }
    DRAY_TRY(global_.finish(os::Environment::of_process()));
    return chosen_->run(global_);
  }

 private:
  struct Subcommand {
    std::string name;
    FlagSet flags;
    CommandRunner run;
  };

  /// A declared flag, and what CLI11 knows of it.
  struct Binding {
    Flag* flag = nullptr;
    CLI::Option* option = nullptr;
    bool is_on = false;
  };

  void add_command(const Command& command) {
    Subcommand& subcommand = subcommands_.emplace_back();
    subcommand.name = command.name;
    subcommand.run = command.declare(subcommand.flags);
    CLI::App& app = *app_.add_subcommand(subcommand.name, std::string(command.summary));
    app.footer(
        fmt::format("Examples:{}\n\nFor the flags that every command takes, see: dray --help", command.examples));
    app.preparse_callback([this, &subcommand](std::size_t) { chosen_ = &subcommand; });
    add_flags(app, subcommand.flags);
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
  // Deques, since CLI11 keeps references to their elements.
  std::deque<Subcommand> subcommands_;
  std::deque<Binding> bindings_;
  const Subcommand* chosen_ = nullptr;
  Result<> first_bad_value_;
  CLI::App app_{std::string(program_summary), "dray"};
};

}  // namespace

Result<> run_command_line(const std::vector<std::string>& arguments) { return Parser().run(arguments); }

}  // namespace dray::cli
