#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "jit/ir/target.h"

namespace lanewise::jit {

/// One step of a loop, in SSA form: a value is the index of the instruction that makes it.
class Trace {
 public:
  /// Its literals follow the `constant_count` words that a caller supplies.
  Trace(const Target& target, size_t constant_count);

  /// Merges common subexpressions, and hoists the instruction as far as its inputs allow.
  Value add(Instruction instruction);
  /// These bits in every lane of the type.
  Value literal(DataType type, uint64_t bits);
  /// Appends words to the literals.
  Address add_words(const std::vector<uint64_t>& words);

  const Target& target() const { return target_; }
  const Instructions& instructions() const { return instructions_; }
  const std::vector<uint64_t>& literals() const { return literals_; }

 private:
  static constexpr size_t kBuckets = 256;

  Address address_of(size_t literal) const;

  const Target& target_;
  size_t constant_count_;
  Instructions instructions_;
  std::vector<uint64_t> literals_;
  // A hash table: the latest value of each bucket, and the one before each value.
  std::vector<Value> latest_;
  std::vector<Value> previous_;
};

}  // namespace lanewise::jit
