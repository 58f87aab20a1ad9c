#include "render/gpu_json.h"

#include <nlohmann/json.hpp>

#include "gpu_facts/support_names.h"

namespace hostfit {
namespace {

using Json = nlohmann::ordered_json;

// What cannot be told is an empty text in the structures, and null in JSON.
Json with_nulls(Json object) {
  for (Json& value : object) {
    if (value.is_string() && value.get_ref<const std::string&>().empty()) value = nullptr;
  }
  return object;
}

}  // namespace

// nlohmann finds these by argument-dependent lookup.

void to_json(Json& json, const GpuCoverage& gpu) {
  json = with_nulls({{"target", gpu.target},
                     {"gpus", gpu.gpus},
                     {"support", kGpuSupportNames.at(static_cast<size_t>(gpu.support))},
                     {"covered", gpu.covered},
                     {"containers", gpu.containers},
                     {"minimum_driver", gpu.minimum_driver}});
}

void to_json(Json& json, const DeviceCodeCount& entry) {
  json = with_nulls({{"section", entry.section},
                     {"role", entry.role},
                     {"kind", entry.kind},
                     {"target", entry.target},
                     {"isa", entry.isa},
                     {"zstd", entry.zstd},
                     {"count", entry.count}});
}

void to_json(Json& json, const CudaFileNeeds& file) {
  json = with_nulls({{"path", file.path},
                     {"toolkit", file.toolkit},
                     {"static_runtime", file.static_runtime},
                     {"component", file.component},
                     {"version", file.version},
                     {"cubins", file.cubins},
                     {"ptx", file.ptx},
                     {"entries", file.entries},
                     {"minimum_driver", file.minimum_driver},
                     {"coverage", file.coverage},
                     {"unread", file.unread}});
}

void to_json(Json& json, const CudaLibraryNeed& library) {
  json = with_nulls({{"name", library.name},
                     {"component", library.component},
                     {"linked", library.linked},
                     {"path", library.path},
                     {"wheel", library.wheel},
                     {"needed_by", library.needed_by}});
}

void to_json(Json& json, const CodeObjectCount& entry) {
  json = with_nulls({{"target", entry.target},
                     {"processor", entry.processor},
                     {"sramecc", entry.sramecc},
                     {"xnack", entry.xnack},
                     {"version", entry.version != 0 ? Json(entry.version) : Json()},
                     {"compressed", entry.compressed},
                     {"count", entry.count}});
}

void to_json(Json& json, const RocmFileNeeds& file) {
  json = with_nulls({{"path", file.path},
                     {"targets", file.targets},
                     {"entries", file.entries},
                     {"kpack_paths", file.kpack_paths},
                     {"unread", file.unread}});
}

void to_json(Json& json, const RocmLibraryNeed& library) {
  json = with_nulls({{"name", library.name},
                     {"component", library.component},
                     {"release", library.release},
                     {"path", library.path},
                     {"needed_by", library.needed_by}});
}

Json gpu_needs_as_json(const RocmNeeds& needs) {
  if (needs.files.empty()) return nullptr;
  return {{"targets", needs.targets},
          {"coverage", needs.coverage},
          {"libraries", needs.libraries},
          {"files", needs.files}};
}

Json gpu_needs_as_json(const GpuNeeds& needs) {
  if (needs.files.empty()) return nullptr;
  return with_nulls({{"toolkits", needs.toolkits},
                     {"cubins", needs.cubins},
                     {"ptx", needs.ptx},
                     {"minimum_driver", needs.minimum_driver},
                     {"coverage", needs.coverage},
                     {"libraries", needs.libraries},
                     {"files", needs.files}});
}

}  // namespace hostfit
