#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dray::explain {

enum class Severity : std::uint8_t {
  /// Something is broken now.
  Fault,
  /// Something may be intended, or has done no harm yet.
  Warning,
  /// Nothing needs doing.
  Note,
};

/// A kind of finding. Scripts read its name, which must not change.
struct Code {
  std::string_view name;
  Severity severity;
};

/// What to do. A command that only shows more belongs in the advice, as "(see: COMMAND)".
struct Remedy {
  std::string advice;
  /// A shell command that carries out the advice; empty if it takes a person.
  std::string command;
};

struct Finding {
  Code code;
  /// "pool gpu.nvidia.com/n1", "DeviceTaint/inc-4412"
  std::string subject;
  /// Empty unless the finding concerns one node.
  std::string node;
  std::string evidence;
  /// The two parts of a Remedy.
  std::string remedy;
  std::string command;
};

}  // namespace dray::explain
