#pragma once

#include <cstddef>
#include <cstdint>

#include "fuse_lists.h"

namespace lanewise::python {

/// The strides of several arrays, one array after the other.
using StrideList = InlineList<int64_t, 64>;

/// Reads the arguments of one call of a fused function: what decides its trace, and its inputs.
///
/// The former is spelled as bytes, so that looking it up runs no user's `__eq__` or `__hash__`.
class Signature {
 public:
  /// `rule_for` is that of lanewise/_fuse/structure.py, and is asked about the less common types.
  Signature(const char* function, py::handle rule_for) : function_(function), rule_for_(rule_for) {}

  void add_argument(py::handle value) { add(value, /*is_live=*/true, 0); }
  void add_keyword(py::handle name) { add_text(Tag::kKeyword, name); }
  void add_omitted() { add_tag(Tag::kOmitted); }
  void add_number(uint64_t number);

  py::object key() const;
  /// For a trace that holds for these strides alone.
  py::object key_with_strides() const;

  /// The live values as numeric ndarrays, with the strides that they had when they were read.
  const ObjectList& arrays() const { return arrays_; }
  const StrideList& strides() const { return strides_; }
  /// The same, but with NumPy scalars as such.
  py::tuple live_values() const;
  /// Those whose addresses are in the key, which therefore holds only while they live.
  const ObjectList& objects() const { return objects_; }
  /// Why the arguments cannot be traced, or null.
  py::handle refusal() const { return refusal_; }

 private:
  enum class Tag : char {
    kArray,
    kScalar,
    kInteger,
    kWideInteger,
    kFloat,
    kText,
    kBytes,
    kTuple,
    kList,
    kDict,
    kParts,
    kIdentity,
    kKeyword,
    kOmitted,
  };

  /// Arrays that are not live, such as a quantization's scales, count by their elements.
  void add(py::handle value, bool is_live, int depth);
  void add_array(Tag tag, py::handle array, bool is_live);
  void add_integer(py::handle value);
  void add_items(Tag tag, py::handle tuple, bool is_live, int depth);
  void add_dict(py::handle dict, bool is_live, int depth);
  void add_by_rule(py::handle value, bool is_live, int depth);
  void add_identity(py::handle value);
  void add_text(Tag tag, py::handle text);
  void add_bytes(Tag tag, const void* bytes, size_t size);
  void add_tag(Tag tag) { key_.push_back(static_cast<char>(tag)); }

  const char* function_;
  py::handle rule_for_;
  InlineList<char, 256> key_;
  StrideList strides_;
  ObjectList arrays_;
  InlineList<bool, 16> are_scalars_;
  ObjectList objects_;
  py::object refusal_;
};

}  // namespace lanewise::python
