#include "api/encoding/text_window.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <istream>
#include <span>
#include <system_error>
#include <tuple>

namespace dray::api {
namespace {

constexpr std::size_t smallest_read = std::size_t{64} << 10U;
constexpr std::size_t kept_behind = std::size_t{32} << 10U;
constexpr std::size_t smallest_release = std::size_t{256} << 10U;
constexpr std::size_t kept_of_a_pipe = std::size_t{8} << 20U;

}  // namespace

TextWindow::TextWindow(std::istream& input, std::size_t most_bytes)
    : input_(&input), most_bytes_(most_bytes), can_seek_(input.tellg() == 0) {}

std::string_view TextWindow::read(std::size_t offset, std::size_t bytes) {
  const std::size_t skipped = offset - start_;
  if (input_ && input_->good() && status_ && skipped + bytes > held_.size()) {
    const std::size_t before = buffer_.size();
    const std::size_t wanted = std::max(skipped + bytes - before, smallest_read);
    buffer_.resize_and_overwrite(before + wanted, [&](char* data, std::size_t /*size*/) {
      input_->read(data + before, static_cast<std::streamsize>(wanted));
      return before + static_cast<std::size_t>(input_->gcount());
    });
    if (input_->bad()) status_ = fail(Fault::BadInput, "cannot be read: {}", std::generic_category().message(errno));
    held_ = buffer_;
    if (start_ + held_.size() > most_bytes_) status_ = fail(Fault::BadInput, "larger than {} GiB", most_bytes_ >> 30U);
  }
  return held_.substr(skipped, bytes);
}

void TextWindow::release(std::size_t offset) {
  if (!input_ || offset < start_ + smallest_release || (!can_seek_ && offset < kept_of_a_pipe)) return;
  const std::size_t new_start = offset - kept_behind;
  // Count the lines of the text that goes, while it is there.
  if (counted_ < new_start) std::ignore = line_at(new_start);
  held_ = buffer_.erase(0, new_start - start_);
  start_ = new_start;
}

bool TextWindow::rewind() {
  if (start_ == 0) return true;
  if (!can_seek_) return false;
  input_->clear();
  input_->seekg(0);
  held_ = buffer_.erase();
  start_ = counted_ = 0;
  line_ = 1;
  return true;
}

std::size_t TextWindow::line_at(std::size_t offset) {
  const auto between = [&](std::size_t from, std::size_t to) {
    return count_line_feeds(held_.substr(from - start_, to - from));
  };
  line_ = offset < counted_ ? line_ - between(offset, counted_) : line_ + between(counted_, offset);
  counted_ = offset;
  return line_;
}

std::size_t count_line_feeds(std::string_view text) {
  // g++ turns a loop of fixed length into vector instructions, which makes this ten times as fast as std::count.
  constexpr std::size_t block = 128;
  std::size_t total = 0;
  for (; text.size() >= block; text.remove_prefix(block)) {
    std::uint8_t in_block = 0;
    for (const char c : std::span(text).first<block>())
      in_block = static_cast<std::uint8_t>(in_block + (c == '\n' ? 1 : 0));
    total += in_block;
  }
  return total + static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

}  // namespace dray::api
