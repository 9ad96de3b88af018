#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gil.h"
#include "lanewise/detail/inline_vector.h"

namespace lanewise::python {

/// The arguments of a call, as vectorcall passes them. They are borrowed.
struct Arguments {
  using Buffer = detail::InlineVector<PyObject*, 12>;

  size_t total() const { return count + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0); }
  PyObject* const* begin() const { return values; }
  PyObject* const* end() const { return values + total(); }
  py::handle operator[](size_t position) const { return values[position]; }
  py::handle keyword(size_t position) const { return PyTuple_GET_ITEM(keywords, position - count); }
  bool is_literal(size_t position) const {
    const size_t from_end = total() - 1 - position;
    return from_end < 64 && (literals >> from_end & 1) != 0;
  }

  /// With one more in front. The result lies in `buffer`.
  Arguments after(py::handle first, Buffer& buffer) const {
    PyObject** const all = buffer.extend(total() + 1);
    all[0] = first.ptr();
    std::copy(begin(), end(), all + 1);
    return {all, count + 1, keywords, literals};
  }

  PyObject* const* values;
  /// Of the positional ones.
  size_t count;
  /// A tuple that names the rest, or null.
  PyObject* keywords = nullptr;
  /// A bit for each, from the last, that is a constant in the caller's source.
  uint64_t literals = 0;
};

/// Owns the result of a C API call that may run any Python code. It is null after an error, which
/// the functions of this folder pass up as it is: a C++ exception would take microseconds.
template <class Call>
py::object result_of(Call call) {
  return py::reinterpret_steal<py::object>(sleeping_if_unwound(call));
}

/// Calls a function as Python would.
inline py::object call_plainly(py::handle function, const Arguments& arguments) {
  return result_of([&] {
    return PyObject_Vectorcall(function.ptr(), arguments.values, arguments.count,
                               arguments.keywords);
  });
}

}  // namespace lanewise::python
