#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "graph/ir/access.h"
#include "kernels/elementwise/program.h"
#include "lanewise/activation_layer_info.h"

namespace lanewise::graph {

using ExprId = uint32_t;

/// Elementwise expressions over memory, each held once, so that equal ones have equal ids.
/// They may be of any size, and an expression's inputs have lower ids.
class ExprPool {
 public:
  /// The inputs of an expression, held inline.
  class Inputs {
   public:
    Inputs() = default;
    Inputs(std::initializer_list<ExprId> ids) {
      for (const ExprId id : ids) push_back(id);
    }

    void push_back(ExprId id) { ids_[size_++] = id; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    ExprId operator[](size_t index) const { return ids_[index]; }
    ExprId& operator[](size_t index) { return ids_[index]; }
    const ExprId* begin() const { return ids_; }
    const ExprId* end() const { return ids_ + size_; }

   private:
    ExprId ids_[kMaxArity] = {};
    uint8_t size_ = 0;
  };

  /// What some expressions would take as one program.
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

  /// That of the vertex that is being lowered, which new expressions get.
  uint32_t origin() const { return origin_; }
  void set_origin(uint32_t origin) { origin_ = origin; }

  ExprId load(const Access& access);
  ExprId literal(const std::byte* element, DataType type);
  ExprId literal(double value, DataType type);
  ExprId cast(ExprId expr, DataType type, ConvertPolicy policy = ConvertPolicy::WRAP);
  /// Converts the arguments to `argument_type`. A half type is computed in float32, and rounded.
  ExprId apply(Op op, DataType argument_type, Inputs arguments);
  ExprId activate(const ActivationLayerInfo& activation, ExprId expr);
  ExprId quantize(ExprId real, ExprId scale, ExprId zero_point, DataType code_type);
  ExprId dequantize(ExprId codes, ExprId scale, ExprId zero_point);
  /// The same operation on other expressions of the same types.
  ExprId with_inputs(ExprId expr, const Inputs& inputs);
  /// The same expression, with each load replaced by an expression of its type.
  ExprId with_loads(ExprId expr, const std::function<ExprId(const Access&)>& replace);
  /// The same expression, by the positions of a view.
  ExprId through(ExprId expr, const AxisMap& map);

  DataType type_of(ExprId expr) const { return exprs_[expr].type; }
  const Inputs& inputs_of(ExprId expr) const { return exprs_[expr].inputs; }
  /// Whether it is a short expression with one value for all positions. A program computes such a
  /// expression once, ahead of its loop, so it costs nothing to repeat.
  bool is_scalar(ExprId expr) const { return exprs_[expr].scalar_values != 0; }
  /// Whether it is a load or a literal.
  bool is_leaf(ExprId expr) const { return exprs_[expr].inputs.empty(); }
  /// Null unless the expression is a load.
  const Access* access_of(ExprId expr) const { return std::get_if<Access>(&exprs_[expr].op); }

  /// All that the roots are made of, themselves included, each after its own inputs.
  std::vector<ExprId> parts_of(const std::vector<ExprId>& roots) const;
  std::vector<Access> loads_of(const std::vector<ExprId>& roots) const;
  /// Of the parts that compute something.
  std::vector<uint32_t> origins_of(const std::vector<ExprId>& roots) const;
  /// Without its inputs.
  Size own_size_of(ExprId id) const;
  Size size_of(const std::vector<ExprId>& roots) const;
  /// Its operands are one output for each root, and then `loads_of(roots)`. `order` has the parts
  /// that are neither leaves nor scalars.
  Program program_for(const std::vector<ExprId>& roots, const std::vector<ExprId>& order) const;

 private:
  struct Literal {
    alignas(8) std::byte bytes[8];
  };
  struct Cast {
    ConvertPolicy policy;
  };
  struct Quantize {};
  struct Dequantize {};
  struct Compute {
    Op op;
    DataType argument_type;
  };
  struct Expr {
    std::variant<Access, Literal, Cast, Compute, ActivationLayerInfo, Quantize, Dequantize> op;
    DataType type;
    Inputs inputs;
    /// Set when it is added, unless it is a copy of another.
    std::optional<uint32_t> origin = std::nullopt;
    /// For a scalar, its values as a tree; else 0.
    size_t scalar_values = 0;
  };

  /// Where a walk met an expression.
  struct Visit {
    uint32_t walk = 0;
    uint32_t place = 0;
  };

  static uint64_t hash_of(const Expr& expr);
  static bool are_equal(const Expr& a, const Expr& b);
  ExprId add(Expr expr);
  size_t scalar_values_of(ExprId expr) const;
  ExprId power_by_root(ExprId base, double power);
  std::optional<ExprId> cheaper_power(ExprId base, ExprId exponent);
  static Program::Value emit(Program& program, const Expr& expr, const Program::Value* inputs);

  uint32_t origin_ = 0;
  std::vector<Expr> exprs_;
  std::unordered_multimap<uint64_t, ExprId> by_hash_;
  // For each expression: the last call of `parts_of` that listed it, and where.
  mutable std::vector<Visit> visits_;
  mutable std::vector<ExprId> pending_;
  mutable uint32_t walk_ = 0;
};

}  // namespace lanewise::graph
