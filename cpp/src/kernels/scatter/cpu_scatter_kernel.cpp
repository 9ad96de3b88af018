#include "kernels/scatter/cpu_scatter_kernel.h"

#include <cstring>

#include "kernels/elementwise/program.h"

namespace lanewise {

CpuScatterKernel::CpuScatterKernel(const std::vector<TensorInfo>& infos, std::optional<Op> combine)
    : DenseKernel("scatter", infos, 1) {
  if (!combine) return;
  Program program(isa());
  const DataType type = infos[kOut].data_type();
  const Program::Value old = program.input(0, type);
  combine_ = program.terms[program.apply(*combine, old, program.input(1, type))].loop;
}

void CpuScatterKernel::compute(const KernelCall& call) const {
  std::memcpy(call.origins[kOut], call.origins[kData], configured(kOut).total_size());
  const int64_t width = extent(kOut, 1);
  const size_t row_bytes = width * configured(kOut).element_size();
  const int64_t rows = extent(kUpdates, 0);
  const auto index = [&](int64_t row) {
    return load_element<int64_t>(call.origins[kIndices], row);
  };
  for (int64_t row = 0, count = 0; row < rows; row += count) {
    // Neighbours go together: ScatterElements has a row for each element.
    for (count = 1; row + count < rows && index(row + count) == index(row) + count;) ++count;
    std::byte* const place = call.origins[kOut] + (index(row) * row_bytes);
    const std::byte* const update = call.origins[kUpdates] + (row * row_bytes);
    if (combine_ != nullptr) {
      combine_({place, {place, update}, count * width, 0});
    } else {
      std::memcpy(place, update, count * row_bytes);
    }
  }
}

}  // namespace lanewise
