#include "kernels/copy/cpu_copy_kernel.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/copy/strided_copy.h"

namespace lanewise {

void CpuCopyKernel::configure(std::string op, const std::vector<TensorInfo>& operands,
                              size_t output_count, std::vector<CopyPiece> pieces,
                              size_t whole_bytes) {
  pieces_ = std::move(pieces);
  whole_bytes_ = whole_bytes;
  zero_.assign(std::min<size_t>(operands[0].element_size(), operands[0].total_size()), {});
  if (const auto& offsets = operands[0].quantization_info().offset();
      is_data_type_quantized(operands[0].data_type()) && !zero_.empty())
    std::memcpy(zero_.data(), offsets.data(), zero_.size());  // Its low bytes come first.
  op_name_ = std::move(op);
  start(op_name_.c_str());
  Cost cost;
  for (size_t k = 0; k < operands.size(); ++k) {
    const bool is_output = k < output_count;
    // There may be more operands than the usual slots have room for.
    declare(is_output ? Role::kOutput : Role::kSeparateInput, static_cast<int>(k),
            is_output ? "out" : "x", operands[k]);
    if (is_output) cost += moving(2 * operands[k].element_size()) * operands[k].num_elements();
  }
  finish({}, {}, cost);
}

void CpuCopyKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  const StridedCopier copier(isa(), whole_bytes_);
  const auto view = [&](const CopyPiece::Side& side) {
    return View{
        side.operand < operands().size() ? call.origins[side.operand] + side.offset : zero_.data(),
        static_cast<int64_t>(configured(0).element_size()), side.strides};
  };
  for (const CopyPiece& piece : pieces_) {
    if (!piece.is_empty())
      copier.copy(piece.shape, view(piece.from), view(piece.to), call.splitter);
  }
}

}  // namespace lanewise
