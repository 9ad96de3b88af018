#pragma once

// A plug-in is a shared library that links to Lanewise and, in one of its files, says:
//
//   LANEWISE_PLUGIN(ops) { ops.push_back(lanewise::define_op<MyRule, MyKernel>("me", "MyOp")); }

#include <vector>

#include "lanewise/registry.h"
#include "lanewise/version.h"

/// Names what decides the layout of the standard library's classes.
#if defined(_LIBCPP_VERSION) && _LIBCPP_ABI_VERSION == 1
#define LANEWISE_STANDARD_LIBRARY "libc++"
#elif defined(_LIBCPP_VERSION)
#define LANEWISE_STANDARD_LIBRARY "libc++ (unstable ABI)"
#elif defined(__GLIBCXX__) && defined(_GLIBCXX_DEBUG)
#define LANEWISE_STANDARD_LIBRARY "libstdc++ (debug mode)"
#elif defined(__GLIBCXX__) && _GLIBCXX_USE_CXX11_ABI
#define LANEWISE_STANDARD_LIBRARY "libstdc++"
#elif defined(__GLIBCXX__)
#define LANEWISE_STANDARD_LIBRARY "libstdc++ (old ABI)"
#elif defined(_MSVC_STL_VERSION) && _ITERATOR_DEBUG_LEVEL != 0
#define LANEWISE_STANDARD_LIBRARY "MSVC STL (debug mode)"
#elif defined(_MSVC_STL_VERSION)
#define LANEWISE_STANDARD_LIBRARY "MSVC STL"
#else
#define LANEWISE_STANDARD_LIBRARY "an unknown standard library"
#endif

namespace lanewise {

/// What a plug-in's entry point returns. The loader reads no further than the two texts unless both
/// match its own, so those keep their place in every release.
struct PluginInfo {
  const char* version;
  const char* standard_library;
  void (*define_ops)(std::vector<OpDefinition>& ops);
};

}  // namespace lanewise

#ifdef _WIN32
#define LANEWISE_PLUGIN_EXPORT __declspec(dllexport)
#else
#define LANEWISE_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif

/// Defines the entry point. The body that follows adds operators to the vector named `ops`.
// NOLINTBEGIN(bugprone-macro-parentheses): `ops` is the name of a parameter.
#define LANEWISE_PLUGIN(ops)                                                              \
  static void lanewise_define_ops(std::vector<::lanewise::OpDefinition>& ops);            \
  extern "C" LANEWISE_PLUGIN_EXPORT const ::lanewise::PluginInfo* lanewise_plugin() {     \
    static const ::lanewise::PluginInfo info{LANEWISE_VERSION, LANEWISE_STANDARD_LIBRARY, \
                                             &lanewise_define_ops};                       \
    return &info;                                                                         \
  }                                                                                       \
  static void lanewise_define_ops(std::vector<::lanewise::OpDefinition>& ops)
// NOLINTEND(bugprone-macro-parentheses)
