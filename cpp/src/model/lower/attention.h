#pragma once

#include "kernels/attention/cpu_attention_kernel.h"
#include "model/lower/emitter.h"

namespace lanewise::model {

/// As the Attention primitive. The mask may be absent.
Symbol attend(Symbol q, Symbol k, Symbol v, Symbol mask, const AttentionOptions& options);

/// If `weights` is a softmax of the products of queries and keys, which may be scaled, masked and
/// reshaped on the way, gives `weights` times `v` by the attention kernel. Else null.
Symbol written_attention(Symbol weights, Symbol v);

}  // namespace lanewise::model
