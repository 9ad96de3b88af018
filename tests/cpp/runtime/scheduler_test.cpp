#include <algorithm>
#include <cfenv>
#include <mutex>
#include <thread>

#include "runtime/threads/float_control.h"
#include "support/array.h"
#include "support/random.h"
#include "support/serial_host.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

/// A host whose threads start in the default floating-point state, and must be left in it.
class ThreadedHost final : public SerialHost {
 public:
  using SerialHost::SerialHost;

  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    for (size_t index = 0; index < count; ++index) {
      std::thread([&] {
        std::fesetenv(FE_DFL_ENV);
        const FloatControl own = get_float_control();
        task(index);
        CHECK(get_float_control() == own);
      }).join();
    }
  }
};

/// Notes what it is asked to run.
class Recorder final : public ICPPKernel {
 public:
  explicit Recorder(const Window& window, const Strides& spacing = {}) {
    configure(window, spacing);
  }

  void run(const Window& window, const ThreadInfo& info) override {
    const std::lock_guard lock(mutex_);
    windows.push_back(window);
    CHECK((0 <= info.thread_id && info.thread_id < info.num_threads));
    CHECK(info.cpu_info == &CPUInfo::get());
    if (action) action();
  }
  void run_nd(const Window& window, const ThreadInfo& info, const Window& locator) override {
    ICPPKernel::run_nd(window, info, locator);
    cells.push_back(to_string(window) + " at " + to_string(locator));
  }
  size_t get_mws(const CPUInfo& /*platform*/, size_t /*threads*/) const override { return mws; }
  bool is_parallelisable() const override { return splits; }
  const char* name() const override { return "Recorder"; }

  size_t mws = default_mws;
  bool splits = true;
  std::function<void()> action;
  std::vector<Window> windows;
  std::vector<std::string> cells;

 private:
  std::mutex mutex_;
};

/// A user's kernel: the sums of each element's neighbours in a row, staged in scratch memory.
class NeighbourSum final : public INESimpleFunctionNoBorder {
 public:
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  void configure(const ITensor* input, ITensor* output) {
    bind(std::make_unique<Kernel>(*output->info()), {{ACL_SRC, input}, {ACL_DST, output}});
  }

 private:
  class Kernel final : public ICPPKernel {
   public:
    explicit Kernel(const ITensorInfo& info) : size_(info.total_size()) {
      configure(calculate_max_window(info, {}, true, border_size()));
    }
    BorderSize border_size() const override { return {0, 1}; }
    MemoryRequirements workspace() const override {
      return {{ACL_INT, MemoryLifetime::Temporary, size_}};
    }
    void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& /*info*/) override {
      const uint8_t* input = tensors.get_const_tensor(ACL_SRC)->buffer();
      uint8_t* sums = tensors.get_tensor(ACL_INT)->buffer();
      for (int64_t i = window[0].start(); i < window[0].end(); ++i) {
        sums[i] = input[i - 1] + input[i + 1];
        tensors.get_tensor(ACL_DST)->buffer()[i] = sums[i];
      }
    }
    const char* name() const override { return "NeighbourSum"; }

   private:
    size_t size_;
  };
};

/// A number for each position of some windows.
std::vector<int64_t> positions_of(const std::vector<Window>& windows) {
  std::vector<int64_t> positions;
  for (const Window& window : windows) {
    Strides weights;
    while (weights.size() < window.num_dimensions()) weights.push_back(1L << (15 * weights.size()));
    for (const int64_t position : offsets_in(window, weights)) positions.push_back(position);
  }
  std::sort(positions.begin(), positions.end());
  return positions;
}

TEST_CASE("the scheduler covers a window once, in cells no smaller than get_mws") {
  Random random(51);
  for (int i = 0; i < scaled(1000); ++i) {
    const TensorShape shape = random.shape(random.pick({100, 100, 100, 2500}));
    if (shape.size() > 4) continue;
    Window whole = Window::of(shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t start = random.between(0, 3);
      const int64_t step = random.pick({1, 1, 3});
      whole.set(axis, {start, start + (shape[axis] * step), step});
    }
    Recorder kernel(whole, random.strides(shape, 4, false));
    kernel.mws = random.pick({0, 1, 1, 7, 50, 600});
    IScheduler::Hints hints;
    if (!shape.empty() && random.one_in(4)) hints = IScheduler::Hints(shape.size() - 1);
    if (shape.size() > 1 && random.one_in(4)) hints = {1, 0};
    SerialHost host(random.pick({0, 1, 2, 3, 4, 7, 16, 64}));
    host.schedule(&kernel, hints);

    INFO(to_string(whole), " on ", host.num_threads(), " threads");
    REQUIRE(positions_of(kernel.windows) == positions_of({whole}));
    REQUIRE(host.tasks <= host.num_threads());
    for (const Window& cell : kernel.windows) {
      REQUIRE(whole.contains(cell));
      if (cell != whole) REQUIRE(cell.num_iterations_total() >= static_cast<int64_t>(kernel.mws));
    }
  }
}

TEST_CASE("the scheduler splits the axis that is outermost in memory, or the one in its hints") {
  const auto first_cell = [](const TensorShape& shape, const Strides& spacing,
                             const IScheduler::Hints& hints) {
    Recorder kernel(Window::of(shape), spacing);
    kernel.mws = kernel.window().num_iterations_total() / 2;
    SerialHost(2).schedule(&kernel, hints);
    return to_string(kernel.windows.back());
  };
  CHECK(first_cell({8, 8}, {}, {}) == "[0:4, 0:8]");
  CHECK(first_cell({8, 8}, {4, -32}, {}) == "[0:8, 0:4]");
  CHECK(first_cell({3, 8}, {}, {}) == "[0:3, 0:4]");
  CHECK(first_cell({8, 8}, {}, IScheduler::Hints(1)) == "[0:8, 0:4]");
}

TEST_CASE("an outer axis is cut into uneven cells if each thread's add up evenly") {
  Recorder kernel(Window::of({20, 512}), {});
  kernel.mws = 1;
  SerialHost(2).schedule(&kernel, {});
  REQUIRE(kernel.windows.size() == 8);
  int halves = 0;
  for (const Window& cell : kernel.windows) {
    CHECK(cell.num_iterations(1) == 512);
    halves += cell[0].start() == 10;
  }
  CHECK(halves == 1);
}

TEST_CASE("two axes in the hints make a grid, whose cells run_nd can locate") {
  Recorder kernel(Window::of({8, 8}));
  SerialHost(4).schedule(&kernel, {0, 1});
  std::sort(kernel.cells.begin(), kernel.cells.end());
  CHECK(kernel.cells ==
        std::vector<std::string>{"[0:4, 0:4] at [0:2, 0:2]", "[0:4, 4:8] at [0:2, 1:2]",
                                 "[4:8, 0:4] at [1:2, 0:2]", "[4:8, 4:8] at [1:2, 1:2]"});
}

TEST_CASE("a kernel that is not parallelisable gets its whole window") {
  Recorder kernel(Window::of({1000}));
  kernel.splits = false;
  SerialHost(4).schedule(&kernel, {});
  CHECK(kernel.windows == std::vector<Window>{kernel.window()});
  check_failure(thrown_by([&] { kernel.check_window({{0, 500}}); }), ErrorCode::INVALID_VALUE,
                "whole");
}

TEST_CASE("the scheduler refuses a bad kernel, hint or window") {
  constexpr auto kValue = ErrorCode::INVALID_VALUE;
  SerialHost host(2);
  Recorder kernel(Window::of({8, 8}));
  ITensorPack pack;
  check_failure(thrown_by([&] { host.schedule(nullptr, {}); }), kValue, "null");
  check_failure(thrown_by([&] { host.schedule(&kernel, {1, 1}); }), kValue, "twice");
  check_failure(thrown_by([&] { host.schedule(&kernel, {0, 2}); }), ErrorCode::INVALID_AXIS, "2");
  check_failure(thrown_by([&] { host.schedule_op(&kernel, {}, {{0, 9}, {0, 8}}, pack); }), kValue,
                "inside");
  check_failure(thrown_by([&] { host.schedule_op(&kernel, {}, kernel.window(), pack); }),
                ErrorCode::RUNTIME_ERROR, "no pack");
  CHECK(kernel.windows.empty());
}

TEST_CASE("a kernel's exception reaches the caller, not the host's threads, and ends the run") {
  Recorder kernel(Window::of({1000}));
  kernel.action = [] { throw std::domain_error("from the kernel"); };
  CHECK_THROWS_AS(ThreadedHost(4).schedule(&kernel, {}), std::domain_error);
  CHECK(kernel.windows.size() == 1);
}

TEST_CASE("threads round as the caller does, for one job") {
  Recorder kernel(Window::of({1000}));
  kernel.action = [] {
    const volatile float one = 1;
    CHECK(one + 0x1p-30F > 1);
  };
  std::fesetround(FE_UPWARD);
  const FloatControl control = get_float_control();
  ThreadedHost(3).schedule(&kernel, {});
  CHECK(get_float_control() == control);
  std::fesetround(FE_TONEAREST);
  CHECK(kernel.windows.size() >= 3);
}

TEST_CASE("a user's function gets its border, its scratch memory and the host's scheduler") {
  const TensorInfo info({6}, DataType::U8);
  Array input(info), output(info);
  input.assign({1, 2, 4, 8, 16, 32});
  output.assign(Bytes(6));
  SerialHost host(2);
  NeighbourSum function(&host);
  function.configure(&input, &output);
  function.run();
  CHECK(output.elements() == Bytes{0, 5, 10, 20, 40, 0});
  CHECK(host.tasks == 2);
}

TEST_CASE("a built-in function uses the host's threads for large work alone") {
  for (const int64_t size : {1000, 1 << 20}) {
    Tensor from(TensorInfo({size}, DataType::U8)), to;
    SerialHost host(3);
    NEReshapeLayer layer(&host);
    layer.configure(&from, &to);
    from.allocate();
    to.allocate();
    std::fill_n(from.buffer(), size, 7);
    layer.run();
    CHECK(std::equal(from.buffer(), from.buffer() + size, to.buffer()));
    CHECK(host.tasks == (size == 1000 ? 0 : 3));
  }
}

}  // namespace
}  // namespace lanewise::test
