#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/itensor.h"

namespace lanewise {

/// The usual slots of an ITensorPack. Any int is a valid slot.
enum TensorType : int {
  ACL_SRC = 0,
  ACL_SRC_0 = 0,
  ACL_SRC_1 = 1,
  ACL_SRC_2 = 2,
  ACL_SRC_3 = 3,
  ACL_DST = 30,
  ACL_DST_0 = 30,
  ACL_DST_1 = 31,
  ACL_INT = 50,  ///< Scratch memory.
  ACL_INT_0 = 50,
  ACL_INT_1 = 51,
};

/// A map from slot to tensor, which owns none of them.
class LANEWISE_API ITensorPack {
 public:
  /// One entry: writable if made from a mutable tensor.
  struct PackElement {
    PackElement() = default;
    PackElement(int slot, ITensor* writable) : id(slot), tensor(writable), ctensor(writable) {}
    PackElement(int slot, const ITensor* readable) : id(slot), ctensor(readable) {}

    int id = 0;
    ITensor* tensor = nullptr;
    const ITensor* ctensor = nullptr;
  };

  ITensorPack() = default;
  ITensorPack(std::initializer_list<PackElement> elements) {
    for (const PackElement& element : elements) put(element);
  }
  // Copies stand in for moves, which would leave the source's count out of step with its entries.
  ITensorPack(const ITensorPack&) = default;
  ITensorPack& operator=(const ITensorPack&) = default;
  ~ITensorPack() = default;

  /// These replace what the slot held; a null tensor empties it.
  void add_tensor(int id, ITensor* tensor) { put({id, tensor}); }
  void add_tensor(int id, const ITensor* tensor) { put({id, tensor}); }
  void add_const_tensor(int id, const ITensor* tensor) { put({id, tensor}); }
  void remove_tensor(int id);

  /// Null for a missing slot and for a const entry.
  ITensor* get_tensor(int id) const {
    const size_t index = find(id);
    return index < size_ ? at(index).tensor : nullptr;
  }
  /// Null for a missing slot.
  const ITensor* get_const_tensor(int id) const {
    const size_t index = find(id);
    return index < size_ ? at(index).ctensor : nullptr;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

 private:
  // Enough for every built-in kernel, so that a small call does not allocate.
  static constexpr size_t kInline = 8;

  void put(const PackElement& element);
  PackElement& at(size_t index) { return index < kInline ? first_[index] : rest_[index - kInline]; }
  const PackElement& at(size_t index) const {
    return index < kInline ? first_[index] : rest_[index - kInline];
  }
  size_t find(int id) const {
    size_t index = 0;
    while (index < size_ && at(index).id != id) ++index;
    return index;
  }

  PackElement first_[kInline];
  std::vector<PackElement> rest_;
  size_t size_ = 0;
};

}  // namespace lanewise
