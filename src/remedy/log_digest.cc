#include "remedy/log_digest.h"

#include <deque>
#include <istream>
#include <ranges>

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

constexpr size_t kLongestLogLine = 4096, kLinesKept = 200, kLogChunk = size_t{1} << 18;

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t at = 0; (at = line.find("\033[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;?", at + 2), line.size() - 1) + 1);
  }
  return plain += line;
}

// Windows PowerShell writes UTF-16. Only ASCII matters here.
std::string narrowed_text(std::string_view wide, bool is_little_endian) {
  std::string text;
  for (size_t at = 0; at + 1 < wide.size(); at += 2) {
    const char low = wide[is_little_endian ? at : at + 1], high = wide[is_little_endian ? at + 1 : at];
    text += high == 0 && (low & 0x80) == 0 ? low : ' ';
  }
  return text;
}

template <typename Item>
void keep_latest(std::deque<Item>& items, Item item) {
  if (items.size() == kLinesKept) items.pop_front();
  items.push_back(std::move(item));
}

bool is_module_name(std::string_view name) {
  return !name.empty() && name[0] != '.' &&
         std::ranges::all_of(name, [](char c) { return in_word(c) || c == '.'; });
}

// Of a statement that may follow what the log put before it. Empty for another line, and "." for a relative
// one.
std::string_view module_imported_in(std::string_view line) {
  const auto parts = words(line, " ,;");
  const auto verb = std::ranges::find(parts, "import");
  if (verb == parts.end() || verb + 1 == parts.end()) return "";
  const std::string_view name = verb - parts.begin() > 1 && verb[-2] == "from" ? verb[-1] : verb[1];
  return is_module_name(name) ? name : ".";
}

// The program goes on after one.
bool is_warning(std::string_view line) {
  return has_text(line, "Warning: ") || has_text(line, "WARNING") || has_text(line, ": W ");
}

class LogReader {
 public:
  void take(std::string_view text) {
    for (size_t at = 0; at < text.size();) {
      size_t end = at;
      while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
      line_ += text.substr(at, std::min(end - at, kLongestLogLine - line_.size()));
      if (end < text.size()) end_line();
      at = end + 1;
    }
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kLogChunk));
    tail_ += text;
  }

  LogDigest finish() {
    end_line();
    // A warning is not what killed it.
    if (digest_.has_crash) warnings_.clear();
    const std::deque<KnownError>& best = !sure_.empty() ? sure_ : !vague_.empty() ? vague_ : warnings_;
    for (const KnownError& error : std::views::reverse(best)) {
      if (error.rule == best.back().rule) digest_.errors.push_back(error);
    }
    digest_.endings = join(exceptions_, "\n") + "\n" + without_colours(tail_);
    return std::move(digest_);
  }

 private:
  void end_line() {
    constexpr size_t kShortestError = 6;
    if (line_.size() >= kShortestError)
      read_line(has_text(line_, "\033") ? line_ = without_colours(line_) : line_);
    line_.clear();
  }

  void read_line(std::string_view line) {
    const bool follows_frame = std::exchange(follows_frame_, false);
    if (has_text(line, "Traceback (most recent call last)")) {
      warnings_.clear();
      digest_.script.clear();
      digest_.imports.clear();
      frames_ = 0;
      is_in_import_ = false;
    } else if (has_text(line, "File \"") && has_text(line, "\", line ")) {
      read_frame(cut(cut(line, "File \"").second, "\", line ").first, trim(line).ends_with("<module>"));
    } else if (const std::string_view module = follows_frame ? module_imported_in(line) : "";
               !module.empty()) {
      note_import(module);
    } else if (!follows_frame || !has_text(line, "    ")) {
      read_message(line);
    }
  }

  void read_frame(std::string_view file, bool is_top_level) {
    follows_frame_ = true;
    // The first is the program's own, unless runpy started it.
    if (file.starts_with("<frozen runpy") || base_name(file) == "runpy.py") return;
    if (frames_++ == 0 && is_top_level && !file.starts_with('<')) digest_.script = file;
    is_in_import_ |= has_text(file, "importlib") || (frames_ > 1 && is_top_level);
    if (!is_top_level || !has_text(file, "-packages/") || !file.ends_with(".py")) return;
    note_import(
        replace_all(cut(cut(cut(file, "-packages/").second, ".py").first, "/__init__").first, "/", "."));
  }

  void note_import(std::string_view module) {
    is_in_import_ = true;
    if (is_module_name(module) && digest_.imports.size() < kLinesKept) add_once(digest_.imports, module);
  }

  void read_message(std::string_view line) {
    if (has_text(line, "Error") || has_text(line, "Exception")) keep_latest(exceptions_, std::string(line));
    for (const char* death : {"Segmentation fault", "SIGSEGV", "Bus error"})
      digest_.has_crash |= has_text(line, death);
    auto error = known_error_in(line);
    // Such words tell of a bad import only when one was under way.
    if (!error || (error->is_vague && error->rule->id == "import-raises" && frames_ != 0 && !is_in_import_))
      return;
    const bool is_passing = is_warning(line);
    error->is_vague |= is_passing;
    auto& errors = is_passing ? warnings_ : error->is_vague ? vague_ : sure_;
    keep_latest(errors, std::move(*error));
  }

  LogDigest digest_;
  std::string line_, tail_;
  std::deque<KnownError> sure_, vague_, warnings_;
  std::deque<std::string> exceptions_;
  size_t frames_ = 0;  // of the last traceback
  bool follows_frame_ = false;
  bool is_in_import_ = false;
};

}  // namespace

LogDigest digest_log(std::istream& log, const Limits& limits) {
  const bool has_end = log.tellg() != std::istream::pos_type(-1);
  LogReader reader;
  std::string chunk(kLogChunk, '\0'), mark;
  for (uint64_t total = 0; log.read(chunk.data(), kLogChunk).gcount() > 0;) {
    const std::string_view bytes(chunk.data(), log.gcount());
    if (total == 0) mark = bytes.substr(0, 2);
    total += bytes.size();
    if (!has_end && total > limits.size) fail("the log is over {} bytes (--limit size=N)", limits.size);
    if (mark == "\xff\xfe" || mark == "\xfe\xff") {
      reader.take(narrowed_text(bytes, mark[0] == '\xff'));
    } else {
      reader.take(bytes.substr(total == bytes.size() && bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
    }
  }
  if (log.bad()) fail("the log cannot be read to its end");
  return reader.finish();
}

}  // namespace hostfit
