#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "lanewise/export.h"

namespace lanewise {

/// Why a call was refused. Later releases may add codes.
enum class ErrorCode {
  OK,
  INVALID_VALUE,  ///< A wrong shape, layout, window or parameter.
  INVALID_TYPE,   ///< A data type that the operation does not take.
  INVALID_AXIS,   ///< An axis outside the tensor's rank.
  OUT_OF_RANGE,   ///< An index outside its axis.
  RUNTIME_ERROR,  ///< A call out of order, such as running what was never configured.
  LOAD_FAILED,    ///< A plug-in that is missing, foreign or built for another release.
  /// Not a fault: a shape rule needs the values of its inputs.
  NOT_KNOWN_UNTIL_RUN_TIME,
};

/// The outcome of a check: success, or a code and a message that names the cause.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(ErrorCode code, std::string description)
      : code_(code), description_(std::move(description)) {}

  /// True on success.
  explicit operator bool() const noexcept { return code_ == ErrorCode::OK; }
  ErrorCode error_code() const noexcept { return code_; }
  const std::string& error_description() const noexcept { return description_; }

  /// Throws an Error that carries this status, unless it is a success.
  void throw_if_error() const {
    if (code_ != ErrorCode::OK) throw_error();
  }

 private:
  [[noreturn]] LANEWISE_API void throw_error() const;

  ErrorCode code_ = ErrorCode::OK;
  std::string description_;
};

/// What Lanewise throws, apart from std::bad_alloc.
class LANEWISE_API Error : public std::runtime_error {
 public:
  explicit Error(const Status& status);

  Status status() const { return {code_, what()}; }

 private:
  ErrorCode code_;
};

}  // namespace lanewise
