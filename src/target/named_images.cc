// The published images that are known by name, from data/image-contents.tsv and python-images.tsv.
#include <fmt/format.h>

#include "base/path.h"
#include "model/python_abi.h"
#include "target/built_in.h"
#include "target/core_libraries.h"
#include "target/ldconfig.h"
#include "target/made_files.h"

namespace hostfit {
namespace {

constexpr const char* kImagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr const char* kTk = "libtk8.6.so";

struct NamedImage {
  std::string release;   // "debian:12"
  std::string contents;  // its rows in the table, if it has any for that release
  std::string python;    // "3.12" or "3.12.4"
  bool has_expat = false;
  std::string variant;  // of distroless: "nonroot", "debug"

  bool is_distroless() const { return contents.starts_with("distroless/"); }
};

std::string only_release(std::string_view typed) {
  const Strings names = has_text(typed, "*") ? Strings() : release_names(typed);
  return names.size() == 1 ? names.front() : "";
}

// "3.12", "3.12.4-slim-bookworm", "3.12-alpine3.20".
std::optional<NamedImage> python_image(std::string_view tag) {
  static const Table builds(data_file("python-images.tsv"));
  auto [version, variant] = cut(tag, "-");
  const auto python = python_version_after("3.", version);
  if (!python || version.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  // A series' own tag is on its last build, and a newer series is taken to be like the newest known.
  const Table::Row* build = nullptr;
  const std::string wanted = std::string(version) + (patch_in(version) ? "" : ".999");
  for (const Table::Row& row : builds) {
    if (compare_versions(row["from"], wanted) <= 0) build = &row;
  }
  const bool is_recorded = build != nullptr && (python_version_after("3.", (*build)["from"]) == python ||
                                                build == &*std::prev(builds.end()));
  NamedImage image{.contents = "python", .python = std::string(version)};
  if (variant.starts_with("alpine")) {
    image.contents = "python-alpine";
    variant.remove_prefix(std::string_view("alpine").size());
    if (variant.empty() && !is_recorded) return std::nullopt;
    image.release = only_release(fmt::format("alpine:{}", variant.empty() ? (*build)["alpine"] : variant));
    return image;
  }
  if (cut(variant, "-").first == "slim") {
    variant = cut(variant, "-").second;
    image.contents = python->minor <= 12 ? "python-slim-nis" : "python-slim";
    image.has_expat = !is_recorded || !(*build)["expat"].empty();
  }
  if (variant.empty() && !is_recorded) return std::nullopt;
  image.release = only_release(fmt::format("debian:{}", variant.empty() ? (*build)["debian"] : variant));
  return image;
}

// "cc-debian12", with a tag such as "nonroot".
std::optional<NamedImage> distroless_image(std::string_view name, std::string_view tag) {
  const auto [flavour, number] = cut(name, "-debian");
  if (!contains(Strings{"", "latest", "nonroot", "debug", "debug-nonroot"}, tag)) return std::nullopt;
  return NamedImage{.release = fmt::format("debian:{}", number.empty() ? "13" : number),
                    .contents = fmt::format("distroless/{}", flavour),
                    .variant = std::string(tag)};
}

std::optional<NamedImage> image_called(std::string_view reference) {
  for (const std::string_view start : {"docker.io/", "library/", "gcr.io/"}) {
    if (reference.starts_with(start)) reference.remove_prefix(start.size());
  }
  const auto [name, tag] = cut(cut(reference, "@").first, ":");
  if (name == "python") return python_image(tag);
  if (name.starts_with("distroless/")) return distroless_image(cut(name, "/").second, tag);
  if (tag.empty() || has_text(name, "/")) return std::nullopt;
  // "bookworm-20250520-slim" and "3.20.3" are builds of a release.
  auto [release, build] = cut(tag, "-");
  if (name == "debian" && build.ends_with("slim")) build.remove_suffix(std::string_view("slim").size());
  if (!build.empty() && !parse_number(trim(build, "-"))) return std::nullopt;
  if (name == "debian") release = cut(release, ".").first;
  if (name == "alpine" && std::ranges::count(release, '.') == 2)
    release = release.substr(0, release.rfind('.'));
  return NamedImage{only_release(fmt::format("{}:{}", name, release)), name == "debian" ? "debian" : ""};
}

struct ImageContents {
  std::vector<std::string_view> packages;
  std::vector<std::string_view> libraries;
};

ImageContents contents_of(std::string_view image, const Release& release) {
  static const Table table(data_file("image-contents.tsv"));
  for (const Table::Row& row : table) {
    if (row["image"] != image || release.name != fmt::format("debian:{}", row["release"])) continue;
    ImageContents contents = contents_of(row["base"], release);
    append_to(contents.packages, words(row["packages"]));
    append_to(contents.libraries, words(row["libraries"]));
    return contents;
  }
  return {};
}

void add_image_libraries(const Release& release, const ImageContents& contents, LayeredTree& tree) {
  const auto core = core_libraries(release);
  const std::string folder = "lib/" + release.architecture->triplet;
  for (const std::string_view name : contents.libraries) {
    const auto known = core.find(std::string(name));
    const FilePointer file = known != core.end() ? known->second : slim_library(release, name);
    tree.put(join_path(folder, name), {file ? Entry::Kind::kFile : Entry::Kind::kUnseen, file});
  }
  if (!contains(contents.packages, "libc6")) return;
  const std::string loader = release.architecture->loader_path(release.libc);
  for (const std::string& path : {join_path(folder, base_name(loader)), loader.substr(1)})
    tree.put(path, {Entry::Kind::kFile, core.at(std::string(base_name(loader)))});
}

void add_package_records(const Release& release, const ImageContents& contents, LayeredTree& tree) {
  std::string status;
  for (const std::string_view name : contents.packages)
    status += fmt::format("Package: {}\nStatus: install ok installed\n{}: yes\n\n", name, kStandInField);
  tree.put("var/lib/dpkg/status", made_file(std::move(status)));
  tree.put("etc/apt/apt.conf.d/docker-autoremove-suggests",
           made_file("Apt::AutoRemove::SuggestsImportant \"false\";\n"));
  const std::string& triplet = release.architecture->triplet;
  tree.put("etc/ld.so.conf", made_file("include /etc/ld.so.conf.d/*.conf\n"));
  tree.put("etc/ld.so.conf.d/libc.conf", made_file("/usr/local/lib\n"));
  tree.put(fmt::format("etc/ld.so.conf.d/{}.conf", triplet),
           made_file(fmt::format("/usr/local/lib/{0}\n/lib/{0}\n/usr/lib/{0}\n", triplet)));
}

std::string extension_folder(std::string_view prefix, PythonVersion python) {
  return fmt::format("{}/lib/python{}/lib-dynload", prefix, python.text());
}

// Docker's Python is built with Tk, which only the full image keeps.
void add_tkinter(const Release& release, PythonVersion python, LayeredTree& tree) {
  const std::string suffix = extension_suffixes(python, *release.architecture, release.libc, "").front();
  tree.put(extension_folder("usr/local", python) + "/_tkinter" + suffix,
           {Entry::Kind::kFile, library_that_needs(release, {kTk, "libtcl8.6.so"}, "_tkinter")});
}

TreePointer image_tree(const NamedImage& image, const Release& release, ImageContents contents) {
  const auto tree = std::make_shared<LayeredTree>(Limits());
  // Distroless unpacks its packages where they say, and those of Debian 12 still say /lib.
  if (!image.is_distroless() || release.number() != "12") merge_usr(release, *tree);
  tree->put("usr/lib/" + release.architecture->triplet, made_folder());
  tree->put("etc/os-release",
            made_file(fmt::format("PRETTY_NAME={}\nID=debian\nVERSION_ID={}\n",
                                  image.is_distroless() ? "Distroless" : release.title(), release.number())));
  if (image.has_expat) {
    contents.packages.emplace_back("libexpat1");
    contents.libraries.emplace_back("libexpat.so.1");
  }
  add_image_libraries(release, contents, *tree);
  if (image.contents == "distroless/python3")
    tree->put(extension_folder("usr", python_version_after("3.", (*release.row)["python"]).value()),
              made_folder());
  if (image.is_distroless()) return tree;
  add_package_records(release, contents, *tree);
  if (const auto python = python_version_after("3.", image.python)) {
    for (const std::string& name : {std::string("libpython3.so"), "libpython" + python->text() + ".so.1.0"})
      tree->put("usr/local/lib/" + name, {Entry::Kind::kUnseen});
    tree->put(extension_folder("usr/local", *python), made_folder());
    if (image.contents != "python") add_tkinter(release, *python, *tree);
  }
  refresh_library_cache(*tree);
  return tree;
}

void set_distroless_settings(const NamedImage& image, const Release& release, Target& target) {
  constexpr uint32_t kNonRoot = 65532;
  target.environment["PATH"] =
      std::string(kImagePath) + (image.variant.starts_with("debug") ? ":/busybox" : "");
  if (image.variant.ends_with("nonroot")) {
    target.user = {kNonRoot, kNonRoot};
    target.working_folder = target.environment["HOME"] = "/home/nonroot";
  }
  if (image.contents == "distroless/python3") target.python = (*release.row)["python"];
}

}  // namespace

std::optional<std::string> doubtful_extension(const FileSystem& files, PythonVersion python,
                                              std::string_view module) {
  // Debian has these in packages of their own.
  if (module != "_tkinter" && module != "_gdbm") return std::nullopt;
  for (const char* prefix : {"/usr/local", "/usr"}) {
    const std::string folder = extension_folder(prefix, python);
    for (const std::string& name : files.list(folder)) {
      if (cut(name, ".").first == module) return join_path(folder, name);
    }
    if (files.resolve(folder).is_folder())
      return prefix == std::string_view("/usr") ? std::optional<std::string>("") : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Target> built_in_image(std::string_view reference, const Architecture& architecture) {
  const std::string name = lower_case(reference);
  if (name == "scratch") {
    Target empty{.name = name, .files = std::make_shared<MemoryTree>(), .kind = Target::Kind::kImage};
    empty.start.architecture = architecture.name;
    return empty;
  }
  const auto image = image_called(name);
  const Release* release = image ? find_release(image->release, architecture) : nullptr;
  if (release == nullptr) return std::nullopt;
  ImageContents contents = contents_of(image->contents, *release);
  if (contents.packages.empty() && image->is_distroless()) return std::nullopt;
  Target target = built_in_target(*release);
  target.name = name;
  if (!image->python.empty()) target.python = image->python;
  if (contents.packages.empty()) {
    const auto python = python_version_after("3.", image->python);
    if (!python || image->contents == "python") return target;
    const auto tree = std::make_shared<LayeredTree>(Limits(), target.files);
    add_tkinter(*release, *python, *tree);
    for (const std::string& folder : default_library_folders(*release))
      tree->remove(join_path(folder.substr(1), kTk));
    target.files = tree;
    return target;
  }

  target.files = image_tree(*image, *release, std::move(contents));
  target.lists_all_libraries = true;
  target.assumptions = {
      fmt::format("the image is as published on {}, by a built-in list of {}", release->title(),
                  cut(cut(data_file("image-contents.tsv"), "# Date: ").second, "\n").first)};
  if (image->is_distroless()) set_distroless_settings(*image, *release, target);
  return target;
}

}  // namespace hostfit
