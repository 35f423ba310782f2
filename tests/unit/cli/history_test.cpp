// dray history, and the history in dray describe, on files.

#include <fmt/format.h>

#include "api/card_history.h"
#include "support/program.h"
#include "support/testing.h"

namespace dray::test {
namespace {

/// GPU-aa11 has moved from n0 to n1, and needs replacing. GPU-bb22 has only been cordoned. GPU-cc33 is gone.
std::string three_cards(std::string_view refused = "") {
  std::string text = R"(
{kind: List, dray: {format: 1, taken: "2027-01-10T00:00:00Z", refused: [REFUSED]}, items: [
 {kind: Node, metadata: {name: n1}},
 {kind: ResourceSlice, metadata: {name: a}, spec: {driver: gpu.nvidia.com, nodeName: n1,
  pool: {name: n1, generation: 1, resourceSliceCount: 1},
  devices: [{name: gpu-0, attributes: {uuid: {string: GPU-aa11}}}, {name: gpu-1, attributes: {uuid: {string: GPU-bb22}}},
            {name: gpu-2, attributes: {uuid: {string: GPU-bb23}}}]}},
 {kind: HealthReport, metadata: {name: n1}, status: {cards: [{id: GPU-aa11, facts: {firmware: "96.00", driverErrors: {xid-48: 1}},
  fault: {code: xid-64, message: remapping failed, action: Reset, since: "2027-01-09T22:00:00Z", needsReplacement: true},
  warnings: [{code: pcie-narrow, message: x8 of x16}]}]}},
 {kind: CardHistory, metadata: {name: OF-GPU-aa11}, status: {card: GPU-aa11,
  facts: {serial: "165001", uncorrectedECCErrors: 4, rowsRemappedForUncorrected: 8, driverErrors: {xid-48: 3}}, entries: [
   {type: Fault, source: xid-48, node: n0, requestedBy: dray-agent, reason: ECC, began: "2027-01-01T00:00:00Z", ended: "2027-01-01T00:12:00Z"},
   {type: Repair, source: DeviceRepair/r, node: n0, requestedBy: ann, began: "2027-01-01T00:02:00Z", ended: "2027-01-01T00:12:00Z", outcome: Repaired},
   {type: Fault, source: xid-64, node: n1, requestedBy: dray-agent, reason: remapping failed, began: "2027-01-09T22:00:00Z"}]}},
 {kind: CardHistory, metadata: {name: OF-GPU-bb22}, status: {card: GPU-bb22, entries: [
   {type: Cordon, source: DeviceTaint/t, node: n1, requestedBy: "b\u001b[2Job", reason: "two\nlines", began: "2027-01-09T00:00:00Z"}]}},
 {kind: CardHistory, metadata: {name: OF-GPU-cc33}, status: {card: GPU-cc33, facts: {serial: "165003"}, entries: [
   {type: Fault, source: lost, node: n0, began: "2027-01-05T00:00:00Z", ended: "2027-01-06T00:00:00Z"}]}}]})";
  const auto replace = [&](const std::string& mark, std::string_view by) {
    text.replace(text.find(mark), mark.size(), by);
  };
  replace("REFUSED", refused);
  for (const std::string card : {"GPU-aa11", "GPU-bb22", "GPU-cc33"})
    replace("OF-" + card, api::history_name_of(card, ""));
  return text;
}

Outcome on_three_cards(std::vector<std::string> arguments, std::string_view refused = "") {
  arguments.insert(arguments.end(), {"--from", "-"});
  return dray(std::move(arguments), three_cards(refused));
}

TEST(HistoryCommand, WithoutATargetRanksTheCardsThatHaveFailed) {
  EXPECT_EQ(on_three_cards({"history"}).out, R"(CARD       NODE   FAULTS   REPAIRS   LAST-FAULT   AGE   STATUS
GPU-aa11   n1     2        1         xid-64       2h    NeedsReplacement
GPU-cc33   n0     1        0         lost         5d    Gone
)");
  EXPECT_EQ(on_three_cards({"history", "-o", "jsonpath={.items[*].faults} {.items[0].entries[1].outcome}"}).out,
            "2 1 Repaired");
}

TEST(HistoryCommand, ShowsWhatAVendorAsksForIfTheCardNeedsReplacing) {
  EXPECT_EQ(on_three_cards({"history", "n1/gpu-0"}).out, R"(Card:      GPU-aa11
Node:      n1
Status:    NeedsReplacement
Fault:     xid-64 since 2027-01-09T22:00:00Z (2h ago): remapping failed
Action:    Replace
Warning:   pcie-narrow: x8 of x16
History:
  BEGAN                  LASTED   WHAT              NODE   BY           WHY
  2027-01-01T00:00:00Z   12m      Fault:xid-48      n0     dray-agent   ECC
  2027-01-01T00:02:00Z   10m      Repair:Repaired   n0     ann          <none>
  2027-01-09T22:00:00Z   2h+      Fault:xid-64      n1     dray-agent   remapping failed
For the vendor:
  Model:           <unknown>
  Serial:          165001
  Firmware:        96.00
  Driver:          <unknown>
  PCI address:     <unknown>
  XIDs:            xid-48 (3 times)
  ECC errors:      <unknown> corrected, 4 uncorrected
  Remapped rows:   <unknown> for corrected errors, 8 for uncorrected errors
  Retired pages:   <unknown>
)");
  EXPECT_THAT(on_three_cards({"history", "GPU-cc33"}).out, AllOf(HasSubstr("Last node:"), Not(HasSubstr("vendor"))));
  EXPECT_THAT(on_three_cards({"history", "GPU-cc33", "-o", "wide"}).out, HasSubstr("165003"));
}

TEST(HistoryCommand, FindsCardsAndNodesThatAreGone) {
  const std::vector<std::pair<std::string, std::string>> cases{{"gpu-CC", "GPU-cc33\n"},
                                                               {"cc3", "GPU-cc33\n"},
                                                               {"165003", "GPU-cc33\n"},
                                                               {"GPU-bb23", "GPU-bb23\n"},
                                                               {"node/n0", "GPU-aa11\nGPU-cc33\n"},
                                                               {"node/n1", "GPU-aa11\nGPU-bb22\n"}};
  for (const auto& [target, names] : cases)
    EXPECT_EQ(on_three_cards({"history", target, "-o", "name"}).out, names) << target;
}

TEST(HistoryCommand, RefusesATargetThatIsEmptyAmbiguousOrUnknown) {
  const std::vector<std::pair<std::string, std::string>> cases{{"", "the target is empty"},
                                                               {"GPU-bb", "GPU-bb22, GPU-bb23"},
                                                               {"GPU-zz", "GPU-zz"},
                                                               {"node/n9", "no node \"n9\""}};
  for (const auto& [target, message] : cases) {
    const Outcome outcome = on_three_cards({"history", target});
    EXPECT_NE(outcome.status, 0) << target;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(HistoryCommand, UsersTextStaysText) {
  for (const char* command : {"history", "describe"}) {
    EXPECT_THAT(on_three_cards({command, "GPU-bb22"}).out,
                AllOf(HasSubstr("b\\u001b[2Job"), Not(HasSubstr("\x1b")), Not(HasSubstr("\nlines"))));
  }
}

TEST(HistoryCommand, DescribeShowsTheFaultAndTheLatestEntries) {
  EXPECT_THAT(on_three_cards({"describe", "GPU-aa11"}).out,
              AllOf(HasSubstr("xid-64 since"), HasSubstr("Replace\n"), HasSubstr("x8 of x16"),
                    HasSubstr("Repair:Repaired"), HasSubstr("see: dray history GPU-aa11")));
  EXPECT_EQ(on_three_cards({"describe", "GPU-aa11", "-o", "jsonpath={.items[0].history.fault.code}"}).out, "xid-64");
  EXPECT_THAT(on_three_cards({"describe", "GPU-bb23"}).out, HasSubstr("History: <none>"));
}

TEST(HistoryCommand, AForbiddenHistoryIsNotAnEmptyOne) {
  const Outcome history = on_three_cards({"history", "GPU-bb23"}, "CardHistory");
  EXPECT_NE(history.status, 0);
  EXPECT_THAT(history.err, HasSubstr("listing cardhistories across the cluster is forbidden"));
  const Outcome describe = on_three_cards({"describe", "GPU-bb23"}, "CardHistory");
  EXPECT_EQ(describe.status, 0);
  EXPECT_THAT(describe.out, HasSubstr("History: <unknown>"));
}

}  // namespace
}  // namespace dray::test
