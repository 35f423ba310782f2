#pragma once

#include <vector>

#include "cel/syntax.h"

namespace dray::cel {

/// Evaluates checked nodes within one budget.
class Evaluator {
 public:
  Evaluator(std::vector<Value> slots, std::size_t budget) : slots_(std::move(slots)), budget_(budget) {}

  /// An error knows where it arose.
  [[nodiscard]] Value evaluate(const Node& node);

  /// Once it is, every result is an error, or one that absorbed an error, and means nothing.
  [[nodiscard]] bool exhausted() const { return spent_ > budget_; }

 private:
  /// Returns whether the budget still holds.
  bool charge(std::size_t cost);

  Value dispatch(const Node& node);
  Value access(const Node& node);
  Value call(const Node& node);
  Value aggregate(const Node& node);
  Value logical(const Node& node);
  Value bind(const Node& node);
  Value quantify(const Node& node, const Value& range);
  Value collect(const Node& node, const Value& range);
  /// A bool or an error.
  Value test(const Node& node);

  /// Binds a macro's variables to each element in turn, until `step` returns false.
  template <class Step>
  void iterate(const Node& node, const Value& range, Step step);

  std::vector<Value> slots_;
  std::size_t budget_;
  std::size_t spent_ = 0;
};

}  // namespace dray::cel
