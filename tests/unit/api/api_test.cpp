
#include "api/codec/codec.h"
#include "api/encoding/yaml.h"
#include "api/files/dump.h"
#include "support/fields.h"
#include "support/property.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

using api::Effect;

json::value yaml(std::string text) { return must(api::parse_documents(std::move(text))).at(0); }

template <class T>
T read_one(std::string_view text) {
  return std::get<T>(must(read_snapshot(text)).objects.at(0));
}

TEST(Yaml, ScalarsAreThoseOfVersion11) {
  EXPECT_EQ(api::to_compact_json(
                yaml("- yes\n- 'yes'\n- Off\n- ~\n- 010\n- 0x1f\n- 1_000\n- 8.0.0\n- 80Gi\n- !!str 1\n- -3")),
            R"([true,"yes",false,null,8,31,1000,"8.0.0","80Gi","1",-3])");
}

TEST(Yaml, AnchorsAndMergeKeysExpand) {
  EXPECT_EQ(api::to_compact_json(yaml("a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}")),
            R"({"a":{"p":1,"q":2},"b":{"q":3,"p":1}})");
}

TEST(Yaml, RunawayInputIsRefused) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 30; ++i) laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(error_of(api::parse_yaml(laughs)), HasSubstr("aliases expand too far"));
  EXPECT_THAT(error_of(api::parse_yaml(std::string(5000, '['))), HasSubstr("nested too deeply"));
}

RC_GTEST_PROP(Yaml, AnyTextSurvivesBothWriters, ()) {
  const auto pieces = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("no", "1", "e3", ": ", "#", " ", "-", "\n", "\"", "\\", "\x1b", "\xc2\x85",
                                    "\xc3\xa9", "null", "~", "a", "<<", "."));
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  json::object object;
  object["k" + text.substr(0, text.find_first_of("\xc2\xc3"))] =
      json::array{text, json::object{{"v", text}}, json::array{}};
  const json::value value = object;
  RC_ASSERT(api::to_compact_json(yaml(api::to_yaml(value))) == api::to_compact_json(value));
  RC_ASSERT(api::to_compact_json(yaml(api::to_pretty_json(value))) == api::to_compact_json(value));
}

constexpr const char* rich_slice = R"(
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: s}
spec:
  driver: d
  nodeName: n1
  futureField: {a: 1}
  pool: {name: p, generation: 3, resourceSliceCount: 1, futurePoolField: x}
  sharedCounters: [{name: set, counters: {memory: {value: 1Gi}}, future: 1}]
  devices:
  - name: gpu-0
    allowMultipleAllocations: true
    attributes: {a: {string: x}, b: {int: 1}, c: {bool: false}, d: {version: 1.2.3}, e: {ints: [1, 2]}}
    capacity: {memory: {value: 80Gi, requestPolicy: {default: 1Gi}}}
    taints: [{key: k, effect: FutureEffect, timeAdded: "2026-01-01T00:00:00Z", note: x}]
    consumesCounters: [{counterSet: set, counters: {memory: {value: 1Gi}}, groups: [g]}]
)";

TEST(Slices, KeepEveryFieldThatDrayDoesNotKnow) {
  const auto slice = read_one<api::Slice>(rich_slice);
  EXPECT_EQ(slice.spec.devices.at(0).taints.at(0).effect, Effect::None);
  EXPECT_TRUE(api::to_json(slice, "v1") == yaml(rich_slice)) << api::to_yaml(api::to_json(slice, "v1"));
}

TEST(Slices, ReadTheSameInV1beta1) {
  const auto slice = read_one<api::Slice>(rich_slice);
  const std::string old = api::to_yaml(api::to_json(slice, "v1beta1"));
  EXPECT_THAT(old, HasSubstr("basic:"));
  EXPECT_TRUE(read_one<api::Slice>(old).spec == slice.spec);
}

TEST(Claims, ReadRequestsOfEveryShape) {
  const auto claim = read_one<api::Claim>(R"(
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
metadata: {name: c}
spec: {devices: {requests: [{name: old, deviceClassName: a, count: 2}, {name: new, exactly: {deviceClassName: b, allocationMode: All}},
                            {name: any, firstAvailable: [{name: big, deviceClassName: c}]}]}})");
  ASSERT_THAT(*claim.requests, SizeIs(3));
  EXPECT_EQ(claim.meta.ns, "default");
  EXPECT_EQ(claim.requests->at(0).count, 2);
  EXPECT_EQ(claim.requests->at(1).count, std::nullopt);
  EXPECT_EQ(claim.requests->at(2).name + claim.requests->at(2).device_class, "any/bigc");
}

TEST(Pods, NameTheirClaimsHoweverTheyGotThem) {
  const auto pod = read_one<api::Pod>(R"(
kind: Pod
metadata: {name: p}
spec:
  resourceClaims: [{name: a, resourceClaimName: shared}, {name: b, resourceClaimTemplateName: t}]
  initContainers: [{name: setup, resources: {claims: [{name: a}]}}, {name: proxy, restartPolicy: Always, resources: {claims: [{name: b}]}}]
  containers: [{name: main}]
status:
  resourceClaimStatuses: [{name: b, resourceClaimName: p-b-x}]
  extendedResourceClaimStatus: {resourceClaimName: p-extended, requestMappings: [{containerName: main, requestName: r}]})");
  std::vector<std::string> uses;
  uses.reserve(pod.claims.size());
  for (const auto& claim : pod.claims) {
    uses.push_back(fmt::format("{} {} {}", claim.name, claim.containers.at(0).container,
                               std::to_underlying(claim.containers[0].role)));
  }
  EXPECT_THAT(uses, ElementsAre("shared setup 1", "p-b-x proxy 2", "p-extended main 0"));
}

TEST(Files, MayHoldListsDocumentsAndUnknownKinds) {
  EXPECT_THAT(must(read_snapshot(
                       "---\r\n# nothing\r\n---\r\nkind: Node\r\nmetadata: {name: a}\r\n---\r\nkind: Service\r\n---\r\n"
                       "apiVersion: longhorn.io/v1\r\nkind: Node\r\n---\r\nkind: NodeList\r\nitems: [{metadata: {name: "
                       "b}}]\r\n"))
                  .objects,
              SizeIs(2));
  EXPECT_THAT(
      must(read_snapshot(R"({"kind":"Node","metadata":{"name":"a"}} {"kind":"Node","metadata":{"name":"b"}})")).objects,
      SizeIs(2));
  EXPECT_THAT(must(read_snapshot("{kind: Node, metadata: {name: a}}")).objects, SizeIs(1));
}

TEST(Files, ErrorsSayWhere) {
  EXPECT_EQ(error_of(read_snapshot("{\n\"kind\": \"List\",\n\"items\": [")), "line 3: the JSON is cut short");
  EXPECT_THAT(error_of(read_snapshot("a: 1\nb: [\nc: }")), StartsWith("line 3: invalid YAML"));
  EXPECT_EQ(error_of(read_snapshot("kind: List\nitems:\n- kind: Node\n  metadata: {name: a}\n  spec: {taints: 3}")),
            "line 5: items[0].spec.taints: expected a list, found number");
  EXPECT_THAT(error_of(read_snapshot("apiVersion: v1\nitems: []")), HasSubstr("kind is missing"));
  EXPECT_THAT(error_of(read_snapshot("kind: List\nitems: []\nkind: List\nitems: []")),
              HasSubstr("line 3: \"kind\" appears twice"));
  EXPECT_THAT(error_of(read_snapshot("kind: List\ndray: {format: 2}")), HasSubstr("a later dray"));
}

RC_GTEST_PROP(Files, DamageGivesAnErrorOrAResultButNeverACrash, ()) {
  std::string text = *rc::gen::arbitrary<bool>() ? rich_slice : api::to_pretty_json(yaml(rich_slice));
  const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
  text.replace(at, *rc::gen::inRange<std::size_t>(0, 9), *rc::gen::arbitrary<std::string>());
  const auto result = read_snapshot(text);
  if (!result) RC_ASSERT(failed_with(result, Fault::BadInput) && !result.error().message.empty());
}

TEST(Dumps, LeaveOutWhatMayBeSecret) {
  const json::value pod = api::without_secrets(api::Kind::Pod, "v1", Fields(yaml(R"(
metadata: {name: p, annotations: {kubectl.kubernetes.io/last-applied-configuration: SECRET}}
spec:
  containers: [{name: c, args: [SECRET], env: [{name: A, value: SECRET}], resources: {claims: [{name: gpu}]}}]
  volumes: [{name: tmp, emptyDir: {}}, {name: s, csi: {volumeAttributes: {key: SECRET}}}]
  resourceClaims: [{name: gpu, resourceClaimName: c}]
status: {message: SECRET})")));
  const json::value claim = api::without_secrets(api::Kind::Claim, "v1", Fields(yaml(R"(
metadata: {name: c}
spec: {devices: {config: [{opaque: {parameters: SECRET}}]}}
status: {devices: [{data: SECRET}], allocation: {devices: {config: [SECRET], results: [{driver: d, pool: p, device: x}]}}})")));
  const std::string dump =
      api::to_yaml(api::make_dump({pod, claim}, {.refused = {api::Kind::Node}, .server_minor = 34}));
  EXPECT_THAT(dump, Not(HasSubstr("SECRET")));

  const Snapshot again = must(read_snapshot(dump));
  EXPECT_TRUE(std::get<api::Pod>(again.objects.at(0)).has_empty_dir);
  EXPECT_THAT(std::get<api::Claim>(again.objects.at(1)).allocations, SizeIs(1));
  EXPECT_THAT(again.provenance.refused, ElementsAre(api::Kind::Node));
  EXPECT_EQ(again.provenance.server_minor, 34);
}

TEST(LabelSelectors, FollowKubectl) {
  const api::Labels labels{{"zone", "a"}, {"example.com/gpu", "h100"}};
  for (const char* text :
       {"zone=a", "zone==a", "zone!=b", "rack!=1", "zone in (b, a),example.com/gpu", "!rack", "rack notin (1)"}) {
    EXPECT_TRUE(api::matches(must(api::parse_label_selector(text)), labels)) << text;
  }
  for (const char* text : {"zone=b", "zone=", "rack", "!zone", "zone=a,rack=1", "zone notin (a)"}) {
    EXPECT_FALSE(api::matches(must(api::parse_label_selector(text)), labels)) << text;
  }
  for (const char* text : {"", "zone=a,", "zone in a", "=a", "zone=a b"})
    EXPECT_FALSE(api::parse_label_selector(text)) << text;
}

TEST(Taints, ParseAsInKubectl) {
  EXPECT_EQ(must(api::parse_taint("example.com/ecc=79:noexecute")).text(), "example.com/ecc=79:NoExecute");
  EXPECT_THAT(error_of(api::parse_taint("bad key:NoSchedule")), HasSubstr("invalid key"));
  EXPECT_THAT(error_of(api::parse_taint("Example.com/k:NoSchedule")), HasSubstr("invalid key"));
  EXPECT_THAT(error_of(api::parse_taint("k=a b:NoSchedule")), HasSubstr("invalid value"));
  EXPECT_THAT(error_of(api::parse_taint("k:PreferNoSchedule")), HasSubstr("invalid effect"));
  EXPECT_THAT(error_of(api::parse_taint("k=v")), HasSubstr("has no effect"));
}

TEST(Tolerations, DecideHowLongAPodMayStay) {
  const auto allowed = [](const char* tolerations) {
    const auto list =
        must(api::read_fields(yaml(tolerations), [](const api::Field& f) { return f.list(api::read_toleration); }));
    const auto time = api::toleration_period({.key = "k", .value = "v", .effect = Effect::NoExecute}, list);
    return time ? format_duration(*time) : "for good";
  };
  EXPECT_EQ(allowed("[]"), "0s");
  EXPECT_EQ(allowed("[{key: k, value: other}, {key: k, value: v, effect: NoSchedule}]"), "0s");
  EXPECT_EQ(allowed("[{operator: Exists}]"), "for good");
  EXPECT_EQ(allowed("[{operator: Exists, tolerationSeconds: 5}]"), "for good");
  EXPECT_EQ(allowed("[{key: k, value: v, effect: NoExecute, tolerationSeconds: 60}, {operator: Exists, effect: "
                    "NoExecute, tolerationSeconds: 5}]"),
            "5s");
  EXPECT_EQ(allowed("[{key: k, value: v, effect: NoExecute, tolerationSeconds: -1}]"), "0s");
}

}  // namespace
}  // namespace dray::test
