// One input is one ONNX file. It must load or throw Error, and if it loads it is run on small
// inputs. It may fail then too, but only by throwing.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "lanewise/lanewise.h"
#include "memory_cap.h"

namespace lanewise::fuzz {
namespace {

// A valid model may ask for any amount of work and memory, so a run is stopped once it is large.
// Loading is not: it must stay within libFuzzer's limits by itself.
constexpr size_t kLargestAllocationInRun = size_t{4} << 20;
constexpr int64_t kLargestInput = 1 << 14;
constexpr int kMostIterations = 20;
constexpr unsigned kThreads = 16;

struct TooLarge {};

/// Runs tasks in turn. Work that is enough for all of its threads is too large.
struct Host : IScheduler, IRuntimeContext {
  IScheduler* scheduler() override { return this; }
  unsigned num_threads() const override { return kThreads; }
  void parallel_for(size_t count, const std::function<void(size_t)>& task) override {
    if (is_running && count >= kThreads) throw TooLarge();
    for (size_t index = 0; index < count; ++index) task(index);
  }

  bool is_running = false;
};

unsigned long long loads, runs;

void report() {
  std::fprintf(stderr, "Loaded %llu models, and ran %llu to the end\n", loads, runs);
}

/// Zeros and ones, which are valid as indices and as masks.
Tensor input_for(const ModelPort& port, int64_t free_extent) {
  TensorShape shape = port.desc.shape.value_or(TensorShape{free_extent});
  int64_t count = 1;
  for (int64_t& extent : shape) {
    if (extent < 0) extent = free_extent;
    if (extent > kLargestInput || (count *= std::max<int64_t>(extent, 1)) > kLargestInput)
      throw TooLarge();
  }
  const DataType type = port.desc.data_type;
  Tensor tensor(TensorInfo(shape, type != DataType::UNKNOWN ? type : DataType::F32));
  tensor.allocate();
  const size_t size = tensor.info()->element_size();
  for (size_t byte = 0; byte < tensor.info()->total_size(); ++byte)
    tensor.buffer()[byte] = byte % (3 * size) == 0 ? 1 : 0;
  return tensor;
}

void run(const Model& model, int64_t free_extent) {
  std::vector<Tensor> tensors;
  tensors.reserve(model.inputs().size());
  Model::Feeds feeds;
  for (const ModelPort& port : model.inputs())
    feeds.emplace_back(port.name, &tensors.emplace_back(input_for(port, free_extent)));
  model.run(feeds, [iterations = 0]() mutable {
    if (++iterations > kMostIterations) throw TooLarge();
  });
  ++runs;
}

void check_message(const std::string& message) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; };
  if (std::none_of(message.begin(), message.end(), is_control)) return;
  std::fprintf(stderr, "FAULT: an error's message holds a control character\n");
  std::abort();
}

void check_file(const uint8_t* data, size_t size) {
  const std::vector<Isa>& isas = CPUInfo::get().available_isas();
  // Only one ISA of each architecture has instrumented micro-kernels.
  set_isa(std::count(isas.begin(), isas.end(), Isa::AVX2) != 0 ? Isa::AVX2 : get_isa());
  Host host;
  ModelOptions options(&host);
  options.seed = 1;
  try {
    const Model model = Model::from_bytes(data, size, options);
    ++loads;
    host.is_running = true;
    const MemoryCap cap(kLargestAllocationInRun);
    run(model, static_cast<int64_t>(size % 4));
  } catch (const Error& error) {
    check_message(error.what());
  } catch (const std::bad_alloc&) {
    if (!host.is_running) throw;
  } catch (const TooLarge&) {
  }
}

}  // namespace
}  // namespace lanewise::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  return std::atexit(lanewise::fuzz::report);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lanewise::fuzz::check_file(data, size);
  return 0;
}
