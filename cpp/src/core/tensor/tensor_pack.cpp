#include "lanewise/tensor_pack.h"

namespace lanewise {

void ITensorPack::put(const PackElement& element) {
  if (element.ctensor == nullptr) return remove_tensor(element.id);
  const size_t index = find(element.id);
  if (index == size_) {
    if (size_ >= kInline) rest_.emplace_back();
    ++size_;
  }
  at(index) = element;
}

void ITensorPack::remove_tensor(int id) {
  const size_t index = find(id);
  if (index == size_) return;
  at(index) = at(size_ - 1);
  if (--size_ >= kInline) rest_.pop_back();
}

}  // namespace lanewise
