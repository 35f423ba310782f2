// Compiles and evaluates any text. The sanitizers and libFuzzer's limits on time and memory are the oracle.

#include <array>
#include <cstdint>

#include "cel/kubernetes.h"
#include "cel/program.h"

namespace cel = dray::cel;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::array<cel::Declaration, 4> declarations{
      {{"i", {cel::Kind::Int}}, {"s", {cel::Kind::String}}, {"q", cel::quantity_type()}, {"d", {}}}};
  static const cel::Value anything =
      cel::make_map({{std::string("l"), std::vector<cel::Value>{true, 2.5, std::string("x")}},
                     {std::string("v"), cel::semver("1.2.3-rc.1")}});
  if (const auto program = cel::Program::compile({reinterpret_cast<const char*>(data), size}, declarations)) {
    std::ignore = program->evaluate({std::int64_t{-7}, std::string("g\xc3\xbc 1.5"), cel::quantity("80Gi"), anything});
  }
  return 0;
}
