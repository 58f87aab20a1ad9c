// URLs of indexes and files, which may hold a password or a token.
#pragma once

#include <optional>

#include "base/text.h"

namespace hostfit {

struct Url {
  std::string scheme;       // in lower case
  std::string credentials;  // "user:password", as written
  std::string host;         // with the port
  std::string path;         // decoded
  std::string query;
  std::string fragment;

  bool is_remote() const { return scheme == "http" || scheme == "https"; }
};

// By its start alone, as opposed to a path.
bool is_url(std::string_view text);
// Throws Error, which does not quote the text.
Url parse_url(std::string_view text);
// `url` with the credentials of the first index on its host that has some, unless it has its own.
std::string with_credentials(const std::string& url, const Strings& indexes);
// The URL with a user and password, which are not yet escaped.
std::string with_login(const std::string& url, std::string_view user, std::string_view password);
// The same from PREFIX_NAME_USERNAME and PREFIX_NAME_PASSWORD, as uv and Poetry have them for a named index.
std::string with_login_from_variables(const std::string& url, std::string_view prefix, std::string_view name);
// A relative path gives a relative reference, without a scheme.
std::string file_url(const std::string& path);

// The passwords, tokens and query values of the URLs in a text.
Strings secrets_in(std::string_view text);
// Takes credentials, tokens and queries out of each URL in the text, and `known` secrets wherever they stand.
std::string without_secrets(std::string_view text, const Strings& known = {});

}  // namespace hostfit
