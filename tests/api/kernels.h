#pragma once

#include "check.h"

namespace kernels {

using namespace lanewise;
using Activation = ActivationLayerInfo::ActivationFunction;

inline void use_the_machine() {
  const CPUInfo& cpu = CPUInfo::get();
  CHECK(cpu.get_cpu_num() >= 1 && cpu.model_name() == ThreadInfo().cpu_info->model_name());
  CHECK(cpu.available_isas().back() == Isa::SCALAR);
  std::string names;
  for (const Isa isa : {Isa::SSE, Isa::AVX2, Isa::AVX512, Isa::NEON}) names += to_string(isa);
  CHECK(names == "sseavx2avx512neon");
  set_isa(Isa::SCALAR);
  set_num_threads(2);
  CHECK(get_isa() == Isa::SCALAR && get_num_threads() == 2);
  CHECK(default_scheduler().num_threads() == 2);
}

inline void use_add_mul_add() {
  const Tensor x = tensor_of({2}, {1, -2}), v = tensor_of({2}, {3, 3});
  const ITensorInfo* info = x.info();
  using A = Activation;
  for (const A function : {A::IDENTITY, A::RELU, A::BOUNDED_RELU, A::LU_BOUNDED_RELU, A::LEAKY_RELU,
                           A::LINEAR, A::ABS, A::SQUARE, A::SQRT, A::LOGISTIC, A::TANH,
                           A::SOFT_RELU, A::ELU, A::SWISH, A::HARD_SWISH, A::GELU}) {
    CHECK(CpuAddMulAddKernel::validate(info, info, info, info, nullptr, info,
                                       ConvertPolicy::SATURATE, function));
  }
  CHECK(!NEAddMulAdd::validate(info, info, info, info, info, info, ConvertPolicy::WRAP, {}, 0));
  const ActivationLayerInfo clip(A::LU_BOUNDED_RELU, 8, -1);
  CHECK(clip.enabled() && clip.activation() == A::LU_BOUNDED_RELU);
  CHECK(clip.a() == 8 && clip.b() == -1 && ActivationLayerInfo(A::ELU, 2).a() == 2);

  Tensor sum, out;
  NEAddMulAdd function;
  function.configure(&x, &x, &v, &v, &sum, &out, ConvertPolicy::SATURATE, clip, /*axis=*/0);
  sum.allocate();
  out.allocate();
  function.prepare();
  static_cast<IFunction&>(function).run();
  CHECK(values_of(sum) == Floats{2, -4} && values_of(out) == Floats{8, -1});

  CpuAddMulAddKernel configured;
  configured.configure(info, info, info, info, nullptr, out.info(), ConvertPolicy::SATURATE, {});
  CpuAddMulAddKernel kernel = std::move(configured);
  ITensorPack pack{
      {ACL_SRC_0, &x}, {ACL_SRC_1, &x}, {ACL_SRC_2, &v}, {ACL_SRC_3, &v}, {ACL_DST_1, &out}};
  kernel.prepare(pack);
  kernel.run_op(pack, kernel.window(), ThreadInfo{});
  CHECK(values_of(out) == Floats{9, -9} && kernel.workspace().empty());
  CHECK(kernel.get_mws(CPUInfo::get(), 2) > ICPPKernel::default_mws);

  DataTypeISASelectorData selector{};
  selector.dt = DataType::F32;
  selector.isa = Isa::SCALAR;
  const CpuAddMulAddKernel::AddMulAddKernel* entry =
      ICpuKernel<CpuAddMulAddKernel>::get_implementation(selector, KernelSelectionType::Supported);
  CHECK(entry == CpuAddMulAddKernel::get_implementation(selector, KernelSelectionType::Preferred));
  CHECK(entry->is_selected(selector) && entry->ukernel != nullptr && entry->isa == Isa::SCALAR);
  CHECK(entry->data_type == DataType::F32 && kernel.name() == entry->name);
  CHECK(CpuAddMulAddKernel::get_available_kernels().size() > 1);
}

inline void use_select_and_reshape() {
  uint8_t flags[] = {0, 1};
  Tensor c(TensorInfo({2}, DataType::U8)), chosen, flat = tensor_of({4}, {0, 0, 0, 0});
  c.import_memory(flags, 2);
  const Tensor x = tensor_of({2, 2}, {1, 2, 3, 4}), y = tensor_of({2, 2}, {5, 6, 7, 8});
  CHECK(NESelect::validate(c.info(), x.info(), y.info(), x.info()));
  CHECK(NEReshapeLayer::validate(x.info(), flat.info()));
  Host host;
  NESelect select(&host);
  NEReshapeLayer reshape;
  select.configure(&c, &x, &y, &chosen);
  reshape.configure(&chosen, &flat);
  chosen.allocate();
  select.run();
  NEReshapeLayer(std::move(reshape)).run();
  CHECK(values_of(flat) == Floats{5, 6, 3, 4});

  CHECK(CpuSelectKernel::validate(c.info(), x.info(), y.info(), x.info(), SelectShapes::Strict));
  CHECK(CpuReshapeKernel::validate(x.info(), flat.info()));
  CpuSelectKernel where;
  CpuReshapeKernel copy;
  where.configure(c.info(), x.info(), y.info(), chosen.info(), SelectShapes::Broadcast);
  copy.configure(chosen.info(), flat.info());
  ITensorPack first{{ACL_SRC_0, &c}, {ACL_SRC_1, &x}, {ACL_SRC_2, &y}, {ACL_DST, &chosen}};
  ITensorPack second{{ACL_SRC, &chosen}, {ACL_DST, &flat}};
  host.schedule_op(&where, IScheduler::Hints(0), where.window(), first);
  default_scheduler().schedule_op(&copy, {}, copy.window(), second);
  CHECK(values_of(flat) == Floats{5, 2, 7, 4});
}

/// Overrides all that a kernel may, and counts what it is given.
struct Counter : ICPPKernel {
  Counter() { configure(Window::of({4, 4}), Strides{16, 4}); }

  const char* name() const override { return "Counter"; }
  bool is_parallelisable() const override { return true; }
  BorderSize border_size() const override { return BorderSize(1); }
  size_t get_mws(const CPUInfo& /*platform*/, size_t /*threads*/) const override { return 1; }
  MemoryRequirements workspace() const override {
    return {{ACL_INT_0, MemoryLifetime::Persistent, 8}, {ACL_INT_1, MemoryLifetime::Temporary, 8}};
  }
  void prepare(ITensorPack& pack) const override { *pack.get_tensor(ACL_INT_0)->buffer() = 42; }
  void run(const Window& window, const ThreadInfo& info) override {
    CHECK(info.thread_id < info.num_threads);
    check_window(window);
    iterations += window.num_iterations_total();
  }
  void run_nd(const Window& window, const ThreadInfo& info, const Window& locator) override {
    ++cells;
    ICPPKernel::run_nd(window, info, locator);
  }
  void run_op(ITensorPack& pack, const Window& window, const ThreadInfo& info) override {
    CHECK(*pack.get_const_tensor(ACL_INT_0)->buffer() == 42);
    run(window, info);
  }

  int64_t iterations = 0, cells = 0;
};

struct CountingFunction : INESimpleFunctionNoBorder {
  using INESimpleFunctionNoBorder::INESimpleFunctionNoBorder;

  const Counter& configure() {
    auto kernel = std::make_unique<Counter>();
    const Counter& counter = *kernel;
    bind(std::move(kernel), {}, IScheduler::Hints());
    return counter;
  }
};

inline void use_a_kernel_of_our_own() {
  Host host;
  Counter counter;
  const IKernel& base = counter;
  CHECK(base.is_window_configured() && base.axis_spacing()[0] == 16);
  const MemoryInfo scratch = counter.workspace()[1];
  CHECK(scratch.slot == ACL_INT_1 && scratch.lifetime == MemoryLifetime::Temporary);
  CHECK(scratch.size == 8);
  const IScheduler::Hints grid(0, 1);
  host.schedule(&counter, grid);
  CHECK(grid.split_axes().size() == 2 && counter.cells > 1 && counter.iterations == 16);

  CountingFunction function(&host);
  const Counter& bound = function.configure();
  function.run();
  CHECK(bound.iterations == 16);
}

inline void use_layers() {
  const float values[] = {-2, 2};
  const Tensor x = Tensor::wrap(values, std::vector<int>{2});
  CHECK(x.is_read_only() && x.data<float>() == values && data_type_of<float>() == DataType::F32);
  Tensor y(TensorInfo({2}, DataType::F32, Strides{4}));
  y.allocate();
  const ActivationLayerInfo relu(ActivationLayerInfo::ActivationFunction::RELU);

  CHECK(NEActivationLayer::validate(x.info(), y.info(), relu));
  NEActivationLayer activation;
  activation.configure(&x, &y, relu);
  activation.run();
  CHECK(NEArithmeticAddition::validate(x.info(), y.info(), y.info(), ConvertPolicy::WRAP));
  NEArithmeticAddition addition;
  addition.configure(&x, &y, &y, ConvertPolicy::WRAP);
  addition.run();
  CHECK(values_of(y) == Floats{-2, 4});

  const Attribute slope{"slope", -2};
  const Primitive leaky("LeakyRelu", {slope});
  CHECK(NEPrimitive::validate(leaky, {y.info()}, {y.info()}));
  NEPrimitive any;
  any.configure(leaky, {&y}, {&y});
  any.run();
  CHECK(NESoftmaxLayer::validate(y.info(), y.info()));
  NESoftmaxLayer softmax;
  softmax.configure(&y, &y, /*beta=*/2, /*axis=*/0);
  softmax.run();
  CHECK(values_of(y) == Floats{0.5F, 0.5F});

  const OpName first = registered_ops().at(0);
  CHECK(first.provider == kBuiltInProvider && first.name == "Abs");
}

inline void use_all() {
  use_layers();
  use_the_machine();
  use_add_mul_add();
  use_select_and_reshape();
  use_a_kernel_of_our_own();
}

}  // namespace kernels
