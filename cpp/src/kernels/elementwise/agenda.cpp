#include "kernels/elementwise/agenda.h"

#include <algorithm>

#include "kernels/elementwise/chain_writer.h"

namespace lanewise {
namespace {

using Term = Program::Term;
using Kind = Program::Kind;

/// Hands out the lowest index that is free at a time.
class Pool {
 public:
  /// Whether one of the first `limit` is free at `now`.
  bool has_room(int now, int limit) const { return first_free(now) < limit; }
  int take(int now, int last_use) {
    const int index = first_free(now);
    size_ = std::max(size_, index + 1);
    busy_until_[index] = last_use;
    return index;
  }
  int size() const { return size_; }

 private:
  int first_free(int now) const {
    int index = 0;
    while (index < size_ && busy_until_[index] >= now) ++index;
    return index;
  }

  uint8_t busy_until_[Program::kMaxValues] = {};
  int size_ = 0;
};

/// Whether the terms from `next` on read nothing that the earlier ones read or compute, constants
/// apart. Two such chains are better one after the other, each with one stream to write.
bool starts_afresh(const Program& program, size_t next) {
  bool is_earlier[Program::kMaxValues] = {};
  for (size_t index = 0; index < program.terms.size(); ++index) {
    const Term& term = program.terms[index];
    is_earlier[index] = index < next && term.arity > 0;
    for (size_t i = 0; i < term.arity; ++i) {
      const uint8_t input = term.inputs[i];
      if (index >= next && is_earlier[input]) return false;
      if (index < next) is_earlier[input] = program.terms[input].kind != Kind::kConstant;
    }
  }
  return true;
}

}  // namespace

// NOLINTNEXTLINE(*-member-init): filled as far as there are terms.
Agenda::Agenda(Program& program, const BlockLoop& blocks) {
  classify(program, blocks);
  bool has_shortcuts = false;
  for (Term& term : program.terms) {
    if (!term.is(Op::kChoose) || !has_links(program, term)) continue;
    // A chain reads the flags as bytes, before they are widened.
    const uint8_t flags = program.input_of(term, 0).inputs[0];
    if (!entries[flags].spread.by_col) continue;
    term.inputs[0] = flags;
    term.loop = nullptr;
    has_shortcuts = true;
  }
  if (has_shortcuts) {
    program.finish();
    classify(program, blocks);
  }
  form_groups(program);
  postpone_outputs(program);
  choose_homes(program, blocks.streamed());
}

void Agenda::classify(const Program& program, const BlockLoop& blocks) {
  // A chain of one op is slower than that op's own loop.
  const bool is_lone = program.has_lone_op();
  for (size_t index = 0; index < program.terms.size(); ++index) {
    const Term& term = program.terms[index];
    Spread spread = term.kind == Kind::kInput ? blocks.spread_of(term.operand) : Spread{};
    for (size_t i = 0; i < term.arity; ++i) {
      spread.by_row |= entries[term.inputs[i]].spread.by_row;
      spread.by_col |= entries[term.inputs[i]].spread.by_col;
    }
    // Bytes that are read as flags or codes have no link for a splat.
    const bool reads_bytes = term.is(Op::kChoose) || term.kind == Kind::kDequantize;
    const bool is_better_alone = is_lone && term.loop != nullptr;
    const bool is_chained =
        term.is_sum || (!is_better_alone && has_links(program, term) &&
                        (reads_bytes ? entries[term.inputs[0]].spread : spread).by_col);
    entries[index] = {
        is_chained ? Spread{true, true} : spread, is_chained, 0, false, Home::kNone, 0};
  }
}

/// A chain stays open while other terms come that do not need it, and they go ahead of it.
void Agenda::form_groups(const Program& program) {
  uint8_t open[Program::kMaxValues];
  bool is_open[Program::kMaxValues] = {};
  size_t open_count = 0;
  uint8_t placed = 0;
  const auto place = [&](const uint8_t* terms, size_t count) {
    std::copy_n(terms, count, order + placed);
    groups.push_back({placed, static_cast<uint8_t>(placed + count)});
    placed += count;
  };
  const auto close_chain = [&] {
    if (open_count == 0) return;
    for (size_t i = 0; i < open_count; ++i) is_open[open[i]] = false;
    place(open, open_count);
    choose_held_inputs(program, groups.back());
    open_count = 0;
  };

  const auto is_output = [&program](uint8_t term) {
    return std::any_of(program.outputs.begin(), program.outputs.end(),
                       [term](const Program::Output& output) { return output.term == term; });
  };

  for (size_t next = 0; next < program.terms.size(); ++next) {
    const auto index = static_cast<uint8_t>(next);
    Entry& entry = entries[index];
    if (program.terms[index].arity == 0 || entry.spread.by_row || entry.spread.by_col) continue;
    entry.home = Home::kCell;
    entry.index = cell_count++;
    place(&index, 1);
  }
  for (size_t next = 0; next < program.terms.size(); ++next) {
    const auto index = static_cast<uint8_t>(next);
    const Term& term = program.terms[index];
    if (term.arity == 0 || entries[index].home == Home::kCell) continue;
    if (entries[index].is_chained) {
      if (open_count > 0 && (program.terms[open[0]].type != term.type ||
                             (is_output(open[open_count - 1]) && starts_afresh(program, index))))
        close_chain();
      open[open_count++] = index;
      is_open[index] = true;
    } else {
      if (std::any_of(term.inputs, term.inputs + term.arity,
                      [&](uint8_t input) { return is_open[input]; }))
        close_chain();
      place(&index, 1);
    }
  }
  close_chain();
}

void Agenda::choose_held_inputs(const Program& program, Group chain) {
  for (size_t position = chain.begin; position < chain.end; ++position) {
    const Term& term = program.terms[order[position]];
    Entry& entry = entries[order[position]];
    const auto [first, last] = holdable_inputs(term);
    // An array is better loaded than a splat, which then takes one register.
    entry.held_input = entries[term.inputs[first]].spread.by_col ? first : last;
    for (uint8_t i = first; i <= last && position > chain.begin && !entry.is_carried; ++i) {
      entry.is_carried = term.inputs[i] == order[position - 1];
      if (entry.is_carried) entry.held_input = i;
    }
  }
}

void Agenda::postpone_outputs(const Program& program) {
  uint32_t read_later = 0;
  for (size_t position = groups.empty() ? 0 : groups.back().end; position-- > 0;) {
    for (const Program::Output& output : program.outputs) {
      if (output.term == order[position] && (output.overwritten & read_later) != 0)
        postponed |= 1U << output.operand;
    }
    const Term& term = program.terms[order[position]];
    for (size_t i = 0; i < term.arity; ++i) {
      const Term& input = program.input_of(term, i);
      if (input.kind == Kind::kInput) read_later |= 1U << input.operand;
    }
  }
}

void Agenda::choose_homes(const Program& program, uint32_t streamed) {
  // The last position and group at which each term is read from memory; 0 if it never is.
  uint8_t last_position[Program::kMaxValues] = {};
  uint8_t last_group[Program::kMaxValues] = {};
  for (size_t group = 0; group < groups.size(); ++group) {
    for (size_t position = groups[group].begin; position < groups[group].end; ++position) {
      const Term& term = program.terms[order[position]];
      const Entry& entry = entries[order[position]];
      for (size_t i = 0; i < term.arity; ++i) {
        if (entry.is_carried && (i == entry.held_input || is_square(term))) continue;
        last_position[term.inputs[i]] = position;
        last_group[term.inputs[i]] = group;
      }
    }
  }

  // A chain stores to any number of outputs. Another step writes one itself if it can, and the
  // rest are copied at the end.
  for (const Program::Output& output : program.outputs) {
    const Term& term = program.terms[output.term];
    Entry& entry = entries[output.term];
    const bool is_postponed = has(postponed, output.operand);
    if ((entry.is_chained && !is_postponed) || term.arity == 0) continue;
    const auto is_same = [&](const Program::Output& other) { return other.term == output.term; };
    const bool is_read_back =
        last_position[output.term] != 0 ||
        std::count_if(program.outputs.begin(), program.outputs.end(), is_same) > 1;
    const bool needs_copy =
        (streamed >> output.operand & 1) != 0 && (is_read_back || term.loop == nullptr);
    if (entry.spread.is_full() && !needs_copy && !is_postponed) {
      entry.home = Home::kOperand;
      entry.index = output.operand;
    } else {
      last_group[output.term] = groups.size();
    }
  }

  Pool spills;
  Pool byte_slots;
  Pool wide_slots;
  for (auto group = static_cast<int>(cell_count); group < static_cast<int>(groups.size());
       ++group) {
    for (int position = groups[group].begin; position < groups[group].end; ++position) {
      const uint8_t index = order[position];
      Entry& entry = entries[index];
      const bool is_read = last_position[index] != 0 || last_group[index] != 0;
      if (entry.home == Home::kOperand || (entry.is_chained && !is_read)) continue;
      if (entry.is_chained && last_group[index] == group &&
          spills.has_room(position + 1, kSpills)) {
        entry.home = Home::kSpill;
        entry.index = spills.take(position + 1, last_position[index]);
      } else {
        entry.home = Home::kSlot;
        const int64_t size = program.terms[index].size;
        entry.index = (size == 1 ? byte_slots : wide_slots).take(group, last_group[index]);
        wide_element_size = std::max(wide_element_size, size);
      }
    }
  }
  spill_count = spills.size();
  byte_slot_count = byte_slots.size();
  wide_slot_count = wide_slots.size();
}

}  // namespace lanewise
