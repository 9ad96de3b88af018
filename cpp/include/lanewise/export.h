#pragma once

/// Marks what the shared library exports; every other symbol is hidden.
#if defined(LANEWISE_STATIC)
#define LANEWISE_API
#elif defined(_WIN32) && defined(LANEWISE_BUILDING)
#define LANEWISE_API __declspec(dllexport)
#elif defined(_WIN32)
#define LANEWISE_API __declspec(dllimport)
#else
#define LANEWISE_API __attribute__((visibility("default")))
#endif
