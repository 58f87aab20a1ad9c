// Recursive descent over the lexer's tokens. syntax.h has the entry points.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "python/syntax/lexer.h"
#include "python/syntax/syntax.h"

namespace hostfit::python {

class Parser {
 public:
  Parser(Lexer lexer, Arena& arena, uint64_t levels) : lexer_(lexer), arena_(arena), levels_left_(levels) {
    advance();
  }

  // Makes it parse the bodies of functions, and refuse what that Python does not know.
  void check_for(int minor) { checked_minor_ = minor; }

  const Node* module();
  // From the colon of a `def`.
  const Node* function_body();
  bool saw_yield() const { return saw_yield_; }

 private:
  // Bounds the recursion.
  class Nesting {
   public:
    explicit Nesting(Parser& parser);
    ~Nesting() { ++parser_.levels_left_; }

   private:
    Parser& parser_;
  };

  // parser.cc
  void advance() { token_ = lexer_.next(); }
  bool at(uint64_t packed) const { return token_.packed == packed; }
  bool accept(uint64_t packed);
  void expect(uint64_t packed);
  std::string_view name();
  const Node* variable();
  [[noreturn]] void reject() const;
  void require(int minor, std::string_view feature) const;
  Node* make(Syntax kind, std::initializer_list<const Node*> parts = {}, uint64_t number = 0);
  Node* named(Syntax kind, std::string_view text, std::initializer_list<const Node*> parts = {});
  // A node of the parts that were pushed on `pending_` since it had `mark` of them.
  Node* gather(Syntax kind, size_t mark);

  const Node* block(int indent);
  // Null is left out. The annotations that it had follow it.
  void add_statement(const Node* statement);
  void annotation();
  void skip_annotation();
  const Node* suite(int indent);
  const Node* clause(uint64_t keyword, int indent);
  const Node* compound_statement();
  void simple_statements();
  const Node* simple_statement();
  const Node* assignment();
  const Node* if_statement(int indent);
  const Node* try_statement(int indent);
  const Node* with_statement(int indent);
  const Node* match_statement(int indent);
  bool line_ends_in_colon() const;
  bool brackets_hold_with_items() const;
  const Node* definition(int indent);
  void skip_type_parameters();
  std::string_view dotted_name();
  const Node* imported_name();
  const Node* import_from();

  // parse_expressions.cc
  bool at_expression() const;
  const Node* expression_list(bool targets = false);
  const Node* element();
  const Node* expression();
  const Node* lambda();
  const Node* yield();
  void parameters(uint64_t closer);
  const Node* operation(int weakest);
  const Node* comparison(const Node* left);
  const Node* operand(int weakest);
  const Node* primary();
  void arguments();
  const Node* subscript();
  const Node* atom();
  const Node* display(Syntax kind, uint64_t closer);
  const Node* comprehension(const Node* display);

  // parse_literals.cc
  const Node* number();
  const Node* strings();
  void format_pieces(std::string_view text, bool raw);
  const Node* field(std::string_view source, std::string_view format);
  const Node* text_piece(std::string_view text, bool raw, bool bytes);

  Lexer lexer_;
  Arena& arena_;
  size_t used_before_ = arena_.used();
  Token token_;
  std::array<const Node*, 128> recent_variables_{};  // by a hash of the name
  std::vector<const Node*> pending_;
  std::vector<const Node*> annotations_;
  bool keeps_annotations_ = false;
  uint64_t levels_left_;
  std::optional<int> checked_minor_;
  uint32_t statement_line_ = 0;
  bool saw_yield_ = false;
};

}  // namespace hostfit::python
