// The subjects of `dray why`, on files.

#include "api/encoding/json.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

constexpr const char* why_input = R"(
kind: List
items:
- {kind: Job, metadata: {name: w, namespace: ml}, spec: {suspend: true, template: {spec: {containers: []}}}}
- {kind: Deployment, metadata: {name: w, namespace: ml}, spec: {replicas: 0}}
- {kind: StatefulSet, metadata: {name: w, namespace: ml}, spec: {replicas: 0}}
- {kind: Pod, metadata: {name: twin, namespace: ml}, spec: {resourceClaims: [{resourceClaimName: gone}]}}
- {kind: Pod, metadata: {name: twin, namespace: web}, spec: {resourceClaims: [{resourceClaimName: gone}]}}
- {kind: Pod, metadata: {name: only, namespace: web}, spec: {}}
)";

Outcome why_on_input(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"why", "--from", "-"});
  return dray(std::move(arguments), why_input);
}

TEST(WhySubjects, AreSpeltAsKubectlSpellsThem) {
  for (const char* subject : {"job/w", "jobs/w", "Job.batch/w", "jobs.v1.batch/w", "job/ml/w"})
    EXPECT_THAT(why_on_input({subject}).out, StartsWith("Job/ml/w: 0 of 1 pod started, 1 not created.")) << subject;
  for (const char* subject : {"deploy/w", "deployment/w", "deployments.apps/w"})
    EXPECT_THAT(why_on_input({subject}).out, StartsWith("Deployment/ml/w")) << subject;
  EXPECT_THAT(why_on_input({"sts", "w"}).out, StartsWith("StatefulSet/ml/w"));
  for (const char* subject : {"job.batch.volcano.sh/w", "cronjob/w", "job/", ""})
    EXPECT_EQ(why_on_input({subject}).status, 2) << subject;
}

TEST(WhySubjects, AreFoundInAnyNamespaceUnlessTwoHaveTheName) {
  EXPECT_THAT(why_on_input({"pod/only", "-A"}).out, StartsWith("Pod/web/only"));
  EXPECT_THAT(why_on_input({"pod/onyl", "-A"}).err, HasSubstr("in any namespace; did you mean only?"));
  const Outcome twins = why_on_input({"pod/twin", "-A"});
  EXPECT_EQ(twins.status, 2);
  EXPECT_THAT(twins.err, HasSubstr("ml, web"));
}

TEST(WhySubjects, MayBeLeftOut) {
  EXPECT_THAT(why_on_input({"-n", "web"}).out,
              StartsWith("1 GPU pod pending in namespace web.\n\nMissingClaim (1 pod):"));
  const json::value root = must(api::parse_json(why_on_input({"-o", "json"}).out));
  EXPECT_EQ(root.at("pending"), 2);
  EXPECT_EQ(root.at("causes").at(0).at("cause"), "MissingClaim");
  EXPECT_EQ(root.at("causes").at(0).at("cases").at(1).at("pods").at(0), "web/twin");
}

TEST(WhyAndDoctor, SuggestANamespaceOrANodeForOneThatIsMisspelt) {
  EXPECT_THAT(why_on_input({"-n", "webb"}).err, HasSubstr("did you mean web?"));
  EXPECT_THAT(why_on_input({"-n", "web"}).err, Not(HasSubstr("did you mean")));
  EXPECT_THAT(dray({"doctor", "node/wroker-1", "--from", "-"}, "{kind: Node, metadata: {name: worker-1}}").err,
              HasSubstr("did you mean worker-1?"));
}

TEST(WhyAndDoctor, SayToAddTheFlagsThatChoseTheClusterToTheirCommands) {
  const auto has_note = HasSubstr("add to each: --kubeconfig 'no such file' --context prod\n");
  EXPECT_THAT(why_on_input({"job/w", "--context", "prod", "--kubeconfig", "no such file"}).err, has_note);
  EXPECT_THAT(why_on_input({"job/w"}).err, Not(HasSubstr("add to each")));
  EXPECT_THAT(why_on_input({"-n", "empty", "--context", "prod"}).err, Not(HasSubstr("add to each")));
  const char* unhealthy = R"(
kind: List
items:
- {kind: Node, metadata: {name: n1}, status: {capacity: {nvidia.com/gpu: 8}, allocatable: {nvidia.com/gpu: 7}}})";
  EXPECT_THAT(dray({"doctor", "--from", "-", "--context", "prod", "--kubeconfig", "no such file"}, unhealthy).err,
              has_note);
}

}  // namespace
}  // namespace dray::test
