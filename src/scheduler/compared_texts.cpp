#include "scheduler/compared_texts.h"

#include <algorithm>
#include <span>

#include "cel/lexer.h"

namespace dray::scheduler {
namespace {

using cel::Token;

/// Reads one condition from tokens that end with End.
class ComparisonReader {
 public:
  explicit ComparisonReader(std::span<const Token> tokens) : rest_(tokens) {}

  /// Empty unless the condition compares an attribute with literals, and does nothing else.
  std::vector<ComparedText> read() && {
    const bool is_attribute = skip("device") && skip(".") && skip("attributes") && skip_member() && skip_member();
    return is_attribute && read_comparison() && is_at_end_of_condition() ? std::move(texts_)
                                                                         : std::vector<ComparedText>{};
  }

 private:
  [[nodiscard]] const Token& next() const { return rest_.front(); }
  [[nodiscard]] bool is_at_text() const {
    return next().type == Token::Type::Literal && next().value.is(cel::Kind::String);
  }
  [[nodiscard]] bool is_at_end_of_condition() const {
    return next().type == Token::Type::End || next().text == ")" || next().text == "&&" || next().text == "||";
  }

  bool skip_if(bool is_wanted) {
    if (is_wanted) rest_ = rest_.subspan(1);
    return is_wanted;
  }
  bool skip(std::string_view text) { return skip_if(next().text == text); }

  /// `.name` or `['name']`
  bool skip_member() {
    if (skip(".")) return skip_if(next().type == Token::Type::Word);
    return skip("[") && skip_if(is_at_text()) && skip("]");
  }

  bool read_text() {
    if (is_at_text()) texts_.push_back({next().value.text(), next().offset, next().text.size()});
    return skip_if(is_at_text());
  }

  bool read_comparison() {
    if (skip("==") || skip("!=")) return read_text();
    if (!skip("in") || !skip("[") || !read_text()) return false;
    while (skip(",")) read_text();  // The last comma may have no text after it.
    return skip("]");
  }

  std::span<const Token> rest_;
  std::vector<ComparedText> texts_;
};

bool precedes_condition(const Token& token) { return token.text == "(" || token.text == "&&" || token.text == "||"; }

}  // namespace

std::vector<ComparedText> compared_texts_in(std::string_view selector) {
  const std::vector<Token> tokens = cel::tokenize(selector);
  std::vector<ComparedText> texts;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].text != "device") continue;
    // A macro may be giving the name to something else.
    if (tokens[at + 1].text != ".") return {};
    if (at == 0 || precedes_condition(tokens[at - 1]))
      std::ranges::move(ComparisonReader(std::span(tokens).subspan(at)).read(), std::back_inserter(texts));
  }
  return texts;
}

}  // namespace dray::scheduler
