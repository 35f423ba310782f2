#pragma once

// How a command declares its flags. The parser, the help and the shell completion all read these declarations.

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/flag_reader.h"
#include "base/result.h"

namespace dray::cli {

struct Completions;
struct CompletionRequest;

/// Finds what the shell may offer for a flag's value or for a positional argument. See completers.h.
using Completer = std::function<Completions(const CompletionRequest&)>;

struct Flag {
  enum class Type : std::uint8_t {
    Toggle,         ///< --force, or --force=false
    Value,          ///< --driver NAME, or --driver=NAME
    OptionalValue,  ///< --dry-run, or --dry-run=server
  };

  Type type = Type::Value;
  /// "--driver", or with a short name "-l,--selector".
  std::string names;
  /// What the help calls the value, such as "NAME".
  std::string value_name;
  std::string help;
  /// Called with each value given, unless the flag is a toggle.
  FlagReader read;
  /// Called once if the flag is a toggle and was given.
  std::function<void(bool)> set;
  Completer complete;
  bool is_required = false;
  bool is_read_during_completion = false;
  /// Set by the parser.
  bool was_given = false;

  [[nodiscard]] std::string long_name() const { return names.substr(names.rfind(',') + 1); }
  [[nodiscard]] bool is_named(std::string_view name) const;
};

/// The words of a command line that are not flags.
struct Positional {
  std::string name;
  std::string help;
  std::vector<std::string>* words = nullptr;
  Completer complete;
};

/// Refers to one or more flags of a FlagSet: to add to their declaration, and to ask later whether they were given.
class FlagHandle {
 public:
  FlagHandle() = default;
  explicit FlagHandle(std::vector<Flag*> flags) : flags_(std::move(flags)) {}

  FlagHandle& required();
  FlagHandle& completed_by(const Completer& complete);
  /// For flags that say where the fleet is, which shell completion needs to know to offer names from it.
  FlagHandle& read_during_completion();

  /// Whether any of the flags is on the command line, even with its default value.
  [[nodiscard]] bool was_given() const;
  /// Fails with "--flag `reason`" if one of the flags was given.
  [[nodiscard]] Result<> refuse(std::string_view reason) const;

 private:
  std::vector<Flag*> flags_;
};

/// The flags of one command, in the order of its help. It keeps references to the fields that they are read into.
class FlagSet {
 public:
  FlagHandle value(std::string names, std::string value_name, std::string help, FlagReader read);
  FlagHandle optional_value(std::string names, std::string help, FlagReader read);
  FlagHandle toggle(std::string names, std::string help, bool& field);
  /// Leaves the field empty unless the flag is given.
  FlagHandle toggle(std::string names, std::string help, std::optional<bool>& field);
  /// One handle for all the flags that `declare` adds.
  FlagHandle group(const std::function<void()>& declare);

  void arguments(std::string name, std::string help, std::vector<std::string>& words, Completer complete);

  /// Tells shell completion where the command keeps the files that it reads instead of a cluster.
  void set_input_files(const std::vector<std::string>& paths) { input_files_ = &paths; }

  [[nodiscard]] std::deque<Flag>& all() { return flags_; }
  [[nodiscard]] const std::deque<Flag>& all() const { return flags_; }
  [[nodiscard]] const std::optional<Positional>& positional() const { return positional_; }
  [[nodiscard]] std::span<const std::string> input_files() const;

 private:
  FlagHandle add(Flag flag);

  /// A deque, since handles point at its elements.
  std::deque<Flag> flags_;
  std::optional<Positional> positional_;
  const std::vector<std::string>* input_files_ = nullptr;
};

}  // namespace dray::cli
