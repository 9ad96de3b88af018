#include "kernels/add_mul_add/prepared_coefficients.h"

#include <cstring>

#include "core/errors.h"
#include "core/tensor/overlap.h"
#include "core/tensor/view.h"
#include "kernels/add_mul_add/coefficients.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "add_mul_add";

// The memory holds mul, then add, then this mark.
constexpr uint64_t kFilledMark = 0x6465726170657270;

}  // namespace

size_t PreparedCoefficients::size_for(int64_t channels, DataType type) {
  return (2 * channels * data_size_from_type(type)) + sizeof(kFilledMark);
}

PreparedCoefficients::PreparedCoefficients(const ITensorPack& tensors, int64_t channels,
                                           DataType type)
    : channels_(channels), type_(type) {
  const ITensor* scratch = tensors.get_const_tensor(ACL_INT);
  if (scratch == nullptr) return;
  const size_t size = size_for(channels, type);
  if (scratch->buffer() == nullptr || scratch->info()->total_size() < size) {
    throw Error(invalid_value(kOp, "expected ", size, " bytes of scratch memory, got fewer"));
  }
  for (const int slot : {ACL_SRC_0, ACL_SRC_1, ACL_SRC_2, ACL_SRC_3, ACL_DST_0, ACL_DST_1}) {
    const ITensor* other = tensors.get_const_tensor(slot);
    if (other != nullptr && other->info() != nullptr && share_bytes(*scratch, *other)) {
      throw Error(invalid_value(kOp, "expected scratch memory not to overlap slot ", slot));
    }
  }
  data_ = reinterpret_cast<std::byte*>(scratch->buffer());
}

void PreparedCoefficients::fill(const ITensor& mul, const ITensor& add, Isa isa) const {
  if (channels_ > 0) {
    convert_coefficients(*mul.info(), origin_of(mul), 0, channels_, type_, isa, this->mul());
    convert_coefficients(*add.info(), origin_of(add), 0, channels_, type_, isa, this->add());
  }
  std::memcpy(data_ + (2 * vector_bytes()), &kFilledMark, sizeof(kFilledMark));
}

void PreparedCoefficients::check_filled() const {
  if (std::memcmp(data_ + (2 * vector_bytes()), &kFilledMark, sizeof(kFilledMark)) != 0) {
    throw Error(runtime_error(kOp, "expected scratch memory that prepare() has filled"));
  }
}

}  // namespace lanewise
