#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "graph/access.h"
#include "graph/operation.h"
#include "kernels/program.h"

namespace lanewise::graph {

using TermId = uint32_t;

/// Elementwise expressions over memory, each held once, so that equal ones have equal ids.
class Terms {
 public:
  /// What some terms would take as one program.
  struct Size {
    bool fits_a_program(size_t outputs) const;

    size_t values = 0;
    size_t loads = 0;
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
  TermId apply(Op op, DataType argument_type, std::vector<TermId> arguments);
  TermId activate(const ActivationLayerInfo& activation, TermId term);
  TermId quantize(TermId real, TermId scale, TermId zero_point, DataType code_type);
  TermId dequantize(TermId codes, TermId scale, TermId zero_point);
  /// The same expression, with each load replaced by a term of its type.
  TermId with_loads(TermId term, const std::function<TermId(const Access&)>& replace);
  /// The same expression, by the positions of a view.
  TermId through(TermId term, const AxisMap& map);

  DataType type_of(TermId term) const { return terms_[term].type; }
  /// Whether it is a load or a literal.
  bool is_leaf(TermId term) const { return terms_[term].inputs.empty(); }
  /// Null unless the term is a load.
  const Access* access_of(TermId term) const { return std::get_if<Access>(&terms_[term].op); }

  /// All that the roots are made of, themselves included, each after its own inputs.
  std::vector<TermId> parts_of(const std::vector<TermId>& roots) const;
  std::vector<Access> loads_of(const std::vector<TermId>& roots) const;
  /// Of the parts that compute something.
  std::vector<uint32_t> origins_of(const std::vector<TermId>& roots) const;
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
    std::vector<TermId> inputs;
    /// Set when it is added, unless it is a copy of another.
    std::optional<uint32_t> origin = std::nullopt;
  };

  TermId add(Term term);
  std::optional<TermId> power_by_multiplying(TermId base, TermId exponent);
  void collect(TermId term, std::vector<TermId>& parts) const;
  static Program::Value emit(Program& program, const Term& term, const Program::Value* inputs);

  uint32_t origin_ = 0;
  std::vector<Term> terms_;
  std::unordered_map<std::string, TermId> ids_;
  // A term has been met in this walk if it has the walk's number.
  mutable std::vector<uint32_t> met_in_walk_;
  mutable uint32_t walk_ = 0;
};

}  // namespace lanewise::graph
