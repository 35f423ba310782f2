#pragma once

// Property tests. CTest fixes their seed; run the test program by itself for a random one.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/testing.h"

namespace dray::test {

/// From 0 to count - 1, evenly.
inline int pick(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }

template <class Range>
const auto& pick_from(const Range& range) {
  return range[static_cast<std::size_t>(pick(static_cast<int>(std::size(range))))];
}

}  // namespace dray::test
