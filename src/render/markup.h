// Escaping for markup, so that a name from a checked file is always shown as text.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// For HTML and XML, in text and in quoted attributes.
std::string as_xml(std::string_view text);
std::string as_markdown(std::string_view text);
// A self-contained page with the project's style. `title` is plain text, `body` is markup.
std::string html_page(std::string_view title, std::string_view body);

}  // namespace hostfit
