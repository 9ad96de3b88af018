#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lanewise/tensor.h"

namespace lanewise::graph {

/// A tensor whose values never change, which graphs and plans share rather than copy. It keeps the
/// forms that kernels have packed it into, so those outlive any one plan and are made once for all.
class ConstantTensor {
 public:
  /// `owner` keeps the memory alive, if the tensor only borrows it.
  explicit ConstantTensor(Tensor tensor, std::shared_ptr<const void> owner = nullptr);
  ConstantTensor(const ConstantTensor&) = delete;
  ConstantTensor& operator=(const ConstantTensor&) = delete;
  ~ConstantTensor();

  const Tensor& tensor() const { return tensor_; }
  /// No other constant has had it.
  uint64_t serial() const { return serial_; }

  /// The form that `key` names, which `pack` makes the first time. Any threads may ask at once.
  const Tensor& packed(const std::string& key, const std::function<Tensor()>& pack) const;

 private:
  struct PackedForm;

  Tensor tensor_;
  std::shared_ptr<const void> owner_;
  uint64_t serial_;
  // A list that only grows, so it needs no lock that a fork could leave held.
  mutable std::atomic<PackedForm*> forms_{nullptr};
};

using ConstantPtr = std::shared_ptr<const ConstantTensor>;

}  // namespace lanewise::graph
