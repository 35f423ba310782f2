#include <algorithm>

#include <fmt/core.h>

#include "base/lookup.h"
#include "base/text.h"
#include "cel/lexer.h"
#include "cel/macros.h"
#include "cel/syntax.h"

namespace dray::cel {
namespace {

constexpr auto reserved_words =
    std::to_array<std::string_view>({"as", "break", "const", "continue", "else", "for", "function", "if", "import",
                                     "let", "loop", "package", "namespace", "return", "var", "void", "while"});

/// The precedence of a binary operator other than && and ||, where higher binds tighter; 0 for any other token.
int precedence_of(const Token& token) {
  if (token.type != Token::Type::Symbol) return 0;
  if (contains(std::array{"*", "/", "%"}, token.text)) return 3;
  if (contains(std::array{"+", "-"}, token.text)) return 2;
  return contains(std::array{"<", "<=", ">", ">=", "==", "!=", "in"}, token.text) ? 1 : 0;
}

void add_child(Node& parent, Node child) {
  parent.depth = std::max(parent.depth, child.depth + 1);
  if (parent.depth > deepest_expression) throw SourceError(parent.offset, "the expression is nested too deeply");
  parent.children.push_back(std::move(child));
}

/// Makes `node` the first child of a new node, which takes its place.
void wrap(Node& node, Op op, const Token& token) {
  Node parent{.op = op, .offset = token.offset, .name = std::string(token.text)};
  add_child(parent, std::move(node));
  node = std::move(parent);
}

class Parser {
 public:
  explicit Parser(std::string_view source) : tokens_(tokenize(source)) {}

  Node parse_all() {
    Node node = expression();
    if (peek().type != Token::Type::End) refuse("an operator");
    return node;
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  [[nodiscard]] const Token& last() const { return tokens_[at_ - 1]; }
  [[nodiscard]] bool next_is(std::string_view symbol, std::size_t ahead = 0) const {
    return peek(ahead).type == Token::Type::Symbol && peek(ahead).text == symbol;
  }

  bool take(std::string_view symbol) {
    const bool found = next_is(symbol);
    if (found) ++at_;
    return found;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) refuse(fmt::format("'{}'", symbol));
  }

  const Token& word() {
    if (peek().type != Token::Type::Word) refuse("a name");
    return tokens_[at_++];
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    const std::string found =
        peek().type == Token::Type::End ? "the end" : fmt::format("'{}'", truncate(peek().text, 30));
    throw SourceError(peek().offset, fmt::format("expected {}, found {}", wanted, found));
  }

  Node expression() {
    ++nesting_;
    if (nesting_ > deepest_expression) throw SourceError(peek().offset, "the expression is nested too deeply");
    Node node = logical(Op::Or);
    if (take("?")) {
      wrap(node, Op::Conditional, last());
      add_child(node, logical(Op::Or));
      expect(":");
      add_child(node, expression());
    }
    --nesting_;
    return node;
  }

  /// Parses a chain of && or of || into one node, so that a long list of alternatives does not count as deep nesting.
  Node logical(Op op) {
    const auto operand = [&] { return op == Op::Or ? logical(Op::And) : binary(1); };
    const std::string_view symbol = op == Op::Or ? "||" : "&&";
    Node node = operand();
    if (next_is(symbol)) wrap(node, op, peek());
    while (take(symbol)) add_child(node, operand());
    return node;
  }

  Node binary(int lowest) {
    Node node = unary();
    for (int precedence = precedence_of(peek()); precedence >= lowest; precedence = precedence_of(peek())) {
      wrap(node, Op::Call, tokens_[at_++]);
      add_child(node, binary(precedence + 1));
    }
    return node;
  }

  [[nodiscard]] bool next_is_negative_number() const {
    return next_is("-") && (peek(1).type == Token::Type::Integer || peek(1).value.is(Kind::Double));
  }

  Node unary() {
    const Token& first = peek();
    bool applies = false;
    while ((first.text == "!" || first.text == "-") && !next_is_negative_number() && take(first.text))
      applies = !applies;
    Node node = member();
    if (applies) wrap(node, Op::Call, first);
    return node;
  }

  Node member() {
    Node node = primary();
    while (next_is(".") || next_is("[")) {
      const Token& opening = tokens_[at_++];
      const bool optional = take("?");
      if (opening.text == "[") {
        wrap(node, Op::Index, opening);
        add_child(node, expression());
        expect("]");
      } else {
        wrap(node, Op::Select, word());
      }
      node.optional = optional;
      if (node.op == Op::Select && !optional && next_is("(")) call(node, Op::Method);
    }
    return node;
  }

  void call(Node& node, Op op) {
    node.op = op;
    expect("(");
    for (bool more = !next_is(")"); more; more = take(",")) add_child(node, expression());
    expect(")");
    node = expand_macro(std::move(node));
  }

  Node primary() {
    if (take("(")) {
      Node inner = expression();
      expect(")");
      return inner;
    }
    if (take("[")) return aggregate(Op::List, "]");
    if (take("{")) return aggregate(Op::Map, "}");
    if (next_is_negative_number() || peek().type == Token::Type::Literal || peek().type == Token::Type::Integer)
      return literal();
    if (!take(".") && peek().type != Token::Type::Word) refuse("a value");
    const Token& name = word();
    if (contains(reserved_words, name.text))
      throw SourceError(name.offset, fmt::format("'{}' is a reserved word", name.text));
    Node node{.op = Op::Name, .offset = name.offset, .name = std::string(name.text)};
    if (next_is("(")) call(node, Op::Call);
    return node;
  }

  Node literal() {
    Node node{.offset = peek().offset};
    const bool negative = take("-");
    const Token& token = tokens_[at_++];
    node.value = negative && token.value.is(Kind::Double) ? Value(-token.value.as<double>()) : token.value;
    if (token.type == Token::Type::Integer) {
      const Int128 number = Int128{token.value.as<std::uint64_t>()} * (negative ? -1 : 1);
      if (number != static_cast<std::int64_t>(number)) throw SourceError(node.offset, "the number does not fit an int");
      node.value = static_cast<std::int64_t>(number);
    }
    return node;
  }

  Node aggregate(Op op, std::string_view closing) {
    Node node{.op = op, .offset = last().offset};
    while (!next_is(closing) && !next_is(",")) {
      const bool skippable = take("?");
      if (op == Op::Map) {
        add_child(node, expression());
        expect(":");
      }
      add_child(node, expression());
      node.children.back().skippable = skippable;
      if (!take(",")) break;
    }
    if (node.children.empty()) take(",");
    expect(closing);
    return node;
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t nesting_ = 0;
};

}  // namespace

Node parse(std::string_view source) { return Parser(source).parse_all(); }

}  // namespace dray::cel
