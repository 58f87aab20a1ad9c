#include "packaging/url.h"

#include <uriparser/Uri.h>

#include "base/error.h"

namespace hostfit {
namespace {

std::string text_of_range(const UriTextRangeA& range) {
  return range.first == nullptr ? "" : std::string(range.first, range.afterLast);
}

std::string unescaped(std::string text) {
  text.resize(uriUnescapeInPlaceA(text.data()) - text.data());
  return text;
}

std::string escaped(std::string_view text) {
  std::string result(3 * text.size(), '\0');
  result.resize(uriEscapeExA(text.data(), text.data() + text.size(), result.data(), URI_FALSE, URI_FALSE) -
                result.data());
  return result;
}

// Installers take what RFC 3986 does not: an address as the user, or a raw ^ in a password or a path.
std::string as_strict_url(std::string_view text) {
  const size_t start = std::min(text.find("//"), text.size());
  const size_t last_at = text.substr(0, text.find_first_of("/?#", start + 2)).rfind('@');
  std::string strict;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view letter = text.substr(at, 1);
    const bool is_in_login = last_at != std::string_view::npos && at < last_at;
    const bool is_raw = has_text(" \"<>\\^`{|}", letter) || static_cast<unsigned char>(text[at]) > 127 ||
                        (is_in_login && has_text("@[]", letter));
    strict += is_raw ? escaped(letter) : std::string(letter);
  }
  return strict;
}

std::optional<Url> try_url(std::string_view text) {
  const std::string strict = as_strict_url(text);
  UriUriA parts;
  if (uriParseSingleUriExA(&parts, strict.data(), strict.data() + strict.size(), nullptr) != URI_SUCCESS)
    return std::nullopt;
  Url url{lower_case(text_of_range(parts.scheme)), text_of_range(parts.userInfo),
          text_of_range(parts.hostText)};
  if (parts.hostData.ip6 != nullptr) url.host = "[" + url.host + "]";
  if (const std::string port = text_of_range(parts.portText); !port.empty()) url.host += ":" + port;
  const bool is_absolute = parts.absolutePath == URI_TRUE || parts.hostText.first != nullptr;
  for (const UriPathSegmentA* part = parts.pathHead; part != nullptr; part = part->next)
    url.path += (is_absolute || part != parts.pathHead ? "/" : "") + unescaped(text_of_range(part->text));
  url.query = text_of_range(parts.query);
  url.fragment = text_of_range(parts.fragment);
  uriFreeUriMembersA(&parts);
  return url;
}

// What follows "://", in its parts. A raw / or # in a password moves the rest of it into the path, or makes
// no URL at all. So an @ ends the login wherever it stands, unless it is sure to name a revision.
struct UrlSecrets {
  std::string_view login, place, token, query;

  UrlSecrets(std::string_view scheme, std::string_view rest) {
    const auto url = try_url("x://" + std::string(rest));
    const bool has_revision =
        url && has_text(scheme, "+") && (!url->credentials.empty() || !has_text(url->host, ":"));
    const size_t end = rest.substr(0, has_revision ? rest.find('/') : rest.size()).rfind('@');
    const size_t mark = rest.find('?');
    if (end != std::string_view::npos) login = rest.substr(0, end);
    // An @ in a query leaves no telling which part is secret.
    if (end != std::string_view::npos && mark < end) {
      query = rest.substr(end + 1);
      return;
    }
    std::tie(place, query) = cut(rest.substr(end + 1), "?");
    place = cut(place, "#").first;
    // conda's channels carry theirs as /t/TOKEN/. Deeper in a path, a short one is a project under its
    // initial.
    constexpr size_t kShortestDeepToken = 24;
    const std::string_view after = cut(cut(place, "/t/").second, "/").first;
    if (cut(place, "/").second.starts_with("t/") || after.size() >= kShortestDeepToken) token = after;
  }
};

// Calls `visit` with the text before each URL's "://" and the parts after it. Gives the text that is left.
template <typename Visit>
std::string_view for_each_url(std::string_view text, const Visit& visit) {
  for (size_t at = 0; (at = text.find("://")) != std::string_view::npos;) {
    const std::string_view before = text.substr(0, at);
    const std::string_view word = text.substr(at + 3, text.find_first_of(" \t\r\n", at) - (at + 3));
    const std::string_view rest = word.substr(0, word.find_last_not_of("\"'`),.;:") + 1);
    visit(before, UrlSecrets(before.substr(before.find_last_of(" \t\n\"'`") + 1), rest));
    text.remove_prefix(at + 3 + rest.size());
  }
  return text;
}

}  // namespace

bool is_url(std::string_view text) {
  const auto [scheme, rest] = cut(text, ":");
  const auto is_plain = [](char c) { return in_word(c) || c == '+'; };
  return scheme.size() < text.size() && std::ranges::all_of(scheme, is_plain) &&
         (rest.starts_with("//") || lower_case(scheme) == "file");
}

Url parse_url(std::string_view text) {
  auto url = try_url(text);
  if (!url) fail("this is not a URL; in a password, write / as %2F, # as %23, ? as %3F and % as %25");
  return std::move(*url);
}

std::string with_credentials(const std::string& url, const Strings& indexes) {
  const auto own = try_url(url);
  if (!own || !own->credentials.empty()) return url;
  for (const std::string& index : indexes) {
    const auto other = try_url(index);
    if (other && !other->credentials.empty() && other->scheme == own->scheme && other->host == own->host)
      return fmt::format("{}://{}@{}", own->scheme, other->credentials, cut(url, "://").second);
  }
  return url;
}

std::string with_login(const std::string& url, std::string_view user, std::string_view password) {
  const auto own = try_url(url);
  if (!own || !own->is_remote() || !own->credentials.empty() || (user.empty() && password.empty()))
    return url;
  return fmt::format("{}://{}:{}@{}", own->scheme, escaped(user), escaped(password), cut(url, "://").second);
}

std::string with_login_from_variables(const std::string& url, std::string_view prefix,
                                      std::string_view name) {
  std::string start(prefix);
  for (const char letter : name) start += in_word(letter) ? static_cast<char>(std::toupper(letter)) : '_';
  const auto value_of = [&](const char* end) {
    const char* value = std::getenv((start + end).c_str());
    return value != nullptr ? value : "";
  };
  return with_login(url, value_of("_USERNAME"), value_of("_PASSWORD"));
}

std::string file_url(const std::string& path) {
  std::string url(3 * path.size() + sizeof "file://", '\0');
  uriUnixFilenameToUriStringA(path.c_str(), url.data());
  return url.substr(0, url.find('\0'));
}

Strings secrets_in(std::string_view text) {
  Strings secrets;
  for_each_url(text, [&](std::string_view, const UrlSecrets& url) {
    const auto [user, password] = cut(url.login, ":");
    std::vector<std::string_view> parts = words(password.empty() ? user : password, "/#?@");
    for (const std::string_view pair : words(url.query, "&#"))
      parts.push_back(has_text(pair, "=") ? cut(pair, "=").second : pair);
    parts.push_back(url.token);
    for (const std::string_view part : parts) {
      if (!part.empty()) secrets.insert(secrets.end(), {std::string(part), unescaped(std::string(part))});
    }
  });
  return secrets;
}

std::string without_secrets(std::string_view text, const Strings& known) {
  std::string clean;
  const std::string_view rest = for_each_url(text, [&](std::string_view before, const UrlSecrets& url) {
    const std::string token = fmt::format("/t/{}", url.token);
    clean += fmt::format("{}://{}", before,
                         url.token.empty() ? std::string(url.place) : replace_all(url.place, token, ""));
  });
  clean += rest;
  // A shorter one would match ordinary words, and could be guessed anyway.
  constexpr size_t kShortest = 4;
  for (const std::string& secret : known) {
    if (secret.size() >= kShortest) clean = replace_all(clean, secret, "****");
  }
  return clean;
}

}  // namespace hostfit
