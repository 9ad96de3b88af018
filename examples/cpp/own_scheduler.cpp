// A kernel on part of its output, and a function on the host program's own threads.

#include <lanewise/lanewise.h>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <thread>
#include <vector>

namespace lw = lanewise;

namespace {

/// A real host would hand the tasks to its pool.
class Host final : public lw::IScheduler, public lw::IRuntimeContext {
 public:
  lw::IScheduler* scheduler() override { return this; }
  unsigned num_threads() const override { return 4; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    std::vector<std::thread> threads;
    for (size_t index = 0; index < count; ++index) threads.emplace_back(task, index);
    for (std::thread& thread : threads) thread.join();
  }
};

}  // namespace

int main() {
  constexpr int64_t kSide = 1024;
  lw::Tensor flat(lw::TensorInfo({kSide * kSide}, lw::DataType::U8));
  lw::Tensor square(lw::TensorInfo({kSide, kSide}, lw::DataType::U8));
  flat.allocate();
  square.allocate();
  std::fill_n(flat.buffer(), kSide * kSide, 1);
  std::fill_n(square.buffer(), kSide * kSide, 0);
  const auto rows_copied = [&] {
    return std::count(square.buffer(), square.buffer() + (kSide * kSide), 1) / kSide;
  };

  lw::CpuReshapeKernel kernel;
  kernel.configure(flat.info(), square.info());
  lw::ITensorPack pack{{lw::ACL_SRC, &flat}, {lw::ACL_DST, &square}};
  lw::Window rows = kernel.window();
  rows.set(0, {10, 20});
  kernel.run_op(pack, rows, lw::ThreadInfo{});
  const auto after_window = rows_copied();
  std::cout << kernel.name() << " copied " << after_window << " rows\n";

  Host host;
  lw::NEReshapeLayer reshape(&host);
  reshape.configure(&flat, &square);
  reshape.run();
  std::cout << "The host's threads copied " << rows_copied() << " rows\n";
  return after_window == 10 && rows_copied() == kSide ? 0 : 1;
}
