#pragma once

#include <vector>

#include "cel/syntax.h"

namespace dray::cel {

/// Evaluates type-checked nodes, and charges the work to one cost budget.
class Evaluator {
 public:
  Evaluator(std::vector<Value> slots, std::size_t budget) : slots_(std::move(slots)), budget_(budget) {}

  /// The node's value. An error value has the offset at which it arose.
  [[nodiscard]] Value evaluate(const Node& node);

  /// Whether the budget is used up. From then on the results of `evaluate` mean nothing, even those that are not
  /// errors.
  [[nodiscard]] bool exhausted() const { return spent_ > budget_; }
  [[nodiscard]] std::size_t spent() const { return spent_; }

 private:
  /// Adds to the cost so far, and returns whether that is still within the budget.
  bool charge(std::size_t cost);

  Value dispatch(const Node& node);
  Value access(const Node& node);
  Value call(const Node& node);
  Value aggregate(const Node& node);
  Value logical(const Node& node);
  Value bind(const Node& node);
  Value quantify(const Node& node, const Value& range);
  Value collect(const Node& node, const Value& range);
  /// Evaluates a node that must be a bool. The result is a bool or an error.
  Value evaluate_bool(const Node& node);

  /// Binds a macro's variables to each element in turn, until `step` returns false.
  template <class Step>
  void iterate(const Node& node, const Value& range, Step step);

  std::vector<Value> slots_;
  std::size_t budget_;
  std::size_t spent_ = 0;
};

}  // namespace dray::cel
