#pragma once

#include <doctest/doctest.h>

#include <cstring>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "lanewise/lanewise.h"

namespace lanewise::primitive_tests {

inline constexpr int64_t kUnknown = TensorDesc::kUnknown;
using Descs = std::vector<TensorDesc>;

template <class T>
Tensor tensor_of(const TensorShape& shape, DataType type, const std::vector<T>& values) {
  Tensor tensor(TensorInfo(shape, type));
  REQUIRE(tensor.info()->total_size() == values.size() * sizeof(T));
  tensor.allocate();
  if (!values.empty()) std::memcpy(tensor.buffer(), values.data(), values.size() * sizeof(T));
  return tensor;
}

inline Tensor floats(const TensorShape& shape, const std::vector<float>& values) {
  return tensor_of(shape, DataType::F32, values);
}

/// As they lie in memory.
template <class T = float>
std::vector<T> elements_of(const ITensor& tensor) {
  const auto* first = reinterpret_cast<const T*>(tensor.buffer());
  return {first, first + tensor.info()->num_elements()};
}

inline PrimitivePtr primitive_of(const std::string& name, const AttrMap& attrs = {}) {
  auto primitive = std::make_shared<Primitive>(name);
  primitive->SetAttrs(attrs);
  return primitive;
}

inline Descs inferred(const Primitive& primitive, const Descs& inputs) {
  Descs outputs;
  infer_primitive(primitive, inputs, &outputs).throw_if_error();
  return outputs;
}

/// The message of the Error that `work` throws.
inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace lanewise::primitive_tests
