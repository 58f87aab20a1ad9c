#include "remedy/pin_edits.h"

#include "base/error.h"
#include "base/path.h"
#include "packaging/requirement.h"
#include "packaging/toml_values.h"

namespace hostfit {
namespace {

// A place where a file names a project.
struct Mention {
  std::string project;
  size_t name_at = 0, name_size = 0;
  size_t range_at = 0, range_size = 0;
  bool requires_it = true;  // as a constraint does not
  bool has_marker = false;
  bool is_poetrys = false;  // then the range is within quotes, and the name is a key
};

// All that a file says of projects, and how it takes another.
struct Listing {
  const TextFile* file = nullptr;
  std::vector<Mention> mentions;
  std::optional<size_t> end;  // where a new one goes
  std::string before, after;  // around a new one
  bool is_poetrys = false;
  bool starts_list = false;  // it has none yet
  std::vector<SpanEdit> spans;
  std::string added;
};

// The requirement at `at`, whose text may go on with a marker, options or a comment.
std::optional<Mention> mention_at(std::string_view whole, size_t at, size_t size) {
  const std::string_view text = whole.substr(at, size);
  size_t end = 0;
  while (end < text.size() && (in_word(text[end]) || text[end] == '-' || text[end] == '.')) ++end;
  if (end == 0 || !in_word(text[0])) return std::nullopt;
  Mention mention{normal_project_name(text.substr(0, end)), at, end};
  if (trim(text.substr(end)).starts_with('[')) end = std::min(text.find(']'), text.size() - 1) + 1;
  const std::string_view rest = text.substr(end);
  const std::string_view range = rest.substr(0, std::min(rest.find_first_of(";#\\"), rest.find(" --")));
  // A URL or a path has no other release.
  if (!trim(range).empty() && !has_text("<>=!~(", trim(range).substr(0, 1))) return std::nullopt;
  mention.range_at = at + end;
  mention.range_size = range.find_last_not_of(" \t\r") + 1;
  mention.has_marker = rest.substr(range.size()).starts_with(';');
  return mention;
}

// The last parts of the paths that -c names.
Strings constraint_files_in(const std::vector<TextFile>& files) {
  Strings names;
  for (const TextFile& file : files) {
    for (const std::string_view line : words(file.text, "\r\n\xef\xbb\xbf")) {
      const auto parts = words(line, " \t=");
      if (parts.size() > 1 && (parts[0] == "-c" || parts[0] == "--constraint"))
        names.emplace_back(base_name(parts[1]));
    }
  }
  return names;
}

Listing listing_of_requirements(const TextFile& file, bool constrains) {
  Listing listing{&file};
  const std::string_view text = file.text;
  bool is_continued = false;
  for (const std::string_view line : split(text, "\n")) {
    const std::string_view content = trim(line, " \t\r\xef\xbb\xbf");
    if (std::exchange(is_continued, content.ends_with('\\')) || content.empty()) continue;
    if (auto mention = mention_at(text, content.data() - text.data(), content.size())) {
      mention->requires_it = !constrains;
      listing.mentions.push_back(std::move(*mention));
    }
  }
  if (constrains) return listing;
  listing.end = text.size();
  (text.empty() || text.ends_with('\n') ? listing.after : listing.before) = "\n";
  return listing;
}

class PyProjectListing {
 public:
  explicit PyProjectListing(const TextFile& file)
      : text_(file.text), lines_(split(text_, "\n")), listing_{&file} {}

  Listing read() {
    const toml::table table = parse_toml(text_);
    const TomlView top = view_of(table), poetry = top["tool"]["poetry"];
    add_list(top["project"]["dependencies"], true);
    for (const TomlView lists : {top["project"]["optional-dependencies"], top["dependency-groups"]}) {
      for (const auto& [name, list] : entries_at(lists)) add_list(list, false);
    }
    for (const char* key : {"dev-dependencies", "constraint-dependencies", "override-dependencies"})
      add_list(top["tool"]["uv"][key], false);
    add_poetry_table(poetry["dependencies"], !top["project"]["dependencies"]);
    for (const auto& [name, group] : entries_at(poetry["group"]))
      add_poetry_table(group["dependencies"], false);

    if (top["project"]["dependencies"].is_array()) {
      add_to_list(top["project"]["dependencies"]);
    } else if (poetry["dependencies"].is_table()) {
      listing_.is_poetrys = true;
      add_to_table(poetry["dependencies"]);
    } else if (top["project"].is_table() && !contains(texts_at(top["project"]["dynamic"]), "dependencies")) {
      start_list(top["project"]);
    }
    return std::move(listing_);
  }

 private:
  // Columns count characters.
  size_t offset_of(const toml::source_region& region) const {
    if (region.begin.line == 0 || region.begin.line > lines_.size()) fail("a value has no place");
    size_t at = lines_[region.begin.line - 1].data() - text_.data();
    if (at == 0 && text_.starts_with("\xef\xbb\xbf")) at = 3;
    for (size_t column = 1; column < region.begin.column && at < text_.size(); ++column) {
      for (++at; at < text_.size() && (text_[at] & 0xC0) == 0x80;) ++at;
    }
    return at;
  }

  // What stands between the quotes of a string on one line.
  std::optional<std::string_view> quoted_text(TomlView value) const {
    if (!value.is_string()) return std::nullopt;
    const std::string_view rest = text_.substr(offset_of(value.node()->source()));
    const size_t end = rest.empty() ? std::string_view::npos : rest.find(rest[0], 1);
    if (end == std::string_view::npos || end == 1) return std::nullopt;
    return rest.substr(1, end - 1);
  }

  void add_list(TomlView list, bool is_required) {
    for (const TomlView item : items_at(list)) {
      const auto quoted = quoted_text(item);
      if (auto mention =
              quoted ? mention_at(text_, quoted->data() - text_.data(), quoted->size()) : std::nullopt) {
        mention->requires_it = is_required;
        listing_.mentions.push_back(std::move(*mention));
      }
    }
  }

  void add_poetry_table(TomlView table, bool is_required) {
    if (!table.is_table()) return;
    for (const auto& [key, node] : *table.as_table()) {
      const TomlView value = view_of(node);
      for (const TomlView entry : value.is_array() ? items_at(value) : std::vector{value}) {
        const auto range = quoted_text(entry.is_string() ? entry : entry["version"]);
        const size_t name_at = text_.find(key.str(), offset_of(key.source()));
        if (!range || name_at == std::string_view::npos) continue;
        listing_.mentions.push_back({normal_project_name(key.str()), name_at, key.str().size(),
                                     static_cast<size_t>(range->data() - text_.data()), range->size(),
                                     is_required && !entry["optional"].value_or(false), false, true});
      }
    }
  }

  // At its start, where commas and comments are not in the way.
  void add_to_list(TomlView list) {
    const std::vector<TomlView> items = items_at(list);
    listing_.end =
        items.empty() ? offset_of(list.node()->source()) + 1 : offset_of(items[0].node()->source());
    const size_t line = text_.substr(0, *listing_.end).rfind('\n') + 1;
    const std::string_view lead = text_.substr(line, *listing_.end - line);
    listing_.before = "\"";
    listing_.after = trim(lead).empty() ? "\",\n" + std::string(lead) : "\", ";
  }

  // Below its heading, if it has one.
  void add_to_table(TomlView table) {
    const size_t heading = offset_of(table.node()->source());
    const size_t end = text_.find('\n', heading);
    if (!text_.substr(heading).starts_with('[') || end == std::string_view::npos) return;
    listing_.end = end + 1;
    listing_.after = "\n";
  }

  void start_list(TomlView project) {
    add_to_table(project);
    listing_.starts_list = true;
    listing_.before = "    \"";
    listing_.after = "\",\n";
  }

  std::string_view text_;
  std::vector<std::string_view> lines_;
  Listing listing_;
};

bool is_pyproject(const TextFile& file) { return lower_case(base_name(file.path)) == "pyproject.toml"; }

// Requirements go first.
std::vector<Listing> listings_of(const std::vector<TextFile>& files) {
  const Strings constraints = constraint_files_in(files);
  std::vector<Listing> listings;
  for (const TextFile& file : files) {
    if (!is_pyproject(file))
      listings.push_back(listing_of_requirements(file, contains(constraints, base_name(file.path))));
  }
  for (const TextFile& file : files) {
    if (is_pyproject(file)) listings.push_back(PyProjectListing(file).read());
  }
  return listings;
}

// Gives whether the files now ask for it.
bool write_pin(const ProjectPin& pin, std::vector<Listing>& listings) {
  const std::string& named = pin.replaced.empty() ? pin.project : pin.replaced;
  const std::string poetry_range = pin.specifier.substr(pin.specifier.starts_with("==") ? 2 : 0);
  bool is_required = false, is_named = false;
  for (Listing& listing : listings) {
    for (const Mention& mention : listing.mentions) {
      if (mention.project != named) continue;
      if (!pin.replaced.empty()) listing.spans.push_back({mention.name_at, mention.name_size, pin.project});
      listing.spans.push_back(
          {mention.range_at, mention.range_size, mention.is_poetrys ? poetry_range : pin.specifier});
      is_named = true;
      is_required |= mention.requires_it && !(mention.has_marker && pin.is_new);
    }
  }
  if (is_required || !pin.replaced.empty()) return is_named;
  const auto home = std::ranges::find_if(listings, [](const Listing& each) { return each.end.has_value(); });
  if (home == listings.end()) return false;
  // A table cannot have a key twice.
  const auto is_its_key = [&](const Mention& each) { return each.is_poetrys && each.project == named; };
  if (home->is_poetrys && std::ranges::any_of(home->mentions, is_its_key)) return !pin.is_new;
  const std::string line =
      home->is_poetrys ? fmt::format("{} = \"{}\"", pin.project, poetry_range) : pin.project + pin.specifier;
  home->added += home->before + line + home->after;
  return true;
}

}  // namespace

PinEdits write_pins(const std::vector<TextFile>& files, const std::vector<ProjectPin>& pins) {
  if (std::ranges::any_of(files, [](const TextFile& file) { return has_text(file.text, "--hash"); }))
    return {};
  try {
    std::vector<Listing> listings = listings_of(files);
    PinEdits result;
    for (const ProjectPin& pin : pins) {
      if (write_pin(pin, listings)) result.written.push_back(pin.project);
    }
    for (Listing& listing : listings) {
      if (!listing.added.empty())
        listing.spans.push_back(
            {*listing.end, 0,
             listing.starts_list ? "dependencies = [\n" + listing.added + "]\n" : listing.added});
      if (listing.spans.empty()) continue;
      result.edits.push_back(edit_of_spans(*listing.file, listing.spans));
      // No patch is better than one that breaks the file.
      if (is_pyproject(*listing.file)) parse_toml(result.edits.back().new_text());
    }
    return result;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace hostfit
