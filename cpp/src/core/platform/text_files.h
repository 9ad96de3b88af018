#pragma once

// Reading the small text files in which the system describes a process.

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace lanewise {

using Words = std::vector<std::string>;

/// Empty if the file cannot be read.
inline std::string read_file(const std::string& path) {
  std::string text;
  if (std::FILE* file = std::fopen(path.c_str(), "r")) {
    char chunk[1024];
    size_t count = sizeof(chunk);
    while (count == sizeof(chunk)) {
      count = std::fread(chunk, 1, sizeof(chunk), file);
      text.append(chunk, count);
    }
    std::fclose(file);
  }
  return text;
}

inline Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    words.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

}  // namespace lanewise
