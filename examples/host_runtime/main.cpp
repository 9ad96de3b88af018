// A host that runs a primitive on threads of its own: it infers the output before any data exists,
// and then drives the kernel.

#include <lanewise/lanewise.h>

#include <iostream>
#include <numeric>
#include <thread>
#include <vector>

namespace {

namespace lw = lanewise;

/// A real host would hand the tasks to the pool that it already has.
class HostThreads : public lw::IScheduler, public lw::IRuntimeContext {
 public:
  unsigned num_threads() const override { return 3; }

  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (size_t index = 0; index < count; ++index) threads.emplace_back(task, index);
    for (std::thread& thread : threads) thread.join();
    tasks_run += count;
  }

  lw::IScheduler* scheduler() override { return this; }

  size_t tasks_run = 0;
};

void run() {
  lw::Primitive to_planar("Transpose");
  to_planar.AddAttr("axes", lw::MakeValue(std::vector{2, 0, 1}));

  constexpr int64_t kUnknown = lw::TensorDesc::kUnknown;
  std::vector<lw::TensorDesc> outputs;
  lw::infer_primitive(to_planar, {{{kUnknown, kUnknown, 3}, lw::DataType::S32}}, &outputs)
      .throw_if_error();
  std::cout << "any image gives " << to_string(outputs[0]) << "\n";

  lw::Tensor image(lw::TensorInfo({480, 640, 3}, lw::DataType::S32));
  image.allocate();
  auto* pixels = reinterpret_cast<int32_t*>(image.buffer());
  std::iota(pixels, pixels + image.info()->num_elements(), 0);
  lw::infer_primitive(to_planar, {lw::TensorDesc(*image.info())}, &outputs).throw_if_error();
  lw::Tensor planes(outputs[0].to_info());
  planes.allocate();

  HostThreads host;
  const auto kernel = lw::create_kernel(to_planar, &host);
  kernel->set_inputs({&image});
  kernel->Prepare().throw_if_error();
  kernel->set_outputs({&planes});
  kernel->ReSize().throw_if_error();
  kernel->Execute().throw_if_error();

  std::cout << "planes[2, 0, 1] = " << *reinterpret_cast<int32_t*>(planes.ptr_to_element({2, 0, 1}))
            << ", from " << host.tasks_run << " tasks on the host's threads\n";
}

}  // namespace

int main() {
  try {
    run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
