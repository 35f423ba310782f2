#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/result.h"

namespace dray::api {

struct LabelRequirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  /// Whether it is of the form KEY=VALUE.
  [[nodiscard]] bool is_equality() const { return op == Operator::In && values.size() == 1; }
  bool operator==(const LabelRequirement&) const = default;
};

inline constexpr std::array<std::string_view, 6> label_operator_names{"In",           "NotIn", "Exists",
                                                                      "DoesNotExist", "Gt",    "Lt"};

/// All requirements must hold, so an empty selector matches everything.
using LabelSelector = std::vector<LabelRequirement>;

[[nodiscard]] bool matches(const LabelSelector& selector, const Labels& labels);

/// The selector in the syntax of kubectl's -l. The order of its requirements does not affect the text.
[[nodiscard]] std::string text_of(const LabelSelector& selector);

struct NodeSelectorTerm {
  LabelSelector labels;
  /// The term's matchFields. Kubernetes supports only metadata.name there.
  LabelSelector fields;
  bool operator==(const NodeSelectorTerm&) const = default;
};

/// A node matches if any one term does. An empty term matches no node.
using NodeSelector = std::vector<NodeSelectorTerm>;

[[nodiscard]] bool matches(const NodeSelector& selector, const Meta& node);

/// Parses the syntax of kubectl's -l: "a=b,c!=d,e in (f,g),h,!i". Fails for an empty text.
[[nodiscard]] Result<LabelSelector> parse_label_selector(std::string_view text);

/// These check the key and the value of a label or a taint against Kubernetes' rules.
[[nodiscard]] Result<> check_key(std::string_view key);
[[nodiscard]] Result<> check_value(std::string_view value);

}  // namespace dray::api
