#include "patching/draft.h"

#include "base/encoding.h"
#include "base/path.h"

namespace hostfit::patching {
namespace {

// One old line, and what stands in its place.
struct Place {
  Strings before;
  std::optional<std::string> own;
  Strings after;

  void apply(const Edit& edit) {
    using enum Edit::Kind;
    if (edit.kind == kBefore || edit.kind == kAfter)
      return (edit.kind == kBefore ? before : after).push_back(edit.text);
    if (edit.kind == kLine) own = edit.text.empty() ? std::nullopt : std::optional(edit.text);
    if (!own || edit.kind == kLine || !has_text(*own, edit.old)) return;
    own = edit.kind == kReplace ? replace_all(*own, edit.old, edit.text)
                                : own->replace(own->rfind(edit.old), edit.old.size(), edit.text);
  }
};

}  // namespace

Draft Draft::with_all(Cures cures) const {
  Draft more = *this;
  for (Cure& cure : cures) {
    for (Edit& edit : cure.edits) {
      if (edit.file.empty()) edit.line = original_line(edit.line);
    }
    more.cures_.push_back(std::move(cure));
  }
  return more;
}

Draft Draft::without(size_t number) const {
  Draft fewer = *this;
  fewer.cures_.erase(fewer.cures_.begin() + static_cast<ptrdiff_t>(number));
  return fewer;
}

TextFile Draft::original_file(const std::string& name) const {
  if (name.empty()) return {original_.path, original_.text};
  if (name == kIgnoreFile) return {original_.ignore_path, original_.ignore_text};
  return {normal_path(join_path(original_.context, name)),
          FileSystem(original_.folder).read_text("/" + name)};
}

FileEdit Draft::edit_of(const std::string& name, std::vector<int>* origins) const {
  FileEdit whole{original_file(name)};
  const std::string text = replace_all(without_byte_order_mark(whole.file.text), "\r\n", "\n");
  std::vector<std::string_view> lines = split(text, "\n");
  if (lines.back().empty()) lines.pop_back();
  std::map<size_t, Place> places;
  for (const Cure& cure : cures_) {
    for (const Edit& edit : cure.edits) {
      const size_t line = std::clamp<size_t>(edit.line, 1, lines.size() + 1);
      if (edit.file != name) continue;
      places
          .try_emplace(line, Place{.own = line <= lines.size() ? std::optional(std::string(lines[line - 1]))
                                                               : std::nullopt})
          .first->second.apply(edit);
    }
  }
  for (size_t line = 1; line <= lines.size() + 1; ++line) {
    size_t count = 1;
    if (const auto place = places.find(line); place != places.end()) {
      const auto& [before, own, after] = place->second;
      count = before.size() + (own ? 1 : 0) + after.size();
      const bool is_old = line <= lines.size();
      if (!before.empty()) whole.changes.push_back({line, 0, before});
      if (is_old && own != lines[line - 1])
        whole.changes.push_back({line, 1, own ? Strings{*own} : Strings()});
      if (!after.empty()) whole.changes.push_back({line + (is_old ? 1 : 0), 0, after});
    }
    if (origins != nullptr) origins->insert(origins->end(), count, static_cast<int>(line));
  }
  return whole;
}

int Draft::original_line(int line) const {
  std::vector<int> origins;
  edit_of("", &origins);
  return origins.at(std::clamp<size_t>(line, 1, origins.size()) - 1);
}

Strings Draft::edited_files() const {
  Strings names;
  for (const Cure& cure : cures_) {
    for (const Edit& edit : cure.edits) add_once(names, edit.file);
  }
  return names;
}

FileEdits Draft::edits() const {
  FileEdits all;
  for (const std::string& name : edited_files()) all.push_back(edit_of(name));
  return all;
}

builder::Recipe Draft::recipe() const {
  builder::Recipe recipe = original_;
  const auto folder = std::make_shared<LayeredTree>(Limits(), original_.folder);
  for (const std::string& name : edited_files()) {
    std::string text = edit_of(name).new_text();
    if (name.empty()) {
      recipe.text = std::move(text);
    } else if (name == kIgnoreFile) {
      recipe.ignore_text = std::move(text);
    } else {
      Entry entry = original_.folder->entry(name);
      entry.file = file_of_bytes(Bytes(std::move(text)));
      folder->put(name, std::move(entry));
      recipe.folder = folder;
    }
  }
  return recipe;
}

}  // namespace hostfit::patching
