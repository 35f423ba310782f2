#pragma once

// GoogleTest, with matchers for dray's results.

#include <chrono>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/result.h"
#include "base/shared_string.h"

namespace dray {

/// GoogleTest and RapidCheck print values with this.
inline std::ostream& operator<<(std::ostream& out, const SharedString& text) { return out << text.view(); }

}  // namespace dray

namespace dray::test {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;
using testing::UnorderedElementsAre;

/// The error's message; "(succeeded)" if there is none.
template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "(succeeded)" : result.error().message;
}

/// The value; an error fails the test with its message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace dray::test
