#include "jit/ir/trace.h"

#include <algorithm>
#include <tuple>

namespace lanewise::jit {
namespace {

auto identity_of(const Instruction& x) {
  return std::tie(x.op, x.inputs[0], x.inputs[1], x.inputs[2], x.immediate, x.address.offset,
                  x.address.operand, x.address.base, x.type, x.section);
}

size_t hash_of(const Instruction& x) {
  size_t hash = static_cast<size_t>(x.op) + x.address.operand + (x.address.offset / 8);
  for (const Value input : x.inputs) hash = (31 * hash) + input;
  return hash;
}

}  // namespace

Trace::Trace(const Target& target, size_t constant_count)
    : target_(target), constant_count_(constant_count), latest_(kBuckets, kNoValue) {}

Value Trace::add(Instruction instruction) {
  if (instruction.op == Opcode::kNarrow) {
    const Instruction& source = instructions_[instruction.inputs[0]];
    // Only integers, since widening a float makes a signalling NaN quiet.
    const bool undoes = source.op == Opcode::kWiden && source.type == instruction.type &&
                        !is_data_type_float(source.type);
    if (undoes) return source.inputs[0];
  }
  for (const Value input : instruction.inputs) {
    if (input != kNoValue)
      instruction.section = std::max(instruction.section, instructions_[input].section);
  }
  Value& latest = latest_[hash_of(instruction) % kBuckets];
  for (Value known = latest; known != kNoValue; known = previous_[known]) {
    if (identity_of(instructions_[known]) == identity_of(instruction)) return known;
  }
  previous_.push_back(latest);
  latest = static_cast<Value>(instructions_.size());
  if (!instruction.has_effect()) instruction.result = latest;
  instructions_.push_back(instruction);
  return latest;
}

Address Trace::address_of(size_t literal) const {
  return {Base::kConstants, 0,
          static_cast<int32_t>((constant_count_ + literal) * sizeof(uint64_t))};
}

Value Trace::literal(DataType type, uint64_t bits) {
  const size_t index = std::find(literals_.begin(), literals_.end(), bits) - literals_.begin();
  if (index == literals_.size()) literals_.push_back(bits);
  const bool is_wide = data_size_from_type(type) == 8 && bits != 0;
  return add(Instruction(Opcode::kBroadcast, is_wide ? DataType::U64 : DataType::U32)
                 .at(address_of(index)));
}

Address Trace::add_words(const std::vector<uint64_t>& words) {
  literals_.insert(literals_.end(), words.begin(), words.end());
  return address_of(literals_.size() - words.size());
}

}  // namespace lanewise::jit
