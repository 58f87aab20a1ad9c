// The syntax of the POSIX shell, and the parts of bash that entry scripts use.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hostfit::shell {

struct Node;
struct Part;
using Word = std::vector<Part>;

struct Part {
  enum class Kind {
    kText,
    kVariable,  // `text` is its name; ${NAME:-x} has an operation and an operand
    kCommand,   // $(...)
    kOpaque,    // arithmetic, an array and the like, whose value is not known
  };

  Kind kind = Kind::kText;
  bool is_quoted = false;
  std::string text;
  std::string operation;
  Word operand;
  std::shared_ptr<const Node> command;
  bool is_indirect = false;  // ${!NAME}
};

struct Node {
  enum class Kind {
    kSimple,  // words, the assignments first
    kList,    // parts
    kAnd,     // left, right
    kOr,
    kNot,
    kPipe,
    kBackground,
    kSubshell,
    kIf,     // condition, body, and perhaps otherwise
    kWhile,  // condition, body
    kUntil,
    kFor,       // `name`, words; body
    kCase,      // one word; a part for each choice
    kChoice,    // its patterns as words; body
    kFunction,  // `name`; body
    kTest,      // [[ words ]]
    kOpaque,    // ((...)), which is not evaluated
  };

  Kind kind = Kind::kList;
  uint32_t line = 0;
  std::string name;
  std::vector<Word> words;
  std::vector<Node> parts;
  std::vector<Word> outputs;   // the files that it redirects to
  bool is_redirected = false;  // its standard output
  std::vector<Word> inputs;
  // Its standard input: one of `inputs`, or a here-document, which is filled in when the line ends.
  std::optional<size_t> read;
  std::shared_ptr<Word> document;
  bool is_only_bashs = false;    // `function NAME()`
  std::optional<size_t> filled;  // which of `outputs` gets that
  bool appends = false;
};

// Of a script, and of any value in it.
constexpr size_t kLongestScript = size_t{1} << 20;
constexpr size_t kLongestValue = size_t{128} << 10;
constexpr int kDeepestNesting = 64;

// A parenthesis after a word, which no shell takes. Other errors may only be gaps of this parser.
struct UnexpectedParenthesis {};

// Gives a script's commands one at a time. A shell runs each before it reads the next, and some scripts
// rely on that: what follows their `exec` is in another language.
class Parser {
 public:
  // The text must outlive it.
  explicit Parser(std::string_view text, uint32_t line = 1, int depth = 0)
      : text_(text), line_(line), depth_(depth) {}

  // Nothing at the end. Throws Error or UnexpectedParenthesis.
  std::optional<Node> next();
  uint32_t line() const { return line_; }

 private:
  struct Document {
    Word end;
    bool strips_tabs = false;
    std::shared_ptr<Word> text;
  };

  // words.cc
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  char take();
  bool take(std::string_view token);
  void skip_blanks();
  bool take_newline();
  void take_document(const Document& document);
  bool is_at_word() const;
  bool is_at_process() const { return (peek() == '<' || peek() == '>') && peek(1) == '('; }
  bool is_at_keyword(std::string_view keyword);
  Word word();
  void add_parts(Word& word, std::string_view ends, bool is_quoted);
  void add_escaped(Word& word, bool is_quoted);
  void add_expansion(Word& word, bool is_quoted);
  Part braced(bool is_quoted);
  Part backquoted(bool is_quoted);
  void skip_balanced(char open, char close);

  // parser.cc
  bool take_keyword(std::string_view keyword);
  void expect(std::string_view keyword);
  void skip_newlines();
  Node list(bool is_one_line = false);
  Node and_or();
  Node pipeline();
  Node command();
  std::optional<Node> compound();
  Node rest_of_if();
  Node rest_of_for();
  Node rest_of_case();
  Node rest_of_test();
  Node loop_body();
  Node simple();
  bool take_redirection(Node& node);

  class Nested;

  std::string_view text_;
  size_t at_ = 0;
  uint32_t line_;
  int depth_;
  std::vector<Document> documents_;  // that begin on this line
};

// Counts how deep a parser has gone, until the end of the scope.
class Parser::Nested {
 public:
  explicit Nested(Parser& parser);
  ~Nested() { --parser_.depth_; }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  Parser& parser_;
};

// The text of a word that has no expansion in it.
std::optional<std::string> plain_text(const Word& word);

}  // namespace hostfit::shell
