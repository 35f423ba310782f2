#pragma once

// The headers that nearly every test needs, and that seldom change.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <ranges>
#include <thread>
#include <variant>

#include <boost/container/flat_map.hpp>
#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/object.h"
