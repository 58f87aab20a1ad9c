#include <zstd.h>

#include <map>

#include "base/parallel.h"
#include "base/path.h"
#include "profile/capture.h"
#include "profile/profile.h"
#include "profile/saved_facts.h"
#include "profile/saved_gpu.h"
#include "profile/sections.h"

namespace hostfit {
namespace {

namespace layout = profile_layout;

std::string compress(std::string_view bytes) {
  constexpr int kLevel = 3;
  thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> kContext(ZSTD_createCCtx(),
                                                                                 ZSTD_freeCCtx);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compressCCtx(kContext.get(), frame.data(), frame.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) fail("cannot compress the profile: {}", ZSTD_getErrorName(size));
  return frame.substr(0, size);
}

std::vector<layout::Pair> pairs_of(const Section& section) {
  std::vector<layout::Pair> pairs;
  for (const auto& [key, value] : section) pairs.push_back({key, value});
  return pairs;
}

std::optional<layout::Mode> mode_to_save(const Entry& entry) {
  if (!entry.permissions) return std::nullopt;
  return layout::Mode{entry.permissions->mode & 07777, entry.permissions->owner, entry.permissions->group};
}

class ProfileWriter {
 public:
  ProfileWriter(const Target& target, const Capture& capture) : target_(target), capture_(capture) {
    bytes_ = layout::kMagic;
    bytes_.resize(layout::kFirstBlockAt);
  }

  std::string write(Session& session) {
    write_files(session);
    for (const auto& [path, entry] : capture_.seen->entries()) {
      if (!path.empty()) children_[std::string(parent_path(path))].emplace(base_name(path), &entry);
    }
    layout::Head head = describe_surroundings();
    head.root = write_folder("");
    for (const auto& [name, section] : all_sections(target_, session))
      head.sections.push_back({name, add_record(layout::Pairs{pairs_of(section)})});
    put(layout::kHeadAt, add_record(head).offset, 8);
    put(layout::kFormatAt, layout::kFormat, 4);
    put(layout::kSizeAt, bytes_.size(), 8);
    put(layout::kChecksumAt, layout::checksum(std::string_view(bytes_).substr(layout::kSizeAt)), 4);
    return std::move(bytes_);
  }

 private:
  void put(size_t offset, uint64_t number, size_t size) {
    for (size_t index = 0; index < size; ++index)
      bytes_[offset + index] = static_cast<char>(number >> (8 * index));
  }

  layout::Block add_frame(const std::string& frame) {
    bytes_ += frame;
    return {bytes_.size() - frame.size(), frame.size()};
  }
  layout::Block add_record(const auto& record) { return add_frame(compress(encode_record(record))); }

  layout::Head describe_surroundings() const {
    layout::Head head{.origin = target_.name,
                      .origin_kind = name_of(target_.kind),
                      .written_by = std::string(version()),
                      .kernel = target_.kernel,
                      .page_size = target_.page_size,
                      .environment = pairs_of(kept_variables(target_)),
                      .working_folder = target_.working_folder,
                      .scanned = {capture_.scanned.begin(), capture_.scanned.end()},
                      .gpu = encode_gpu_host(target_.gpu),
                      .is_in_fips_mode = target_.is_in_fips_mode,
                      .keeps_modes = !target_.profile || target_.profile->head().keeps_modes,
                      .root_mode = mode_to_save(target_.files->entry(""))};
    if (const auto& cpu = target_.cpu)
      head.cpu = {cpu->name, cpu->architecture, cpu->vendor, {cpu->features.begin(), cpu->features.end()}};
    for (const auto& [point, allowed] : target_.may_execute)
      (allowed ? head.exec_mounts : head.noexec_mounts).push_back(point);
    return head;
  }

  void write_files(Session& session) {
    std::vector<const File*> files;
    for (const auto& [path, entry] : capture_.seen->entries()) {
      if (entry.file && items_.try_emplace(entry.file.get()).second) files.push_back(entry.file.get());
    }
    Strings frames(files.size());
    parallel_for(session, files.size(), [&](size_t index) {
      const File& file = *files[index];
      layout::Item& item = items_.at(&file);
      const bool whole = capture_.configuration.contains(&file);
      try {
        frames[index] = whole ? compress(file.read().view()) : compress(encode_facts(*file.object()));
        item.kind = whole ? layout::Item::Kind::kBytes : layout::Item::Kind::kFacts;
      } catch (const Error& error) {
        item = {.kind = layout::Item::Kind::kUnreadable, .text = error.what()};
      }
    });
    for (size_t index = 0; index < files.size(); ++index)
      items_.at(files[index]).block = add_frame(frames[index]);
  }

  layout::Item item_for(const std::string& path, const Entry& entry) {
    using enum layout::Item::Kind;
    switch (entry.kind) {
      case Entry::Kind::kFile: return items_.at(entry.file.get());
      case Entry::Kind::kFolder: return {.kind = kFolder, .block = write_folder(path)};
      case Entry::Kind::kSymlink: return {.kind = kLink, .text = entry.link};
      case Entry::Kind::kAbsent: return {.kind = kAbsent};
      case Entry::Kind::kSpecial: return {.kind = kSpecial};
      default: return {.kind = kUnseen};
    }
  }

  layout::Block write_folder(const std::string& path) {
    const auto& saved = children_[path];
    layout::Folder folder;
    try {
      for (const std::string& name : capture_.seen->original().list(path)) {
        if (!saved.contains(name)) folder.others.push_back(layout::checksum(name));
      }
      std::ranges::sort(folder.others);
      folder.is_listed = true;
    } catch (const Error&) {
      folder.is_listed = false;
    }
    for (const auto& [name, entry] : saved) {
      if (folder.is_listed && entry->kind == Entry::Kind::kAbsent) continue;
      folder.items.push_back(item_for(join_path(path, name), *entry));
      folder.items.back().name = name;
      folder.items.back().mode = mode_to_save(*entry);
    }
    return add_record(folder);
  }

  const Target& target_;
  const Capture& capture_;
  std::string bytes_;
  std::map<const File*, layout::Item> items_;
  std::map<std::string, std::map<std::string, const Entry*>> children_;
};

}  // namespace

std::string write_profile(const Target& target, const Capture& capture, Session& session) {
  return ProfileWriter(target, capture).write(session);
}

}  // namespace hostfit
