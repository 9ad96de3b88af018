#include "eager/kernel_cache.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

namespace lanewise::python {

struct CachedKernel::Entry {
  std::vector<uint64_t> words;
  std::unique_ptr<const CpuKernel> kernel;
};

struct CachedKernel::Slot {
  /// Only a hint of which entry is there.
  std::atomic<uint64_t> hash{0};
  std::atomic<Entry*> entry{nullptr};
};

namespace {

// 128 kernels take under 2 MiB.
constexpr int kLog2Sets = 5;
constexpr size_t kWays = 4;

alignas(64) CachedKernel::Slot kernel_slots[size_t{1} << kLog2Sets][kWays];
std::atomic<size_t> kernels_replaced{0};

}  // namespace

void KernelKey::add_quantization(const QuantizationInfo& quantization) {
  const size_t count = quantization.scale().size();
  add(count, quantization.axis().value_or(max_rank));
  for (size_t i = 0; i < std::min(count, kMostWords); ++i)
    add(quantization.scale()[i], quantization.offset()[i]);
}

CachedKernel::CachedKernel(const KernelKey& key) : key_(key) {
  const auto& words = key.words_;
  if (words.size() > KernelKey::kMostWords) return;
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  hash_ = (key.sum_ ^ (key.sum_ >> 32)) * kGoldenRatio;
  Slot* const set = kernel_slots[hash_ >> (64 - kLog2Sets)];
  const auto holding = [set](uint64_t hash) {
    return std::find_if(set, set + kWays, [hash](const Slot& slot) {
      return slot.hash.load(std::memory_order_relaxed) == hash;
    });
  };
  slot_ = holding(hash_);
  if (slot_ == set + kWays) {
    slot_ = holding(0);
    if (slot_ == set + kWays)
      slot_ = set + (kernels_replaced.fetch_add(1, std::memory_order_relaxed) % kWays);
  }
  entry_ = slot_->entry.exchange(nullptr, std::memory_order_acquire);
  if (entry_ != nullptr &&
      std::equal(words.begin(), words.end(), entry_->words.begin(), entry_->words.end()))
    kernel_ = entry_->kernel.get();
}

void CachedKernel::set(std::unique_ptr<const CpuKernel> kernel, bool should_keep) {
  if (!should_keep) slot_ = nullptr;
  if (entry_ == nullptr) entry_ = new Entry;
  entry_->kernel.reset();
  entry_->words.assign(key_.words_.begin(), key_.words_.end());
  entry_->kernel = std::move(kernel);
  kernel_ = entry_->kernel.get();
  if (slot_ != nullptr) slot_->hash.store(hash_, std::memory_order_relaxed);
}

CachedKernel::~CachedKernel() {
  if (slot_ != nullptr && entry_ != nullptr)
    entry_ = slot_->entry.exchange(entry_, std::memory_order_acq_rel);
  delete entry_;
}

void CachedKernel::clear_cache() {
  for (auto& set : kernel_slots) {
    for (Slot& slot : set) delete slot.entry.exchange(nullptr);
  }
}

}  // namespace lanewise::python
