#pragma once

#include <deque>
#include <vector>

#include "expected.h"

namespace lanewise::fuzz {

/// A tensor in memory that something else owns, or that is never touched.
class Borrowed final : public ITensor {
 public:
  Borrowed(const ITensorInfo& info, uint8_t* memory) : info_(info), memory_(memory) {}

  ITensorInfo* info() const override { return &info_; }
  uint8_t* buffer() const override { return memory_; }

 private:
  mutable TensorInfo info_;
  uint8_t* memory_;
};

/// A host's scheduler that runs tasks last first on the caller, so that an input always does the
/// same.
class SerialHost final : public IScheduler, public IRuntimeContext {
 public:
  explicit SerialHost(Choices& choices) : threads_(choices.pick({1, 2, 3, 7, 64})) {}

  unsigned num_threads() const override { return threads_; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    while (count > 0) task(--count);
  }
  IScheduler* scheduler() override { return this; }

 private:
  unsigned threads_;
};

/// Small enough to allocate and to check.
bool can_run(const ITensorInfo& info);

/// The memory of one call, and what each byte of it should be afterwards.
class Scene {
 public:
  /// Allocates and fills the inputs.
  Scene(Choices& choices, const Call& call);

  const std::vector<const test::Array*>& inputs() const { return inputs_; }
  /// In memory of its own, or now and then inside another tensor's.
  ITensor* add_output(const ITensorInfo& info);
  /// Whether an output may overlap itself or another tensor, and so may be refused.
  bool has_overlap() const { return has_overlap_; }

  /// Call once every output is there, and before running.
  void predict();
  bool expects_refusal() const { return expected_[0].is_refused; }

  void require_untouched() const;
  /// The outputs are right inside `window`, if given, and every other byte is as it was.
  void require_results(const Window* window = nullptr) const;

 private:
  struct Output {
    Borrowed tensor;
    size_t array;
  };

  test::Array& allocate(const ITensorInfo& info);

  Choices& choices_;
  const Call& call_;
  std::deque<test::Array> arrays_;
  std::vector<const test::Array*> inputs_;
  std::deque<Output> outputs_;
  bool has_overlap_ = false;
  std::vector<test::Bytes> before_;
  std::vector<Expected> expected_;
};

}  // namespace lanewise::fuzz
