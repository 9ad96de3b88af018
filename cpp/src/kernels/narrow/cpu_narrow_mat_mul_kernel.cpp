#include "kernels/narrow/cpu_narrow_mat_mul_kernel.h"

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/platform/cpu_features.h"
#include "core/platform/system_limits.h"
#include "core/tensor/view.h"
#include "kernels/common/box_grid.h"

namespace lanewise {
namespace {

using ukernels::NarrowType;

constexpr int64_t kFloat = sizeof(float);
constexpr const char* kTypeNames[] = {"bfloat16", "float16", "4-bit", "8-bit"};

}  // namespace

CpuNarrowMatMulKernel::CpuNarrowMatMulKernel(const std::vector<TensorInfo>& infos, NarrowType type,
                                             const FusedProgram* fused)
    : type_(type),
      table_(*ukernels::narrows_for(get_isa())),
      rows_(infos[kOut].tensor_shape()[0]),
      cols_(infos[kOut].tensor_shape()[1]) {
  start("matmul");
  for (size_t k = 0; k < infos.size(); ++k)
    declare(k == kOut ? Role::kOutput : Role::kSeparateInput, static_cast<int>(k), "an operand",
            infos[k]);
  const int64_t depth = infos[kA].tensor_shape()[1];
  method_ = GemmMethod(isa(), DataType::F32, depth);
  epilogue_.emplace(isa(), DataType::F32, infos[kOut].data_type(), std::nullopt, fused);

  panel_ = {nullptr, 1, depth, infos.size() > kZeroPoints, prefers_several_pages()};
  block_bytes_ = depth * table_.cols * 2;
  if (has_codes()) {
    const TensorShape& codes = infos[kWeights].tensor_shape();
    panel_.blocks = codes[1];
    panel_.block_depth = codes[2] * (type == NarrowType::kCodes4 ? 2 : 1);
    header_bytes_ = (panel_.has_zero_points ? 2 : 1) * kFloat * table_.cols;
    block_bytes_ = header_bytes_ + (codes[2] * table_.cols);
  }
  Cost cost = method_.cost(static_cast<double>(rows_ * cols_) * static_cast<double>(depth));
  cost += epilogue_->cost() * (rows_ * cols_);
  cost += moving(workspace()[0].size);
  finish({}, {}, cost);
}

MemoryRequirements CpuNarrowMatMulKernel::workspace() const {
  const auto bytes =
      static_cast<size_t>(divide_up(cols_, table_.cols) * panel_.blocks * block_bytes_);
  return {{ACL_INT, MemoryLifetime::Persistent, bytes}};
}

void CpuNarrowMatMulKernel::transfer(size_t operand, std::byte* origin, std::byte* packed,
                                     bool packs) const {
  const ITensorInfo& info = configured(operand);
  const Strides& strides = info.strides_in_bytes();
  // Each is by block, by row of the panel, and by column.
  TensorShape shape{panel_.blocks, 1, 0};
  Elements given{origin, info.data_type(), {strides[1], 0, strides[0]}};
  Elements own{packed, DataType::F32, {block_bytes_, kFloat * table_.cols, kFloat}};
  if (!has_codes()) {
    shape[1] = panel_.block_depth;
    given.strides = {0, strides[0], strides[1]};
    own = {packed,
           type_ == NarrowType::kFloat16 ? DataType::F16 : DataType::BFLOAT16,
           {0, 2 * table_.cols, 2}};
  } else if (operand == kWeights) {
    shape[1] = info.tensor_shape()[2] / kFloat;
    given.strides[1] = kFloat;
    given.type = own.type = DataType::U32;
    own.data += header_bytes_;
  } else if (operand == kZeroPoints) {
    own.data += header_bytes_ / 2;
  }

  // Whole panels go together, so that weights in rows are read in order.
  const auto copy = [&](int64_t first, int64_t panels, int64_t cols) {
    shape[2] = cols;
    Elements sides[] = {given, own};
    const int64_t steps[] = {table_.cols * given.strides[2], panel_.blocks * block_bytes_};
    for (size_t side = 0; side < 2; ++side) {
      sides[side].data += first * steps[side];
      sides[side].strides.push_back(steps[side]);
    }
    if (panels > 0 && cols > 0)
      convert(isa(), {shape[0], shape[1], cols, panels}, sides[packs ? 0 : 1],
              sides[packs ? 1 : 0]);
  };
  copy(0, cols_ / table_.cols, table_.cols);
  copy(cols_ / table_.cols, 1, cols_ % table_.cols);
}

void CpuNarrowMatMulKernel::prepare(ITensorPack& tensors) const {
  std::byte* const packed = origin_of(*tensors.get_tensor(ACL_INT));
  // Lanes that nobody fills could hold subnormal numbers, which are slow.
  const int64_t panel_bytes = panel_.blocks * block_bytes_;
  if (cols_ % table_.cols != 0)
    std::memset(packed + (cols_ / table_.cols * panel_bytes), 0, panel_bytes);
  for (size_t operand = kWeights; operand < operands().size(); ++operand)
    transfer(operand, origin_of(tensor_in(tensors, operand)), packed, true);
}

void CpuNarrowMatMulKernel::unpack(const std::byte* prepared, std::byte* origin) const {
  transfer(kWeights, origin, const_cast<std::byte*>(prepared), false);  // Only read.
}

std::string CpuNarrowMatMulKernel::packing() const {
  return text_of(kTypeNames[static_cast<size_t>(type_)]) + " weights";
}

std::string CpuNarrowMatMulKernel::describe() const {
  return CpuKernel::describe() + " of " + packing() + epilogue_->describe();
}

/// One thread's memory. It holds a block of the matrix's rows as float32, and the sums of those
/// with a few panels.
class CpuNarrowMatMulKernel::Loop {
 public:
  Loop(const CpuNarrowMatMulKernel& kernel, const KernelCall& call, int64_t block_rows)
      : kernel_(kernel),
        call_(call),
        kernels_(kernel.table_.kernels[static_cast<size_t>(kernel.type_)]),
        width_(kernel.table_.cols),
        // Each few rows widen the weights again, so past two turns it pays to store them.
        is_direct_(kernel.rows_ <= 2 * kernel.table_.most_rows),
        chunk_(kernel.has_codes() ? round_up(kChunkDepth, kernel.panel_.block_depth) : kChunkDepth),
        // An odd number of cache lines, so that rows do not share a set of L1.
        pitch_(
            round_up(kFloat * kernel.panel_.blocks * kernel.panel_.block_depth, kCacheLineBytes) |
            kCacheLineBytes),
        most_panels_(
            std::clamp<int64_t>(kSumsBytes / (block_rows * width_ * kFloat), 1, kMostPanels)),
        sums_pitch_(((most_panels_ * width_) * kFloat) + kCacheLineBytes),
        a_(elements_of(kernel.configured(kA), call.origins[kA], 2)),
        is_in_place_(a_.type == DataType::F32 && a_.strides[1] == kFloat && !is_direct_),
        rows_(is_in_place_ ? 0 : block_rows * pitch_),
        sums_(block_rows * sums_pitch_),
        weights_(is_direct_ ? 0 : chunk_ * width_ * kFloat),
        tables_(is_direct_ ? 0 : (block_rows + chunk_) * sizeof(int64_t)),
        offsets_(is_direct_ ? nullptr : tables_.as<int64_t>() + block_rows),
        targets_(
            kernel.epilogue_->targets(call, kernel.configured(kOut), kernel.operands().size())) {
    for (int64_t row = 0; !is_direct_ && row < block_rows; ++row)
      tables_.as<int64_t>()[row] = row * (is_in_place_ ? a_.strides[0] : pitch_);
    for (int64_t k = 0; !is_direct_ && k < chunk_; ++k) offsets_[k] = k * kFloat;
  }

  void run(int64_t row, int64_t rows, int64_t first_panel, int64_t end_panel) const {
    if (!is_in_place_) stage(row, rows);
    const std::byte* const left = is_in_place_ ? a_.address({row}) : rows_.data();
    const Elements& target = targets_[0];
    const bool can_store = kernel_.epilogue_->is_store() && target.strides[1] == kFloat &&
                           target.strides[0] % kFloat == 0 &&
                           reinterpret_cast<uintptr_t>(target.data) % kFloat == 0;
    for (int64_t first = first_panel; first < end_panel; first += most_panels_) {
      const int64_t end = std::min(first + most_panels_, end_panel);
      const int64_t cols = std::min(end * width_, kernel_.cols_) - (first * width_);
      const bool stores = can_store && cols % width_ == 0;
      std::byte* const sums = stores ? target.address({row, first * width_}) : sums_.data();
      const int64_t pitch = stores ? target.strides[0] : sums_pitch_;
      for (int64_t index = first; index < end; ++index) {
        ukernels::NarrowPanel panel = kernel_.panel_;
        panel.data = call_.prepared + (index * panel.blocks * kernel_.block_bytes_);
        std::byte* const out = sums + ((index - first) * width_ * kFloat);
        is_direct_ ? multiply_directly(rows, panel, out, pitch)
                   : multiply_widened(left, rows, panel, out, pitch);
      }
      if (!stores)
        kernel_.epilogue_->run({row, first * width_}, {rows, cols},
                               {sums, DataType::F32, {pitch, kFloat}}, targets_);
    }
  }

 private:
  // So many rows of widened weights stay in L1 with the rows that meet them.
  static constexpr int64_t kChunkDepth = 128;
  static constexpr int64_t kSumsBytes = int64_t{128} << 10;
  static constexpr int64_t kMostPanels = 64;

  void stage(int64_t row, int64_t rows) const {
    const int64_t depth = kernel_.method_.depth;
    const ukernels::NarrowPanel& panel = kernel_.panel_;
    convert(kernel_.isa(), {rows, depth}, {a_.address({row}), a_.type, a_.strides},
            {rows_.data(), DataType::F32, {pitch_, kFloat}});
    for (int64_t i = 0; i < rows; ++i) {
      float* const values = rows_.as<float>() + (i * pitch_ / kFloat);
      std::fill(values + depth, values + (panel.blocks * panel.block_depth), 0.0F);
    }
  }

  void multiply_directly(int64_t rows, const ukernels::NarrowPanel& panel, std::byte* out,
                         int64_t pitch) const {
    for (int64_t row = 0; row < rows; row += kernel_.table_.most_rows) {
      kernels_.multiply({rows - row, rows_.as<float>() + (row * pitch_ / kFloat), pitch_ / kFloat},
                        panel, reinterpret_cast<float*>(out + (row * pitch)), pitch / kFloat);
    }
  }

  void multiply_widened(const std::byte* left, int64_t rows, ukernels::NarrowPanel panel,
                        std::byte* out, int64_t pitch) const {
    const ukernels::GemmKernels& gemm = *kernel_.method_.kernels;
    const int64_t blocks = panel.blocks;
    for (int64_t k = 0; k < kernel_.method_.depth; k += chunk_) {
      const int64_t depth = std::min(chunk_, kernel_.method_.depth - k);
      if (kernel_.has_codes()) {
        panel.blocks = std::min(chunk_ / panel.block_depth, blocks - (k / panel.block_depth));
      } else {
        panel.block_depth = depth;
      }
      kernels_.widen(panel, weights_.as<float>());
      const int64_t bytes =
          kernel_.has_codes() ? panel.blocks * kernel_.block_bytes_ : depth * width_ * 2;
      panel.data += bytes;
      for (int64_t col = 0; col < width_; col += gemm.tile_cols) {
        gemm.panel({rows,
                    gemm.tile_cols,
                    depth,
                    left + (k * kFloat),
                    tables_.as<int64_t>(),
                    offsets_,
                    weights_.data() + (col * kFloat),
                    width_ * kFloat,
                    {out + (col * kFloat), pitch, k > 0},
                    panel.data,
                    col == 0 ? std::max(bytes, chunk_ * width_ * 2) : 0});
      }
    }
  }

  const CpuNarrowMatMulKernel& kernel_;
  const KernelCall& call_;
  const ukernels::NarrowKernels& kernels_;
  int64_t width_;
  bool is_direct_;
  int64_t chunk_;
  int64_t pitch_;
  int64_t most_panels_;
  int64_t sums_pitch_;
  Elements a_;
  bool is_in_place_;
  ThreadScratch rows_;
  ThreadScratch sums_;
  ThreadScratch weights_;
  /// Where each row starts, and then the offset of each k of a chunk.
  ThreadScratch tables_;
  int64_t* offsets_;
  Targets targets_;
};

void CpuNarrowMatMulKernel::compute(const KernelCall& call) const {
  // Each block of rows widens all the weights, so it is as tall as L2 allows.
  constexpr int64_t kLeastRows = 132;
  const int64_t most_rows =
      std::max<int64_t>(kLeastRows, level2_cache_bytes() / 2 / kFloat / method_.depth);
  const int64_t row_blocks = divide_up(rows_, most_rows);
  const int64_t block_rows =
      std::min(rows_, round_up(divide_up(rows_, row_blocks), method_.kernels->tile_rows));
  const int64_t panels = divide_up(cols_, table_.cols);
  // Staging a block costs the same for any number of panels, so each thread takes one run of them.
  const int64_t tasks = divide_up(rows_, block_rows) * panels;
  const int64_t parts = std::min(tasks, threads_for(call, cost()));
  share_tasks(call, cost(), parts, [&](int64_t begin, int64_t end) {
    const Loop loop(*this, call, block_rows);
    for (int64_t task = tasks * begin / parts, last = tasks * end / parts; task < last;) {
      const int64_t row = task / panels * block_rows;
      const int64_t count = std::min(panels - (task % panels), last - task);
      loop.run(row, std::min(block_rows, rows_ - row), task % panels, (task % panels) + count);
      task += count;
    }
  });
}

}  // namespace lanewise
