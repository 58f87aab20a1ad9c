#include "remedy/patch.h"

#include <filesystem>
#include <map>
#include <span>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr size_t kContextLines = 3;

// Each with its line end.
Strings whole_lines_of(std::string_view text) {
  Strings lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// A change as it stands in a diff: old lines from `first` up to `end`, and the very bytes of the new ones.
struct Replacement {
  size_t first = 0;
  size_t end = 0;
  Strings added;
};

// Changes that touch are joined.
std::vector<Replacement> replacements_in(const FileEdit& edit, const Strings& lines) {
  std::vector<LineEdit> changes;
  for (const LineEdit& change : edit.changes) add_once(changes, change);
  std::ranges::stable_sort(changes, {},
                           [](const LineEdit& each) { return std::pair(each.line, each.removed); });
  const std::string line_end = !lines.empty() && lines[0].ends_with("\r\n") ? "\r\n" : "\n";
  std::vector<Replacement> all;
  for (const LineEdit& change : changes) {
    const size_t first = change.line - 1;
    if (first > lines.size() || change.removed > lines.size() - first ||
        (!all.empty() && first < all.back().end))
      fail("{}: line {} cannot be changed in that way", edit.file.path, change.line);
    if (all.empty() || all.back().end != first) all.push_back({first});
    all.back().end = first + change.removed;
    for (const std::string& line : change.added) all.back().added.push_back(line + line_end);
  }
  if (all.empty() || lines.empty()) return all;

  // The mark stays at the start of the file.
  if (Replacement& top = all.front(); top.first == 0 && lines[0].starts_with(kUtf8Mark)) {
    if (top.end == 0) {
      top.added.push_back(lines[top.end++].substr(kUtf8Mark.size()));
    } else if (top.added.empty() && top.end < lines.size()) {
      top.added.push_back(lines[top.end++]);
    }
    if (!top.added.empty()) top.added[0].insert(0, kUtf8Mark);
  }
  // A last line that is not ended must be, if others are to follow.
  if (Replacement& last = all.back(); last.first == lines.size() && !lines.back().ends_with('\n')) {
    if (all.size() > 1 && all[all.size() - 2].end == last.first) {
      all[all.size() - 2].added.back() += line_end;
    } else {
      last.added.insert(last.added.begin(), lines[--last.first] + line_end);
    }
  }
  std::erase_if(all, [&](const Replacement& each) {
    return std::ranges::equal(each.added, std::span(lines).subspan(each.first, each.end - each.first));
  });
  return all;
}

void add_diff_line(char sign, const std::string& line, std::string& diff) {
  diff += sign + line + (line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

// A password in a line nearby stays out, but for the one line after a change by which git knows its place.
std::string hunks_of(const FileEdit& edit) {
  const Strings lines = whole_lines_of(edit.file.text);
  const std::vector<Replacement> all = replacements_in(edit, lines);
  const auto is_public = [&](size_t line) { return secrets_in(lines[line]).empty(); };
  std::string diff;
  size_t written = 0, new_written = 0;  // lines up to the end of the last hunk
  for (size_t next = 0; next < all.size();) {
    size_t start = all[next].first;
    while (start > written && all[next].first - start < kContextLines && is_public(start - 1)) --start;
    std::string body;
    size_t at = start, new_count = 0;
    for (size_t end = all[next].first; next < all.size() && all[next].first <= end; ++next) {
      for (; at < all[next].first; ++at, ++new_count) add_diff_line(' ', lines[at], body);
      for (; at < all[next].end; ++at) add_diff_line('-', lines[at], body);
      for (const std::string& line : all[next].added) add_diff_line('+', line, body);
      new_count += all[next].added.size();
      end = std::min(at + 1, lines.size());
      while (end < lines.size() && end - at < kContextLines && is_public(end)) ++end;
      if (next + 1 < all.size() && all[next + 1].first <= end) continue;
      for (; at < end; ++at, ++new_count) add_diff_line(' ', lines[at], body);
    }
    const size_t new_start = new_written + start - written;
    diff += fmt::format("@@ -{},{} +{},{} @@\n{}", start + (at > start ? 1 : 0), at - start,
                        new_start + (new_count > 0 ? 1 : 0), new_count, body);
    written = at;
    new_written = new_start + new_count;
  }
  return diff;
}

// As git quotes one.
std::string name_in_diff(const std::string& path) {
  std::string escaped;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    escaped += byte < ' ' || c == '"' || c == '\\' ? fmt::format("\\{:03o}", byte) : std::string{c};
  }
  return escaped != path ? '"' + escaped + '"' : has_text(path, " ") ? path + "\t" : path;
}

// git follows no link.
std::string path_without_links(const std::string& path) {
  std::error_code unreadable;
  const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unreadable);
  return unreadable ? path : real;
}

}  // namespace

std::optional<TextFile> read_for_editing(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  try {
    const Bytes bytes = Bytes::of_file(path);
    if (bytes.size() > limits::kTextBytes || bytes.view().find('\0') != std::string_view::npos)
      return std::nullopt;
    return TextFile{path, std::string(bytes.view())};
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string FileEdit::new_text() const {
  const Strings lines = whole_lines_of(file.text);
  std::string text;
  size_t at = 0;
  for (const Replacement& each : replacements_in(*this, lines)) {
    text += join(std::span(lines).subspan(at, each.first - at), "") + join(each.added, "");
    at = each.end;
  }
  return text + join(std::span(lines).subspan(at), "");
}

FileEdit edit_of_spans(TextFile file, std::vector<SpanEdit> spans) {
  FileEdit edit{std::move(file)};
  const std::string_view text = edit.file.text;
  const size_t top = text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0;
  const auto line_end_at = [&](size_t at) { return std::min(text.find('\n', at), text.size()); };
  std::ranges::stable_sort(spans, {}, [](const SpanEdit& each) { return std::pair(each.at, each.size); });
  for (size_t next = 0; next < spans.size();) {
    const size_t start = std::max(top, text.substr(0, spans[next].at).rfind('\n') + 1);
    size_t at = start;
    std::string changed;
    for (; next < spans.size() && spans[next].at <= line_end_at(at); ++next) {
      changed.append(text.substr(at, spans[next].at - at)).append(spans[next].text);
      at = spans[next].at + spans[next].size;
    }
    changed += text.substr(at, line_end_at(at) - at);
    const auto lines_before = [&](size_t end) -> size_t {
      return std::ranges::count(text.substr(0, end), '\n');
    };
    LineEdit change{lines_before(start) + 1, lines_before(at) - lines_before(start) + 1};
    for (const std::string_view line : split(changed, "\n"))
      change.added.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    // Its last line may be as it was, as when lines are put before it.
    const size_t last = std::max(top, text.substr(0, at).rfind('\n') + 1);
    if (change.added.back() == trim(text.substr(last, line_end_at(at) - last), "\r")) {
      change.added.pop_back();
      --change.removed;
    }
    edit.changes.push_back(std::move(change));
  }
  return edit;
}

std::string unified_diff(const FileEdits& edits) {
  std::map<std::string, FileEdit> by_path;
  for (const FileEdit& edit : edits) {
    append_to(
        by_path.try_emplace(path_without_links(edit.file.path), FileEdit{edit.file}).first->second.changes,
        edit.changes);
  }
  std::erase_if(by_path, [](const auto& each) { return each.second.new_text() == each.second.file.text; });
  const std::string here = path_without_links(".");
  const auto is_above_all = [&](std::string_view folder) {
    return std::ranges::all_of(by_path, [&](const auto& each) { return is_within(each.first, folder); });
  };
  std::string_view folder = is_above_all(here) ? std::string_view(here) : parent_path(by_path.begin()->first);
  while (!folder.empty() && folder != "/" && !is_above_all(folder)) folder = parent_path(folder);
  std::string diff = folder == here ? "" : "# Apply it in " + name_in_diff(std::string(folder)) + "\n";
  // Under a "diff --git" line, paths would start at the top of the repository.
  for (const auto& [path, edit] : by_path) {
    const std::string name(path_below(path, folder));
    diff += fmt::format("--- {}\n+++ {}\n{}", name_in_diff("a/" + name), name_in_diff("b/" + name),
                        hunks_of(edit));
  }
  return diff;
}

}  // namespace hostfit
