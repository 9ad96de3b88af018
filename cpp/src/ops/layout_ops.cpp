#include <algorithm>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "lanewise/cpu_reshape_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

std::optional<size_t> channel_axis_of(const TensorDesc& x) {
  return is_data_type_quantized(x.data_type) ? x.quantization.axis() : std::nullopt;
}

QuantizationInfo along(size_t axis, const QuantizationInfo& quantization) {
  return {quantization.scale(), quantization.offset(), axis};
}

Status unknown_channel_axis(const Inference& op) {
  return failure(ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, op.op(),
                 "where the quantization's axis goes depends on a shape that is not known");
}

/// Without its values, a target shape tells the rank at most.
Status infer_reshape_rank(Inference& op) {
  const TensorDesc& target = op.input(1);
  ShapeOut shape;
  if (target.shape && target.is_shape_known()) {
    const int64_t rank = target.to_info().num_elements();
    if (!is_integer(target.data_type) && rank > 0) {
      return invalid_type(op.op(), "expected integers for shape, got ", target);
    }
    if (target.shape->size() > 1 || rank > static_cast<int64_t>(max_rank)) {
      return invalid_value(op.op(), "expected a vector of at most ", max_rank,
                           " integers for shape, got ", target);
    }
    shape = TensorShape::filled(rank, kUnknownExtent);
  }
  if (channel_axis_of(op.input(0))) return unknown_channel_axis(op);
  op.add_output(op.input(0).with_shape(shape));
  return failure(ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, op.op(),
                 "the output's shape depends on the values of input 1");
}

Status infer_reshape(Inference& op) {
  const TensorDesc& x = op.input(0);
  const std::optional<TensorShape> attribute = op.integers("shape");
  std::optional<TensorShape> requested = attribute;
  if (op.input_count() == 2 && op.input(1).value != nullptr) {
    requested = integers_in(op.op(), "shape", *op.input(1).value);
  }
  if (!requested) {
    if (op.input_count() == 2) return infer_reshape_rank(op);
    return invalid_value(op.op(), "expected shape as an attribute or a second input, got neither");
  }
  TensorShape shape;
  LANEWISE_RETURN_ON_ERROR(reshape_shape(op.shape(0), *requested, shape));
  // A primitive that has been resolved has both.
  if (attribute && attribute != requested && *attribute != shape) {
    return invalid_value(op.op(), "expected the attribute and the input for shape to agree, got ",
                         *attribute, " and ", *requested);
  }

  TensorDesc output = x.with_shape(shape);
  if (const auto axis = channel_axis_of(x)) {
    if (!x.shape || !x.is_shape_known()) return unknown_channel_axis(op);
    const auto moved = reshaped_channel_axis(*x.shape, *axis, shape);
    if (!moved) {
      return invalid_value(op.op(), "expected a shape that keeps the channels of axis ", *axis,
                           " of ", *x.shape, " whole, got ", shape);
    }
    output.quantization = along(*moved, x.quantization);
  }
  op.resolve("shape", shape);
  op.add_output(output);
  return {};
}

std::unique_ptr<CpuKernel> configure_reshape(const Configuration& call) {
  return configured<CpuReshapeKernel>(call.input(0), call.output(0));
}

/// For dense tensors alone, as a graph's are.
std::vector<CopyPiece> reshape_pieces(const Configuration& call) {
  const Strides& strides = call.output(0)->strides_in_bytes();
  return {{call.output(0)->tensor_shape(), {0, 0, strides}, {1, 0, strides}}};
}

Status infer_transpose(Inference& op) {
  const TensorDesc& x = op.input(0);
  const auto given = op.integers("axes");
  if (!given && !x.shape) {
    if (channel_axis_of(x)) return unknown_channel_axis(op);
    op.add_output(x);
    return {};
  }
  const TensorShape from = x.shape ? *x.shape : TensorShape::filled(given->size(), kUnknownExtent);
  PerAxis<size_t> permutation;
  if (given) {
    LANEWISE_RETURN_ON_ERROR(normalize_permutation(*given, from.size(), permutation));
  } else {
    for (size_t axis = from.size(); axis-- > 0;) permutation.push_back(axis);
  }
  const PerAxis<int64_t> axes(permutation.begin(), permutation.size());
  TensorDesc output = x.with_shape(permuted(from, axes));
  if (const auto axis = channel_axis_of(x)) {
    const size_t* place = std::find(permutation.begin(), permutation.end(), *axis);
    output.quantization = along(place - permutation.begin(), x.quantization);
  }
  op.resolve("axes", axes);
  op.add_output(output);
  return {};
}

std::vector<CopyPiece> transpose_pieces(const Configuration& call) {
  const ITensorInfo& out = *call.output(0);
  const Strides from = permuted(call.input(0)->strides_in_bytes(), *call.integers("axes"));
  return {{out.tensor_shape(), {0, 0, out.strides_in_bytes()}, {1, 0, from}}};
}

}  // namespace

std::vector<BuiltIn> layout_ops() {
  constexpr BuiltIn::Input kShape{"shape", BuiltIn::kOptional | BuiltIn::kConstant};
  return {
      {"Reshape",
       {{"x"}, kShape},
       {"shape"},
       infer_reshape,
       configure_reshape,
       nullptr,
       reshape_pieces},
      {"Transpose", {{"x"}}, {"axes"}, infer_transpose, nullptr, nullptr, transpose_pieces},
  };
}

}  // namespace lanewise
