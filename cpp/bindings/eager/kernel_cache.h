#pragma once

// Configuring a kernel takes longer than a small call's arithmetic, and programs repeat their
// shapes. So the eager functions keep the kernels that they used last.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "kernels/common/cpu_kernel.h"

namespace lanewise::python {

/// All that a kernel's configuration follows from.
class KernelKey {
 public:
  KernelKey() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the words.

  template <class... Numbers>
  void add(Numbers... numbers) {
    (add_word(numbers), ...);
  }
  template <class Number>
  void add_all(const PerAxis<Number>& values) {
    add(values.size());
    for (const Number value : values) add(value);
  }
  void add_text(std::string_view text) {
    add(text.size());
    for (size_t done = 0; done < text.size(); done += sizeof(uint64_t)) {
      uint64_t word = 0;
      text.copy(reinterpret_cast<char*>(&word), sizeof(word), done);
      add(word);
    }
  }
  void clear() {
    words_.clear();
    sum_ = 0;
  }
  void add_quantization(const QuantizationInfo& quantization);
  void add_tensor(const ITensorInfo& info) {
    const size_t rank = info.num_dimensions();
    uint64_t* words = words_.extend(1 + (2 * rank));
    // An element has under 2^48 bytes, as all of an array has.
    const uint64_t type =
        info.element_size() << 16 | rank << 8 | static_cast<size_t>(info.data_type());
    uint64_t sum = mixed(sum_, *words++ = type);
    for (size_t axis = 0; axis < rank; ++axis) {
      sum = mixed(sum, *words++ = info.tensor_shape()[axis]);
      sum = mixed(sum, *words++ = info.strides_in_bytes()[axis]);
    }
    sum_ = sum;
    if (is_data_type_quantized(info.data_type())) add_quantization(info.quantization_info());
  }

 private:
  friend class CachedKernel;

  // A longer key has a scale for each of many channels, and is not worth keeping.
  static constexpr size_t kMostWords = 128;

  static uint64_t mixed(uint64_t sum, uint64_t word) { return (sum << 7 | sum >> 57) + word; }

  template <class Number>
  void add_word(Number number) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const void*>(&number),
                sizeof(number));  // NOLINT(bugprone-sizeof-expression)
    words_.push_back(word);
    sum_ = mixed(sum_, word);
  }

  detail::InlineVector<uint64_t, kMostWords> words_;
  uint64_t sum_ = 0;
};

/// Takes the kernel for a key out of the cache, and puts it back at the end of its life. Nothing is
/// shared meanwhile, so this needs no lock: another thread with the same key configures its own.
class CachedKernel {
 public:
  explicit CachedKernel(const KernelKey& key);
  CachedKernel(const CachedKernel&) = delete;
  CachedKernel& operator=(const CachedKernel&) = delete;
  ~CachedKernel();

  /// Null if there is none yet.
  const CpuKernel* get() const { return kernel_; }
  void set(std::unique_ptr<const CpuKernel> kernel, bool should_keep);

  static void clear_cache();

  struct Entry;
  struct Slot;

 private:
  const KernelKey& key_;
  uint64_t hash_ = 0;
  Slot* slot_ = nullptr;
  Entry* entry_ = nullptr;  // Owned.
  const CpuKernel* kernel_ = nullptr;
};

}  // namespace lanewise::python
