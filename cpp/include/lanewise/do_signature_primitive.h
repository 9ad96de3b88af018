#pragma once

#include <memory>
#include <string>

#include "lanewise/export.h"
#include "lanewise/primitive.h"

namespace lanewise {

/// Calls another primitive through its signature: checks the number of arguments, fills in
/// defaults, and casts each type group to its common type by NumPy's promotion.
///
/// A default that is a number is weak, as a Python scalar is in NumPy. A function without
/// `has_signature` gets its arguments as they are. The wrapper's attributes are passed on to it.
class LANEWISE_API DoSignaturePrimitive : public Primitive {
 public:
  /// Keeps a clone of `function`. Throws Error if that is null.
  DoSignaturePrimitive(const std::string& name, const PrimitivePtr& function);
  /// As for any Primitive, a move copies, and so leaves its source whole.
  DoSignaturePrimitive(const DoSignaturePrimitive&) = default;
  DoSignaturePrimitive& operator=(const DoSignaturePrimitive&) = default;
  ~DoSignaturePrimitive() override = default;

  const Primitive& function() const { return *function_; }

  PrimitivePtr Clone() override;
  /// Also compares the functions and their signatures.
  bool operator==(const Primitive& other) const override;

 private:
  std::shared_ptr<const Primitive> function_;
};

}  // namespace lanewise
