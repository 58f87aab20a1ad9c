#include "target/plug_in_folders.h"

#include "base/data.h"
#include "base/path.h"

namespace hostfit {

Strings plug_ins_beside(const FileSystem& files, std::string_view library) {
  static const Table table(data_file("neighbouring-plug-ins.tsv"));
  Strings paths;
  for (const Table::Row& row : table) {
    if (!matches_pattern(row["opener"], base_name(library))) continue;
    const std::string folder = normal_path(join_path(parent_path(library), row["folder"]));
    for (const std::string& name : files.list(folder)) {
      if (matches_pattern(row["file"], name)) paths.push_back(join_path(folder, name));
    }
  }
  return paths;
}

}  // namespace hostfit
