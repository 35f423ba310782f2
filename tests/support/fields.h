#pragma once

#include "api/encoding/field.h"

namespace dray::test {

/// A JSON value, to be read as a Field. The fields inside it are valid as long as it is.
class Fields : private api::Document, public api::Field {
 public:
  explicit Fields(const json::value& value) : Document(value), Field(root()) {}
};

}  // namespace dray::test
