#include "profile/profile.h"

#include <zstd.h>

#include <map>

#include "base/path.h"
#include "profile/saved_facts.h"
#include "profile/saved_gpu.h"

namespace hostfit {
namespace {

namespace layout = profile_layout;
using ProfilePointer = std::shared_ptr<const Profile>;

// The facts of the largest real libraries take a few tens of megabytes.
constexpr uint64_t kLargestBlock = uint64_t{256} << 20;

class SavedFile : public File {
 public:
  SavedFile(ProfilePointer profile, layout::Item item)
      : profile_(std::move(profile)), item_(std::move(item)) {}

  Bytes read() const override {
    if (item_.kind == layout::Item::Kind::kUnreadable) fail("{}", item_.text);
    if (item_.kind == layout::Item::Kind::kFacts) fail("a profile holds only its dynamic tables");
    return Bytes(profile_->unpack(item_.block));
  }
  bool equals(const SavedFile& other) const {
    return item_.kind == other.item_.kind && item_.text == other.item_.text &&
           profile_->stored(item_.block) == other.profile_->stored(other.item_.block);
  }

 private:
  ObjectFacts read_facts() const override {
    return item_.kind == layout::Item::Kind::kFacts ? decode_facts(profile_->unpack(item_.block))
                                                    : File::read_facts();
  }

  ProfilePointer profile_;
  layout::Item item_;
};

class SavedTree : public FileTree {
 public:
  explicit SavedTree(ProfilePointer profile) : profile_(std::move(profile)) {}

  Entry entry(std::string_view path) const override {
    const std::scoped_lock lock(lock_);
    const layout::Item item = item_at(path);
    Entry found = entry_of(item);
    if (item.mode) found.permissions = Permissions{item.mode->bits, item.mode->owner, item.mode->group};
    return found;
  }

  Strings list(std::string_view folder) const override {
    const std::scoped_lock lock(lock_);
    const layout::Item found = item_at(folder);
    Strings names;
    if (found.kind != layout::Item::Kind::kFolder) return names;
    for (const layout::Item& item : folder_in(found.block).items) {
      if (item.kind != layout::Item::Kind::kAbsent) names.push_back(item.name);
    }
    return names;
  }

 private:
  Entry entry_of(const layout::Item& item) const {
    using enum layout::Item::Kind;
    switch (item.kind) {
      case kAbsent: return {};
      case kFolder: return {Entry::Kind::kFolder};
      case kLink: return {.kind = Entry::Kind::kSymlink, .link = item.text};
      case kSpecial: return {Entry::Kind::kSpecial};
      case kUnreadable: return {Entry::Kind::kFile, std::make_shared<SavedFile>(profile_, item)};
      case kFacts:
      case kBytes: {
        FilePointer& file = files_[item.block.offset];
        if (!file) file = std::make_shared<SavedFile>(profile_, item);
        return {Entry::Kind::kFile, file};
      }
      default: return {Entry::Kind::kUnseen};
    }
  }

  layout::Item item_at(std::string_view path) const {
    using enum layout::Item::Kind;
    layout::Item at{.kind = kFolder, .block = profile_->head().root, .mode = profile_->head().root_mode};
    for (const std::string_view name : words(path, "/")) {
      if (at.kind != kFolder) return {.kind = at.kind == kUnseen ? kUnseen : kAbsent};
      const layout::Folder& folder = folder_in(at.block);
      const auto found = std::ranges::lower_bound(folder.items, name, std::less<>(), &layout::Item::name);
      if (found != folder.items.end() && found->name == name) {
        at = *found;
      } else {
        const bool absent =
            folder.is_listed && !std::ranges::binary_search(folder.others, layout::checksum(name));
        at = {.kind = absent ? kAbsent : kUnseen};
      }
    }
    return at;
  }

  const layout::Folder& folder_in(layout::Block block) const {
    auto known = folders_.find(block.offset);
    if (known == folders_.end()) {
      layout::Folder folder;
      decode_record(profile_->unpack(block), folder);
      known = folders_.emplace(block.offset, std::move(folder)).first;
    }
    return known->second;
  }

  ProfilePointer profile_;
  mutable std::mutex lock_;
  mutable std::map<uint64_t, layout::Folder> folders_;
  mutable std::map<uint64_t, FilePointer> files_;
};

}  // namespace

Profile::Profile(Bytes bytes) : bytes_(std::move(bytes)) {
  if (bytes_.size() < layout::kFirstBlockAt) fail("the profile is cut short; copy or capture it again");
  const ByteReader reader(bytes_.view(), "the profile");
  if (const uint32_t format = reader.u32(layout::kFormatAt); format == 0 || format > layout::kFormat) {
    fail("this is a profile of format {}, and hostfit {} reads format {}; use a newer hostfit", format,
         version(), layout::kFormat);
  }
  if (const uint64_t size = reader.u64(layout::kSizeAt); size > bytes_.size())
    fail("the profile is cut short, at {} of {} bytes; copy or capture it again", bytes_.size(), size);
  if (layout::checksum(bytes_.view().substr(layout::kSizeAt)) != reader.u32(layout::kChecksumAt))
    fail("the profile was altered: its checksum is wrong; copy or capture it again");
  const uint64_t head_at = reader.u64(layout::kHeadAt);
  decode_record(unpack({head_at, bytes_.size() - head_at}), head_);
}

std::string_view Profile::stored(layout::Block block) const {
  return ByteReader(bytes_.view(), "the profile").slice(block.offset, block.size);
}

std::string Profile::unpack(layout::Block block) const {
  const std::string_view frame = stored(block);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kLargestBlock) fail("the profile is damaged: no block starts at {}", block.offset);
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> kContext(ZSTD_createDCtx(),
                                                                                 ZSTD_freeDCtx);
  std::string bytes(size, '\0');
  if (ZSTD_decompressDCtx(kContext.get(), bytes.data(), size, frame.data(), frame.size()) != size)
    fail("the profile is damaged: the block at {} does not decompress", block.offset);
  return bytes;
}

std::optional<Section> Profile::section(std::string_view name) const {
  const auto found = std::ranges::find(head_.sections, name, &layout::NamedBlock::name);
  if (found == head_.sections.end()) return std::nullopt;
  layout::Pairs pairs;
  decode_record(unpack(found->block), pairs);
  Section section;
  for (layout::Pair& pair : pairs.all)
    section.emplace_hint(section.end(), std::move(pair.key), std::move(pair.value));
  return section;
}

bool Profile::has_same_sections(const Profile& other) const {
  return std::ranges::equal(head_.sections, other.head_.sections,
                            [&](const layout::NamedBlock& mine, const layout::NamedBlock& theirs) {
                              return mine.name == theirs.name &&
                                     stored(mine.block) == other.stored(theirs.block);
                            });
}

Target open_profile(const std::string& name, Bytes bytes) {
  const auto profile = std::make_shared<const Profile>(std::move(bytes));
  const layout::Head& head = profile->head();
  Target target{.name = name,
                .files = std::make_shared<SavedTree>(profile),
                .kind = Target::Kind::kProfile,
                .profile = profile};
  target.working_folder = head.working_folder;
  target.kernel = head.kernel;
  target.is_in_fips_mode = head.is_in_fips_mode;
  target.gpu = decode_gpu_host(head.gpu);
  apply_overrides({.page_size = head.page_size}, target);
  for (const layout::Pair& variable : head.environment) target.environment[variable.key] = variable.value;
  for (const std::string& point : head.noexec_mounts) target.may_execute[point] = false;
  for (const std::string& point : head.exec_mounts) target.may_execute[point] = true;
  if (head.cpu) {
    target.cpu = {.name = head.cpu->name,
                  .architecture = head.cpu->architecture,
                  .vendor = head.cpu->vendor,
                  .features = {head.cpu->features.begin(), head.cpu->features.end()}};
  }
  return target;
}

bool is_same_saved_file(const File& left, const File& right) {
  const auto* saved_left = dynamic_cast<const SavedFile*>(&left);
  const auto* saved_right = dynamic_cast<const SavedFile*>(&right);
  return saved_left && saved_right && saved_left->equals(*saved_right);
}

}  // namespace hostfit
