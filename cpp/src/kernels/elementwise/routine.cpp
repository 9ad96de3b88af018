#include "kernels/elementwise/routine.h"

#include <algorithm>

#include "core/rules/op_costs.h"
#include "core/tensor/loop_plan.h"
#include "kernels/common/block_sizes.h"

namespace lanewise {
namespace {

using Term = Program::Term;
using Kind = Program::Kind;
using Home = Agenda::Home;
using ukernels::LinkOp;
using ukernels::Place;

std::byte* row_at(const Place& place, std::byte* const* bases, int64_t row) {
  return bases[place.base] + (place.offset + (row * place.row_stride));
}

}  // namespace

void Routine::plan(const Agenda& agenda, const BlockLoop& blocks) {
  const BlockShape& block = blocks.block();
  const int64_t scratch_offset = blocks.staged_bytes();
  const size_t count = program_.terms.size();
  block_cols_ = block.cols;
  tile_call_count_ = agenda.cell_count;
  constants_.append(program_.tables.data(), program_.tables.size());
  if (!agenda.groups.empty()) order_.append(agenda.order, agenda.groups.back().end);

  constexpr int64_t kCellBytes = 8;
  const int64_t first_cell = scratch_offset + (agenda.spill_count * ukernels::kSpillBytes);
  const int64_t first_slot = first_cell + round_up(agenda.cell_count * kCellBytes, kCacheLineBytes);
  const auto slot_bytes = [&block](int64_t size) {
    return round_up(block.rows * block.cols * size, kCacheLineBytes);
  };
  const auto slot_at = [&](int64_t index, int64_t size) {
    if (size == 1) return first_slot + (index * slot_bytes(1));
    return first_slot + (agenda.byte_slot_count * slot_bytes(1)) +
           (index * slot_bytes(agenda.wide_element_size));
  };
  Place places[Program::kMaxValues];
  for (size_t index = 0; index < count; ++index) {
    const Term& term = program_.terms[index];
    const Agenda::Entry& entry = agenda.entries[index];
    Place& place = places[index] = {};
    if (term.kind == Kind::kInput) place = blocks.place_of(term.operand);
    if (term.kind == Kind::kConstant)
      place = add_constant(constants_, term.constant, sizeof(term.constant));
    if (entry.home == Home::kOperand) place = blocks.place_of(entry.index);
    if (entry.home == Home::kCell)
      place = block.packed(first_cell + (entry.index * kCellBytes), term.size, entry.spread);
    if (entry.home == Home::kSlot)
      place = block.packed(slot_at(entry.index, term.size), term.size, entry.spread);
    if (entry.home == Home::kSpill)
      place = {0, static_cast<int32_t>(scratch_offset) + (entry.index * ukernels::kSpillBytes),
               kScratchBase, 0, false};
  }

  for (const Agenda::Group& group : agenda.groups) {
    if (agenda.entries[order_[group.begin]].is_chained) {
      add_chain(agenda, group, blocks, places);
    } else {
      add_term(agenda, group, places, blocks.streamed());
    }
  }

  for (const Program::Output& output : program_.outputs) {
    const Agenda::Entry& entry = agenda.entries[output.term];
    if ((entry.is_chained && !has(agenda.postponed, output.operand)) ||
        (entry.home == Home::kOperand && entry.index == output.operand))
      continue;
    Call& copy = calls_.emplace_back();
    copy.out = blocks.place_of(output.operand);
    copy.inputs[0] = places[output.term];
    copy.size = program_.terms[output.term].size;
    copy.spread = {true, true};
    copy.is_flat = is_flat(copy.out) && is_flat(copy.inputs[0]);
    copy.is_streaming = has(blocks.streamed(), output.operand);
  }
}

bool Routine::is_flat(const Place& place) const {
  return place.row_stride == block_cols_ * place.col_stride;
}

void Routine::add_chain(const Agenda& agenda, Agenda::Group group, const BlockLoop& blocks,
                        const Place* places) {
  Call& call = calls_.emplace_back();
  call.chain = chain_for(program_.isa, program_.terms[order_[group.begin]].type);
  call.start = static_cast<int32_t>(links_.size());
  call.spread = {true, true};
  call.terms = group;

  ChainWriter writer{program_, places, links_, constants_};
  for (size_t position = group.begin; position < group.end; ++position) {
    const uint8_t index = order_[position];
    const Agenda::Entry& entry = agenda.entries[index];
    writer.write(program_.terms[index], entry.held_input, entry.is_carried);
    if (entry.home != Home::kNone) links_.push_back({LinkOp::kStore, places[index]});
    for (const Program::Output& output : program_.outputs) {
      if (output.term != index || has(agenda.postponed, output.operand)) continue;
      const bool streams = has(blocks.streamed(), output.operand);
      const LinkOp store = streams ? LinkOp::kStream : LinkOp::kStore;
      links_.push_back({program_.terms[index].is_sum ? LinkOp::kSumLast : store,
                        blocks.place_of(output.operand), streams});
      call.is_streaming |= streams;
    }
  }
  writer.finish(call.start);
  call.link_count = static_cast<int32_t>(links_.size()) - call.start;
  call.is_flat = std::all_of(links_.begin() + call.start, links_.end(),
                             [this](const ukernels::Link& link) { return is_flat(link.place); });
}

void Routine::add_term(const Agenda& agenda, Agenda::Group group, const Place* places,
                       uint32_t streamed) {
  const uint8_t index = order_[group.begin];
  const Term& term = program_.terms[index];
  const Agenda::Entry& entry = agenda.entries[index];
  Call& call = calls_.emplace_back();
  call.loop = term.loop;
  call.cast = term.cast;
  call.lookup = term.lookup;
  call.start = term.table;
  call.out = places[index];
  call.arity = term.arity;
  call.is_expensive =
      term.kind == Kind::kOp && cost_of(term.op) == kMathsCost && entry.spread.is_full();
  call.spread = entry.spread;
  call.is_streaming = entry.home == Home::kOperand && has(streamed, entry.index);
  call.terms = group;

  // A term with one element a row runs down the rows instead, if its inputs are packed that way.
  call.is_flat = !entry.spread.by_col || is_flat(call.out);
  for (size_t i = 0; i < term.arity; ++i) {
    const Place& input = call.inputs[i] = places[term.inputs[i]];
    const bool is_packed =
        input.row_stride == 0 || input.row_stride == program_.input_of(term, i).size;
    call.is_flat &= entry.spread.by_col ? is_flat(input) : is_packed;
    const bool is_splat = entry.spread.by_col ? input.is_splat : input.row_stride == 0;
    call.splats |= unsigned{is_splat} << i;
  }
}

void Routine::run_call(const Call& call, std::byte* const* bases, int64_t rows, int64_t cols,
                       bool streams) const {
  if (call.arity == 0) {
    const auto matrix = [&](const Place& place) {
      return ukernels::Matrix{row_at(place, bases, 0), place.row_stride, place.col_stride};
    };
    const ukernels::CopyTile tile{rows,   cols, call.size, matrix(call.inputs[0]), matrix(call.out),
                                  streams};
    if (tile.from.data != tile.to.data) ukernels::copies_for(program_.isa)->copy(tile);
    return;
  }
  ukernels::Span span{nullptr, {}, cols, call.splats, streams};
  for (int64_t row = 0; row < rows; ++row) {
    span.out = row_at(call.out, bases, row);
    for (size_t i = 0; i < call.arity; ++i) span.inputs[i] = row_at(call.inputs[i], bases, row);
    if (call.loop != nullptr) {
      call.loop(span);
    } else if (call.cast != nullptr) {
      call.cast(span.inputs[0], span.out, cols);
    } else {
      call.lookup(&constants_[call.start], span.inputs[0], span.out, cols);
    }
  }
}

void Routine::prefetch(const Place& operand, bool is_beyond_caches) {
  if (operand.base == kScratchBase) return;
  if (std::any_of(calls_.begin(), calls_.end(),
                  [](const Call& call) { return call.is_expensive; })) {
    if (calls_.size() > tile_call_count_ + 1) prefetched_.push_back(operand);
    return;
  }
  auto* const first = std::find_if(links_.begin(), links_.end(), [&](const ukernels::Link& link) {
    return link.place.base == operand.base && link.place.col_stride != 0;
  });
  if (is_beyond_caches && first != links_.end()) first->prefetches = true;
}

/// Runs a loop over one row, a piece at a time, and asks for as much of the next block after each.
void Routine::run_prefetching(const Call& call, std::byte* const* bases, int64_t count,
                              bool streams) const {
  constexpr int64_t kPiece = 256;
  for (int64_t done = 0; done < count; done += kPiece) {
    for (const Place& operand : prefetched_) {
      // Pointer arithmetic may not leave a buffer, and the next block may not exist.
      const uintptr_t next =
          reinterpret_cast<uintptr_t>(bases[operand.base]) + ((count + done) * operand.col_stride);
      // To L2, since L1 is full of the present block.
      for (int64_t at = 0; at < kPiece * operand.col_stride; at += kCacheLineBytes)
        __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);  // NOLINT(*-int-to-ptr)
    }
    const auto address = [&](const Place& place) {
      return row_at(place, bases, 0) + (done * place.col_stride);
    };
    ukernels::Span span{
        address(call.out), {}, std::min(kPiece, count - done), call.splats, streams};
    for (size_t i = 0; i < call.arity; ++i) span.inputs[i] = address(call.inputs[i]);
    call.loop(span);
  }
}

void Routine::start_tile(std::byte** bases) const {
  bases[kConstantBase] = const_cast<std::byte*>(constants_.begin());
  for (size_t index = 0; index < tile_call_count_; ++index)
    run_call(calls_[index], bases, 1, 1, false);
}

void Routine::run(std::byte* const* bases, int64_t rows, int64_t cols, bool streams) const {
  bool prefetches = !prefetched_.empty();
  for (size_t index = tile_call_count_; index < calls_.size(); ++index) {
    const Call& call = calls_[index];
    int64_t height = call.spread.by_row ? rows : 1;
    int64_t width = call.spread.by_col ? cols : 1;
    if (call.is_flat && cols == block_cols_) {
      width *= height;
      height = 1;
    }
    const bool is_streaming = streams && call.is_streaming;
    if (call.chain != nullptr) {
      call.chain(&links_[call.start], call.link_count, bases, height, width, is_streaming);
    } else if (prefetches && call.is_expensive && height == 1) {
      run_prefetching(call, bases, width, is_streaming);
      prefetches = false;
    } else {
      run_call(call, bases, height, width, is_streaming);
    }
  }
}

void Routine::describe(std::vector<std::string>& names) const {
  for (const Call& call : calls_) {
    std::string name;
    for (size_t position = call.terms.begin; position < call.terms.end; ++position)
      name += (name.empty() ? "" : ", ") + program_.name_of(program_.terms[order_[position]]);
    names.push_back(call.chain != nullptr ? "chain(" + name + ")" : name.empty() ? "copy" : name);
  }
}

}  // namespace lanewise
