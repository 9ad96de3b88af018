#include <cstring>
#include <fstream>

#include "core/errors.h"
#include "lanewise/plugin.h"
#include "registry/operator.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif
#ifdef __linux__
#include <elf.h>
#endif

namespace lanewise {
namespace {

using EntryPoint = const PluginInfo* (*)();
constexpr const char* kEntryPoint = "lanewise_plugin";

template <class... Parts>
Error load_failure(const Parts&... parts) {
  return Error(failure(ErrorCode::LOAD_FAILED, "load_library", parts...));
}

/// Whether an ELF file ends before its segments do. The system would map it, and crash reading it.
bool is_cut_short([[maybe_unused]] const std::string& path) {
#ifdef __linux__
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const auto size = static_cast<uint64_t>(file.tellg());
  const auto read = [&](uint64_t offset, auto& part) {
    file.seekg(static_cast<std::streamoff>(offset));
    return file.read(reinterpret_cast<char*>(&part), sizeof(part)).good();
  };
  Elf64_Ehdr header{};
  if (!read(0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64) {
    return false;
  }
  Elf64_Phdr segment{};
  for (size_t i = 0; i < header.e_phnum && read(header.e_phoff + (i * sizeof(segment)), segment);
       ++i) {
    if (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > size) return true;
  }
#endif
  return false;
}

/// Null if the library has none. No library is closed again: it may have started threads, and
/// operators point into it.
EntryPoint entry_point_of(const std::string& path) {
#ifdef _WIN32
  const HMODULE library = LoadLibraryA(path.c_str());
  if (library == nullptr) {
    throw load_failure("expected a shared library at '", path, "', got error ", GetLastError());
  }
  return reinterpret_cast<EntryPoint>(GetProcAddress(library, kEntryPoint));
#else
  // Without a slash, dlopen would look through the system's folders instead.
  const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): it is per thread.
    throw load_failure("expected a shared library at '", path,
                       "', got: ", reason != nullptr ? reason : "an unknown error");
  }
  return reinterpret_cast<EntryPoint>(dlsym(library, kEntryPoint));
#endif
}

const PluginInfo& plugin_at(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw load_failure("expected a path without a NUL");
  if (is_cut_short(path)) {
    throw load_failure("expected a whole shared library at '", path,
                       "', got one that is cut short");
  }
  const EntryPoint entry_point = entry_point_of(path);
  const PluginInfo* info = entry_point != nullptr ? entry_point() : nullptr;
  if (info == nullptr || info->version == nullptr || info->standard_library == nullptr) {
    throw load_failure("expected a Lanewise plug-in, got '", path, "', which has no entry point ",
                       kEntryPoint, " from LANEWISE_PLUGIN");
  }
  if (std::strcmp(info->version, LANEWISE_VERSION) != 0 ||
      std::strcmp(info->standard_library, LANEWISE_STANDARD_LIBRARY) != 0) {
    throw load_failure("expected a plug-in built for Lanewise " LANEWISE_VERSION
                       " with " LANEWISE_STANDARD_LIBRARY ", got '",
                       path, "', built for ", info->version, " with ", info->standard_library);
  }
  return *info;
}

}  // namespace

void load_library(const std::string& path, bool replace) {
  const PluginInfo& plugin = plugin_at(path);
  std::vector<OpDefinition> definitions;
  plugin.define_ops(definitions);
  std::vector<Operator> operators;
  for (OpDefinition& definition : definitions) {
    operators.push_back(operator_from(std::move(definition)));
    operators.back().plugin = &plugin;
  }
  register_operators(std::move(operators), replace);
}

}  // namespace lanewise
