#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "graph/access.h"
#include "graph/operation.h"
#include "kernels/program.h"

namespace lanewise::graph {

using TermId = uint32_t;

/// Elementwise expressions over memory, each held once, so that equal ones have equal ids.
/// They may be of any size, and a term's inputs have lower ids.
class Terms {
 public:
  /// The inputs of a term, held inline.
  class Inputs {
   public:
    Inputs() = default;
    Inputs(std::initializer_list<TermId> ids) {
      for (const TermId id : ids) push_back(id);
    }

    void push_back(TermId id) { ids_[size_++] = id; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    TermId operator[](size_t index) const { return ids_[index]; }
    TermId& operator[](size_t index) { return ids_[index]; }
    const TermId* begin() const { return ids_; }
    const TermId* end() const { return ids_ + size_; }

   private:
    TermId ids_[kMaxArity] = {};
    uint8_t size_ = 0;
  };

  /// What some terms would take as one program.
  struct Size {
    bool fits_a_program(size_t outputs) const;
    Size& operator+=(const Size& other);

    size_t values = 0;
    size_t loads = 0;
    /// The loads that are not of one element.
    size_t streams = 0;
    /// In additions.
    int64_t cost = 0;
  };

  /// That of the vertex that is being lowered, which new terms get.
  uint32_t origin() const { return origin_; }
  void set_origin(uint32_t origin) { origin_ = origin; }

  TermId load(const Access& access);
  TermId literal(const std::byte* element, DataType type);
  TermId literal(double value, DataType type);
  TermId cast(TermId term, DataType type, ConvertPolicy policy = ConvertPolicy::WRAP);
  /// Converts the arguments to `argument_type`. A half type is computed in float32, and rounded.
  TermId apply(Op op, DataType argument_type, Inputs arguments);
  TermId activate(const ActivationLayerInfo& activation, TermId term);
  TermId quantize(TermId real, TermId scale, TermId zero_point, DataType code_type);
  TermId dequantize(TermId codes, TermId scale, TermId zero_point);
  /// The same operation on other terms of the same types.
  TermId with_inputs(TermId term, const Inputs& inputs);
  /// The same expression, with each load replaced by a term of its type.
  TermId with_loads(TermId term, const std::function<TermId(const Access&)>& replace);
  /// The same expression, by the positions of a view.
  TermId through(TermId term, const AxisMap& map);

  DataType type_of(TermId term) const { return terms_[term].type; }
  const Inputs& inputs_of(TermId term) const { return terms_[term].inputs; }
  /// Whether it is a short expression with one value for all positions. A program computes such a
  /// term once, ahead of its loop, so it costs nothing to repeat.
  bool is_scalar(TermId term) const { return terms_[term].scalar_values != 0; }
  /// Whether it is a load or a literal.
  bool is_leaf(TermId term) const { return terms_[term].inputs.empty(); }
  /// Null unless the term is a load.
  const Access* access_of(TermId term) const { return std::get_if<Access>(&terms_[term].op); }

  /// All that the roots are made of, themselves included, each after its own inputs.
  std::vector<TermId> parts_of(const std::vector<TermId>& roots) const;
  std::vector<Access> loads_of(const std::vector<TermId>& roots) const;
  /// Of the parts that compute something.
  std::vector<uint32_t> origins_of(const std::vector<TermId>& roots) const;
  /// Without its inputs.
  Size own_size_of(TermId id) const;
  Size size_of(const std::vector<TermId>& roots) const;
  /// Its operands are one output for each root, and then `loads_of(roots)`.
  Program program_for(const std::vector<TermId>& roots) const;

 private:
  struct Literal {
    alignas(8) std::byte bytes[8];
  };
  struct Compute {
    Op op;
    DataType argument_type;
  };
  struct Term {
    std::variant<Access, Literal, Cast, Compute, ActivationLayerInfo, Quantize, Dequantize> op;
    DataType type;
    Inputs inputs;
    /// Set when it is added, unless it is a copy of another.
    std::optional<uint32_t> origin = std::nullopt;
    /// For a scalar, its values as a tree; else 0.
    size_t scalar_values = 0;
  };

  /// Where a walk met a term.
  struct Visit {
    uint32_t walk = 0;
    uint32_t place = 0;
  };

  static uint64_t hash_of(const Term& term);
  static bool are_equal(const Term& a, const Term& b);
  TermId add(Term term);
  size_t scalar_values_of(TermId term) const;
  std::optional<TermId> power_by_multiplying(TermId base, TermId exponent);
  static Program::Value emit(Program& program, const Term& term, const Program::Value* inputs);

  uint32_t origin_ = 0;
  std::vector<Term> terms_;
  std::unordered_multimap<uint64_t, TermId> by_hash_;
  // For each term: the last call of `parts_of` that listed it, and where.
  mutable std::vector<Visit> visits_;
  mutable std::vector<TermId> pending_;
  mutable uint32_t walk_ = 0;
};

}  // namespace lanewise::graph
