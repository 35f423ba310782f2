#include "amdgpu/sysfs.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "os/files.h"

namespace dray::amdgpu {
namespace {

std::unexpected<Error> read_failure(const Path& file, int error) {
  return fail(error == EPERM || error == EBUSY ? Fault::Throttled : Fault::Unavailable, "cannot read {}: {}",
              file.native(), os::errno_text(error));
}

}  // namespace

Result<std::string> read_attribute(const Path& file, std::size_t most) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return read_failure(file, errno);
  std::string content;
  std::array<char, 4096> page{};
  ssize_t size = 0;
  while (content.size() < most) {
    size = read(descriptor, page.data(), std::min(page.size(), most - content.size()));
    if (size <= 0) break;
    content.append(page.data(), static_cast<std::size_t>(size));
  }
  const int error = errno;
  close(descriptor);
  if (size < 0) return read_failure(file, error);
  return content;
}

std::string read_text(const Path& file) {
  constexpr std::size_t longest_text = 128;
  return printable(trim(read_attribute(file, longest_text).value_or("")));
}

std::optional<double> read_number(const Path& file, double per_unit) {
  const auto number = parse_integer(read_text(file));
  return number ? std::optional(static_cast<double>(*number) / per_unit) : std::nullopt;
}

Result<std::vector<std::string>> names_in(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    names.push_back(entry->path().filename());
  if (error) return fail(Fault::Unavailable, "cannot list {}: {}", folder.native(), error.message());
  std::ranges::sort(names);
  return names;
}

std::vector<unsigned> numbers_in(const Path& folder, std::string_view prefix) {
  std::vector<unsigned> numbers;
  for (const std::string_view name : names_in(folder).value_or(std::vector<std::string>{})) {
    const auto number = name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt;
    if (number && std::in_range<unsigned>(*number)) numbers.push_back(static_cast<unsigned>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::optional<unsigned> number_in(const Path& folder, std::string_view prefix) {
  const std::vector<unsigned> numbers = numbers_in(folder, prefix);
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

std::optional<std::int64_t> value_of(std::string_view key, std::string_view lines) {
  for (const std::string_view line : split(lines, '\n')) {
    if (line.starts_with(key) && line.substr(key.size()).starts_with(' '))
      return parse_integer(trim(line.substr(key.size())));
  }
  return std::nullopt;
}

}  // namespace dray::amdgpu
