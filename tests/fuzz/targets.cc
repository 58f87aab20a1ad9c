// The libFuzzer targets, in one program. $HOSTFIT_FUZZ_TARGET names one. It works in the current folder,
// which tools/harness/fuzzing/corpus.py has furnished. An Error is a parser's right answer to bad input; all
// else is a fault.
#include <zlib.h>
#include <zstd.h>

#include <cstring>
#include <fstream>

#include "../unit/small_machine.h"
#include "api/start.h"
#include "artifact/frozen/byte_code.h"
#include "artifact/frozen/frozen_imports.h"
#include "artifact/readers.h"
#include "base/error.h"
#include "builder/build.h"
#include "elf/dlopen_notes.h"
#include "elf/extension_abi.h"
#include "elf/numpy_marks.h"
#include "elf/object_reader.h"
#include "elf/startup_traits.h"
#include "fetch/resolver.h"
#include "gpu_facts/cuda/cuda_reader.h"
#include "gpu_facts/rocm/bundle.h"
#include "gpu_facts/rocm/code_fit.h"
#include "gpu_facts/rocm/kpack.h"
#include "hostfit/hostfit.h"
#include "hostfit/limits.h"
#include "imports/compiled/init_code.h"
#include "imports/compiled/survival.h"
#include "imports/survey/source_summary.h"
#include "install/conda_machine.h"
#include "isa/image/catch_table.h"
#include "isa/image/source_lookup.h"
#include "isa/scanning/census.h"
#include "isa/scanning/listing.h"
#include "isa/scanning/scanned_file.h"
#include "isa/walking/load_walk.h"
#include "packaging/lock.h"
#include "packaging/url.h"
#include "packaging/uv_settings.h"
#include "policy/needs.h"
#include "policy/policy.h"
#include "profile/profile.h"
#include "target/apptainer.h"
#include "target/built_in.h"
#include "target/ld_so_cache.h"
#include "tree/squashfs_tree.h"

namespace hostfit {
namespace {

namespace layout = profile_layout;

// With lower limits, so that inputs which reach one do not eat the run.
Session& small_session() {
  static Session session({.size = 1 << 20, .work = 100'000}, 1);
  return session;
}

void attempt(const auto& work) {
  try {
    work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

std::string save(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void check_and_render(const std::string& path, const std::string& target) {
  render(
      check(
          {.paths = {path}, .targets = {target}, .tree = true, .session = &small_session(), .offline = true}),
      {});
}

// Whole checks are slow, so only some inputs get one.
bool is_one_in(uint32_t count, std::string_view bytes) { return layout::checksum(bytes) % count == 0; }

void fuzz_elf(std::string_view bytes) {
  const ObjectFacts facts = read_object(bytes);
  if (!facts.is_elf()) return;
  sets_fast_math(bytes);
  attempt([&] { read_dlopen_notes(bytes); });
  numpy_refusal_of(bytes, is_built_for_numpy_1(bytes).value_or(false));
  least_numpy_level(bytes);
  has_gil_layout(bytes, "native");
  if (!facts.damage.empty() || !is_one_in(8, bytes)) return;
  // It is loaded for itself, and for the library beside it.
  save("libraries/libv.so", bytes);
  check_and_render("libraries", is_one_in(16, bytes) ? "debian:12" : "alpine:3.20");
}

void fuzz_cache(std::string_view bytes) {
  for (const char* name : {"x86_64", "i686", "s390x"}) read_ld_so_cache(bytes, *find_architecture(name));
}

std::string with_sound_tar_checksums(std::string bytes) {
  constexpr size_t kBlock = 512, kSumAt = 148, kSumSize = 8;
  for (size_t at = 0; at + kBlock <= bytes.size(); at += kBlock) {
    if (bytes.compare(at + 257, 5, "ustar") != 0) continue;
    bytes.replace(at + kSumAt, kSumSize, kSumSize, ' ');
    unsigned sum = 0;
    for (const char c : std::string_view(bytes).substr(at, kBlock)) sum += static_cast<uint8_t>(c);
    bytes.replace(at + kSumAt, kSumSize, fmt::format("{:07o} ", sum));
  }
  return bytes;
}

void fuzz_archive(std::string_view bytes) {
  if (!bytes.starts_with("PK"))
    return check_and_render("libraries/libuser.so",
                            save("image.tar", with_sound_tar_checksums(std::string(bytes))));
  const std::string path = save("pkg-1.0-py3-none-any.zip", bytes);
  render(audit({.paths = {path}, .session = &small_session()}), {});
  if (is_one_in(8, bytes)) check_and_render(path, "debian:12");
}

// A .deb, an .rpm, a conda package or lock, or a PyInstaller program.
void fuzz_package(std::string_view bytes) {
  const std::string path = save("package", with_sound_tar_checksums(std::string(bytes)));
  render(audit({.paths = {path}, .session = &small_session()}), {});
  if (is_one_in(4, bytes)) check_and_render(path, "debian:12");
}

// A JAR, or a tarball of npm packages.
void fuzz_hosted(std::string_view bytes) {
  check_and_render(save("hosted", with_sound_tar_checksums(std::string(bytes))),
                   is_one_in(4, bytes) ? "alpine:3.20" : "debian:12");
}

// One module, and an archive of them.
void fuzz_byte_code(std::string_view bytes) {
  const Bytes code{std::string(bytes)};
  for (const int minor : {10, 11, 13, 14}) attempt([&] { leading_imports(code, minor); });
  for (const int minor : {11, 13}) {
    follow_frozen_imports({.minor = minor, .scripts = {{"app", code}}});
    // The script is the archive's own first module.
    attempt([&] {
      const uint32_t table = ByteReader(bytes, "the archive", std::endian::big).u32(8);
      std::string script(1 << 16, '\0');
      uLongf size = script.size();
      const std::string_view stored = ByteReader(bytes, "the archive").slice(12, table - 12);
      uncompress(reinterpret_cast<Bytef*>(script.data()), &size,
                 reinterpret_cast<const Bytef*>(stored.data()), stored.size());
      follow_frozen_imports(
          {.minor = minor, .scripts = {{"app", Bytes(std::move(script))}}, .modules = code});
    });
  }
}

void fuzz_squashfs(std::string_view bytes) {
  if (!is_squashfs_or_sif(bytes)) return;
  const TreePointer tree = squashfs_tree(Bytes(std::string(bytes)), {.size = 1 << 20});
  walk_tree(*tree, "", [](const std::string&, const Entry& entry) {
    if (entry.file) attempt([&] { entry.file->read(); });
    return true;
  });
  Target target{.files = tree};
  read_apptainer_settings(target);
}

// A built-in target shows no programs, so each is taken for what its name says.
void fuzz_shell(std::string_view bytes) {
  static const Target target = [] {
    Target made = built_in_target(*find_release("debian:12", *find_architecture("x86_64")));
    made.environment["SECRET"] = "not to be shown";
    return made;
  }();
  static const Artifact artifact{
      .inputs = {std::make_shared<const Input>(empty_layout("wheel", std::make_shared<MemoryTree>()))}};
  const auto passes = [](const Artifact&, const Target&, const std::string&) { return Assessment(); };
  check_start(artifact, target, std::string(bytes), false, passes, small_session());
}

// Offline, so that no other program is started for it. The text is its own .dockerignore too.
void fuzz_dockerfile(std::string_view bytes) {
  static const TreePointer context = [] {
    const auto tree = std::make_shared<MemoryTree>();
    for (const char* path : {"app/main.py", "app/data/x.json", "start.sh", "requirements.txt"})
      tree->add(path, {Entry::Kind::kFile, file_of_bytes(Bytes("#!/bin/sh\n")), "", Permissions{0644}});
    tree->add("link", {.kind = Entry::Kind::kSymlink, .link = "../app"});
    return tree;
  }();
  builder::Recipe recipe{.path = "Dockerfile", .text = std::string(bytes), .folder = context};
  dockerfile::without_ignored(context, dockerfile::IgnoreRules(bytes))->list("app");
  builder::outline_of(recipe);
  static Session session({.entries = 20'000}, 1);
  static builder::Supplies supplies({.offline = true, .untrusted = {"/usr", "/opt", "/root", "/bin"}}, false,
                                    session);
  builder::answer_without_image(builder::build_image(std::move(recipe), supplies));
}

void fuzz_fatbin(std::string_view bytes) {
  has_fatbin_section(bytes);
  read_cuda_facts(bytes, read_object(bytes));
}

void fuzz_bundle(std::string_view bytes) {
  const auto groups =
      bytes.starts_with("KPAK") ? read_kpack_archive(bytes, "lib") : read_hip_facts(bytes).groups;
  fit_code(groups, {"gfx90a"});
  gfx_targets_of(groups);
}

// Puts a record in the place of one block of a real profile, past the reach of compression and checksum.
class ProfilePatch {
 public:
  ProfilePatch(size_t block_number, std::string_view record) : record_(record) {
    for (chosen_ = layout::kFirstBlockAt; block_number-- > 0 && chosen_ < bytes_.size();)
      chosen_ += ZSTD_findFrameCompressedSize(&bytes_[chosen_], bytes_.size() - chosen_);
  }

  std::string apply() {
    layout::Head head = original_.head();
    patch(head.root, true);
    for (layout::NamedBlock& section : head.sections) patch(section.block, false);
    const bool is_head = chosen_ == ByteReader(bytes_, "the profile").u64(layout::kHeadAt);
    put(layout::kHeadAt, append(is_head ? std::string(record_) : encode_record(head)).offset);
    put(layout::kSizeAt, uint64_t{bytes_.size()});
    put(layout::kChecksumAt, layout::checksum(std::string_view(bytes_).substr(layout::kSizeAt)));
    return bytes_;
  }

 private:
  void put(size_t offset, auto number) { std::memcpy(&bytes_[offset], &number, sizeof number); }

  layout::Block append(std::string_view record) {
    std::string frame(ZSTD_compressBound(record.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), record.data(), record.size(), 1));
    bytes_ += frame;
    return {bytes_.size() - frame.size(), frame.size()};
  }

  void patch(layout::Block& block, bool is_folder) {
    if (block.offset == chosen_) {
      block = append(record_);
    } else if (is_folder) {
      layout::Folder folder;
      decode_record(original_.unpack(block), folder);
      for (layout::Item& item : folder.items) patch(item.block, item.kind == layout::Item::Kind::kFolder);
      block = append(encode_record(folder));
    }
  }

  std::string_view record_;
  std::string bytes_{Bytes::of_file("root.profile").view()};
  Profile original_{Bytes(bytes_)};
  size_t chosen_ = 0;
};

void fuzz_profile(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string path =
      save("fuzzed.profile", is_profile(bytes)
                                 ? std::string(bytes)
                                 : ProfilePatch(static_cast<uint8_t>(bytes[0]), bytes.substr(1)).apply());
  attempt([&] { render(inspect({.paths = {path}, .session = &small_session()}), {}); });
  check_and_render("libuser.so", path);
}

void fuzz_python(std::string_view bytes) {
  summarise_source(python::ParsedSource(Bytes(std::string(bytes)), {}), "a.b", {});
  python::outcome_of(std::string(bytes));
}

void fuzz_policy(std::string_view bytes) {
  attempt([&] { read_policy(save("hostfit.toml", bytes)); });
  attempt([&] { needs_in_json(bytes); });
}

// Locks, pyproject.toml, scripts and requirements, and the small languages in them.
void fuzz_project(std::string_view bytes) {
  const InstallPlatform platform{find_architecture("x86_64"), Libc::kGlibc, "2.28", {11}};
  attempt([&] {
    const Lock lock = read_lock(bytes, "/absent").value_or(Lock());
    version_satisfies("3.11.2", lock.requires_python);
    if (lock.requirements_for) lock.requirements_for(lock.offered);
    for (const OptionalParts& parts : {OptionalParts(), lock.offered}) {
      for (const LockedPackage& package : lock.packages_for
                                              ? lock.packages_for(platform.marker_values(), parts)
                                              : std::vector<LockedPackage>()) {
        for (const LockedFile& wheel : package.wheels) platform.preference_for(wheel.name, package.order);
      }
    }
  });
  attempt([&] {
    const auto script = read_script_metadata("/absent/run.py", bytes);
    copy_for_uv(script ? *script : read_pyproject("/absent/pyproject.toml", std::string(bytes)), "/mirror",
                Strings{"/absent/a"}, {"a @ file:///a"});
  });
  attempt([&] {
    refuse_listing(bytes);
    // No file of this machine is to be included.
    const std::string text = replace_all(replace_all(bytes, "-r", "-f"), "-c", "-f");
    lines_of(parse_requirements(text, "/absent/r.txt", {"/absent", {}}).requirements, true);
  });
  without_secrets(bytes, secrets_in(bytes));
  const Requirement requirement = parse_requirement(bytes);
  version_satisfies(requirement.name, requirement.specifier);
  marker_holds(requirement.marker, platform.marker_values());
}

void fuzz_conda(std::string_view bytes) {
  const auto environment = read_conda_environment("/absent/environment.yml", bytes);
  if (!environment) return;
  environment->only_architecture();
  for (const CondaLockPart& part : environment->parts) {
    least_version_in(part.virtual_needs, "__cuda");
    for (const CondaPackage& package : part.packages) least_version_in(package.virtual_needs, "__glibc");
  }
}

void fuzz_walk(std::string_view bytes) {
  const auto facts = std::make_shared<const ObjectFacts>(read_object(bytes));
  if (!facts->is_elf() || !facts->damage.empty() || !isa::family_of(facts->architecture_name())) return;
  const isa::CodeImage image({"subject.so", facts}, Bytes(std::string(bytes)));
  const auto kind = !facts->python_modules.empty() ? isa::CodeLoad::Kind::kModule
                    : facts->is_program()          ? isa::CodeLoad::Kind::kProgram
                                                   : isa::CodeLoad::Kind::kLibrary;
  const isa::CodeLoad load{.kind = kind, .scope = {&image}, .init_order = {&image}};
  isa::LoadWalk walk(
      {{image.family()}, {.least = 20'000, .most = 20'000}, [](const std::string&) { return false; }});
  walk.load(load);
  walk.use(load);
  for (size_t index = 0; index < std::min<size_t>(image.function_count(), 64); ++index)
    attempt([&] {
      isa::catch_clauses_at(image, image.function(index).start + image.function(index).size() / 2);
    });
  if (!facts->python_modules.empty()) {
    WalkedInitCode::Images images;
    images.push_back(std::make_unique<isa::CodeImage>(image.file(), image.bytes()));
    const WalkedInitCode code({.files = {facts}, .module = facts->python_modules.front(), .package = "pkg"},
                              std::move(images));
    if (const auto& steps = code.walk({}).steps; !steps.empty()) code.walk({{steps.back().import}});
  }
  isa::SourceLookup lookup(image);
  Session session(small_session().limits(), 1);
  isa::CodeLoads loads(image.family());
  loads.add_unloaded({image.file()}, [&](size_t) { return image.bytes(); });
  // A trial has a long budget of its own.
  if (is_one_in(16, bytes)) {
    try_to_survive(loads, std::vector(loads.loads().size(), true),
                   {{image.family()}, 65536, [](const std::string&) { return false; }}, session);
  }
  for (const auto& [feature, address] : isa::take_census({&image}, session)[0]->first_use) {
    lookup.function_at(address);
    lookup.source_at(address);
    isa::Decoder::of(image.family()).text(image.code_at(address), address);
    isa::list_around(image, address);
  }
}

void fuzz_scan(std::string_view bytes) {
  const auto facts = std::make_shared<const ObjectFacts>(read_object(bytes));
  if (!facts->is_elf() || !isa::scanned_family_of(facts->architecture_name())) return;
  Session session(small_session().limits());
  const auto file = isa::scan_files({{facts, [&] { return Bytes(std::string(bytes)); }}}, session).front();
  for (const isa::ScannedUse& use : file->uses) {
    isa::list_around(file->map, use.place);
    isa::SourceLookup(bytes).function_at(use.place.at.address);
  }
}

using FuzzTarget = void (*)(std::string_view);

FuzzTarget chosen_target() {
  const std::map<std::string, FuzzTarget> targets = {{"elf", fuzz_elf},
                                                     {"cache", fuzz_cache},
                                                     {"archive", fuzz_archive},
                                                     {"fatbin", fuzz_fatbin},
                                                     {"profile", fuzz_profile},
                                                     {"python", fuzz_python},
                                                     {"policy", fuzz_policy},
                                                     {"walk", fuzz_walk},
                                                     {"scan", fuzz_scan},
                                                     {"package", fuzz_package},
                                                     {"frozen", fuzz_package},
                                                     {"squashfs", fuzz_squashfs},
                                                     {"bundle", fuzz_bundle},
                                                     {"conda", fuzz_conda},
                                                     {"project", fuzz_project},
                                                     {"shell", fuzz_shell},
                                                     {"hosted", fuzz_hosted},
                                                     {"bytecode", fuzz_byte_code},
                                                     {"dockerfile", fuzz_dockerfile}};
  const char* name = std::getenv("HOSTFIT_FUZZ_TARGET");
  return targets.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace hostfit

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const hostfit::FuzzTarget target = hostfit::chosen_target();
  hostfit::attempt([&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
