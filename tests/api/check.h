#pragma once

#include <lanewise/lanewise.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(...)                                                           \
  do {                                                                       \
    if (!(__VA_ARGS__)) {                                                    \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::exit(1);                                                          \
    }                                                                        \
  } while (false)

using Floats = std::vector<float>;

inline lanewise::Tensor tensor_of(const lanewise::TensorShape& shape, const Floats& values) {
  lanewise::Tensor tensor(lanewise::TensorInfo(shape, lanewise::DataType::F32));
  tensor.allocate();
  std::memcpy(tensor.buffer(), values.data(), values.size() * sizeof(float));
  return tensor;
}

inline Floats values_of(const lanewise::ITensor& tensor) {
  const auto* first = reinterpret_cast<const float*>(tensor.buffer());
  return {first, first + tensor.info()->num_elements()};
}

/// The code of the Error that `work` throws, or OK.
template <class Work>
lanewise::ErrorCode thrown_by(Work work) {
  try {
    work();
  } catch (const lanewise::Error& error) {
    return error.status().error_code();
  }
  return lanewise::ErrorCode::OK;
}

/// A host's own threads: here, none.
struct Host : lanewise::IScheduler, lanewise::IRuntimeContext {
  lanewise::IScheduler* scheduler() override { return this; }
  unsigned num_threads() const override { return 4; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    for (size_t index = 0; index < count; ++index) task(index);
  }
};
