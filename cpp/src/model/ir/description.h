#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/model.h"
#include "model/ir/network.h"

namespace lanewise::model {

/// A model as a file or a builder gives it.
struct Description {
  /// Of no use if anything is lacking.
  Network network;
  std::vector<ModelPort> inputs;
  std::vector<ModelPort> outputs;
  /// The inputs that have initializers, and their constants.
  std::vector<std::pair<ModelPort, ValueId>> optional_inputs;
  ModelMetadata metadata;
  /// Of its files.
  uint64_t digest = 0;

  /// How many nodes there are of each type, once functions are inlined.
  std::map<std::string, size_t> operators;
  /// Each operator, type or attribute that we lack, with a place where it is used. Safe to print.
  std::vector<std::string> lacking;
};

}  // namespace lanewise::model
