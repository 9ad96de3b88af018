#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/elementwise/agenda.h"
#include "kernels/elementwise/formula.h"
#include "kernels/elementwise/staging.h"
#include "ukernels/copy/copy.h"
#include "ukernels/elementwise/chain.h"

namespace lanewise {

/// The calls of micro-kernels that compute a block of a formula, with every place worked out.
class Routine {
 public:
  Routine() = default;
  /// Spills, cells and slots lie in the scratch memory from `scratch_offset` on.
  Routine(const Formula& formula, const Agenda& agenda, const Staging& staging,
          const BlockShape& block, int64_t scratch_offset, uint32_t streamed);

  /// Has a dense operand fetched ahead: while a maths function leaves memory idle, if there is
  /// one. Otherwise a chain does it, which pays only for one that is beyond the caches.
  void prefetch(const ukernels::Place& operand, bool is_beyond_caches);

  /// What kConstantBase stands for.
  const std::byte* constants() const { return constants_.data(); }
  /// Computes what is the same for all the blocks of a tile.
  void start_tile(std::byte* const* bases) const;
  void run(std::byte* const* bases, int64_t rows, int64_t cols, bool streams) const;
  /// Appends a name for each step. The formula is the one that this was made from.
  void describe(const Formula& formula, std::vector<std::string>& names) const;

 private:
  /// A chain, a term on its own, or else a copy.
  struct Step {
    ukernels::Chain chain;
    ukernels::Loop loop;
    ukernels::Cast cast;
    ukernels::Lookup lookup;
    int32_t start;  ///< The chain's first link, or where the lookup's table lies in the constants.
    int32_t link_count;
    ukernels::Place out;
    ukernels::Place inputs[kMaxArity];
    uint8_t arity;
    uint8_t size;
    uint8_t splats;
    Spread spread;
    bool is_flat;  ///< Every row follows on the one before, so that a block is one long row.
    bool is_streaming;
    bool is_expensive;

    Agenda::Group terms;
  };

  void add_chain(const Formula& formula, const Agenda& agenda, Agenda::Group group,
                 const Staging& staging, const ukernels::Place* places, uint32_t streamed);
  void add_term(const Formula& formula, const Agenda& agenda, Agenda::Group group,
                const ukernels::Place* places, uint32_t streamed);
  bool is_flat(const ukernels::Place& place) const;
  void run_step(const Step& step, std::byte* const* bases, int64_t rows, int64_t cols,
                bool streams) const;

  void run_prefetching(const Step& step, std::byte* const* bases, int64_t count,
                       bool streams) const;

  const ukernels::CopyTable* copies_ = nullptr;
  int64_t block_cols_ = 0;
  std::vector<Step> tile_steps_;
  std::vector<Step> steps_;
  std::vector<ukernels::Link> links_;
  std::vector<std::byte> constants_;
  std::vector<uint8_t> order_;
  std::vector<ukernels::Place> prefetched_;
};

}  // namespace lanewise
