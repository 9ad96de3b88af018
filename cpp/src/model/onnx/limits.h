#pragma once

// A model is measured after its functions are inlined, which can multiply what a few bytes stand
// for.

#include <cstddef>

#include "model/onnx/wire.h"

namespace lanewise::onnx {

/// Every function throws Error once its limit is passed.
class Limits {
 public:
  explicit Limits(size_t model_bytes) : most_inlined_bytes_(kMostAddedBytes + model_bytes) {}

  /// Of subgraphs and functions together. Each level takes stack, in the reader and in a run.
  static void check_depth(int depth) {
    if (depth > kDeepestNesting)
      bad_file("subgraphs and functions nested at most ", kDeepestNesting, " deep, got more");
  }
  void count_node() {
    if (++nodes_ > kMostNodes) bad_file("at most ", kMostNodes, " nodes in a model, got more");
  }
  void count_items(size_t count = 1) {
    items_ += count;
    if (items_ > kMostItems)
      bad_file("at most ", kMostItems,
               " names, attributes and items of lists in a model, got more");
  }
  /// For bytes that are read or copied once more.
  void count_inlined(size_t bytes) {
    inlined_bytes_ += bytes;
    if (inlined_bytes_ > most_inlined_bytes_)
      bad_file("functions and attributes that add at most 256 MiB to a model, got more");
  }

 private:
  static constexpr int kDeepestNesting = 16;
  static constexpr size_t kMostNodes = size_t{1} << 18;
  static constexpr size_t kMostItems = size_t{1} << 21;
  static constexpr size_t kMostAddedBytes = size_t{256} << 20;

  size_t most_inlined_bytes_;
  size_t nodes_ = 0;
  size_t items_ = 0;
  size_t inlined_bytes_ = 0;
};

}  // namespace lanewise::onnx
