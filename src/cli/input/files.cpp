#include "cli/input/files.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <ext/stdio_filebuf.h>
#include <malloc.h>
#include <sys/mman.h>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "os/files.h"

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

Result<> read_stream(std::istream& input, const std::string& name, api::Origin origin, api::ObjectSink sink) {
  sink.doubt = [&](std::string_view reason) { warn(fmt::format("{} {}, so objects may be missing", name, reason)); };
  api::TextWindow text(input, os::largest_input);
  return within(name, api::read_objects(text, origin, sink));
}

Result<> read_file(const fs::path& file, api::Origin origin, const api::ObjectSink& sink) {
  if (file == "-") {
    // std::cin takes a read error for the end of the input.
    __gnu_cxx::stdio_filebuf<char> buffer(stdin, std::ios::in);
    std::istream input(&buffer);
    return read_stream(input, "standard input", origin, sink);
  }
  reserve_heap(DRAY_TRY(os::size_within_limit(file)) / 2);
  std::ifstream input(file, std::ios::binary);
  if (!input) return fail(Fault::BadInput, "cannot read {}: {}", file.string(), os::errno_text(errno));
  return read_stream(input, file.string(), origin, sink);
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
