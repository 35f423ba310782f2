#include "nvml/field_values.h"

#include <cstring>
#include <optional>

namespace dray::nvml {
namespace {

template <class T>
double as(const FieldValue& field) {
  T value{};
  std::memcpy(&value, field.value.data(), sizeof value);
  return static_cast<double>(value);
}

std::optional<double> value_of(const FieldValue& field) {
  if (field.status != Status::Success) return std::nullopt;
  switch (field.type) {
    case ValueType::Double:
      return as<double>(field);
    case ValueType::Unsigned:
      return as<unsigned>(field);
    case ValueType::UnsignedLong:
    case ValueType::UnsignedLongLong:
      return as<Count>(field);
    case ValueType::LongLong:
      return as<long long>(field);
    case ValueType::Int:
      return as<int>(field);
    case ValueType::UnsignedShort:
      return as<unsigned short>(field);
  }
  return std::nullopt;
}

}  // namespace

std::vector<Status> read_field_values(const Library& library, Device device, std::span<const FieldQuery> queries,
                                      gpu::Readings& readings) {
  if (queries.empty()) return {};
  std::vector<FieldValue> values;
  // A field that the library skips must not read as a success.
  for (const FieldQuery& query : queries)
    values.push_back({.id = query.id, .scope = query.scope, .status = Status::NotSupported});
  if (library.fields(device, static_cast<int>(values.size()), values.data()) != Status::Success) {
    // An older driver may refuse the whole query because of one field that it does not know.
    for (FieldValue& each : values) {
      if (const Status status = library.fields(device, 1, &each); status != Status::Success) each.status = status;
    }
  }
  std::vector<Status> statuses;
  for (std::size_t index = 0; index < queries.size(); ++index) {
    statuses.push_back(values[index].status);
    if (const auto value = value_of(values[index])) readings[queries[index].field] = *value / queries[index].divisor;
  }
  return statuses;
}

}  // namespace dray::nvml
