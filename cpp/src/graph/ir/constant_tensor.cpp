#include "graph/ir/constant_tensor.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/platform/fork.h"
#include "core/tensor/view.h"
#include "runtime/memory/pages.h"

namespace lanewise::graph {
namespace {

std::atomic<uint64_t> constants_made{0};
// Nothing is packed or freed under it.
std::mutex constants_mutex;
const HeldAcrossFork<constants_mutex> kConstantsForkHandlers;

bool has_empty_low_halves(const std::byte* floats, size_t bytes) {
  // Others show in the first few.
  constexpr size_t kBytesAtOnce = 4096;
  for (size_t at = 0; at < bytes;) {
    uint32_t bits = 0;
    for (const size_t end = std::min(at + kBytesAtOnce, bytes); at < end; at += sizeof(float)) {
      uint32_t each = 0;
      std::memcpy(&each, floats + at, sizeof(each));
      bits |= each;
    }
    if ((bits & 0xFFFF) != 0) return false;
  }
  return true;
}

ConstantTensor::Values values_on(Tensor tensor, std::shared_ptr<const void> owner) {
  using Owned = std::pair<Tensor, std::shared_ptr<const void>>;
  const auto owned = std::make_shared<Owned>(std::move(tensor), std::move(owner));
  return {owned, &owned->first};
}

}  // namespace

ConstantTensor::ConstantTensor(Tensor tensor, std::shared_ptr<const void> owner)
    : info_(*tensor.info()),
      serial_(constants_made++),
      held_(values_on(std::move(tensor), std::move(owner))),
      in_use_(held_) {}

ConstantTensor::ConstantTensor(const TensorInfo& info, const WeightMemory& memory)
    : ConstantTensor(Tensor::wrap(memory.get(), info), memory) {
  is_large_weight_ = info.total_size() >= kLargeWeightBytes;
}

ConstantTensor::Values ConstantTensor::values() const {
  if (!is_large_weight_) return held_;
  std::unique_lock lock(constants_mutex);
  if (Values values = in_use_.lock()) return values;
  const PackedForm& form = *std::find_if(forms_.begin(), forms_.end(),
                                         [](const PackedForm& each) { return each.unpack; });
  lock.unlock();
  const WeightMemory memory = allocate_weights(info_.total_size());
  form.unpack(form.memory.get(), memory.get());
  Values values = values_on(Tensor::wrap(memory.get(), info_), memory);
  lock.lock();
  in_use_ = values;
  return values;
}

bool ConstantTensor::is_exact_in_bfloat16() const {
  if (is_exact_in_bfloat16_ == Answer::kUnknown) {
    const Values all = values();
    const bool is_exact = is_large_weight_ && info_.data_type() == DataType::F32 &&
                          has_empty_low_halves(origin_of(*all), info_.total_size());
    is_exact_in_bfloat16_ = is_exact ? Answer::kYes : Answer::kNo;
  }
  return is_exact_in_bfloat16_ == Answer::kYes;
}

const ConstantTensor::PackedForm* ConstantTensor::find(const std::string& key) const {
  const auto form = std::find_if(forms_.begin(), forms_.end(),
                                 [&key](const PackedForm& each) { return each.key == key; });
  return form != forms_.end() ? &*form : nullptr;
}

const std::byte* ConstantTensor::packed(const std::string& key, const Packer& packer) const {
  // What is left in these dies after the lock.
  std::list<PackedForm> made;
  Values released;
  std::unique_lock lock(constants_mutex);
  if (const PackedForm* form = find(key)) return form->memory.get();
  lock.unlock();
  made.push_back({key, allocate_weights(packer.bytes), is_large_weight_ ? packer.unpack : nullptr});
  populate_pages(made.back().memory.get(), packer.bytes);
  packer.pack(made.back().memory.get());
  lock.lock();
  if (const PackedForm* form = find(key)) return form->memory.get();
  if (made.back().unpack) released.swap(held_);
  forms_.splice(forms_.end(), made);
  return forms_.back().memory.get();
}

}  // namespace lanewise::graph
