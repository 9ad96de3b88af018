#pragma once

// What the operators of attention are made of, for tensors of (batch, heads, length, size).

#include <array>

#include "model/lower/algebra.h"

namespace lanewise::model {

/// From (batch, length, heads * size), and back.
Symbol split_heads(Symbol x, int64_t heads);
Symbol join_heads(Symbol x);

/// `x` after a past, which may be absent.
inline Symbol after_past(Symbol past, Symbol x) { return past ? concat({past, x}, 2) : x; }

/// A mask of bools or floats that also hides what is not `allowed`. Either may be absent.
Symbol restricted(Symbol mask, Symbol allowed);

/// Attention step by step, for a node that caps its scores or gives them as an output.
struct AttentionSteps {
  /// A `cap` of 0 is none.
  AttentionSteps(Symbol q, Symbol k, Symbol v, Symbol mask, double scale, double cap);

  /// The scores as they are scaled, capped and masked, and then their softmax. None is of halves.
  std::array<Symbol, 4> scores;
  Symbol result;
};

/// Turns pairs of the first elements of each head. The tables broadcast to half of those.
Symbol rotated(Symbol x, Symbol cos, Symbol sin, bool is_interleaved);

}  // namespace lanewise::model
