#pragma once

#include <iterator>
#include <string>

#include "core/errors.h"

namespace lanewise {

/// "a, b, c", of the text of what `show` gives for each item.
template <class Items, class Show>
std::string list_text(const Items& items, Show show) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) {
    text += separator + text_of(show(item));
    separator = ", ";
  }
  return text;
}

template <class Items>
std::string list_text(const Items& items) {
  return list_text(items, [](const auto& item) { return text_of(item); });
}

/// As Python writes a tuple: "(a, b)", or "(a,)".
template <class Items, class... Show>
std::string tuple_text(const Items& items, Show... show) {
  return "(" + list_text(items, show...) + (std::size(items) == 1 ? ",)" : ")");
}

}  // namespace lanewise
