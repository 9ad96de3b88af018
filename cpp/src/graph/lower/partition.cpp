#include "graph/lower/partition.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/lower/term_order.h"

namespace lanewise::graph {
namespace {

// What one more program costs, in loads and stores of an element.
constexpr size_t kStreamsPerProgram = 4;

class Partitioner {
 public:
  Partitioner(ExprPool& exprs, const Assignments& assignments, const NewTemporary& new_temporary)
      : exprs_(exprs),
        first_(assignments[0]),
        new_temporary_(new_temporary),
        order_(order_with_least_pressure(exprs, exprs_of(assignments))),
        stores_(order_.ids.size()),
        rewritten_(order_.ids.size()) {
    for (const Assignment& each : assignments) {
      const size_t position = *order_.position_of(each.expr);
      if (stores_[position] == nullptr) {
        stores_[position] = &each;
      } else {
        order_.last_use[position] = order_.ids.size();
        repeats_.push_back(each);
      }
    }
  }

  std::vector<Assignments> run() {
    std::vector<Assignments> programs;
    for (size_t begin = 0, end = 0; begin < order_.ids.size(); begin = end) {
      end = best_end(begin);
      programs.push_back(program_for(begin, end));
    }
    for (Assignment& repeat : repeats_) {
      repeat.expr = rewritten_[*order_.position_of(repeat.expr)];
      programs.push_back({repeat});
    }
    return programs;
  }

 private:
  /// Of the programs from `begin` that fit, the one with the fewest loads and stores for each
  /// expression.
  size_t best_end(size_t begin) const {
    ExprPool::Size size;
    size_t outputs = 0;
    std::unordered_set<ExprId> loaded;
    size_t best = begin + 1;
    double least = HUGE_VAL;
    for (size_t position = begin; position < order_.ids.size(); ++position) {
      const ExprPool::Inputs& inputs = exprs_.inputs_of(order_.ids[position]);
      size += exprs_.own_size_of(order_.ids[position]);
      outputs +=
          (stores_[position] != nullptr ? 1 : 0) + (order_.last_use[position] > position ? 1 : 0);
      for (const ExprId* input = inputs.begin(); input != inputs.end(); ++input) {
        if (std::find(inputs.begin(), input, *input) != input) continue;
        const size_t* source = order_.position_of(*input);
        if (source != nullptr && *source >= begin) {
          outputs -= order_.last_use[*source] == position ? 1 : 0;
        } else if (loaded.insert(*input).second) {
          size += exprs_.size_of({source != nullptr ? rewritten_[*source] : *input});
        }
      }
      if (!size.fits_a_program(0)) break;
      if (!size.fits_a_program(outputs)) continue;
      if (position + 1 == order_.ids.size()) return position + 1;
      const double traffic = static_cast<double>(size.streams + outputs + kStreamsPerProgram) /
                             static_cast<double>(position + 1 - begin);
      if (traffic <= least) best = position + 1;
      least = std::min(least, traffic);
    }
    return best;
  }

  Assignments program_for(size_t begin, size_t end) {
    for (size_t position = begin; position < end; ++position) {
      ExprPool::Inputs inputs;
      for (const ExprId input : exprs_.inputs_of(order_.ids[position])) {
        const size_t* source = order_.position_of(input);
        inputs.push_back(source != nullptr ? rewritten_[*source] : input);
      }
      rewritten_[position] = exprs_.with_inputs(order_.ids[position], inputs);
    }
    Assignments program;
    for (size_t position = begin; position < end; ++position) {
      ExprId& expr = rewritten_[position];
      if (stores_[position] != nullptr) program.emplace_back(*stores_[position]).expr = expr;
      if (order_.last_use[position] < end) continue;
      const Access place = new_temporary_(first_.shape, exprs_.type_of(expr), first_.place.strides);
      program.push_back({first_.shape, std::exchange(expr, exprs_.load(place)), place});
    }
    return program;
  }

  ExprPool& exprs_;
  const Assignment& first_;
  const NewTemporary& new_temporary_;
  TermOrder order_;
  /// By position: the first assignment of the expression, or null.
  std::vector<const Assignment*> stores_;
  /// The other assignments of an expression, which copy it from its temporary.
  Assignments repeats_;
  /// By position: the expression over its own program's loads, and after that program a load of it.
  std::vector<ExprId> rewritten_;
};

}  // namespace

std::vector<Assignments> partition(ExprPool& exprs, const Assignments& assignments,
                                   const NewTemporary& new_temporary) {
  return Partitioner(exprs, assignments, new_temporary).run();
}

}  // namespace lanewise::graph
