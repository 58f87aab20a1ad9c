// Finding a module's file along sys.path or a package's __path__.
#include "base/error.h"
#include "base/path.h"
#include "python/importing/modules.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

std::string distribution_key(std::string_view name) {
  return replace_all(replace_all(lower_case(name), "-", "_"), ".", "_");
}

// Whether the package defines the finder, or the finder holds its name.
bool serves(const Value& finder, std::string_view package) {
  if (!finder.is_object()) return false;
  const Object& type = finder.is(Type::kInstance) ? *finder.object->type : *finder.object;
  const auto names_it = [&](const Value& value) {
    return value.is(Type::kStr) && top_level(value.text()) == package;
  };
  const auto holds_it = [&](const Dict::Entry& entry) {
    return entry.value.is_sequence() ? std::ranges::any_of(entry.value.list->items, names_it)
                                     : names_it(entry.value);
  };
  return std::ranges::any_of(type.attributes->entries, holds_it) ||
         std::ranges::any_of(finder.object->attributes->entries, holds_it);
}

}  // namespace

const Strings& Modules::listing(std::string_view folder) {
  if (const auto known = listings_.find(folder); known != listings_.end()) return *known->second;
  Machine& machine = evaluator_.machine();
  auto names = machine.kind_of(folder) == PathKind::kFolder ? machine.shared_listing(folder)
                                                            : std::make_shared<const Strings>();
  evaluator_.charge(names->size() / 4);
  return *listings_.emplace(folder, std::move(names)).first->second;
}

// Looking for a file is how a load begins, so the first look at each path counts as progress.
void Modules::note_look_at(std::string_view path) {
  constexpr size_t kRemembered = 5000;
  if (looked_at_.size() < kRemembered && looked_at_.emplace(path).second) evaluator_.note_progress();
}

Value Modules::search_path(const Value& parent) {
  if (!parent.is_set()) return sys_->get("path");
  if (!parent.is_object()) return kUnknown;
  const Value folders = parent.object->attributes->get("__path__");
  return folders.is_set() ? folders : parent.is(Type::kModule) ? heap().sequence(Type::kList) : kUnknown;
}

// Looks for the module file NAME.SUFFIX, in CPython's order of suffixes.
bool Modules::find_in(std::string_view folder, std::string_view name, Found& found) {
  const Strings& names = listing(folder);
  const std::string stem = std::string(name) + ".";
  const auto first = std::ranges::lower_bound(names, stem);
  const auto last =
      std::find_if(first, names.end(), [&](const std::string& file) { return !file.starts_with(stem); });
  const auto take = [&](std::string_view suffix) {
    const auto match =
        std::find_if(first, last, [&](std::string_view file) { return file.substr(name.size()) == suffix; });
    if (match == last) return false;
    // One that is listed and cannot be read is still the one that Python would take.
    const PathKind kind = evaluator_.machine().kind_of(join_path(folder, *match));
    if (kind != PathKind::kFile && kind != PathKind::kUnseen) return false;
    found.file = join_path(folder, *match);
    return true;
  };
  if (std::ranges::any_of(evaluator_.machine().platform().extension_suffixes, take) || take(".py") ||
      take(".pyc")) {
    return true;
  }
  for (auto file = first; file != last; ++file) {
    if (file->ends_with(evaluator_.machine().platform().extension_suffixes.front()))
      found.variants.push_back(join_path(folder, *file));
  }
  const auto other = std::find_if(
      first, last, [](const std::string& file) { return file.ends_with(".so") || file.ends_with(".pyd"); });
  if (other != last && found.other_file.empty()) found.other_file = join_path(folder, *other);
  return false;
}

Modules::Found Modules::find(std::string_view name, const Value& folders) {
  Found found = find_along(name, folders);
  if (!found.file.empty()) return found;
  Found editable = find_editable(name);
  return !editable.file.empty() || (editable.exists() && !found.exists()) ? editable : found;
}

Modules::Found Modules::find_along(std::string_view name, const Value& folders) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  const List& list = *evaluator_.items(folders);
  evaluator_.charge(list.items.size());
  Found found{.unsure = !list.exact()};
  for (const Value& entry : list.items) {
    found.unsure =
        found.unsure || entry.is_unknown() || (entry.is_text() && is_within(entry.text(), kTemporaryFolder));
    if (!entry.is(Type::kStr)) continue;
    const std::string_view folder = entry.text().starts_with('/') || working_folder_.empty()
                                        ? entry.text()
                                        : heap().text(absolute(entry.text())).text();
    found.unsure |= !folder.starts_with('/') && is_running_program_;
    if (!folder.starts_with('/')) continue;
    const std::string inner = join_path(folder, last);
    const bool has_folder = std::ranges::binary_search(listing(folder), last, std::less<>()) &&
                            evaluator_.machine().kind_of(inner) == PathKind::kFolder;
    if (has_folder && find_in(inner, "__init__", found)) return {found.file, {inner}};
    if (find_in(folder, last, found)) return {found.file};
    if (has_folder) found.folders.push_back(inner);
    // A zip archive or an egg.
    if (listing(folder).empty() && evaluator_.machine().kind_of(folder) == PathKind::kFile)
      found.unsure = true;
  }
  return found;
}

Modules::Found Modules::find_editable(std::string_view name) {
  const auto& places = evaluator_.machine().platform().module_places;
  const auto place = places.lower_bound(std::string(name));
  if (place == places.end()) return {};
  // A package that only holds mapped modules.
  if (place->first.starts_with(std::string(name) + ".")) return {.folders = {"/<editable>"}};
  if (place->first != name) return {};
  const Value folder = heap().text(parent_path(place->second));
  return find_along(base_name(place->second), heap().sequence(Type::kList, {&folder, 1}));
}

// The finders that packages have added to sys.meta_path. One whose answer is not known is taken to answer
// for its own package alone.
Modules::Found Modules::ask_finders(std::string_view name, const Value& folders) {
  for (const Value& finder : snapshot(evaluator_.items(sys_->get("meta_path"))->items)) {
    if (finder.is(Type::kClass) && finder.object->attributes->get("_is_standard").is_set()) continue;
    Value method = evaluator_.find_attribute(finder, "find_spec");
    if (!method.is_set() && minor_ < 12) method = evaluator_.find_attribute(finder, "find_module");
    if (!method.is_set()) continue;
    // However often it has been asked, its answer matters.
    const Value function = method.is(Type::kMethod) ? method.method->callee : method;
    if (function.is_function()) evaluator_.wasted_steps(*function.function->definition->code) = 0;
    const bool is_top = !has_text(name, ".");
    const Value spec = evaluator_.call(method, {heap().text(name), is_top ? kNone : folders, kNone});
    if (spec.is(Type::kNone)) continue;
    // One that was made by code which was not followed could be anyone's.
    if (spec.is_unknown() && (finder.is_object() ? !serves(finder, top_level(name)) : is_top)) continue;
    const Value origin = spec.is(Type::kInstance) ? spec.object->attributes->get("origin") : kUnknown;
    if (origin.is(Type::kStr) && evaluator_.machine().kind_of(origin.text()) == PathKind::kFile) {
      return {std::string(origin.text())};
    }
    return {.unsure = true};
  }
  return {};
}

// The builds are one need. When the finder's choice cannot be told, it is taken to be one that loads.
Modules::Found Modules::choose_variant(std::string_view name, const Value& folders, Found found) {
  if (found.exists() || found.variants.empty()) return found;
  Found chosen = ask_finders(name, folders);
  if (!chosen.unsure) return chosen.exists() ? chosen : found;
  const auto loads = [&](const std::string& file) { return !evaluator_.machine().has_failing_file(file); };
  const auto variant = std::ranges::find_if(found.variants, loads);
  return {variant != found.variants.end() ? *variant : found.variants.front()};
}

Value Modules::describe(std::string_view name) {
  const size_t dot = name.rfind('.');
  const Value parent = dot == std::string_view::npos ? Value() : import(name.substr(0, dot));
  if (is_standard(name) == true) return heap().sequence(Type::kTuple, std::array{kUnknown, kUnknown});
  const Found found = find(name, search_path(parent));
  if (!found.exists()) {
    const bool unsure = found.unsure || is_imported(name) ||
                        evaluator_.machine().supply_of(cut(name, ".").first) == Supply::kLikely;
    return unsure ? kUnknown : kNone;
  }
  return description_of(found);
}

Value Modules::describe_along(std::string_view name, const Value& folders) {
  const Found found = find_along(name, folders);
  return found.exists() ? description_of(found) : found.unsure || is_standard(name) ? kUnknown : kNone;
}

Value Modules::description_of(const Found& found) {
  const Value folders = found.folders.empty() ? kNone : heap().sequence(Type::kList);
  for (const std::string& folder : found.folders) heap().append(folders, heap().text(folder));
  return heap().sequence(Type::kTuple,
                         std::array{found.file.empty() ? kNone : heap().text(found.file), folders});
}

Strings Modules::distributions() {
  Strings found;
  for (const Value& folder : evaluator_.items(sys_->get("path"))->items) {
    if (!folder.is(Type::kStr) || !folder.text().starts_with('/')) continue;
    const Strings& entries = listing(folder.text());
    evaluator_.charge(entries.size() / 8);
    for (const std::string& entry : entries) {
      if (entry.ends_with(".dist-info") || entry.ends_with(".egg-info"))
        found.push_back(join_path(folder.text(), entry));
    }
  }
  return found;
}

Value Modules::find_distribution(std::string_view name) {
  const std::string wanted = distribution_key(name);
  note_look_at(wanted);
  for (const std::string& folder : distributions()) {
    const std::string_view entry = base_name(folder);
    if (distribution_key(cut(entry.substr(0, entry.rfind('.')), "-").first) == wanted)
      return heap().text(folder);
  }
  return evaluator_.machine().supply_of(wanted) == Supply::kLikely ? kUnknown : kNone;
}

}  // namespace hostfit::python
