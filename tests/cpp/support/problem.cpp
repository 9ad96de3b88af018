#include "support/problem.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/random_splitter.h"
#include "support/reference.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// Another kernel, but with the default `get_mws`, so that small work goes to threads too.
class FinelySplit final : public ICPPKernel {
 public:
  explicit FinelySplit(ICPPKernel& kernel) : kernel_(kernel) {
    configure(kernel.window(), kernel.axis_spacing());
  }
  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override {
    kernel_.run_op(tensors, window, info);
  }
  const char* name() const override { return kernel_.name(); }

 private:
  ICPPKernel& kernel_;
};

bool are_both_nan(const ITensorInfo& info, const uint8_t* a, const uint8_t* b) {
  return std::isnan(decode(info, a)) && std::isnan(decode(info, b));
}

}  // namespace

Array& Problem::add(int slot, const ITensorInfo& info) {
  const size_t misalignment = random_.one_in(2) ? 0 : random_.between(1, 63);
  Entry& entry = entries_.emplace_back(info, placement_, misalignment);
  entry.slot = slot;
  pack_.add_tensor(slot, &entry.array);
  description_ += "\n  slot " + std::to_string(slot) + ": " + to_string(info.data_type()) + " of " +
                  std::to_string(info.element_size()) + " bytes, shape " +
                  to_string(info.tensor_shape()) + ", strides " +
                  to_string(info.strides_in_bytes());
  return entry.array;
}

Array& Problem::alias(int slot, Array& input) {
  pack_.add_tensor(slot, &input);
  description_ += "\n  slot " + std::to_string(slot) + ": in place";
  return input;
}

void Problem::expect(const Array& output, Bytes elements, Nans nans) {
  Entry& entry = *std::find_if(entries_.begin(), entries_.end(),
                               [&](const Entry& each) { return &each.array == &output; });
  entry.expected = std::move(elements);
  entry.nans = nans;
}

void Problem::finish(KernelMaker make_kernel, const std::string& options) {
  make_kernel_ = std::move(make_kernel);
  description_ = options + description_;
  for (Entry& entry : entries_) entry.before = entry.array.storage();
}

std::string Problem::mismatch(const Window& window) const {
  for (const Entry& entry : entries_) {
    const ITensorInfo& info = *entry.array.info();
    const auto complaint = [&](const std::string& what) {
      return "slot " + std::to_string(entry.slot) + " after " + to_string(window) + ": " + what;
    };
    Bytes now = entry.array.storage();
    if (!entry.expected.empty()) {
      const size_t size = info.element_size();
      const Strides dense =
          TensorInfo().init(info.tensor_shape(), DataType::BYTES, size).strides_in_bytes();
      const std::vector<int64_t> wanted_at = offsets_in(window, dense);
      const std::vector<int64_t> found_at = entry.array.offsets(window);
      for (size_t i = 0; i < found_at.size(); ++i) {
        uint8_t* found = &now[found_at[i]];
        const uint8_t* wanted = &entry.expected[wanted_at[i]];
        if (std::memcmp(found, wanted, size) != 0 &&
            !(entry.nans == Nans::kAny && are_both_nan(info, found, wanted))) {
          return complaint("element " + std::to_string(wanted_at[i] / size) + " is wrong");
        }
        std::memcpy(found, &entry.before[found_at[i]], size);
      }
    }
    if (now != entry.before) return complaint("a byte outside the output's window changed");
  }
  return "";
}

void Problem::on_fresh_kernels(const std::function<void(ICPPKernel&)>& body) {
  INFO(description_);
  on_each_isa([&] {
    for (Entry& entry : entries_) entry.array.restore(entry.before);
    const std::unique_ptr<ICPPKernel> kernel = make_kernel_();
    std::deque<Array> scratch;
    for (const MemoryInfo& memory : kernel->workspace()) {
      const TensorInfo info({static_cast<int64_t>(memory.size)}, DataType::U8);
      pack_.add_tensor(memory.slot, &scratch.emplace_back(info, placement_));
    }
    kernel->prepare(pack_);
    body(*kernel);
    for (const MemoryInfo& memory : kernel->workspace()) pack_.remove_tensor(memory.slot);
  });
}

void Problem::check_whole() {
  on_fresh_kernels([&](ICPPKernel& kernel) {
    kernel.run_op(pack_, kernel.window(), {});
    REQUIRE(mismatch(kernel.window()) == "");
  });
}

void Problem::check_parts() {
  // Drawn once, so that a case is the same whichever ISAs a machine has.
  const std::vector<Window> parts = random_.partition(make_kernel_()->window());
  on_fresh_kernels([&](ICPPKernel& kernel) {
    kernel.run_op(pack_, parts[0], {});
    REQUIRE(mismatch(parts[0]) == "");
    for (size_t i = 1; i < parts.size(); ++i) kernel.run_op(pack_, parts[i], {});
    REQUIRE(mismatch(kernel.window()) == "");
  });
  // The kernel's own phases have other windows, such as its merged axes.
  const uint64_t seed = parts.size() + description_.size();
  on_fresh_kernels([&](ICPPKernel& kernel) {
    const RandomSplitter splitter(seed);
    dynamic_cast<detail::CpuKernel&>(kernel).run_checked(pack_, kernel.window(), &splitter);
    REQUIRE(mismatch(kernel.window()) == "");
  });
}

void Problem::check_threads(int threads, bool splits_finely) {
  CAPTURE(threads);
  const ScopedThreads scoped(threads);
  on_fresh_kernels([&](ICPPKernel& kernel) {
    FinelySplit fine(kernel);
    default_scheduler().schedule_op(splits_finely ? &fine : &kernel, {}, kernel.window(), pack_);
    REQUIRE(mismatch(kernel.window()) == "");
  });
}

void Problem::check_every_way() {
  check_whole();
  check_parts();
  // Waking threads is slow on a busy or emulated machine.
  if (random_.one_in(4)) check_threads(random_.pick({2, 3, 4, 7}), true);
}

}  // namespace lanewise::test
