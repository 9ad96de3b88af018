#include "kernels/quantized/cpu_byte_product_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/errors.h"
#include "core/platform/pinned_isa.h"
#include "core/tensor/borrowed.h"
#include "core/tensor/view.h"
#include "kernels/gemm/cpu_mat_mul_kernel.h"

namespace lanewise {
namespace {

constexpr int64_t kWordBytes = 4;
// Sums of so many products of 9-bit numbers stay below 2^24.
constexpr int64_t kMostExactTaps = 256;

#ifdef __aarch64__
constexpr DataType kLeftByte = DataType::S8;
#else
constexpr DataType kLeftByte = DataType::U8;
#endif

/// What turns codes of one 8-bit type into those of another, when it is subtracted.
int16_t shift_between(DataType from, DataType to) {
  return from == to ? 0 : from == DataType::U8 ? 128 : -128;
}

/// `values` without an axis, and then `last`.
PerAxis<int64_t> with_last(const PerAxis<int64_t>& values, size_t axis,
                           std::initializer_list<int64_t> last) {
  PerAxis<int64_t> moved;
  for (size_t each = 0; each < values.size(); ++each) {
    if (each != axis) moved.push_back(values[each]);
  }
  for (const int64_t value : last) moved.push_back(value);
  return moved;
}

}  // namespace

CpuByteProductKernel::CpuByteProductKernel(const std::vector<TensorInfo>& infos,
                                           ByteProductOptions options, const FusedProgram* fused)
    : options_(std::move(options)) {
  start(options_.conv ? "conv" : "matmul");
  const PinnedIsa pinned(isa());
  constexpr const char* kNames[] = {"out", "x", "weight", "a zero point", "a zero point"};
  for (size_t k = 0; k < infos.size(); ++k)
    declare(k == kOut ? Role::kOutput : Role::kSeparateInput,
            k == kOut ? int{ACL_DST} : ACL_SRC + static_cast<int>(k) - 1, kNames[k], infos[k]);
  const bool is_conv = options_.conv.has_value();
  channels_ = is_conv ? infos[kOut].tensor_shape()[1] : infos[kOut].tensor_shape().end()[-1];
  choose_words();

  const size_t x_axis = is_conv ? 1 : infos[kX].num_dimensions() - 1;
  const int64_t groups = is_conv ? options_.conv->groups : 1;
  const DataType wide = words_ == GemmWords::kPairs ? DataType::S16 : DataType::F32;
  const bool has_quads = words_ == GemmWords::kQuads;
  x_ = staging_for(kX, x_axis, groups, has_quads ? kLeftByte : wide);
  weights_ = staging_for(kWeights, is_conv ? 1 : infos[kWeights].num_dimensions() - 2, 1,
                         has_quads ? DataType::S8 : wide);
  if (has_quads && can_read_x_in_place(x_axis, groups)) {
    Strides strides = infos[kX].strides_in_bytes();
    strides[x_axis] = kWordBytes;
    x_.words.init(x_.words.tensor_shape(), DataType::S32, strides);
    stages_x_ = false;
  }
  weights_.words.set_are_values_constant(infos[kWeights].are_values_constant() &&
                                         options_.weight_zero_points.are_known());
  configure_inner(fused);
  packs_ = weights_.words.are_values_constant();

  Cost cost = inner_->cost();
  if (stages_x_) cost += moving(2 * x_.bytes);
  finish({}, {}, cost);
}

void CpuByteProductKernel::choose_words() {
  const ITensorInfo& weights = configured(kWeights);
  const ByteZeroPoints& own = options_.weight_zero_points;
  const ByteZeroPoints& of_x = options_.x_zero_points;
  if (options_.conv && weights.tensor_shape()[1] == 1 &&
      weights.num_elements() / channels_ <= kMostExactTaps)
    return;
  const int16_t middle = shift_between(weights.data_type(), DataType::S8);
  const bool is_symmetric =
      own.are_known() && std::all_of(own.values.begin(), own.values.end(),
                                     [middle](int16_t zero) { return zero == middle; });
  x_shift_ = shift_between(configured(kX).data_type(), kLeftByte);
  // What is left of x's zero point becomes a bias for each channel, and a convolution's padding.
  const bool needs_correction = !of_x.are_known() || of_x.values != std::vector<int16_t>{x_shift_};
  const bool can_correct =
      of_x.shape.empty() && (options_.conv ? of_x.are_known() : weights.num_dimensions() == 2);
  const bool has_quads = CpuMatMulKernel::get_implementation(CpuMatMulKernel::Selector{
                             DataType::S32, isa(), GemmWords::kQuads}) != nullptr;
  words_ = has_quads && is_symmetric && (can_correct || !needs_correction) ? GemmWords::kQuads
                                                                           : GemmWords::kPairs;
  corrects_ = words_ == GemmWords::kQuads && needs_correction;
}

CpuByteProductKernel::Staging CpuByteProductKernel::staging_for(size_t operand, size_t summed_axis,
                                                                int64_t groups,
                                                                DataType element) const {
  const ITensorInfo& info = configured(operand);
  const size_t rank = info.num_dimensions();
  const ByteZeroPoints& zeros =
      operand == kX ? options_.x_zero_points : options_.weight_zero_points;
  const TensorInfo given_zeros =
      zeros.are_known()
          ? TensorInfo(zeros.shape, DataType::S16)
          : TensorInfo(configured(operand == kX ? kWeights + 1 : operands().size() - 1));
  const auto size = static_cast<int64_t>(data_size_from_type(element));
  const int64_t depth = info.tensor_shape()[summed_axis] / groups;
  const int64_t padded = round_up(depth * size, kWordBytes) / size;
  const int64_t step = info.strides_in_bytes()[summed_axis];

  Staging staging;
  staging.shape = with_last(info.tensor_shape(), summed_axis, {groups, depth});
  staging.strides = with_last(info.strides_in_bytes(), summed_axis, {depth * step, step});
  staging.zero_strides = with_last(broadcast_strides(given_zeros, rank), summed_axis, {0, 0});
  const TensorInfo whole(with_last(info.tensor_shape(), summed_axis, {groups, padded}), element);
  staging.elements.init(staging.shape, element, whole.strides_in_bytes());
  staging.bytes = whole.total_size();

  TensorShape shape = info.tensor_shape();
  shape[summed_axis] = groups * padded * size / kWordBytes;
  Strides strides;
  for (size_t axis = 0; axis < rank; ++axis)
    strides.push_back(axis == summed_axis
                          ? kWordBytes
                          : whole.strides_in_bytes()[axis < summed_axis ? axis : axis - 1]);
  staging.words.init(shape, words_ == GemmWords::kNone ? DataType::F32 : DataType::S32, strides);
  return staging;
}

bool CpuByteProductKernel::can_read_x_in_place(size_t summed_axis, int64_t groups) const {
  const ITensorInfo& x = configured(kX);
  return x_shift_ == 0 && x.strides_in_bytes()[summed_axis] == 1 &&
         x.tensor_shape()[summed_axis] / groups % kWordBytes == 0;
}

void CpuByteProductKernel::configure_inner(const FusedProgram* fused) {
  TensorInfo out = configured(kOut);
  fused_count_ = fused != nullptr ? fused->operands.size() : 0;
  // Sums in float32 are cast, ahead of any other program.
  Program whole(isa());
  FusedProgram casting{&whole,
                       {elements_of(out, nullptr, out.num_dimensions()),
                        elements_of(out, nullptr, out.num_dimensions())},
                       1};
  if (words_ == GemmWords::kNone) {
    if (fused != nullptr) casting = {&whole, fused->operands, fused->result_operand};
    const Program::Value sums =
        whole.cast(whole.input(casting.result_operand, DataType::F32), DataType::S32);
    fused != nullptr ? whole.append(*fused->program, casting.result_operand, sums)
                     : whole.output(0, sums);
    whole.finish();
    out.init(out.tensor_shape(), DataType::F32, out.strides_in_bytes());
    fused = &casting;
  }

  const TensorInfo bias({channels_}, DataType::S32);
  const ITensorInfo* const correction = corrects_ ? &bias : nullptr;
  if (!options_.conv) {
    MatMulOptions options;
    options.words = words_;
    inner_ = lanewise::configured<CpuMatMulKernel>(&x_.words, &weights_.words, correction, &out,
                                                   options, fused);
    return;
  }
  ConvOptions options = *options_.conv;
  options.words = words_;
  if (corrects_)
    options.padding_word = static_cast<int32_t>(
        static_cast<uint8_t>(options_.x_zero_points.values[0] - x_shift_) * 0x01010101U);
  inner_ = lanewise::configured<CpuConvKernel>(&x_.words, &weights_.words, correction, &out,
                                               options, fused);
}

void CpuByteProductKernel::stage(size_t operand, const KernelCall& call, std::byte* to) const {
  const Staging& staging = operand == kX ? x_ : weights_;
  if (staging.bytes == 0) return;
  const ByteZeroPoints& zeros =
      operand == kX ? options_.x_zero_points : options_.weight_zero_points;
  const DataType type = configured(operand).data_type();
  Elements operands[] = {
      {to, staging.elements.data_type(), staging.elements.strides_in_bytes()},
      {call.origins[operand], type, staging.strides},
      {const_cast<std::byte*>(reinterpret_cast<const std::byte*>(zeros.values.data())),
       DataType::S16, staging.zero_strides}};
  if (!zeros.are_known())
    operands[2] = {call.origins[operand == kX ? kWeights + 1 : this->operands().size() - 1], type,
                   staging.zero_strides};
  Program program(isa());
  const auto wide = [&](size_t k) {
    return program.cast(program.input(k, operands[k].type), DataType::S16);
  };
  const bool has_quads = words_ == GemmWords::kQuads;
  const Program::Value code = program.input(1, type);
  // Adding 128 to a byte and subtracting it are the same.
  const Program::Value value =
      !has_quads ? program.apply(Op::kSubtract, wide(1), wide(2))
      : type == operands[0].type
          ? code
          : program.apply(Op::kBitwiseXor, code,
                          program.constant(type == DataType::U8 ? 128 : -128, type));
  program.output(0, program.cast(value, operands[0].type));
  program.finish();

  const size_t longest =
      std::max_element(staging.shape.begin(), staging.shape.end() - 1) - staging.shape.begin();
  share_tasks(call, moving(2 * staging.bytes), staging.shape[longest],
              [&](int64_t begin, int64_t end) {
                TensorShape shape = staging.shape;
                shape[longest] = end - begin;
                Targets part;
                for (size_t k = 0; k < (has_quads ? 2 : 3); ++k)
                  part.push_back({operands[k].data + (begin * operands[k].strides[longest]),
                                  operands[k].type, operands[k].strides});
                if (has_quads && type == operands[0].type)
                  return convert(isa(), shape, part[1], part[0]);
                run_program(program, shape, part);
              });
}

void CpuByteProductKernel::stage_weights(const KernelCall& call, std::byte* to,
                                         int32_t* sums) const {
  // Whatever pads a word of x then counts for nothing.
  if (weights_.bytes != weights_.elements.num_elements() * weights_.elements.element_size())
    std::memset(to, 0, weights_.bytes);
  stage(kWeights, call, to);
  // A batch of weights has no sums, and needs none.
  if (words_ != GemmWords::kQuads || sums == nullptr ||
      (!options_.conv && configured(kWeights).num_dimensions() > 2))
    return;
  const size_t length = weights_.bytes / channels_;
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const auto* const first = reinterpret_cast<const int8_t*>(to) + (channel * length);
    sums[channel] = static_cast<int32_t>(std::accumulate(first, first + length, uint32_t{0}));
  }
}

int32_t CpuByteProductKernel::zero_point_of_x(const KernelCall& call) const {
  if (options_.x_zero_points.are_known()) return options_.x_zero_points.values[0];
  const auto byte = static_cast<uint8_t>(*call.origins[kWeights + 1]);
  return configured(kX).data_type() == DataType::U8 ? byte : static_cast<int8_t>(byte);
}

// The persistent memory holds the sums of the channels, and then what the inner kernel packs, or
// else the words themselves.

MemoryRequirements CpuByteProductKernel::workspace() const {
  if (!packs_) return {};
  const MemoryRequirements inner = inner_->workspace();
  return {{ACL_INT, MemoryLifetime::Persistent,
           sums_bytes() + (inner.empty() ? weights_.bytes : inner[0].size)}};
}

void CpuByteProductKernel::prepare(ITensorPack& tensors) const {
  if (!packs_) return;
  std::byte* const memory = origin_of(*tensors.get_tensor(ACL_INT));
  const MemoryRequirements wanted = inner_->workspace();
  const ThreadScratch words(wanted.empty() ? 0 : weights_.bytes);
  std::byte* const origins[] = {nullptr, nullptr, origin_of(tensor_in(tensors, kWeights))};
  stage_weights({origins}, wanted.empty() ? memory + sums_bytes() : words.data(),
                reinterpret_cast<int32_t*>(memory));
  if (wanted.empty()) return;
  const TensorInfo packed_info({static_cast<int64_t>(wanted[0].size)}, DataType::U8);
  const Borrowed weights(weights_.words, words.data());
  Borrowed packed(packed_info, memory + sums_bytes());
  ITensorPack pack;
  pack.add_const_tensor(ACL_SRC_1, &weights);
  pack.add_tensor(ACL_INT, &packed);
  inner_->prepare(pack);
}

void CpuByteProductKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  const bool is_prepared = packs_ && call.prepared != nullptr;
  const ThreadScratch x(stages_x_ ? x_.bytes : 0);
  const ThreadScratch weights(is_prepared ? 0 : weights_.bytes);
  const ThreadScratch bias(corrects_ ? sums_bytes() : 0);
  if (stages_x_) stage(kX, call, x.data());
  if (!is_prepared) stage_weights(call, weights.data(), corrects_ ? bias.as<int32_t>() : nullptr);
  if (corrects_) {
    const auto* const sums =
        is_prepared ? reinterpret_cast<const uint32_t*>(call.prepared) : bias.as<uint32_t>();
    const uint32_t factor = x_shift_ - zero_point_of_x(call);
    std::transform(sums, sums + channels_, bias.as<uint32_t>(),
                   [factor](uint32_t sum) { return factor * sum; });
  }

  std::byte* const packed =
      is_prepared ? const_cast<std::byte*>(call.prepared) + sums_bytes() : nullptr;  // Only read.
  InlineVector<std::byte*, 16> origins{call.origins[kOut], stages_x_ ? x.data() : call.origins[kX],
                                       is_prepared ? packed : weights.data()};
  if (corrects_) origins.push_back(bias.data());
  origins.append(call.origins + operands().size(), fused_count_);
  // The program that only casts has the output, and then the sums.
  if (fused_count_ == 0)
    origins.append(std::array{call.origins[kOut], call.origins[kOut]}.data(), 2);
  inner_->run_unchecked({origins.begin(), call.splitter, packed});
}

std::string CpuByteProductKernel::packing() const {
  const std::vector<int16_t>& zeros = options_.weight_zero_points.values;
  return "words of " + text_of(weights_.elements.data_type()) +
         (inner_->workspace().empty() ? "" : " in " + inner_->packing()) + " less " +
         text_of(options_.weight_zero_points.shape) +
         std::string(reinterpret_cast<const char*>(zeros.data()), zeros.size() * sizeof(int16_t));
}

std::string CpuByteProductKernel::describe() const {
  const char* const how = words_ == GemmWords::kQuads   ? "8-bit (four to a word) "
                          : words_ == GemmWords::kPairs ? "8-bit (two to a word) "
                                                        : "8-bit ";
  return how + inner_->describe();
}

}  // namespace lanewise
