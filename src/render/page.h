#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "hostfit/hostfit.h"

namespace hostfit {

// Text for a terminal. Everything written to it is made printable, since names come from the files checked.
class Page {
 public:
  enum class Style { kPlain, kBold, kDim, kRed, kYellow, kGreen };

  explicit Page(const RenderOptions& options) : options_(options) {}

  // `lead` in `style`, then `text` wrapped at spaces. Later lines get `indent`, or else that of the first.
  void paragraph(std::string_view lead, Style style, std::string_view text,
                 std::optional<size_t> indent = std::nullopt);
  // A label in the margin and its text. An empty text writes nothing.
  void field(std::string_view label, std::string_view text);
  // The same, neither wrapped nor respaced.
  void verbatim_field(std::string_view label, std::string_view text);
  void line(std::string_view text, Style style = Style::kPlain);
  // At most one in a row, and none at the top.
  void blank();
  // "a, b, c and 7 more", or all of them with --verbose.
  std::string some(const Strings& items, size_t most) const;
  bool verbose() const { return options_.verbose; }

  void set_margin(size_t indent, size_t label_width) {
    indent_ = indent;
    label_width_ = label_width;
  }
  std::string finish();

 private:
  void append(std::string_view text, Style style);

  const RenderOptions& options_;
  std::string text_;
  size_t indent_ = 4;
  size_t label_width_ = 10;
};

// Control characters and invalid UTF-8 become \xNN, so that no terminal escape gets through.
std::string printable(std::string_view text);
// How much of a terminal's line the text takes, once it is printable.
size_t columns_of(std::string_view text);
std::string padded(std::string_view text, size_t columns);

}  // namespace hostfit
