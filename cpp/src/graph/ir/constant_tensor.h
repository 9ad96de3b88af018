#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "lanewise/tensor.h"
#include "runtime/memory/weight_memory.h"

namespace lanewise::graph {

/// A tensor whose values never change, which graphs and plans share rather than copy. It keeps the
/// forms that kernels have packed it into, so those outlive any one plan and are made once for all.
/// Any threads may use it at once.
class ConstantTensor {
 public:
  using Values = std::shared_ptr<const Tensor>;

  /// How to make one packed form.
  struct Packer {
    size_t bytes;
    std::function<void(std::byte* form)> pack;
    /// The reverse, for a form that holds every element. It is given element (0, ..., 0).
    std::function<void(const std::byte* form, std::byte* values)> unpack;
  };

  /// `owner` keeps the memory alive, if the tensor only borrows it.
  explicit ConstantTensor(Tensor tensor, std::shared_ptr<const void> owner = nullptr);
  /// Of a model. If it is large, it lets go of its memory once a packed form has all its values.
  ConstantTensor(const TensorInfo& info, const WeightMemory& memory);

  const ITensorInfo& info() const { return info_; }
  /// No other constant has had it.
  uint64_t serial() const { return serial_; }
  /// Whether `values` may have to unpack them.
  bool is_large_weight() const { return is_large_weight_; }
  /// Hold on to this for as long as you read them.
  Values values() const;

  /// Whether it is dense float32, all of which bfloat16 holds, as when a model was trained in that.
  bool is_exact_in_bfloat16() const;

  /// The form that `key` names, which `packer` makes the first time.
  const std::byte* packed(const std::string& key, const Packer& packer) const;

 private:
  struct PackedForm {
    std::string key;
    WeightMemory memory;
    decltype(Packer::unpack) unpack;
  };

  const PackedForm* find(const std::string& key) const;

  TensorInfo info_;
  uint64_t serial_;
  bool is_large_weight_ = false;
  enum class Answer : uint8_t { kUnknown, kNo, kYes };
  mutable std::atomic<Answer> is_exact_in_bfloat16_{Answer::kUnknown};
  // All constants share one lock for these. Only a large weight changes its values' home.
  mutable Values held_;
  mutable std::weak_ptr<const Tensor> in_use_;
  mutable std::list<PackedForm> forms_;
};

using ConstantPtr = std::shared_ptr<const ConstantTensor>;

}  // namespace lanewise::graph
