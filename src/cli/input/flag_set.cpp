#include "cli/input/flag_set.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::cli {

bool Flag::is_named(std::string_view name) const { return contains(split(names, ','), name); }

FlagHandle& FlagHandle::required() {
  for (Flag* flag : flags_) flag->is_required = true;
  return *this;
}

FlagHandle& FlagHandle::completed_by(const Completer& complete) {
  for (Flag* flag : flags_) flag->complete = complete;
  return *this;
}

FlagHandle& FlagHandle::read_during_completion() {
  for (Flag* flag : flags_) flag->is_read_during_completion = true;
  return *this;
}

bool FlagHandle::was_given() const { return std::ranges::any_of(flags_, &Flag::was_given); }

Result<> FlagHandle::refuse(std::string_view reason) const {
  for (const Flag* flag : flags_) {
    if (flag->was_given) return fail(Fault::BadInput, "{} {}", flag->long_name(), reason);
  }
  return {};
}

FlagHandle FlagSet::value(std::string names, std::string value_name, std::string help, FlagReader read) {
  return add({.type = Flag::Type::Value,
              .names = std::move(names),
              .value_name = std::move(value_name),
              .help = std::move(help),
              .read = std::move(read)});
}

FlagHandle FlagSet::optional_value(std::string names, std::string help, FlagReader read) {
  return add(
      {.type = Flag::Type::OptionalValue, .names = std::move(names), .help = std::move(help), .read = std::move(read)});
}

FlagHandle FlagSet::toggle(std::string names, std::string help, bool& field) {
  const auto set = [&field](bool is_on) { field = is_on; };
  return add({.type = Flag::Type::Toggle, .names = std::move(names), .help = std::move(help), .set = set});
}

FlagHandle FlagSet::toggle(std::string names, std::string help, std::optional<bool>& field) {
  const auto set = [&field](bool is_on) { field = is_on; };
  return add({.type = Flag::Type::Toggle, .names = std::move(names), .help = std::move(help), .set = set});
}

FlagHandle FlagSet::group(const std::function<void()>& declare) {
  const std::size_t first = flags_.size();
  declare();
  std::vector<Flag*> added;
  for (std::size_t index = first; index < flags_.size(); ++index) added.push_back(&flags_[index]);
  return FlagHandle(std::move(added));
}

void FlagSet::arguments(std::string name, std::string help, std::vector<std::string>& words, Completer complete) {
  positional_ = Positional{std::move(name), std::move(help), &words, std::move(complete)};
}

std::span<const std::string> FlagSet::input_files() const {
  if (!input_files_) return {};
  return *input_files_;
}

FlagHandle FlagSet::add(Flag flag) { return FlagHandle({&flags_.emplace_back(std::move(flag))}); }

}  // namespace dray::cli
