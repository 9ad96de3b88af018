#pragma once

// Messages read "[op] expected X, got Y".

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/internal.h"
#include "lanewise/status.h"

#define LANEWISE_RETURN_ON_ERROR(expression)                   \
  do {                                                         \
    if (::lanewise::Status status_ = (expression); !status_) { \
      return status_;                                          \
    }                                                          \
  } while (false)

namespace lanewise {

/// The shortest of %g's forms that reads back as the same float or double.
LANEWISE_INTERNAL std::string number_text(double value, bool is_single = false);

template <class Part>
std::string text_of(const Part& part) {
  if constexpr (std::is_convertible_v<const Part&, std::string_view>) {
    return std::string(part);
  } else if constexpr (std::is_floating_point_v<Part>) {
    return number_text(part, std::is_same_v<Part, float>);
  } else {
    using std::to_string;
    return to_string(part);
  }
}

template <class... Parts>
[[gnu::cold, gnu::noinline]] Status failure(ErrorCode code, std::string_view op,
                                            const Parts&... parts) {
  std::string message = "[" + std::string(op) + "] ";
  (message.append(text_of(parts)), ...);
  return {code, std::move(message)};
}

template <class... Parts>
Status invalid_value(std::string_view op, const Parts&... parts) {
  return failure(ErrorCode::INVALID_VALUE, op, parts...);
}

template <class... Parts>
Status invalid_type(std::string_view op, const Parts&... parts) {
  return failure(ErrorCode::INVALID_TYPE, op, parts...);
}

template <class... Parts>
Status runtime_error(std::string_view op, const Parts&... parts) {
  return failure(ErrorCode::RUNTIME_ERROR, op, parts...);
}

}  // namespace lanewise
