#pragma once

#include "check.h"

namespace tensors {

using namespace lanewise;

inline void use_status() {
  CHECK(Status() && Status().error_code() == ErrorCode::OK);
  for (const ErrorCode code :
       {ErrorCode::INVALID_VALUE, ErrorCode::INVALID_TYPE, ErrorCode::INVALID_AXIS,
        ErrorCode::OUT_OF_RANGE, ErrorCode::RUNTIME_ERROR, ErrorCode::LOAD_FAILED,
        ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME}) {
    const Status status(code, "why");
    const std::runtime_error& error = Error(status);
    CHECK(!status && status.error_description() == error.what());
    CHECK(thrown_by([&] { status.throw_if_error(); }) == code);
  }
}

inline void use_data_types() {
  using T = DataType;
  for (const T type : {T::UNKNOWN, T::BYTES}) CHECK(data_size_from_type(type) == 0);
  for (const T type : {T::BOOL, T::U8, T::S8, T::U16, T::S16, T::U32, T::S32, T::U64, T::S64})
    CHECK(!is_data_type_float(type) && !is_data_type_quantized(type));
  for (const T type : {T::F16, T::BFLOAT16, T::F32, T::F64}) CHECK(is_data_type_float(type));
  for (const T type : {T::QASYMM8, T::QASYMM8_SIGNED, T::QASYMM16, T::QASYMM16_SIGNED})
    CHECK(is_data_type_quantized(type));
  CHECK(to_string(T::F32) == std::string("float32"));

  const QuantizationInfo whole(0.5F, 3), channels({1, 2}, {0, 4}, /*axis=*/1);
  CHECK(QuantizationInfo().empty() && whole != channels && whole == QuantizationInfo(0.5F, 3));
  CHECK(whole.scale() == Floats{0.5F} && channels.offset()[1] == 4 && channels.axis() == 1U);
}

inline void use_shapes_and_infos() {
  const int extents[] = {2, 3};
  TensorShape shape(extents, 1);
  shape.push_back(3);
  CHECK(shape == TensorShape{2, 3} && shape != PerAxis<int64_t>::filled(max_rank, 1));
  CHECK(shape.size() == 2 && !shape.empty() && shape[1] == 3 && shape.end() - shape.begin() == 2);
  CHECK(to_string(shape) == "(2, 3)");

  TensorInfo storage;
  ITensorInfo& info = storage;
  CHECK(!info.is_initialized() && info.init(shape, DataType::BYTES, 5).element_size() == 5);
  info.init(shape, DataType::QASYMM8, Strides{-3, 1})
      .set_quantization_info(QuantizationInfo(2))
      .set_are_values_constant(true);
  const TensorInfo copy = info;
  CHECK(copy.data_type() == DataType::QASYMM8 && copy.tensor_shape() == shape);
  CHECK(copy.num_dimensions() == 2 && copy.num_elements() == 6 && copy.total_size() == 6);
  CHECK(copy.strides_in_bytes()[0] == -3 && copy.offset_first_element_in_bytes() == 3);
  CHECK(copy.offset_element_in_bytes(Coordinates{1, 2}) == 2 && copy.are_values_constant());
  CHECK(copy.quantization_info() == QuantizationInfo(2));
}

inline void use_tensors_and_packs() {
  uint8_t memory[6] = {};
  Tensor borrowed(TensorInfo({2, 3}, DataType::U8));
  borrowed.import_memory(memory, sizeof(memory));
  Tensor tensor = std::move(borrowed);
  const ITensor* readable = &tensor;
  CHECK(readable->buffer() == memory && readable->ptr_to_element({1, 1}) == memory + 4);
  tensor.free();
  CHECK(tensor.buffer() == nullptr && tensor.info()->is_initialized());
  set_cache_limit(1 << 20);
  empty_cache();

  const ITensorPack::PackElement element(TensorType::ACL_SRC, readable);
  CHECK(element.id == ACL_SRC_0 && element.tensor == nullptr && element.ctensor == readable);
  ITensorPack pack{element, {ACL_DST, &tensor}};
  for (const int slot : {ACL_SRC_1, ACL_SRC_2, ACL_SRC_3}) pack.add_const_tensor(slot, readable);
  pack.add_tensor(ACL_INT, &tensor);
  pack.add_tensor(ACL_INT_1, readable);
  pack.remove_tensor(ACL_INT_0);
  CHECK(pack.size() == 6 && !pack.empty() && pack.get_tensor(ACL_DST_0) == &tensor);
  CHECK(pack.get_const_tensor(ACL_SRC_3) == readable && pack.get_tensor(ACL_DST_1) == nullptr);
}

inline void use_windows() {
  const Window whole = Window::of({4, 9});
  Window part{{0, 4}, {0, 9}};
  CHECK(part == whole && Window().num_dimensions() == 0);
  part.set(1, Window::Dimension(1, 9, 2));
  CHECK(part != whole && part[1] != whole[1] && part[0] == whole[0]);
  CHECK(part[1].start() == 1 && part[1].end() == 9 && part[1].step() == 2);
  CHECK(part.num_iterations(1) == 4 && part.num_iterations_total() == 16);
  CHECK(whole.contains(whole.split_window(0, 1, 2)) && to_string(part) == "[0:4, 1:9:2]");

  const BorderSize border(1, 2, 0, 3);
  CHECK(border.top == 1 && border.right == 2 && border.bottom == 0 && border.left == 3);
  CHECK(BorderSize().empty() && BorderSize(1).left == 1 && BorderSize(1, 2).right == 2);
  const TensorInfo info({4, 9}, DataType::F32);
  CHECK(calculate_max_window(info) == whole);
  CHECK(calculate_max_window(info, Steps{}, true, border) == Window{{1, 4}, {3, 7}});
}

inline void use_all() {
  use_status();
  use_data_types();
  use_shapes_and_infos();
  use_tensors_and_packs();
  use_windows();
}

}  // namespace tensors
