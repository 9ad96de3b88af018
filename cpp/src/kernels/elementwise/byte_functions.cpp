#include "kernels/elementwise/byte_functions.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/elementwise/line_fit.h"

namespace lanewise {
namespace {

using Term = Formula::Term;
using Kind = Formula::Kind;
using TermSet = Formula::TermSet;

/// Roughly the cycles that a term takes for 32 elements, with 32-byte vectors.
int64_t cycles_of(const Formula& formula, const Term& term) {
  if (term.arity == 0) return 0;
  const int64_t vectors = std::max(term.size, formula.input_of(term, 0).size);
  if (term.kind == Kind::kQuantize || term.kind == Kind::kDequantize) return 2 * vectors;
  if (term.kind == Kind::kCast) return vectors;
  if (Program::extra_cost(term.op, term.type) != 0) return 10 * vectors;
  const bool divides = term.is(Op::kDivide) || term.is(Op::kReciprocal) || term.is(Op::kSqrt);
  return divides ? 3 * vectors : vectors;
}

/// The same for one lookup, which only wide vectors speed up, and only for bytes.
int64_t lookup_cycles(Isa isa, const Term& result) {
  if (isa == Isa::AVX2) return result.size == 1 ? 12 : 32;
  if (isa == Isa::AVX512) return result.size == 1 ? 12 : 48;
  return 16;
}

/// A term that reads its values from a table, which this adds to `tables`.
Term lookup_for(const Formula& formula, uint8_t term, uint8_t source, int64_t total,
                std::vector<std::byte>& tables) {
  // Fitting takes about as long as looking up this many elements.
  constexpr int64_t kWorthFitting = int64_t{64} * 1024;
  const ukernels::LookupTable& lookups = *ukernels::lookups_for(formula.isa);
  Term lookup{};
  lookup.kind = Kind::kCast;
  lookup.type = formula.terms[term].type;
  lookup.size = formula.terms[term].size;
  lookup.arity = 1;
  lookup.inputs[0] = source;
  lookup.lookup = lookups.by_log_size[__builtin_ctz(lookup.size)];
  lookup.table = static_cast<int32_t>(tables.size());

  std::vector<std::byte> table = values_by_code(formula, term);
  const bool has_signed_codes = formula.terms[source].type == DataType::S8;
  const ukernels::Lookup along_line = lookups.along_line[has_signed_codes ? 1 : 0];
  if (lookup.size == 1 && total >= kWorthFitting && along_line != nullptr) {
    if (const auto line = fit_line(table.data(), has_signed_codes, lookup.type == DataType::S8)) {
      std::memcpy(table.data(), &*line, sizeof(*line));
      lookup.lookup = along_line;
    }
  }
  tables.insert(tables.end(), table.begin(), table.end());
  return lookup;
}

}  // namespace

std::optional<uint8_t> byte_source_of(const Formula& formula, uint8_t term) {
  const TermSet parts = formula.parts_of(TermSet().set(term));
  std::optional<uint8_t> source;
  for (size_t index = 0; index <= term; ++index) {
    const Term& part = formula.terms[index];
    if (!parts[index]) continue;
    if (part.arity > 0 && part.loop == nullptr && part.cast == nullptr) return std::nullopt;
    if (part.kind != Kind::kInput) continue;
    if (source || part.size != 1) return std::nullopt;
    source = index;
  }
  return source;
}

std::vector<std::byte> values_by_code(const Formula& formula, uint8_t term) {
  const TermSet parts = formula.parts_of(TermSet().set(term));
  std::vector<std::vector<std::byte>> values(term + 1);
  for (size_t index = 0; index <= term; ++index) {
    const Term& part = formula.terms[index];
    if (!parts[index] || part.kind == Kind::kConstant) continue;
    values[index].resize(kByteCodes * part.size);
    ukernels::Span span{values[index].data(), {}, kByteCodes, 0};
    for (size_t i = 0; i < part.arity; ++i) {
      const Term& input = formula.input_of(part, i);
      const bool is_splat = input.kind == Kind::kConstant;
      span.inputs[i] = is_splat ? input.constant : values[part.inputs[i]].data();
      span.splats |= unsigned{is_splat} << i;
    }
    if (part.kind == Kind::kInput) {
      for (int64_t code = 0; code < kByteCodes; ++code)
        span.out[code] = static_cast<std::byte>(code);
    } else {
      part.compute(span);
    }
  }
  return std::move(values[term]);
}

bool gains_by_tables(const Formula& formula, int64_t total) {
  // Filling a table takes as long as computing a few times its length.
  if (total < 16 * kByteCodes) return false;
  int64_t saving = 0;
  for (const Formula::Output& output : formula.outputs) {
    if (!byte_source_of(formula, output.term)) return false;
    saving -= lookup_cycles(formula.isa, formula.terms[output.term]);
  }
  for (const Term& term : formula.terms) saving += cycles_of(formula, term);
  return saving > 0 && formula.terms.size() + formula.outputs.size() <= Program::kMaxValues;
}

void tabulate(Formula& formula, int64_t total) {
  if (!gains_by_tables(formula, total)) return;
  for (Formula::Output& output : formula.outputs) {
    uint8_t& term = output.term;
    const uint8_t source = *byte_source_of(formula, term);
    formula.terms.push_back(lookup_for(formula, term, source, total, formula.tables));
    term = formula.terms.size() - 1;
  }
  formula.drop_unused_terms();
}

}  // namespace lanewise
