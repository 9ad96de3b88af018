#include "kernels/elementwise/byte_functions.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/elementwise/line_fit.h"

namespace lanewise {
namespace {

using Term = Program::Term;
using Kind = Program::Kind;
using TermSet = Program::TermSet;

/// The operations that one lookup is worth. Only wide vectors speed it up, and only for bytes.
int lookup_cost(Isa isa, const Term& result) {
  if (isa == Isa::AVX2) return result.size == 1 ? 12 : 32;
  if (isa == Isa::AVX512) return result.size == 1 ? 12 : 48;
  return 16;
}

/// A term that reads its values from a table, which this adds to `tables`.
Term lookup_for(const Program& program, uint8_t term, uint8_t source, int64_t total,
                std::vector<std::byte>& tables) {
  // Fitting takes about as long as looking up this many elements.
  constexpr int64_t kWorthFitting = int64_t{64} * 1024;
  const ukernels::LookupTable& lookups = *ukernels::lookups_for(program.isa);
  Term lookup(Kind::kCast, program.type_of(term));
  lookup.arity = 1;
  lookup.inputs[0] = source;
  lookup.lookup = lookups.by_log_size[__builtin_ctz(lookup.size)];
  lookup.table = static_cast<int32_t>(tables.size());

  std::vector<std::byte> table = values_by_code(program, term);
  const bool has_signed_codes = program.terms[source].type == DataType::S8;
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

std::optional<uint8_t> byte_source_of(const Program& program, uint8_t term) {
  const TermSet parts = program.parts_of(TermSet().set(term));
  std::optional<uint8_t> source;
  for (size_t index = 0; index <= term; ++index) {
    const Term& part = program.terms[index];
    if (!parts[index]) continue;
    if (part.arity > 0 && part.loop == nullptr && part.cast == nullptr) return std::nullopt;
    if (part.kind != Kind::kInput) continue;
    if (source || part.size != 1) return std::nullopt;
    source = index;
  }
  return source;
}

std::vector<std::byte> values_by_code(const Program& program, uint8_t term) {
  const TermSet parts = program.parts_of(TermSet().set(term));
  std::vector<std::vector<std::byte>> values(term + 1);
  for (size_t index = 0; index <= term; ++index) {
    const Term& part = program.terms[index];
    if (!parts[index] || part.kind == Kind::kConstant) continue;
    values[index].resize(kByteCodes * part.size);
    ukernels::Span span{values[index].data(), {}, kByteCodes, 0};
    for (size_t i = 0; i < part.arity; ++i) {
      const Term& input = program.input_of(part, i);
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

bool gains_by_tables(const Program& program, int64_t total) {
  // Filling a table takes as long as computing a few times its length.
  if (total < 16 * kByteCodes) return false;
  double saving = program.cost().operations;
  for (const Program::Output& output : program.outputs) {
    if (!byte_source_of(program, output.term)) return false;
    saving -= lookup_cost(program.isa, program.terms[output.term]);
  }

  return saving > 0 && program.terms.size() + program.outputs.size() <= Program::kMaxValues;
}

void tabulate(Program& program, int64_t total) {
  if (!gains_by_tables(program, total)) return;
  for (Program::Output& output : program.outputs) {
    uint8_t& term = output.term;
    const uint8_t source = *byte_source_of(program, term);
    program.terms.push_back(lookup_for(program, term, source, total, program.tables));
    term = program.terms.size() - 1;
  }
  program.finish();
}

}  // namespace lanewise
