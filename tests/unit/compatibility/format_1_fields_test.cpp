// Everything that release 0.1.0 has stored is still read, and none of it is lost when it is written back.

#include <map>
#include <string>
#include <vector>

#include "api/codec/codec.h"
#include "api/encoding/yaml.h"
#include "base/lookup.h"
#include "support/fields.h"
#include "support/format_1.h"
#include "support/program.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

using api::Field;
using api::Kind;

/// Each scalar in a value, as "spec.taint.key=VALUE".
void flatten(const json::value& value, const std::string& path, std::vector<std::string>& fields) {
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) flatten(member.value(), path + "." + std::string(member.key()), fields);
  } else if (const json::array* array = value.if_array()) {
    for (std::size_t index = 0; index < array->size(); ++index)
      flatten(array->at(index), fmt::format("{}[{}]", path, index), fields);
  } else {
    fields.push_back(path + "=" + api::to_compact_json(value));
  }
}

/// The fields of an object, less the two that only the API server writes.
std::vector<std::string> written_fields(json::value object) {
  object.at("metadata").as_object().erase("creationTimestamp");
  object.at("metadata").as_object().erase("generation");
  std::vector<std::string> fields;
  flatten(object, "", fields);
  return fields;
}

json::value encode_with_status(const api::Object& object, std::string_view version) {
  json::value encoded = api::to_json(object, version);
  const auto add_status = [&](const auto* resource) {
    if (resource) encoded.as_object()["status"] = api::status_json(resource->status);
  };
  add_status(std::get_if<api::DeviceTaint>(&object));
  add_status(std::get_if<api::Patch>(&object));
  add_status(std::get_if<api::Upgrade>(&object));
  return encoded;
}

json::array objects_of_both_clusters() {
  json::array objects = format_1::objects(format_1::cluster_with_overlays);
  for (const json::value& object : format_1::objects(format_1::cluster_with_rules)) objects.push_back(object);
  return objects;
}

/// Fails the test for a field that the API server would prune under this schema, or a value outside its enum.
void expect_in_schema(const Field& value, const Field& schema, const std::string& path) {
  ASSERT_TRUE(schema) << "the CRD lacks " << path;
  if (schema["enum"]) {
    EXPECT_THAT(schema["enum"].texts(), Contains(value.text())) << path;
  }
  if (value.is_list()) {
    for (const Field& item : value.items()) expect_in_schema(item, schema["items"], path + "[]");
  } else if (value.is_object()) {
    for (const std::string& key : schema["required"].texts()) EXPECT_TRUE(value[key]) << path << " lacks " << key;
    for (const auto& [key, member] : value.members()) {
      const Field described = schema["properties"] ? schema["properties"][key] : schema["additionalProperties"];
      if (key != "metadata") expect_in_schema(member, described, fmt::format("{}.{}", path, key));
    }
  }
}

TEST(Format1Fields, EveryObjectIsDecoded) {
  for (const char* file : {format_1::cluster_with_overlays, format_1::cluster_with_rules, "dump.yaml"}) {
    const std::string content = format_1::content(file);
    const Snapshot snapshot = must(read_snapshot(content));
    EXPECT_THAT(snapshot.objects, SizeIs(must(api::parse_documents(content)).at(0).at("items").as_array().size()));
    for (const api::Object& object : snapshot.objects)
      EXPECT_FALSE(std::holds_alternative<api::Unreadable>(object)) << api::id_of(object).text() << " in " << file;
  }
}

TEST(Format1Fields, NoneIsLostWhenAnObjectIsWrittenBack) {
  std::map<Kind, int> unchecked{{Kind::DeviceTaint, 10}, {Kind::Patch, 1}, {Kind::Upgrade, 1},
                                {Kind::Inventory, 8},    {Kind::Rule, 5},  {Kind::Slice, 10}};
  for (const json::value& stored : objects_of_both_clusters()) {
    const std::string api_version = Fields(stored)["apiVersion"].text();
    const std::optional<Kind> kind = api::kind_named(api_version, Fields(stored)["kind"].view());
    if (!kind || !unchecked.contains(*kind)) continue;
    const api::Object object = api::read_object(*kind, Fields(stored));
    const json::value encoded = encode_with_status(object, api_version.substr(api_version.find('/') + 1));
    EXPECT_THAT(written_fields(encoded), testing::IsSupersetOf(written_fields(stored))) << api::id_of(object).text();
    --unchecked.at(*kind);
  }
  EXPECT_THAT(unchecked, Each(testing::Pair(testing::_, 0)));
}

TEST(Format1Fields, NoneIsLostFromTheUpgradesRecordOnANode) {
  const Snapshot snapshot = must(read_snapshot(format_1::content(format_1::cluster_with_overlays)));
  const api::Object* node = find_by(snapshot.objects, api::ObjectId{Kind::Node, {.name = "n3"}}, api::id_of);
  ASSERT_TRUE(node);
  const api::Meta& stored = api::meta_of(*node);
  api::Meta rewritten;
  api::set_operation_record(rewritten, api::operation_record_of(stored).value_or(api::NodeOperationRecord{}));
  EXPECT_EQ(rewritten.annotation(api::keys::upgrade), stored.annotation(api::keys::upgrade));
}

TEST(Format1Fields, NoneIsPrunedOrRefusedByTheCrds) {
  std::map<Kind, json::value> crds;
  for (const Kind kind : {Kind::DeviceTaint, Kind::Patch, Kind::Upgrade, Kind::Inventory}) {
    const std::string file = fmt::format("{}/deploy/crds/{}.yaml", DRAY_SOURCE_DIR, api::info(kind).plural);
    crds[kind] = must(api::parse_documents(must(os::read_file(file)))).at(0);
  }
  for (json::value& stored : objects_of_both_clusters()) {
    if (Fields(stored)["apiVersion"].view() != "dray.dev/v1alpha1") continue;
    const std::string kind = Fields(stored)["kind"].text();
    const Fields crd(crds.at(api::kind_named("", kind).value_or(Kind::Event)));
    const std::vector<Field> versions = crd["spec"]["versions"].items();
    const Field* version = find_by(versions, "v1alpha1", [](const Field& each) { return each["name"].view(); });
    ASSERT_TRUE(version && (*version)["served"].flag()) << kind;
    stored.as_object().erase("apiVersion");
    stored.as_object().erase("kind");
    expect_in_schema(Fields(stored), (*version)["schema"]["openAPIV3Schema"], kind);
  }
}

TEST(Format1Dump, GivesTheStatesThatTheReleaseGave) {
  const Outcome outcome = dray({"get", "--from", format_1::path("dump.yaml")});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, format_1::content("dump-devices.txt"));
}

}  // namespace
}  // namespace dray::test
