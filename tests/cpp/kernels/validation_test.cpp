// A mistake gets a Status from validate, the same as an exception from configure, and changes
// nothing. A mistake in a pack or window gets an exception from run_op, with nothing written.

#include <cmath>
#include <deque>
#include <optional>

#include "support/array.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

constexpr auto kValue = ErrorCode::INVALID_VALUE;
constexpr auto kType = ErrorCode::INVALID_TYPE;

/// Nothing stands for a null pointer.
using Argument = std::optional<TensorInfo>;
using Arguments = std::vector<Argument>;

TensorInfo f32(const TensorShape& shape) { return {shape, DataType::F32}; }
TensorInfo q8(const TensorShape& shape, float scale = 1, int zero_point = 0) {
  return {shape, DataType::QASYMM8, QuantizationInfo(scale, zero_point)};
}
TensorInfo per_channel(const TensorShape& shape, size_t axis, size_t channels) {
  return {shape,
          DataType::QASYMM8,
          {std::vector<float>(channels, 1), std::vector<int32_t>(channels), axis}};
}

Arguments with(Arguments arguments, size_t index, const Argument& replacement) {
  arguments[index] = replacement;
  return arguments;
}

template <class Kernel, class Function, size_t... Index, class... Options>
void check_refused(const Arguments& arguments, ErrorCode code, const std::string& cause,
                   std::index_sequence<Index...> /*indices*/, Options... options) {
  std::deque<Tensor> storage;
  std::vector<Tensor*> tensors;
  std::vector<ITensorInfo*> infos;
  for (const Argument& argument : arguments) {
    tensors.push_back(argument ? &storage.emplace_back(*argument) : nullptr);
    infos.push_back(argument ? tensors.back()->info() : nullptr);
  }
  const Status status = Kernel::validate(infos[Index]..., options...);
  check_failure(status, code, cause);
  const std::string& message = status.error_description();
  check_failure(Function::validate(infos[Index]..., options...), code, message);

  Kernel kernel;
  Function function;
  check_failure(thrown_by([&] { kernel.configure(infos[Index]..., options...); }), code, message);
  check_failure(thrown_by([&] { function.configure(tensors[Index]..., options...); }), code,
                message);
  CHECK_FALSE(kernel.is_window_configured());
  check_failure(thrown_by([&] { function.run(); }), ErrorCode::RUNTIME_ERROR, "configured");
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i]) CHECK(infos[i]->is_initialized() == arguments[i]->is_initialized());
  }
}

void refuse_add(const Arguments& arguments, ErrorCode code, const std::string& cause,
                ActivationLayerInfo activation = {}, int axis = -1,
                ConvertPolicy policy = ConvertPolicy::SATURATE) {
  check_refused<CpuAddMulAddKernel, NEAddMulAdd>(
      arguments, code, cause, std::make_index_sequence<6>(), policy, activation, axis);
}

void refuse_select(const Arguments& arguments, ErrorCode code, const std::string& cause) {
  check_refused<CpuSelectKernel, NESelect>(arguments, code, cause, std::make_index_sequence<4>());
}

void refuse_reshape(const Arguments& arguments, ErrorCode code, const std::string& cause) {
  check_refused<CpuReshapeKernel, NEReshapeLayer>(arguments, code, cause,
                                                  std::make_index_sequence<2>());
}

TEST_CASE("add_mul_add refuses invalid float configurations") {
  const Arguments good{f32({4, 6}), f32({4, 6}), f32({6}), f32({6}), TensorInfo(), TensorInfo()};
  const char* const inputs[] = {"x1", "x2", "mul", "add"};
  for (size_t i = 0; i < 4; ++i) {
    refuse_add(with(good, i, std::nullopt), kValue, std::string(inputs[i]) + ", got null");
    refuse_add(with(good, i, TensorInfo()), kValue, std::string(inputs[i]) + " to be initialised");
    refuse_add(with(good, i, TensorInfo({4, 6}, DataType::S32)), kType, inputs[i]);
  }
  refuse_add(with(good, 1, f32({1, 6})), kValue, "x2");
  for (const size_t i : {2, 3}) {
    for (const TensorShape& shape : {TensorShape{4}, {1}, {1, 6}, {}}) {
      refuse_add(with(good, i, f32(shape)), kValue, std::string(inputs[i]) + " to be 1-D");
    }
    refuse_add(with(good, i, TensorInfo({6}, DataType::F64)), kType, "float64");
    refuse_add(with(good, i, q8({6})), kType, "quantized");
  }
  refuse_add(with(good, 5, std::nullopt), kValue, "out, got null");
  for (const size_t i : {4, 5}) {
    const std::string name = i == 4 ? "expected sum_out" : "expected out";
    refuse_add(with(good, i, f32({6, 4})), kValue, name + " of shape");
    refuse_add(with(good, i, TensorInfo({4, 6}, DataType::F16)), kType, name + " of type");
    refuse_add(with(good, i, strided_info({4, 6}, DataType::F32, {0, 4})), kValue, "itself");
    refuse_add(with(good, i, strided_info({4, 6}, DataType::F32, {23, 4})), kValue, "itself");
  }
  refuse_add(good, ErrorCode::INVALID_AXIS, "axis 2", {}, 2);
  refuse_add(good, ErrorCode::INVALID_AXIS, "axis -3", {}, -3);
  refuse_add(with(with(good, 0, f32({})), 1, f32({})), ErrorCode::INVALID_AXIS, "rank 0");
  refuse_add(good, kValue, "SATURATE", {}, -1, ConvertPolicy::WRAP);
  refuse_add(good, kValue, "bound", {Activation::LU_BOUNDED_RELU, -1, 1});
  refuse_add(good, kValue, "bound", {Activation::BOUNDED_RELU, -1});
  refuse_add(good, kValue, "activation", {Activation::LU_BOUNDED_RELU, NAN, 0});
  refuse_add(good, kValue, "activation", static_cast<Activation>(99));
}

TEST_CASE("add_mul_add refuses invalid quantization") {
  const Arguments good{q8({4, 6}), q8({4, 6}), q8({6}), q8({6}), q8({4, 6}), q8({4, 6})};
  for (size_t i = 0; i < good.size(); ++i) {
    const TensorShape& shape = good[i]->tensor_shape();
    for (const float scale : {0.0F, -1.0F, INFINITY, NAN}) {
      refuse_add(with(good, i, q8(shape, scale)), kValue, "positive scale");
    }
    for (const int code : {-1, 256}) refuse_add(with(good, i, q8(shape, 1, code)), kValue, "zero");
    refuse_add(with(good, i, TensorInfo(shape, DataType::QASYMM8)), kValue, "scale");
    refuse_add(with(good, i, per_channel(shape, shape.size() - 1, 6)), kValue, "per tensor");
  }
  for (const size_t i : {4, 5}) refuse_add(with(good, i, TensorInfo()), kValue, "scale");
  refuse_add(with(good, 0, TensorInfo({4, 6}, DataType::QASYMM16, QuantizationInfo(1))), kType,
             "8-bit");
}

TEST_CASE("select refuses invalid configurations") {
  const Arguments good{TensorInfo({4, 6}, DataType::U8), f32({4, 6}), f32({4, 6}), TensorInfo()};
  for (size_t i = 0; i < 4; ++i) refuse_select(with(good, i, std::nullopt), kValue, "null");
  for (size_t i = 0; i < 3; ++i) refuse_select(with(good, i, TensorInfo()), kValue, "initialised");
  refuse_select(with(good, 0, TensorInfo({4, 6}, DataType::S8)), kType, "cond");
  for (const TensorShape& shape : {TensorShape{6}, {1}, {4, 1}, {1, 4, 6}, {}}) {
    refuse_select(with(good, 0, TensorInfo(shape, DataType::BOOL)), kValue, "cond");
  }
  refuse_select({TensorInfo({1}, DataType::U8), f32({}), f32({}), f32({})}, kValue, "cond");
  for (const size_t i : {2, 3}) {
    refuse_select(with(good, i, f32({1, 6})), kValue, "shape");
    refuse_select(with(good, i, TensorInfo({4, 6}, DataType::S32)), kType, "int32");
    refuse_select(with({good[0], q8({4, 6}), q8({4, 6}), q8({4, 6})}, i, q8({4, 6}, 2)), kValue,
                  "quantization");
  }
  refuse_select(with(good, 3, strided_info({4, 6}, DataType::F32, {24, 0})), kValue, "itself");
  refuse_select({good[0], strided_info({4, 6}, DataType::BYTES, {18, 3}, 3),
                 strided_info({4, 6}, DataType::BYTES, {30, 5}, 5), TensorInfo()},
                kType, "got 5");
}

TEST_CASE(
    "a broadcasting select refuses shapes that clash or grow too large, and quantized types") {
  const auto verdict = [](const TensorInfo& x, const TensorInfo& y) {
    const TensorInfo flag({}, DataType::BOOL), out;
    return CpuSelectKernel::validate(&flag, &x, &y, &out, SelectShapes::Broadcast);
  };
  CHECK(verdict(f32({4, 1}), f32({6})));
  check_failure(verdict(f32({4, 2}), f32({6})), kValue, "broadcast");
  check_failure(verdict(f32({1L << 40, 1}), f32({1L << 40})), kValue, "2^61");
  check_failure(verdict(q8({4}), q8({4})), kType, "quantized");
}

TEST_CASE("reshape refuses invalid configurations") {
  refuse_reshape({std::nullopt, TensorInfo()}, kValue, "null");
  refuse_reshape({f32({4, 6}), std::nullopt}, kValue, "null");
  refuse_reshape({TensorInfo(), f32({4, 6})}, kValue, "initialised");
  refuse_reshape({f32({4, 6}), f32({25})}, kValue, "as many elements");
  refuse_reshape({f32({}), f32({0})}, kValue, "as many elements");
  refuse_reshape({f32({4, 6}), TensorInfo({24}, DataType::S32)}, kType, "int32");
  refuse_reshape({f32({4, 6}), strided_info({24}, DataType::F32, {3})}, kValue, "itself");
  refuse_reshape({q8({4, 6}), q8({24}, 1, 1)}, kValue, "quantization");
  refuse_reshape({per_channel({4, 6}, 1, 5), TensorInfo()}, kValue, "channels");
  refuse_reshape({per_channel({4, 6}, 1, 6), q8({24})}, kValue, "quantization");
  refuse_reshape({per_channel({4, 6}, 1, 6), per_channel({6, 4}, 0, 6)}, kValue, "whole");

  const TensorInfo from = per_channel({4, 6}, 1, 6), to = per_channel({2, 2, 6}, 2, 6);
  CHECK(CpuReshapeKernel::validate(&from, &to));
}

/// Makes each kind of mistake in each slot of a pack of float32 tensors that is otherwise right.
void check_pack_mistakes(ICPPKernel& kernel, const std::vector<std::pair<int, TensorInfo>>& slots) {
  std::deque<Array> arrays;
  ITensorPack good;
  for (const auto& [slot, info] : slots) good.add_tensor(slot, &arrays.emplace_back(info));
  Array& out = arrays.back();
  std::fill_n(out.buffer(), out.info()->total_size(), 1);
  const Bytes before = out.storage();
  const auto refuse = [&](int slot, auto* tensor, ErrorCode code, const char* cause) {
    CAPTURE(slot);
    ITensorPack pack = good;
    pack.add_tensor(slot, tensor);
    check_failure(thrown_by([&] { kernel.run_op(pack, kernel.window(), {}); }), code, cause);
  };

  for (const auto& [slot, info] : slots) {
    Array other_type(TensorInfo(info.tensor_shape(), DataType::S16));
    Array other_shape(TensorInfo({3}, info.data_type()));
    Tensor unallocated(info);
    refuse(slot, static_cast<ITensor*>(nullptr), kValue, "slot");
    refuse(slot, &other_type, kType, "int16");
    refuse(slot, &other_shape, kValue, "shape");
    refuse(slot, &unallocated, kValue, "allocated");
    if (slot >= ACL_DST) {
      Array repeating(strided_info(info.tensor_shape(), info.data_type(), {0, 4}));
      refuse(slot, good.get_const_tensor(slot), kValue, "writable");
      refuse(slot, &repeating, kValue, "itself");
    }
    if (slot != slots.back().first) {
      Tensor shifted(info);
      shifted.import_memory(out.buffer() + 1, info.total_size());
      refuse(slot, &shifted, kValue, "overlap");
    }
  }
  for (const Window& window : {Window{{0, 5}, {0, 6}}, Window{{0, 4}}, Window{{0, 4}, {0, 6, 2}}}) {
    check_failure(thrown_by([&] { kernel.run_op(good, window, {}); }), kValue, "window");
  }
  CHECK(out.storage() == before);
  kernel.run_op(good, kernel.window(), {});
  CHECK(out.storage() != before);
}

TEST_CASE("run_op refuses a pack or window that differs from the configuration") {
  TensorInfo data = f32({4, 6});
  const TensorInfo vector = f32({6}), flags({4, 6}, DataType::U8);

  CpuAddMulAddKernel add;
  add.configure(&data, &data, &vector, &vector, &data, &data, ConvertPolicy::SATURATE, {});
  check_pack_mistakes(add, {{ACL_SRC_0, data},
                            {ACL_SRC_1, data},
                            {ACL_SRC_2, vector},
                            {ACL_SRC_3, vector},
                            {ACL_DST_0, data},
                            {ACL_DST_1, data}});
  CpuSelectKernel select;
  select.configure(&flags, &data, &data, &data);
  check_pack_mistakes(select,
                      {{ACL_SRC_0, flags}, {ACL_SRC_1, data}, {ACL_SRC_2, data}, {ACL_DST, data}});
  CpuReshapeKernel reshape;
  reshape.configure(&data, &data);
  check_pack_mistakes(reshape, {{ACL_SRC, data}, {ACL_DST, data}});
}

TEST_CASE("only an input of an elementwise kernel may be its output") {
  Array x(f32({4, 6})), out(f32({4, 6})), vector(f32({6}));
  NEReshapeLayer reshape;
  reshape.configure(&x, &x);
  check_failure(thrown_by([&] { reshape.run(); }), kValue, "overlap");
  NEAddMulAdd add;
  add.configure(&x, &x, &vector, &vector, &out, &out, ConvertPolicy::SATURATE, {});
  check_failure(thrown_by([&] { add.run(); }), kValue, "overlap sum_out");
}

TEST_CASE("a tensor whose quantization changes after configure is refused") {
  Array from(q8({4})), to(q8({4}));
  NEReshapeLayer reshape;
  reshape.configure(&from, &to);
  to.info()->set_quantization_info(QuantizationInfo(2));
  check_failure(thrown_by([&] { reshape.run(); }), kValue, "quantization");
}

}  // namespace
}  // namespace lanewise::test
