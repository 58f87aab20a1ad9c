#include "render/markup.h"

#include <fmt/format.h>

#include "base/data.h"
#include "render/page.h"

namespace hostfit {

std::string as_xml(std::string_view text) {
  std::string escaped;
  // Colons too, so that no line of the report starts with :: in a CI log.
  for (const char c : printable(text)) {
    const bool is_special = has_text("&<>\"'", {&c, 1}) || (c == ':' && escaped.ends_with(':'));
    escaped += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

std::string as_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    // The colon, at sign and www. would otherwise make links, mentions and emoji.
    if (has_text("\\`*_[]<>|#!~$&:@", {&c, 1}) || (c == '.' && escaped.ends_with("www"))) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
<main>
{}<footer>hostfit {}</footer>
</main>
</html>
)",
                     as_xml(title), data_file("report.css"), body, version());
}

}  // namespace hostfit
