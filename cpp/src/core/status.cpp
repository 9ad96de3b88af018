#include "lanewise/status.h"

#include <cstdio>
#include <cstdlib>

#include "core/errors.h"

namespace lanewise {

void Status::throw_error() const { throw Error(*this); }

Error::Error(const Status& status)
    : std::runtime_error(status.error_description()), code_(status.error_code()) {}

std::string number_text(double value, bool is_single) {
  char text[32];
  // Six digits keep %g from writing 100 as 1e+02; seventeen identify any double.
  for (int digits = 6; digits <= 17; ++digits) {
    std::snprintf(text, sizeof(text), "%.*g", digits, value);
    if ((is_single ? std::strtof(text, nullptr) : std::strtod(text, nullptr)) == value) break;
  }
  return text;
}

}  // namespace lanewise
