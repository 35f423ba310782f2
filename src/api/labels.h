#pragma once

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
  bool operator==(const LabelRequirement&) const = default;
};

/// All requirements must hold, so an empty selector matches everything.
using LabelSelector = std::vector<LabelRequirement>;

[[nodiscard]] bool matches(const LabelSelector& selector, const Labels& labels);

struct NodeSelectorTerm {
  LabelSelector labels;
  /// On the one field there is, metadata.name.
  LabelSelector fields;
};

/// Any one term must hold, and an empty term never does.
using NodeSelector = std::vector<NodeSelectorTerm>;

[[nodiscard]] bool matches(const NodeSelector& selector, const Meta& node);

/// kubectl's -l syntax: "a=b,c!=d,e in (f,g),h,!i". Refuses an empty text.
[[nodiscard]] Result<LabelSelector> parse_label_selector(std::string_view text);

/// The rules for the keys and values of labels, which taints share.
[[nodiscard]] Result<> check_key(std::string_view key);
[[nodiscard]] Result<> check_value(std::string_view value);

}  // namespace dray::api
