#include "kernels/conv/cpu_conv_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/tensor/view.h"
#include "kernels/common/checks.h"
#include "kernels/conv/direct_conv.h"
#include "kernels/conv/phase.h"
#include "kernels/gemm/matrix_product.h"
#include "kernels/sliding/channelwise.h"

namespace lanewise {
namespace {

const char* op_of(const ConvOptions& options) {
  return options.is_transposed ? "conv_transpose" : "conv";
}

/// The output's channels, if they are known.
int64_t checked_channels(const TensorShape& x, const TensorShape& weight,
                         const ConvOptions& options) {
  const char* op = op_of(options);
  const int64_t groups = options.groups;
  if (weight[0] != kUnknownExtent && weight[0] % groups != 0)
    throw Error(invalid_value(op, "expected groups to divide the first extent of weight ", weight,
                              ", got ", groups));
  int64_t all = kUnknownExtent;
  if (weight[1] != kUnknownExtent && __builtin_mul_overflow(weight[1], groups, &all))
    throw Error(invalid_value(op, "expected fewer than 2^63 channels, got weight ", weight, " in ",
                              groups, " groups"));
  const int64_t inputs = options.is_transposed ? weight[0] : all;
  if (inputs != x[1] && inputs != kUnknownExtent && x[1] != kUnknownExtent)
    throw Error(invalid_value(op, "expected ", inputs, " channels in x, for weight ", weight,
                              " in ", groups, " group(s), got shape ", x));
  return options.is_transposed ? all : weight[0];
}

}  // namespace

DataType CpuConvKernel::result_type(DataType x, DataType weight, DataType bias,
                                    const ConvOptions& options) {
  const char* op = op_of(options);
  check_numeric(op, "x", x).throw_if_error();
  check_numeric(op, "weight", weight).throw_if_error();
  if (bias != DataType::UNKNOWN) check_numeric(op, "bias", bias).throw_if_error();
  if (options.words != GemmWords::kNone) return DataType::S32;
  const DataType type = promote_types(x, weight);
  if (!is_data_type_float(type))
    throw Error(invalid_type(op, "expected floats for x or weight, got ", x, " and ", weight));
  check_activation(op, options.activation, compute_type_for(type)).throw_if_error();
  return type;
}

ShapeOut CpuConvKernel::result_shape(ShapeIn x, ShapeIn weight, ShapeIn bias,
                                     const ConvOptions& options, SlidingAxes* axes) {
  const char* op = op_of(options);
  if (options.groups < 1)
    throw Error(invalid_value(op, "expected at least one group, got ", options.groups));
  if (x == nullptr && weight == nullptr) return std::nullopt;
  const size_t rank =
      x != nullptr ? spatial_rank(op, "x", *x) : spatial_rank(op, "weight", *weight);
  const TensorShape unknown = TensorShape::filled(rank + 2, kUnknownExtent);
  TensorShape shape = x != nullptr ? *x : unknown;
  const TensorShape& filters = weight != nullptr ? *weight : unknown;
  if (filters.size() != shape.size())
    throw Error(
        invalid_value(op, "expected weight with as many axes as x ", shape, ", got ", filters));
  const int64_t channels = checked_channels(shape, filters, options);
  if (bias != nullptr && (bias->size() != 1 || ((*bias)[0] != channels &&
                                                std::min((*bias)[0], channels) != kUnknownExtent)))
    throw Error(invalid_value(op, "expected a bias for each of ", channels,
                              " output channels, got shape ", *bias));
  shape[1] = channels;
  for (size_t axis = 0; axis < rank; ++axis) {
    const SlidingAxis each =
        options.is_transposed
            ? transposed_axis(op, options.sliding, options.output_padding, axis, rank,
                              shape[axis + 2], filters[axis + 2])
            : sliding_axis(op, options.sliding, axis, rank, shape[axis + 2], filters[axis + 2]);
    shape[axis + 2] = each.output;
    if (axes != nullptr) (*axes)[kMostSpatialAxes - rank + axis] = each;
  }
  return shape;
}

void CpuConvKernel::configure(const ITensorInfo* x, const ITensorInfo* weight,
                              const ITensorInfo* bias, ITensorInfo* output,
                              const ConvOptions& options, const FusedProgram* fused) {
  const char* op = op_of(options);
  check_input(op, "x", x).throw_if_error();
  check_input(op, "weight", weight).throw_if_error();
  if (bias != nullptr) check_input(op, "bias", bias).throw_if_error();
  const DataType type =
      result_type(x->data_type(), weight->data_type(),
                  bias != nullptr ? bias->data_type() : DataType::UNKNOWN, options);
  options_ = options;
  axes_ = {};
  const TensorShape shape =
      *result_shape(&x->tensor_shape(), &weight->tensor_shape(),
                    bias != nullptr ? &bias->tensor_shape() : nullptr, options, &axes_);
  check_output_like(op, output, shape, type, *x);
  start(op);
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kSeparateInput, ACL_SRC_0, "x", *x);
  declare(Role::kSeparateInput, ACL_SRC_1, "weight", *weight);
  if (bias != nullptr) declare(Role::kSeparateInput, ACL_SRC_2, "bias", *bias);
  epilogue_.emplace(isa(), compute_type_for(type), type, options.activation, fused);
  winograd_.reset();
  packs_ = false;

  Cost cost = epilogue_->cost() * output->num_elements();
  if (output->num_elements() > 0) {
    method_ = GemmMethod(isa(), compute_type_for(type), weight->num_elements() / shape[kChannels],
                         GemmMethod::Form::kPanels, options.words);
    choose_form();
    const int64_t pixels =
        (options.is_transposed ? x->num_elements() / std::max<int64_t>(x->tensor_shape()[1], 1)
                               : output->num_elements() / shape[kChannels]);
    cost += method_.cost(static_cast<double>(pixels) * static_cast<double>(weight->num_elements()) *
                         (form_ == Form::kDepthwise ? 4 : 1));
    for (const ITensorInfo* input : {x, weight})
      cost += moving(input->element_size()) * input->num_elements();
  }
  finish(Window::of(shape), output->strides_in_bytes(), cost);
}

void CpuConvKernel::choose_form() {
  const ITensorInfo& weight = configured(kWeight);
  const Filters filters = filters_of(weight, nullptr);
  const Strides x = with_five_axes(broadcast_strides(configured(kX), weight.num_dimensions()), 0);
  const auto is_pointwise = [](const SlidingAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  };
  const Strides& out = configured(kOut).strides_in_bytes();
  const bool has_channels_last = std::abs(out[kChannels]) <= std::abs(out.end()[-1]);
  // More filters than this fill enough of a product's lanes.
  constexpr int64_t kFewFilters = 4;
  form_ = Form::kDirect;
  const bool has_words = options_.words != GemmWords::kNone;
  if (filters.group_inputs == 1 && filters.group_outputs <= kFewFilters && !has_words) {
    form_ = Form::kDepthwise;
  } else if (std::all_of(axes_.begin(), axes_.end(), is_pointwise) &&
             x[kWidth] == static_cast<int64_t>(configured(kX).element_size()) &&
             !has_channels_last && !has_words && !options_.is_transposed) {
    form_ = Form::kPlanes;
  }
  packs_ = form_ != Form::kPlanes && weight.are_values_constant() && method_.depth > 0;
  // Weights that are packed at each run are read in their own order, and others in that of x.
  const Strides& order = packs_ ? x : filters.weights.strides;
  depth_axes_ = {kWidth, kHeight, kDepth, kChannels};
  if (options_.is_transposed || std::abs(order[kChannels]) < std::abs(order[kWidth]))
    depth_axes_ = {kChannels, kWidth, kHeight, kDepth};
  if (packs_ && form_ == Form::kDirect && options_.allows_winograd && !options_.is_transposed &&
      options_.groups == 1 && configured(kOut).data_type() == DataType::F32)
    winograd_ = WinogradConv::choose(isa(), axes_, configured(kOut).tensor_shape()[kImages],
                                     filters.group_inputs, filters.group_outputs);
}

Filters CpuConvKernel::filters_of(const ITensorInfo& weight, std::byte* origin) const {
  const TensorShape& shape = weight.tensor_shape();
  Filters filters{};
  filters.weights = elements_of(weight, origin, shape.size());
  Strides& strides = filters.weights.strides = with_five_axes(filters.weights.strides, 0);
  filters.group_outputs = shape[0] / options_.groups;
  filters.group_inputs = shape[1];
  filters.group_stride = options_.groups > 1 ? filters.group_outputs * strides[0] : 0;
  filters.depth_axes = depth_axes_;
  if (options_.is_transposed) {
    std::swap(filters.group_outputs, filters.group_inputs);
    std::swap(strides[0], strides[1]);
  }
  return filters;
}

Filters CpuConvKernel::packed_by_tap(Filters filters, std::byte* memory) const {
  const int64_t tap = options_.groups * method_.size;
  const int64_t row = axes_[2].taps * tap;
  filters.weights = {memory, method_.type, {method_.depth * tap, 0, axes_[1].taps * row, row, tap}};
  filters.group_stride = method_.size;
  return filters;
}

void CpuConvKernel::compute(const KernelCall& call) const {
  const Window& window = window_of(call);
  Filters filters = filters_of(info_in(call, kWeight), call.origins[kWeight]);
  if (operands().size() > kBias)
    filters.bias = elements_of(info_in(call, kBias), call.origins[kBias], 1);
  filters.first_channel = window[kChannels].start();
  filters.packed = packs_ ? call.prepared : nullptr;
  if (form_ == Form::kDepthwise && filters.packed != nullptr)
    filters = packed_by_tap(filters, const_cast<std::byte*>(filters.packed));  // Only read.
  Windows windows(axes_, info_in(call, kX), call.origins[kX], window,
                  epilogue_->targets(call, info_in(call, kOut), operands().size()));
  windows.padding = options_.padding_word;
  if (options_.is_transposed) return convolve_phases(windows, filters, call);
  if (winograd_ && filters.packed != nullptr) {
    const size_t rank = window.num_dimensions();
    return winograd_->run(windows, {window[rank - 2].start(), window[rank - 1].start()}, filters,
                          method_, *epilogue_, call, cost());
  }
  // A direct convolution has the same bits, for the windows and strides that are no matrix.
  if (form_ != Form::kPlanes || !multiply_planes(windows, filters, call))
    convolve(windows, filters, method_, call, cost());
}

void CpuConvKernel::convolve(const Windows& windows, const Filters& filters,
                             const GemmMethod& method, const KernelCall& call,
                             const Cost& share) const {
  if (form_ == Form::kDepthwise && method.depth > 0)
    return convolve_depthwise(windows, filters, call, share);
  convolve_directly(windows, filters, method, *epilogue_, call, share);
}

/// The first filter of every group, then the second, and so on.
void CpuConvKernel::convolve_depthwise(const Windows& windows, const Filters& filters,
                                       const KernelCall& call, const Cost& share) const {
  const int64_t step = filters.group_outputs;
  const int64_t channels = windows.shape[kChannels];
  for (int64_t index = 0; index < std::min(step, channels); ++index) {
    const int64_t channel = filters.first_channel + index;
    Windows part = windows;
    part.crop(kChannels, index, divide_up(channels - index, step), step);
    part.x.data += channel / step * part.x.strides[kChannels];
    Channelwise job{isa(), method_.type, Channelwise::Op::kWeightedSum, filters.weights};
    job.weights.data =
        filters.weights.address({channel % step}) + (channel / step * filters.group_stride);
    job.weights.strides[kChannels] = filters.group_stride;
    const ukernels::Matrix bias = filters.biases_from(channel);
    job.bias = {bias.data, filters.bias.type, {0, step * bias.col_stride, 0, 0, 0}};
    job.run(part, *epilogue_, call, share);
  }
}

/// False if the operands are not batches of matrices.
bool CpuConvKernel::multiply_planes(const Windows& windows, const Filters& filters,
                                    const KernelCall& call) const {
  const int64_t rows = filters.group_outputs;
  const TensorShape& shape = windows.shape;
  if (shape[kChannels] != rows * options_.groups) return false;
  const TensorShape plane(shape.begin() + kDepth, kMostSpatialAxes);
  const int64_t cols = plane[0] * plane[1] * plane[2];
  MatrixProduct product;
  product.shape = {shape[kImages], options_.groups, rows, cols};
  product.depth = filters.group_inputs;
  product.targets = windows.targets;
  product.b = windows.x;
  product.b.data = windows.x.address(
      {0, 0, -windows.axes[0].before, -windows.axes[1].before, -windows.axes[2].before});
  bool is_even = true;
  const auto regroup = [&](Elements& operand, int64_t group_channels) {
    const Strides& old = operand.strides;
    const std::optional<Strides> flat =
        reshaped_strides(plane, {old.begin() + kDepth, kMostSpatialAxes}, {cols});
    is_even &= flat.has_value();
    operand.strides = {old[kImages], options_.groups > 1 ? group_channels * old[kChannels] : 0,
                       old[kChannels], flat ? (*flat)[0] : 0};
  };
  regroup(product.b, product.depth);
  for (Elements& target : product.targets) regroup(target, rows);
  if (!is_even) return false;
  product.b_step = std::exchange(product.b.strides[2], 0);
  product.a = {filters.weights.data,
               filters.weights.type,
               {0, filters.group_stride, filters.weights.strides[0], 0}};
  product.a_step = filters.weights.strides[kChannels];
  const ukernels::Matrix bias = filters.biases_from(0);
  product.bias = {bias.data, filters.bias.type, {0, rows * bias.col_stride, bias.col_stride, 0}};
  product.run(method_, *epilogue_, call, cost());
  return true;
}

void CpuConvKernel::convolve_phases(const Windows& windows, const Filters& filters,
                                    const KernelCall& call) const {
  const Coordinates start = with_five_axes(corner_of(window_of(call)), 0);
  BoxGrid phases({1, 1, 1});
  for (size_t axis = 0; axis < kMostSpatialAxes; ++axis)
    phases.whole[axis] = std::min(axes_[axis].stride, windows.shape[kDepth + axis]);
  const auto count = static_cast<double>(phases.count());
  const Cost share{cost().bytes / count, cost().operations / count};
  KernelCall each = call;
  if (share.is_brief()) each.splitter = nullptr;
  for (int64_t index = 0; index < phases.count(); ++index) {
    const Coordinates offsets = phases[index].start;
    Windows part = windows;
    Phases own{filters};
    for (size_t axis = kDepth; axis < kImageRank; ++axis) {
      const SlidingAxis& whole = axes_[axis - kDepth];
      const int64_t offset = offsets[axis - kDepth];
      own.add(whole, Phase::from_output(whole, start[axis] + offset), axis);
      part.crop(axis, offset, divide_up(windows.shape[axis] - offset, whole.stride), whole.stride);
    }
    part.axes = own.axes;
    const bool is_packed = filters.packed != nullptr && form_ == Form::kDirect && own.taps > 0;
    own.filters.packed = is_packed ? filters.packed + (own.earlier_taps * tap_bytes()) : nullptr;
    convolve(part, own.filters, GemmMethod(isa(), method_.type, filters.group_inputs * own.taps),
             each, share);
  }
}

int64_t CpuConvKernel::tap_bytes() const {
  const Filters filters = filters_of(configured(kWeight), nullptr);
  const GemmMethod one_tap(isa(), method_.type, filters.group_inputs);
  return options_.groups * static_cast<int64_t>(one_tap.packed_bytes(filters.group_outputs));
}

MemoryRequirements CpuConvKernel::workspace() const {
  if (!packs_) return {};
  const int64_t filters = configured(kOut).tensor_shape()[kChannels] / options_.groups;
  size_t bytes = options_.groups * method_.packed_bytes(filters);
  if (options_.is_transposed) bytes = axes_[0].taps * axes_[1].taps * axes_[2].taps * tap_bytes();
  if (form_ == Form::kDepthwise) bytes = configured(kWeight).num_elements() * method_.size;
  if (winograd_) bytes = winograd_->packed_bytes();
  return {{ACL_INT, MemoryLifetime::Persistent, bytes}};
}

void CpuConvKernel::prepare(ITensorPack& tensors) const {
  if (!packs_) return;
  const ITensor& weight = tensor_in(tensors, kWeight);
  const Filters filters = filters_of(*weight.info(), origin_of(weight));
  std::byte* const to = origin_of(*tensors.get_tensor(ACL_INT));
  if (winograd_) return winograd_->pack(filters, to);
  if (form_ == Form::kDepthwise) {
    // The groups stand in for the one input channel.
    const auto by_group = [](Filters each) {
      each.weights.strides[kChannels] = each.group_stride;
      return each.weights;
    };
    return convert(
        isa(),
        {filters.group_outputs, options_.groups, axes_[0].taps, axes_[1].taps, axes_[2].taps},
        by_group(filters), by_group(packed_by_tap(filters, to)));
  }
  if (!options_.is_transposed) return pack_groups(filters, axes_, method_, to);
  BoxGrid phases({1, 1, 1});
  for (size_t axis = 0; axis < kMostSpatialAxes; ++axis)
    phases.whole[axis] = Phase::count_of(axes_[axis]);
  for (int64_t index = 0; index < phases.count(); ++index) {
    Phases own{filters};
    for (size_t axis = 0; axis < kMostSpatialAxes; ++axis)
      own.add(axes_[axis], {axes_[axis], phases[index].start[axis]}, kDepth + axis);
    pack_groups(own.filters, own.axes, {isa(), method_.type, filters.group_inputs * own.taps},
                to + (own.earlier_taps * tap_bytes()));
  }
}

void CpuConvKernel::pack_groups(const Filters& filters, const SlidingAxes& axes,
                                const GemmMethod& method, std::byte* to) const {
  for (int64_t group = 0; group < options_.groups; ++group)
    method.pack(filters.matrix_of(group, axes), filters.group_outputs,
                to + (group * method.packed_bytes(filters.group_outputs)));
}

std::optional<size_t> CpuConvKernel::replaced_operand() const {
  const bool is_plain = packs_ && form_ == Form::kDirect && !winograd_ && !options_.is_transposed;
  const bool is_exact = compute_type_for(configured(kWeight).data_type()) == method_.type;
  return is_plain && is_exact ? std::optional<size_t>(kWeight) : std::nullopt;
}

void CpuConvKernel::unpack(const std::byte* prepared, std::byte* origin) const {
  const Filters filters = filters_of(configured(kWeight), origin);
  for (int64_t group = 0; group < options_.groups; ++group)
    method_.unpack(prepared + (group * method_.packed_bytes(filters.group_outputs)),
                   filters.group_outputs, filters.matrix_of(group, axes_));
}

std::string CpuConvKernel::packing() const {
  if (winograd_) return "Winograd " + text_of(winograd_->side());
  std::string order = form_ == Form::kDepthwise ? "by tap" : "from axis " + text_of(depth_axes_[0]);
  if (options_.is_transposed) {
    order += ", in phases of";
    for (const SlidingAxis& axis : axes_) order += " " + text_of(Phase::step_of(axis));
  }
  return text_of(options_.groups) + " groups of " + text_of(method_.type) + " filters " + order;
}

std::string CpuConvKernel::describe() const {
  const std::string how = winograd_ ? " by Winograd's F(" + text_of(winograd_->side()) + ", 3)"
                          : form_ == Form::kDepthwise ? " depthwise"
                                                      : "";
  return CpuKernel::describe() + how + epilogue_->describe();
}

}  // namespace lanewise
