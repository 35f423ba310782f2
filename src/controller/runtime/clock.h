#pragma once

#include <functional>

#include "base/time.h"

namespace dray::controller {

using Clock = std::function<Time()>;

}  // namespace dray::controller
