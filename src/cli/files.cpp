#include "cli/files.h"

#include <algorithm>
#include <filesystem>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/mapped_file.h"
#include "kube/host.h"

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
    if (!hidden && contains(extensions, to_lower(entry->path().extension().string())) && !entry->is_directory(error)) {
      files.push_back(entry->path());
    }
  }
  if (error) return fail(Fault::BadInput, "cannot read {}: {}", path.string(), error.message());
  if (files.empty()) return fail(Fault::BadInput, "{} holds no .json, .yaml or .yml file", path.string());
  std::ranges::sort(files);
  return files;
}

Result<> read_file(const fs::path& file, api::Origin origin, api::ObjectSink sink) {
  const std::string name = file == "-" ? "standard input" : file.string();
  MappedFile mapped(file == "-" ? "" : file);
  if (mapped.text().size() > kube::largest_input) return fail(Fault::BadInput, "{} is larger than 4 GiB", name);
  if (!mapped.text().empty()) {
    sink.passed = [&](std::size_t bytes) { mapped.release(bytes); };
    return within(name, api::read_objects(mapped.text(), origin, sink));
  }
  const auto content = file == "-" ? kube::read_all(stdin, name) : kube::read_file(file);
  if (!content) return fail(Fault::BadInput, "{}", content.error().message);
  return within(name, api::read_objects(*content, origin, sink));
}

}  // namespace

Result<api::Provenance> read_files(std::span<const std::string> paths, api::Origin origin, const std::function<void(api::Object)>& add) {
  api::Provenance provenance;
  for (const std::string& path : paths) {
    for (const fs::path& file : DRAY_TRY(files_under(path))) DRAY_TRY(read_file(file, origin, {provenance, add}));
  }
  return provenance;
}

}  // namespace dray::cli
