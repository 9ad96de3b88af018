#include "kernels/add_mul_add/shared_coefficients.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/platform/thread_scratch.h"
#include "kernels/common/block_sizes.h"

namespace lanewise {

void run_sharing_coefficients(ukernels::AddMulAddTable::Kernel kernel,
                              const detail::AddMulAddBlock& job, int64_t element_size) {
  using Job = detail::AddMulAddBlock;
  // Both vectors must stay in L1 while the data pass through it.
  constexpr int64_t kVectorBytes = 4096;
  // Rows of this length amortize their set-up.
  constexpr int64_t kLongRowBytes = 2048;
  // Each copy must be used this often to be worth making.
  constexpr int64_t kUses = 8;
  const auto [rows, cols, given] = job.block;
  const int64_t row_bytes = cols * std::max<int64_t>(element_size, sizeof(float));
  if (rows < 2 * kUses || row_bytes > kVectorBytes || given[Job::kMul].stride != 0 ||
      given[Job::kMul].is_splat) {
    return kernel(job);
  }

  ukernels::Rows operands[Job::kSum + 1] = {};
  const size_t count = job.has_sum ? Job::kSum + 1 : Job::kSum;
  std::copy_n(given, count, operands);
  int64_t joined = round_down(std::clamp<int64_t>(kLongRowBytes / (cols * element_size), 1,
                                                  std::min(kVectorBytes / row_bytes, rows / kUses)),
                              kWidestVector / std::gcd(cols, kWidestVector));
  for (size_t k = 0; k < count; ++k) {
    if (k != Job::kMul && k != Job::kAdd && given[k].stride != cols * element_size) joined = 1;
  }

  const ThreadScratch vectors(2 * kVectorBytes);
  for (const size_t k : {Job::kMul, Job::kAdd}) {
    std::byte* repeated = operands[k].data = vectors.data() + ((k - Job::kMul) * kVectorBytes);
    std::memcpy(repeated, given[k].data, row_bytes);
    for (int64_t done = 1; done < joined; done *= 2) {
      std::memcpy(repeated + (done * row_bytes), repeated,
                  std::min(done, joined - done) * row_bytes);
    }
  }

  Job part = job;
  part.block = {rows / joined, joined * cols, operands};
  for (ukernels::Rows& operand : operands) operand.stride *= joined;
  kernel(part);
  if (rows % joined == 0) return;
  for (ukernels::Rows& operand : operands) operand.data += part.block.rows * operand.stride;
  part.block = {1, rows % joined * cols, operands};
  kernel(part);
}

}  // namespace lanewise
