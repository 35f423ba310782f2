#include "api/object.h"

namespace dray::api {

Object::Object() = default;
Object::Object(const Object& other) = default;
Object::Object(Object&& other) noexcept = default;
Object& Object::operator=(const Object& other) = default;
Object& Object::operator=(Object&& other) noexcept = default;
Object::~Object() = default;

Kind kind_of(const Object& object) {
  return std::visit([](const auto& typed) { return typed.kind; }, object);
}

const Meta& meta_of(const Object& object) {
  return std::visit([](const auto& typed) -> const Meta& { return typed.meta; }, object);
}

}  // namespace dray::api
