#include "kernels/take/mask_positions.h"

#include "kernels/common/block_sizes.h"

namespace lanewise {

using ukernels::MaskWord;

MaskPositions::MaskPositions(const std::byte* mask, int64_t size)
    : words_(new MaskWord[divide_up(size, MaskWord::kFlags)]),
      packed_(ukernels::takes_for(get_isa())->pack_mask(mask, size, words_.get())) {}

void MaskPositions::write(int64_t* positions) const {
  for (int64_t i = 0; i < packed_.words; ++i) {
    const MaskWord word = words_[i];
    for (uint64_t bits = word.bits; bits != 0; bits &= bits - 1)
      *positions++ = word.start + __builtin_ctzll(bits);
  }
}

}  // namespace lanewise
