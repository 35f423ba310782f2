#pragma once

// HealthReport: what a node's agent knows of its cards' health and use, and how far it has come with a repair.
// deploy/crds/healthreports.yaml describes each field.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/idle_report.h"
#include "api/kind.h"
#include "api/meta.h"

namespace dray::api {

/// What it takes to end a fault. Actions compare by how much they ask for, so std::max gives the one that does for
/// both.
enum class FaultAction : std::uint8_t {
  /// The fault passes by itself.
  None,
  Reset,
  Reboot,
  /// A person must look at the card, or at the node.
  Inspect,
};
inline constexpr std::array<std::string_view, 4> fault_action_names{"None", "Reset", "Reboot", "Inspect"};
[[nodiscard]] inline std::string_view name_of(FaultAction action) {
  return fault_action_names.at(std::to_underlying(action));
}

struct CardFault {
  /// The value of the card's taint: "xid-79", "lost".
  std::string code;
  std::string message;
  FaultAction action = FaultAction::None;
  Time since;
  /// The card keeps failing, or shows a sign for which its vendor takes it back.
  bool needs_replacement = false;
  bool operator==(const CardFault&) const = default;
};

/// Something suspicious, for which nothing is taken out of service.
struct HealthWarning {
  std::string code;
  std::string message;
  bool operator==(const HealthWarning&) const = default;
};

/// What a vendor asks for before it replaces a card. What the card does not tell is absent.
struct CardFacts {
  std::string model;
  std::string serial;
  std::string firmware;
  std::string driver_version;
  std::string pci_address;
  /// Over the card's life.
  std::optional<std::int64_t> corrected_ecc_errors;
  std::optional<std::int64_t> uncorrected_ecc_errors;
  std::optional<std::int64_t> rows_remapped_for_corrected;
  std::optional<std::int64_t> rows_remapped_for_uncorrected;
  std::optional<std::int64_t> retired_pages;
  bool has_remap_failure = false;
  /// How often the driver has reported each error that is not an application's, by its code: "xid-48".
  Named<std::size_t> driver_errors;
  bool operator==(const CardFacts&) const = default;
};

struct CardHealth {
  std::string id;
  CardFacts facts;
  std::optional<CardFault> fault;
  std::vector<HealthWarning> warnings;
  /// The card can be reset only together with its NVLink peers, so a reset needs the whole node idle.
  bool resets_with_peers = false;
  bool operator==(const CardHealth&) const = default;
};

enum class OrderState : std::uint8_t {
  /// The agent has not touched the card, since something still holds it. It keeps looking.
  Waiting,
  Working,
  Done,
  /// The agent will not carry out the order, which says nothing about the card.
  Refused,
  Failed,
};
inline constexpr std::array<std::string_view, 5> order_state_names{"Waiting", "Working", "Done", "Refused", "Failed"};

/// The agent's answer to the RepairOrder that has this ID.
struct OrderAnswer {
  std::string order;
  OrderState state = OrderState::Waiting;
  std::string message;
  bool operator==(const OrderAnswer&) const = default;
};

/// Where the API server can reach an agent's pages.
struct AgentEndpoint {
  ObjectRef pod;
  std::string pod_uid;
  std::int64_t port = 0;
  bool uses_tls = false;
  bool operator==(const AgentEndpoint&) const = default;
};

struct HealthReportStatus {
  std::string boot_id;
  bool allows_reset = false;
  bool allows_reboot = false;
  std::vector<CardHealth> cards;
  /// What is suspicious about the node and about no known card, such as a card that has never answered.
  std::vector<HealthWarning> warnings;
  std::optional<OrderAnswer> answer;
  /// Nothing for an agent that runs in no pod.
  std::optional<AgentEndpoint> agent;
  std::optional<IdleReport> idle;
  bool operator==(const HealthReportStatus&) const = default;
};

/// It has the name of its node, and only that node's agent writes it.
struct HealthReport {
  static constexpr Kind kind = Kind::HealthReport;
  Meta meta;
  HealthReportStatus status;

  /// Null if the agent knows no such card. IDs are compared without regard to case.
  [[nodiscard]] const CardHealth* card(std::string_view id) const;
};

}  // namespace dray::api
