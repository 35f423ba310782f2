#pragma once

#include <string>

#include "api/meta.h"

namespace dray::api {

/// The name, with a suffix if one of the objects has it already.
template <class T>
[[nodiscard]] std::string unused_name(std::string name, const Named<T>& objects) {
  while (objects.contains(name)) name += "-2";
  return name;
}

}  // namespace dray::api
