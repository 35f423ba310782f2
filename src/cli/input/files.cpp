#include "cli/input/files.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <future>

#include <malloc.h>
#include <sys/mman.h>

#include "api/files/list_splitter.h"
#include "base/lookup.h"
#include "base/text.h"
#include "os/files.h"
#include "os/mapped_file.h"

namespace dray::cli {
namespace {

namespace fs = std::filesystem;

Result<std::vector<fs::path>> files_under(const fs::path& path) {
  constexpr std::array<std::string_view, 3> extensions{".json", ".yaml", ".yml"};
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return std::vector{path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != fs::end(entry); entry.increment(error)) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    if (hidden) entry.disable_recursion_pending();
    if (entry->path().stem() == "kustomization") continue;
    if (!hidden && contains(extensions, to_lower(entry->path().extension().string())) && !entry->is_directory(error)) {
      files.push_back(entry->path());
    }
  }
  if (error) return fail(Fault::BadInput, "cannot read {}: {}", path.string(), error.message());
  if (files.empty()) return fail(Fault::BadInput, "{} holds no .json, .yaml or .yml file", path.string());
  std::ranges::sort(files);
  return files;
}

/// Has malloc serve the next so many bytes from huge pages. Page faults are otherwise a fifth of a large load.
void reserve_heap([[maybe_unused]] std::size_t bytes) {
#ifdef __GLIBC__
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes < 4 * huge_page) return;
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread changes these
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_TOP_PAD, 8 * huge_page);  // Other threads' arenas then grow in fewer steps.
  // NOLINTEND(concurrency-mt-unsafe)
  void* const block = std::aligned_alloc(huge_page, bytes / huge_page * huge_page);
  if (block) madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  std::free(block);
#endif
}

using DecodedRun = std::vector<api::Object>;

Result<DecodedRun> decode_run(std::string_view run) {
  DecodedRun part;
  part.reserve(run.size() / 1024);
  api::Provenance unused;
  DRAY_TRY(api::read_list_part(run, {unused, [&](api::Object object) { part.push_back(std::move(object)); }}));
  return part;
}

/// Decodes a large list on all cores. Returns false if that fails; the caller then reads the text in one piece, which
/// either succeeds or gives a precise error.
bool read_in_parallel(std::string_view text, const api::ObjectSink& sink) {
  const api::SplitList split = api::split_list(text);
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 8U) + 1;
  std::deque<std::future<Result<DecodedRun>>> parts;
  for (std::size_t done = 0; done < split.runs.size(); ++done, parts.pop_front()) {
    while (parts.size() < std::min(at_once, split.runs.size() - done)) {
      parts.push_back(std::async(std::launch::async, decode_run, split.runs[done + parts.size()]));
    }
    Result<DecodedRun> part = parts.front().get();
    if (!part) return false;
    for (api::Object& object : *part) sink.add(std::move(object));
    sink.passed(static_cast<std::size_t>(split.runs[done].data() - text.data()));
  }
  return !split.runs.empty() && api::read_objects(split.remainder, api::Origin::Stored, {sink.provenance, sink.add});
}

Result<> read_file(const fs::path& file, api::Origin origin, api::ObjectSink sink) {
  const std::string name = file == "-" ? "standard input" : file.string();
  os::MappedFile mapped(file == "-" ? "" : file);
  if (mapped.text().size() > os::largest_input) return fail(Fault::BadInput, "{} is larger than 4 GiB", name);
  if (!mapped.text().empty()) {
    reserve_heap(mapped.text().size());
    sink.passed = [&](std::size_t bytes) { mapped.release(bytes); };
    if (origin == api::Origin::Stored && read_in_parallel(mapped.text(), sink)) return {};
    return within(name, api::read_objects(mapped.text(), origin, sink));
  }
  const auto content = file == "-" ? os::read_all(stdin, name) : os::read_file(file);
  if (!content) return fail(Fault::BadInput, "{}", content.error().message);
  return within(name, api::read_objects(*content, origin, sink));
}

}  // namespace

Result<api::Provenance> read_files(std::span<const std::string> paths, api::Origin origin,
                                   const std::function<void(api::Object)>& add) {
  api::Provenance provenance;
  for (const std::string& path : paths) {
    for (const fs::path& file : DRAY_TRY(files_under(path))) DRAY_TRY(read_file(file, origin, {provenance, add}));
  }
  return provenance;
}

}  // namespace dray::cli
