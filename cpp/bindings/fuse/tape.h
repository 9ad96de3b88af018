#pragma once

// The work that one thread has put off: its calls, the lazy arrays that they gave, and what they
// read from real arrays and write to them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "fuse/fragment.h"
#include "fuse/support/region.h"
#include "graph/exec/plan_cache.h"

namespace lanewise::python {

/// A value on a tape. None ever changes.
using ValueId = uint32_t;

/// A lazy array or scalar, which shows some elements of a storage.
struct Lazy {
  py::object object;
  size_t storage;
  Layout layout;
  bool is_scalar;
  bool is_writable;
  /// Whether nothing but the result of the call refers to it.
  bool is_returned = false;
};

/// The memory that a lazy array and its views will share. A write replaces its value.
struct Storage {
  /// The lazy array that is all of it, and whose layout is dense.
  size_t owner;
  /// All its elements, in the order of their addresses. Without it, `written` is all of it.
  std::optional<ValueId> in_memory_order;
  /// The elements that were last written, and their value.
  Layout written;
  ValueId written_value;
  /// As in `Fragment::Result`.
  int64_t bound;
  Fill fill;
};

/// Elements of a real array, and the value that is read from them or is to be written to them.
struct Binding {
  Region region;
  ValueId value;
};

/// A Python number or a NumPy scalar, converted.
struct Number {
  alignas(8) std::byte bytes[8];
  DataType type;
  ValueId value;
};

class Tape {
 public:
  /// Each instruction of `code` starts with one of these, and gives the next values.
  enum class Instruction { kRead, kNumber, kCall, kView, kUpdate, kReinterpret, kEnd };

  bool empty() const { return arrays.empty() && calls.empty(); }
  bool is_flushing() const { return is_flushing_; }
  void set_flushing() { is_flushing_ = true; }
  /// Null unless it is a lazy array of this tape's.
  const Lazy* find(py::handle object) const;
  /// Whether NumPy may now read all of a real array, or write it, and change no result.
  bool lets_numpy_use(py::handle array, bool is_written) const;
  /// Whether a pending write covers a part of the region, but is not exactly it.
  bool splits(const Region& region) const;

  /// Whether parts of two arrays, lazy or real, share some bytes without being the same elements.
  bool overlap_partly(py::handle a, const Layout& a_part, py::handle b, const Layout& b_part) const;

  /// `part` counts from the operand's first element. It is lazy, or real and not split.
  ValueId read(py::handle operand, const Layout& part);
  void write(py::handle operand, const Layout& part, ValueId value);
  ValueId number(Number converted);
  /// Adds a value to `outputs` for each output of the fragment's graph.
  template <class Values>
  void call(const FragmentPtr& fragment, const Values& inputs, Values& outputs);

  py::object new_array(const Fragment::Result& result, ValueId value);
  py::object new_view(const Lazy& base, const Fragment::Result& result);
  /// Some elements of a storage, as they are now.
  ValueId read_storage(size_t storage, const Layout& layout);

  /// Lets go of everything, which may run any finalizer. So the tape is empty by then.
  void clear();

  /// How the values are made, in a form that holds no address and no number that may change.
  graph::Key code;
  std::vector<FragmentPtr> calls;
  std::vector<Binding> reads;
  /// No two overlap.
  std::vector<Binding> writes;
  std::vector<Number> numbers;
  std::vector<Lazy> arrays;
  std::vector<Storage> storages;

 private:
  template <class... Numbers>
  ValueId add(Instruction instruction, Numbers... operands) {
    code.add(instruction, operands...);
    return next_value_++;
  }
  ValueId add_view(ValueId base, const Layout& layout);
  ValueId retyped(ValueId value, DataType from, DataType to);
  ValueId in_memory_order(size_t storage);
  void write_storage(size_t storage, const Layout& layout, ValueId value);
  py::object add_array(size_t storage, const Layout& layout, const Fragment::Result& result);

  ValueId next_value_ = 0;
  bool is_flushing_ = false;
};

template <class Values>
void Tape::call(const FragmentPtr& fragment, const Values& inputs, Values& outputs) {
  calls.push_back(fragment);
  code.add(Instruction::kCall, fragment->serial);
  for (const ValueId input : inputs) code.add(input);
  for (const graph::Id output : fragment->graph.outputs()) {
    // A copy is the value that it was made from, so that writing it back can be seen to do nothing.
    const auto* input = std::get_if<graph::Input>(&fragment->graph[output].op);
    outputs.push_back(input != nullptr ? inputs[input->index] : next_value_);
    ++next_value_;
  }
}

}  // namespace lanewise::python
