#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/agenda.h"
#include "kernels/elementwise/chain_writer.h"
#include "kernels/elementwise/program.h"
#include "ukernels/copy/copy.h"
#include "ukernels/elementwise/chain.h"

namespace lanewise {

/// The calls of micro-kernels that compute a block of a program, with every place worked out.
class Routine {
 public:
  explicit Routine(Isa isa) : program_(isa) {}

  /// Its own copy, for the caller to fill and an Agenda to change.
  Program& program() { return program_; }
  /// Spills, cells and slots lie in the scratch memory, after the staged operands.
  void plan(const Agenda& agenda, const BlockLoop& blocks);

  /// Has a dense operand fetched ahead: while a maths function leaves memory idle, if there is
  /// one. Otherwise a chain does it, which pays only for one that is beyond the caches.
  void prefetch(const ukernels::Place& operand, bool is_beyond_caches);

  /// Sets kConstantBase, and computes what is the same for all the blocks of a tile.
  void start_tile(std::byte** bases) const;
  void run(std::byte* const* bases, int64_t rows, int64_t cols, bool streams) const;
  /// Appends a name for each call.
  void describe(std::vector<std::string>& names) const;

 private:
  /// A chain, a term on its own, or else a copy.
  struct Call {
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

  void add_chain(const Agenda& agenda, Agenda::Group group, const BlockLoop& blocks,
                 const ukernels::Place* places);
  void add_term(const Agenda& agenda, Agenda::Group group, const ukernels::Place* places,
                uint32_t streamed);
  bool is_flat(const ukernels::Place& place) const;
  void run_call(const Call& call, std::byte* const* bases, int64_t rows, int64_t cols,
                bool streams) const;

  void run_prefetching(const Call& call, std::byte* const* bases, int64_t count,
                       bool streams) const;

  Program program_;
  int64_t block_cols_ = 0;
  size_t tile_call_count_ = 0;  // The first calls, which run once for each tile.
  InlineVector<Call, Program::kInlineValues / 2> calls_;
  Links links_;
  Constants constants_;
  InlineVector<uint8_t, Program::kInlineValues> order_;
  InlineVector<ukernels::Place, 6> prefetched_;
};

}  // namespace lanewise
