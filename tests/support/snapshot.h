#pragma once

#include <vector>

#include "api/files/reader.h"

namespace dray::test {

/// All that a file holds.
struct Snapshot {
  std::vector<api::Object> objects;
  api::Provenance provenance;
};

[[nodiscard]] inline Result<Snapshot> read_snapshot(std::string_view file_content) {
  Snapshot snapshot;
  const auto add = [&](api::Object object) { snapshot.objects.push_back(std::move(object)); };
  api::TextWindow file(file_content);
  DRAY_TRY(api::read_objects(file, api::Origin::Stored, {.provenance = snapshot.provenance, .add = add}));
  return snapshot;
}

}  // namespace dray::test
