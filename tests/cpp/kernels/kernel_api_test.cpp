// The members of the kernels and functions, as a host program uses them.

#include <thread>
#include <type_traits>

#include "core/platform/cpu_features.h"
#include "support/allocations.h"
#include "support/reference.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

template <class T>
constexpr bool kMovesOnly =
    !std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T> &&
    std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T>;

static_assert(kMovesOnly<CpuAddMulAddKernel> && kMovesOnly<CpuReshapeKernel> &&
              kMovesOnly<CpuSelectKernel> && kMovesOnly<INESimpleFunctionNoBorder> &&
              kMovesOnly<NEAddMulAdd> && kMovesOnly<NESelect> && kMovesOnly<NEReshapeLayer>);
static_assert(std::has_virtual_destructor_v<IKernel> && std::has_virtual_destructor_v<IFunction>);
static_assert(std::is_base_of_v<ICpuKernel<CpuAddMulAddKernel>, CpuAddMulAddKernel>);
static_assert(ICPPKernel::default_mws == 1);

void fill(Array& array, double value) {
  array.assign(encode(*array.info(), Values(array.info()->num_elements(), value)));
}

bool holds_only(const Array& array, double value) {
  return values_of(array) == Values(array.info()->num_elements(), value);
}

/// (1 + 2) * 3 + 4, with float16 coefficients that have to be converted.
struct Residual {
  Residual(const TensorShape& shape, bool are_constant)
      : data(shape, DataType::F32),
        vector(TensorInfo({shape[1]}, DataType::F16).set_are_values_constant(are_constant)) {
    fill(x1, 1);
    fill(x2, 2);
    fill(mul, 3);
    fill(add, 4);
  }
  void configure(CpuAddMulAddKernel& kernel) {
    kernel.configure(&data, &data, &vector, &vector, nullptr, &data, ConvertPolicy::SATURATE, {});
  }
  void configure(NEAddMulAdd& function) {
    function.configure(&x1, &x2, &mul, &add, nullptr, &out, ConvertPolicy::SATURATE, {});
  }

  TensorInfo data, vector;
  Array x1{data}, x2{data}, mul{vector}, add{vector}, out{data};
  ITensorPack pack{
      {ACL_SRC_0, &x1}, {ACL_SRC_1, &x2}, {ACL_SRC_2, &mul}, {ACL_SRC_3, &add}, {ACL_DST_1, &out}};
};

void check_unconfigured(ICPPKernel& kernel, const std::string& name) {
  ITensorPack pack;
  CHECK(kernel.name() == name);
  CHECK_FALSE(kernel.is_window_configured());
  CHECK(kernel.workspace().empty());
  check_failure(thrown_by([&] { kernel.window(); }), ErrorCode::RUNTIME_ERROR, "configured");
  check_failure(thrown_by([&] { kernel.run_op(pack, {}, {}); }), ErrorCode::RUNTIME_ERROR,
                "configured");
}

void check_configured(ICPPKernel& kernel, const std::string& name, const TensorShape& shape) {
  CHECK(kernel.name() == name);
  CHECK(kernel.is_window_configured());
  CHECK(kernel.window() == Window::of(shape));
  CHECK(kernel.is_parallelisable());
  CHECK(kernel.border_size().empty());
  CHECK(kernel.get_mws(CPUInfo::get(), 2) > 1000);
  check_failure(thrown_by([&] { kernel.run(kernel.window(), {}); }), ErrorCode::RUNTIME_ERROR,
                "run_op");
  check_failure(thrown_by([&] { kernel.run_nd(kernel.window(), {}, {}); }),
                ErrorCode::RUNTIME_ERROR, "run_op");
}

TEST_CASE("add_mul_add asks for no memory to convert vectors of an enormous length") {
  TensorInfo data({(int64_t{1} << 60) - 1}, DataType::F16);
  data.set_are_values_constant(true);
  TensorInfo out;
  CpuAddMulAddKernel kernel;
  kernel.configure(&data, &data, &data, &data, nullptr, &out, ConvertPolicy::SATURATE, {});
  CHECK(kernel.workspace().empty());
}

TEST_CASE("a kernel reports its name, window and limits before and after configure") {
  on_each_isa([] {
    const std::string isa = to_string(get_isa());
    TensorInfo data({4, 6}, DataType::F32), flat({24}, DataType::F32);
    const TensorInfo vector({6}, DataType::F32), flags({4}, DataType::U8);

    CpuAddMulAddKernel add;
    check_unconfigured(add, "CpuAddMulAddKernel");
    add.configure(&data, &data, &vector, &vector, nullptr, &data, ConvertPolicy::SATURATE, {});
    check_configured(add, "CpuAddMulAddKernel/" + isa + "_fp32_add_mul_add", {4, 6});

    CpuSelectKernel select;
    check_unconfigured(select, "CpuSelectKernel");
    select.configure(&flags, &data, &data, &data);
    check_configured(select, "CpuSelectKernel/" + isa + "_select", {4, 6});

    CpuReshapeKernel reshape;
    check_unconfigured(reshape, "CpuReshapeKernel");
    reshape.configure(&data, &flat);
    check_configured(reshape, "CpuReshapeKernel/" + isa + "_copy", {24});
  });
}

TEST_CASE("configure fills in outputs that are not initialised") {
  const TensorInfo x({4, 6}, DataType::QASYMM8, QuantizationInfo(0.5, 3));
  const TensorInfo vector({6}, DataType::F32), flags({4}, DataType::U8);
  TensorInfo sum, out, selected, copied;
  sum.set_quantization_info(QuantizationInfo(1, 2));
  out.set_quantization_info(QuantizationInfo(4, 5));
  CpuAddMulAddKernel().configure(&x, &x, &vector, &vector, &sum, &out, ConvertPolicy::SATURATE, {});
  CpuSelectKernel().configure(&flags, &x, &x, &selected);
  CpuReshapeKernel().configure(&x, &copied);
  for (const TensorInfo* info : {&sum, &out, &selected, &copied}) {
    CHECK(info->data_type() == DataType::QASYMM8);
    CHECK(info->tensor_shape() == x.tensor_shape());
    CHECK(info->strides_in_bytes() == Strides{6, 1});
  }
  CHECK(sum.quantization_info() == QuantizationInfo(1, 2));
  CHECK(out.quantization_info() == QuantizationInfo(4, 5));
  CHECK(selected.quantization_info() == x.quantization_info());
  CHECK(copied.quantization_info() == x.quantization_info());
}

TEST_CASE("get_implementation prefers the best micro-kernel, and supports those that were built") {
#ifdef __aarch64__
  constexpr Isa kForeign = Isa::AVX2;
#else
  constexpr Isa kForeign = Isa::NEON;
#endif
  using Kernel = CpuAddMulAddKernel;
  const DataTypeISASelectorData foreign{DataType::F16, kForeign};
  const auto* preferred = Kernel::get_implementation(foreign, KernelSelectionType::Preferred);
  CHECK(preferred->isa == kForeign);
  CHECK((preferred->ukernel == nullptr));
  CHECK(Kernel::get_implementation(foreign)->isa == Isa::SCALAR);
  CHECK_FALSE(Kernel::get_implementation(DataTypeISASelectorData{DataType::S32, Isa::SCALAR}));

  CHECK(Kernel::get_available_kernels().size() == 6 * std::size(kAllIsas));
  for (const Kernel::AddMulAddKernel& entry : Kernel::get_available_kernels()) {
    const DataTypeISASelectorData own{entry.data_type, entry.isa};
    CHECK(Kernel::get_implementation(own, KernelSelectionType::Preferred) == &entry);
    CHECK((Kernel::get_implementation(own) == &entry) == (entry.ukernel != nullptr));
  }
}

TEST_CASE("kernels and functions still run after a move") {
  Residual job({5, 7}, true);
  CpuAddMulAddKernel first, last;
  job.configure(first);
  CpuAddMulAddKernel middle(std::move(first));
  last = std::move(middle);
  last.run_op(job.pack, last.window(), {});
  CHECK(holds_only(job.out, 13));

  NEAddMulAdd prepared, assigned;
  job.configure(prepared);
  prepared.prepare();
  NEAddMulAdd moved(std::move(prepared));
  assigned = std::move(moved);
  fill(job.out, 0);
  assigned.run();
  CHECK(holds_only(job.out, 13));
  check_failure(thrown_by([&] { moved.run(); }), ErrorCode::RUNTIME_ERROR, "configured");
}

TEST_CASE("a kernel that has been moved from is not configured") {
  const auto check = [](auto& kernel, ITensorPack& pack, const auto& configure) {
    std::remove_reference_t<decltype(kernel)> other;
    for (const bool assigns : {false, true}) {
      configure();
      const Window window = kernel.window();
      if (assigns) other = std::move(kernel);
      if (!assigns) CHECK(decltype(other)(std::move(kernel)).window() == window);
      CHECK_FALSE(kernel.is_window_configured());
      check_failure(thrown_by([&] { kernel.run_op(pack, window, {}); }), ErrorCode::RUNTIME_ERROR,
                    "configured");
    }
  };
  Residual job({5, 7}, true);
  CpuAddMulAddKernel add_mul_add;
  check(add_mul_add, job.pack, [&] { job.configure(add_mul_add); });
  CpuReshapeKernel reshape;
  check(reshape, job.pack, [&] { reshape.configure(&job.data, &job.data); });
  const TensorInfo mask({5, 7}, DataType::BOOL);
  CpuSelectKernel select;
  check(select, job.pack, [&] { select.configure(&mask, &job.data, &job.data, &job.data); });
}

TEST_CASE("quantization that has been moved from is none") {
  QuantizationInfo channels({1, 2}, {0, 0}, 1);
  const QuantizationInfo taken = std::move(channels);
  CHECK(taken.axis() == 1);
  CHECK((channels.empty() && !channels.axis() && channels == QuantizationInfo()));
}

TEST_CASE("one stride in braces is not an element size") {
  TensorInfo info;
  CHECK(info.init({5}, DataType::F32, {0}).strides_in_bytes() == Strides{0});
  CHECK(info.init({5}, DataType::F32, {12}).strides_in_bytes() == Strides{12});
  CHECK(info.init({5}, DataType::F32, {}).strides_in_bytes() == Strides{4});
  CHECK(info.init({5}, DataType::BYTES, 3).strides_in_bytes() == Strides{3});
  CHECK(info.init({5}, DataType::BYTES, {0}, 3).total_size() == 3);
}

TEST_CASE("a function may be configured before its tensors have memory, and configured again") {
  Tensor from(TensorInfo({2, 3}, DataType::U8)), to;
  NEReshapeLayer layer;
  check_failure(thrown_by([&] { layer.prepare(); }), ErrorCode::RUNTIME_ERROR, "configured");
  layer.configure(&from, &to);
  check_failure(thrown_by([&] { layer.run(); }), ErrorCode::INVALID_VALUE, "allocated");
  uint8_t values[] = {1, 2, 3, 4, 5, 6};
  from.import_memory(values, sizeof(values));
  to.allocate();
  layer.run();
  CHECK(*to.ptr_to_element({1, 2}) == 6);

  Array other(TensorInfo({6}, DataType::U8));
  layer.configure(&to, &other);
  layer.run();
  CHECK(other.elements() == Bytes{1, 2, 3, 4, 5, 6});
}

TEST_CASE("a pack's tensors may have other strides than those configured") {
  Residual job({5, 7}, false);
  CpuAddMulAddKernel kernel;
  job.configure(kernel);
  Array out(strided_info({5, 7}, DataType::F32, {-4, 24}));
  job.pack.add_tensor(ACL_DST_1, &out);
  kernel.run_op(job.pack, kernel.window(), {});
  CHECK(holds_only(out, 13));
}

TEST_CASE("many threads may run one kernel at once") {
  Residual job({40, 70}, false);
  CpuAddMulAddKernel kernel;
  job.configure(kernel);
  std::vector<std::thread> threads;
  for (size_t id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      const Window part = kernel.window().split_window(1, id, 4);
      for (int i = 0; i < 20; ++i) kernel.run_op(job.pack, part, {static_cast<int>(id), 4});
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(holds_only(job.out, 13));
}

TEST_CASE("constant coefficients are converted once, and others on every run") {
  for (const bool are_constant : {true, false}) {
    Residual job({5, 7}, are_constant);
    NEAddMulAdd function;
    job.configure(function);
    function.run();
    fill(job.add, 5);
    function.run();
    CHECK(holds_only(job.out, are_constant ? 13 : 14));
  }
}

TEST_CASE("scratch memory is declared, optional and checked") {
  Residual job({5, 7}, true);
  CpuAddMulAddKernel kernel;
  job.configure(kernel);
  const auto run = [&] { kernel.run_op(job.pack, kernel.window(), {}); };
  const auto prepare = [&] { kernel.prepare(job.pack); };
  REQUIRE(kernel.workspace().size() == 1);
  const MemoryInfo memory = kernel.workspace()[0];
  CHECK(memory.lifetime == MemoryLifetime::Persistent);
  const auto size = static_cast<int64_t>(memory.size);

  Array small(TensorInfo({size - 1}, DataType::U8)), scratch(TensorInfo({size}, DataType::U8));
  const Bytes before = job.out.storage();
  job.pack.add_tensor(memory.slot, &small);
  check_failure(thrown_by(prepare), ErrorCode::INVALID_VALUE, "bytes of scratch");
  check_failure(thrown_by(run), ErrorCode::INVALID_VALUE, "bytes of scratch");
  job.pack.add_tensor(memory.slot, &job.out);
  check_failure(thrown_by(prepare), ErrorCode::INVALID_VALUE, "overlap");
  job.pack.add_const_tensor(memory.slot, &scratch);
  check_failure(thrown_by(prepare), ErrorCode::INVALID_VALUE, "writable");
  check_failure(thrown_by(run), ErrorCode::RUNTIME_ERROR, "prepare");
  CHECK(job.out.storage() == before);

  job.pack.remove_tensor(memory.slot);
  run();
  CHECK(holds_only(job.out, 13));
  job.pack.add_tensor(memory.slot, &scratch);
  prepare();
  fill(job.mul, 0);
  run();
  CHECK(holds_only(job.out, 13));
}

TEST_CASE("run allocates nothing after prepare") {
  REQUIRE(allocations_during([] { const QuantizationInfo shared(1); }) > 0);
  for (const int threads : {1, 3}) {
    const ScopedThreads scoped(threads);
    const TensorShape shape{threads == 1 ? 5 : 1000, 67};
    Residual constant(shape, true), varying(shape, false);
    Array flags(TensorInfo(shape, DataType::U8));
    Array transposed(strided_info(shape, DataType::F32, {4, 4 * shape[0]}));
    NEAddMulAdd first, second;
    NESelect select;
    NEReshapeLayer reshape;
    constant.configure(first);
    varying.configure(second);
    select.configure(&flags, &constant.x1, &transposed, &constant.out);
    reshape.configure(&varying.out, &transposed);
    for (IFunction* function : std::vector<IFunction*>{&first, &second, &select, &reshape}) {
      function->prepare();
      CHECK(allocations_during([function] { function->run(); }) == 0);
    }
    CHECK(holds_only(transposed, 13));
  }
}

}  // namespace
}  // namespace lanewise::test
