#include "artifact/conda_placeholders.h"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/error.h"
#include "base/lazy.h"
#include "base/path.h"
#include "model/path_display.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

struct Placeholder {
  std::string path;
  std::string text = "/opt/anaconda1anaconda2anaconda3";  // where info/has_prefix names none
  bool is_binary = false;
};

size_t find_placeholder(std::string_view bytes, std::string_view text, size_t from) {
  // Linear, whatever the text is.
  const void* found = memmem(bytes.data() + from, bytes.size() - from, text.data(), text.size());
  return found == nullptr ? bytes.size() : static_cast<const char*>(found) - bytes.data();
}

std::string with_real_prefix(std::string_view bytes, std::string_view text) {
  std::string result;
  for (size_t from = 0;;) {
    const size_t at = find_placeholder(bytes, text, from);
    result += bytes.substr(from, at - from);
    if (at == bytes.size()) return result;
    result += kImaginaryPrefix;
    from = at + text.size();
  }
}

// Nothing may move in a binary, so each C string is shortened where it lies and padded with NULs.
void shorten_strings(std::string_view bytes, std::string_view text, std::span<char> result) {
  std::ranges::copy(bytes, result.begin());
  for (size_t at = find_placeholder(bytes, text, 0); at < bytes.size();) {
    const size_t end = bytes.find('\0', at);
    if (end == std::string_view::npos) return;
    std::string shorter = with_real_prefix(bytes.substr(at, end - at), text);
    shorter.resize(end - at, '\0');
    std::ranges::copy(shorter, result.subspan(at).begin());
    at = find_placeholder(bytes, text, end + 1);
  }
}

Bytes rewritten(const Bytes& original, const Placeholder& placeholder) {
  if (!placeholder.is_binary) return Bytes(with_real_prefix(original.view(), placeholder.text));
  const auto write = [&](std::span<char> result) {
    shorten_strings(original.view(), placeholder.text, result);
  };
  constexpr size_t kLargestInMemory = size_t{4} << 20;
  return original.size() > kLargestInMemory ? Bytes::filled_on_disk(original.size(), write)
                                            : Bytes::filled(original.size(), write);
}

class RewrittenFile : public File {
 public:
  RewrittenFile(const FilePointer& original, const Placeholder& placeholder)
      : bytes_([original, placeholder] { return rewritten(original->read(), placeholder); }) {}
  Bytes read() const override { return bytes_(); }

 private:
  Lazy<Bytes> bytes_;
};

std::vector<Placeholder> placeholders_in_json(const std::string& text) {
  std::vector<Placeholder> placeholders;
  try {
    const auto document = nlohmann::json::parse(text);
    for (const auto& file : document.at("paths")) {
      const auto found = file.find("prefix_placeholder");
      if (found != file.end() && !found->is_null())
        placeholders.push_back({file.at("_path"), *found, file.value("file_mode", "text") == "binary"});
    }
  } catch (const nlohmann::json::exception& error) {
    fail("its info/paths.json is damaged: {}", cut(error.what(), "] ").second);
  }
  return placeholders;
}

// Each line is PATH, or PLACEHOLDER MODE PATH.
std::vector<Placeholder> placeholders_in_lines(const std::string& text) {
  std::vector<Placeholder> placeholders;
  for (const std::string_view line : words(text, "\r\n")) {
    Strings parts;
    std::istringstream stream{std::string(line)};
    for (std::string part; stream >> std::quoted(part);) parts.push_back(part);
    if (parts.empty() || parts[0].starts_with('#')) continue;
    if (parts.size() != 1 && parts.size() != 3) fail("its info/has_prefix is damaged");
    placeholders.push_back(parts.size() == 1 ? Placeholder{parts[0]}
                                             : Placeholder{parts[2], parts[0], parts[1] == "binary"});
  }
  return placeholders;
}

}  // namespace

void replace_conda_placeholders(const TreePointer& info, MemoryTree& files) {
  const FileSystem described(info);
  const std::string paths = described.read_text("/info/paths.json");
  StringMap<FilePointer> replaced;
  for (const Placeholder& placeholder : paths.empty()
                                            ? placeholders_in_lines(described.read_text("/info/has_prefix"))
                                            : placeholders_in_json(paths)) {
    const std::string path = normal_path(placeholder.path);
    const FilePointer file = files.entry(path).file;
    // No build tool writes so short a one, and a file must not grow.
    if (file && placeholder.text.size() >= kImaginaryPrefix.size())
      replaced[path] = std::make_shared<RewrittenFile>(file, placeholder);
  }
  for (const auto& [path, file] : replaced) files.add_file(path, file);
}

}  // namespace hostfit
