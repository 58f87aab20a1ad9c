// Small trees over so few names that random links and paths often lead somewhere.
#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "dice.h"
#include "tree/file_tree.h"

namespace hostfit::test {

// By relative path, so a folder comes before what it holds.
using TreePlan = std::map<std::string, Entry>;

inline Entry text_entry(std::string text) {
  return {Entry::Kind::kFile, file_of_bytes(Bytes(std::move(text)))};
}
inline Entry link_entry(std::string to) { return {.kind = Entry::Kind::kSymlink, .link = std::move(to)}; }

// Relative, with the odd "..", "." and doubled or final slash.
inline std::string random_path(Dice& dice, const Strings& names) {
  std::string path = dice.one_in(4) ? ".." : dice.pick(names);
  for (size_t left = dice.below(4); left > 0; --left)
    path += "/" + (dice.one_in(3) ? dice.word({"..", "..", ".", ""}) : dice.pick(names));
  return path;
}

// Each file holds its own path. Absolute links start with `top`.
inline TreePlan random_tree(Dice& dice, const Strings& names, const std::string& top = "") {
  TreePlan plan;
  Strings folders = {""};
  for (int round = 0; round < 24; ++round) {
    std::string path = dice.pick(folders);
    path += dice.pick(names);
    if (plan.contains(path)) continue;
    if (round == 0 || dice.one_in(3)) {
      plan[path] = {Entry::Kind::kFolder};
      folders.push_back(path + "/");
    } else if (dice.one_in(3)) {
      plan[path] = text_entry(path);
    } else {
      const std::string start = dice.one_in(3) ? top + "/" : "";
      plan[path] = link_entry(start + random_path(dice, names));
    }
  }
  return plan;
}

inline TreePointer tree_of(const TreePlan& plan) {
  const auto tree = std::make_shared<MemoryTree>();
  for (const auto& [path, entry] : plan) tree->add(path, entry);
  return tree;
}

// For the message of a failure.
inline std::string drawing_of(const TreePlan& plan) {
  std::string text;
  for (const auto& [path, entry] : plan)
    text += path +
            (entry.kind == Entry::Kind::kFolder ? "/"
             : entry.link.empty()               ? ""
                                                : " -> " + entry.link) +
            "\n";
  return text;
}

}  // namespace hostfit::test
