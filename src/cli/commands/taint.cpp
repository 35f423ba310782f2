#include "base/text.h"
#include "cli/cluster/add_taint.h"
#include "cli/cluster/remove_taint.h"
#include "cli/commands.h"
#include "cli/input/read_flags.h"
#include "cli/input/write_flags.h"
#include "cli/write_options.h"
#include "fleet/target.h"
#include "plan/taint/edit.h"

namespace dray::cli::taint_command {
namespace {

struct Arguments {
  /// The last of its targets is the taint.
  QueryFlags devices;
  TaintFlags taint;
  WriteOptions write;
  FlagHandle output_flag;
  EvictionFlags eviction;

  void declare(FlagSet& flags) {
    devices.declare(flags, "TARGET_AND_TAINT");
    taint.declare(flags);
    declare_write_options(flags, write);
    output_flag = declare_manifest_format(flags, write);
    eviction.declare(flags);
    devices.declare_all(flags);
  }
};

/// KEY- or KEY:EFFECT-
Result<plan::TaintRemoval> parse_removal(std::string_view text) {
  text.remove_suffix(1);
  plan::TaintRemoval removal{.key = std::string(text.substr(0, text.find_first_of("=:")))};
  DRAY_TRY(api::check_key(removal.key));
  if (text.contains(':')) removal.effect = DRAY_TRY(api::parse_effect(text.substr(text.rfind(':') + 1)));
  return removal;
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  DRAY_TRY(refuse_namespace(global));
  fleet::Query query = arguments.devices.query;
  if (query.targets.empty() || trim(query.targets.back()).empty())
    return fail(Fault::BadInput, "no taint; write: dray taint TARGET KEY[=VALUE]:EFFECT, or KEY- to remove one");
  const std::string word(trim(query.targets.back()));
  query.targets.pop_back();

  if (word.ends_with('-')) {
    const plan::TaintRemoval removal = DRAY_TRY(parse_removal(word));
    DRAY_TRY(check_targets_or_all(query));
    DRAY_TRY(arguments.output_flag.refuse("does not apply to removing a taint"));
    if (arguments.taint.start_at) return fail(Fault::BadInput, "--start-at does not apply to removing a taint");
    return remove_taint(global, {.query = query, .removal = removal, .write = arguments.write});
  }
  plan::TaintRequest request = arguments.taint.request_for(DRAY_TRY(api::parse_taint(word)));
  request.eviction = arguments.eviction.request;
  DRAY_TRY(check_targets_or_all(query));
  return add_taint(global, {.purpose = TaintPurpose::Custom,
                            .query = query,
                            .request = request,
                            .write = arguments.write,
                            .follows_labels = arguments.taint.follows_labels});
}

constexpr std::string_view examples = R"(
  dray taint GPU-20f3 example.com/ecc=79:NoSchedule
  dray taint node/n1 example.com/repair:NoExecute --dry-run
  dray taint GPU-20f3 example.com/ecc-)";

}  // namespace

const Command definition{.name = "taint",
                         .summary = "Add a taint (KEY[=VALUE]:EFFECT) to devices, or remove one (KEY-)",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::taint_command
